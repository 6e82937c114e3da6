package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// readStored returns a trace that Jaeger gave back in the demo, in format version 1. These files never change.
func readStored(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "tracestore", "testdata", "v1", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The exit codes of docs/kubectl-why.md.
const (
	exitOther       = 1
	exitNotFound    = 2
	exitUnreachable = 5
	exitDenied      = 6
	exitUnreadable  = 7
)

// invocation is a run of the plugin without a cluster.
type invocation struct {
	args  []string
	stdin string
	env   []string
}

func newFileInvocation(contents string, args ...string) invocation {
	return invocation{args: append(args, "--details", "--file", "-"), stdin: contents}
}

// run returns both streams as one.
func (c invocation) run() (string, int) {
	var out bytes.Buffer
	getenv := func(name string) string {
		for _, variable := range c.env {
			if value, found := strings.CutPrefix(variable, name+"="); found {
				return value
			}
		}
		return ""
	}
	streams := genericiooptions.IOStreams{In: strings.NewReader(c.stdin), Out: &out, ErrOut: &out}
	code := Run(context.Background(), append(c.args, "--kubeconfig", os.DevNull), streams, getenv)
	return out.String(), code
}

// expect finds the phrases however the output is wrapped, and returns the output.
func (c invocation) expect(t *testing.T, expected int, phrases ...string) string {
	t.Helper()
	out, code := c.run()
	if code != expected {
		t.Errorf("%q exited with %d, expected %d:\n%s", c.args, code, expected, out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), phrase) {
			t.Errorf("%q lacks %q:\n%s", c.args, phrase, out)
		}
	}
	return out
}

func TestBadUsageNamesTheCause(t *testing.T) {
	for args, cause := range map[string]string{
		"":                         "no cluster is configured",
		"web -o xml":               "want json or yaml",
		"web --attempt -1":         "counts from 1",
		"web -l app=web":           "takes neither a name",
		"web --now --recorded":     "read only a trace",
		"web --since 1x":           "such as 90m",
		"web -o jsonpath={":        "--output",
		"web -A":                   "goes with --selector",
		"deploy/":                  "is not POD or TYPE/NAME",
		"web --backend zipkin":     "want jaeger or tempo",
		"web --query-url ftp://x":  "not an http or https URL",
		"web --query-header token": "'Name: value'",
		"web --link http://x/":     "{trace_id}",
		"web --since 0":            "must be positive",
		"deploy/web --node a":      "about one pod",
		"web":                      "no cluster is configured",
		"--file testdata/none":     "testdata/none",
	} {
		invocation{args: strings.Fields(args)}.expect(t, exitOther, cause)
	}
}
