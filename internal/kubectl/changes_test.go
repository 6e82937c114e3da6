package kubectl

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

const unusualText = "it's $(echo x) `echo y` \"z\" \\ * \u202e\u009b\n!"

// runInShell runs lines with a kubectl that is the shell function body, and returns the output split at NUL.
func runInShell(t *testing.T, body string, lines []string) []string {
	t.Helper()
	for _, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is not one printable line", line)
		}
	}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", "kubectl() { "+body+"; }\n"+strings.Join(lines, "\n")+"\ntrue").CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", lines, err, output)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 })
}

func TestAnyNameOrValueInAPatchStaysText(t *testing.T) {
	value, _ := json.Marshal(unusualText)
	change := Change{Kind: "Pod", Namespace: "a b", Name: unusualText, Patch: []advice.Operation{{Op: "add", Path: "/a/-", Value: value}}}
	args := runInShell(t, `printf '%s\0' "$@"`, FormatChanges([]Change{change}, Target{}))
	if !slices.Equal(args[:len(args)-1], []string{"patch", "pod/" + unusualText, "-n", "a b", "--type", "json", "-p"}) {
		t.Fatalf("the shell read %q", args)
	}
	var patch []struct{ Value string }
	if err := json.Unmarshal([]byte(args[len(args)-1]), &patch); err != nil || patch[0].Value != unusualText {
		t.Errorf("the patch is %q: %v", patch, err)
	}
}

func TestAnyValueInACreatedObjectStaysText(t *testing.T) {
	object, _ := json.Marshal(map[string]string{"value": unusualText})
	input := runInShell(t, "cat", FormatChanges([]Change{{Kind: "PersistentVolumeClaim", Create: object}}, Target{}))
	var created struct{ Value string }
	if err := json.Unmarshal([]byte(input[0]), &created); err != nil || created.Value != unusualText {
		t.Errorf("kubectl read %q: %v", input, err)
	}
}

func TestAnEditOfAFileRunsNothing(t *testing.T) {
	value, _ := json.Marshal(unusualText)
	change := Change{Kind: "Deployment", Name: "web", File: "a\nkubectl b", Patch: []advice.Operation{{Op: "add", Path: "/a", Value: value}}}
	if output := runInShell(t, "echo ran", FormatChanges([]Change{change}, Target{})); len(output) > 0 {
		t.Errorf("the shell printed %q", output)
	}
}

func TestADeletionDoesNotRunAfterAFailedPatch(t *testing.T) {
	lines := FormatChanges([]Change{{Kind: "StatefulSet", Name: "db", Patch: []advice.Operation{{Op: "add", Path: "/a/-"}}}, {Kind: "Pod", Name: "db-0", Delete: true}}, Target{})
	for status, expected := range map[string][]string{"0": {"patch", "delete"}, "1": {"patch"}} {
		if verbs := runInShell(t, `printf '%s\0' "$1"; return `+status, lines); !slices.Equal(verbs, expected) {
			t.Errorf("with exit status %s the shell ran %q, expected %q", status, verbs, expected)
		}
	}
}

func TestOmittedCredentialsAreNamed(t *testing.T) {
	lines := FormatChanges([]Change{{Kind: "Pod", Name: "db-0", Delete: true}}, Target{OmittedFlags: []string{"--token"}})
	if expected := []string{"# Credentials are not printed. Add to each command: --token", "kubectl delete pod/db-0"}; !slices.Equal(lines, expected) {
		t.Errorf("got %q, expected %q", lines, expected)
	}
}

func TestNoCommandCreatesANode(t *testing.T) {
	object := json.RawMessage("{}")
	lines := FormatChanges([]Change{{Kind: "Node", Create: object}, {Kind: "CSINode", Create: object}}, Target{})
	if len(lines) != 1 || !strings.HasPrefix(lines[0], "#") {
		t.Errorf("got %q", lines)
	}
}
