package whatif_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

const commentedManifest = `apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: hunter2
---
# The storefront.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      nodeSelector:
        topology.kubernetes.io/zone: a
      containers:
        - name: app
          image: app

          env:
            - name: PASSWORD
              value: >
                hunter2
          resources:
            requests:
              cpu: 1 # measured
`

func (f *fixture) applyFile(path string) *report.Fit {
	f.t.Helper()
	return must(whatif.Apply(f.t.Context(), f.getOptions(), whatif.Input{Filenames: []string{path}, Namespace: "default"}))(f.t)
}

func TestEachFixIsADiffThatAppliesToTheFile(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(commentedManifest) }
	const antiAffinity = "      affinity:\n        podAntiAffinity:\n          requiredDuringSchedulingIgnoredDuringExecution:\n" +
		"            - topologyKey: kubernetes.io/hostname\n              labelSelector: {matchLabels: {app: web}}\n      containers:"
	for name, text := range map[string]string{
		"a value with a comment":  replace("cpu: 1", "cpu: 5"),
		"a request from a limit":  replace("cpu: 1", "cpu: 5", "requests", "limits"),
		"a mapping's only entry":  replace("zone: a", "zone: A"),
		"a flow mapping":          replace("\n        topology.kubernetes.io/zone: a", " {topology.kubernetes.io/zone: A}"),
		"a list that is replaced": replace("      containers:", antiAffinity, "  selector:", "  replicas: 2\n  selector:"),
		"no final newline":        strings.TrimSpace(replace("cpu: 1", "cpu: 5")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			write := func() { Equal(t, "the error", os.WriteFile("app.yaml", []byte(text), 0o600), nil) }
			write()
			diffCount := 0
			for _, fix := range newFixture(t).applyFile("app.yaml").Groups[0].Fixes {
				if fix.Kind == advice.AddNode {
					continue
				}
				diffCount++
				write()
				patch := exec.CommandContext(t.Context(), "git", "apply", "-p0", "--unidiff-zero")
				patch.Stdin = strings.NewReader(fix.Changes[0].Diff)
				if output, err := patch.CombinedOutput(); err != nil || strings.Contains(fix.Changes[0].Diff, "hunter2") {
					t.Fatalf("git apply: %v: %s\n%s", err, output, fix.Changes[0].Diff)
				}
				Contains(t, string(must(os.ReadFile("app.yaml"))(t)), "# The storefront.", "# measured", "image: app\n\n")
				Equal(t, "the patched file succeeds, after "+fix.Text, newFixture(t).applyFile("app.yaml").Succeeds(), true)
			}
			Equal(t, "a fix has a diff", diffCount > 0, true)
		})
	}
}

func TestAFileThatCannotBeQuotedGetsAShortDiff(t *testing.T) {
	oneLine := deployment("web", 1, strings.Replace(podSpec("5", ""), "image: app", "image: app, args: [hunter2]", 1))
	for name, text := range map[string]string{
		"an argument on the changed line": oneLine,
		"an anchor":                       strings.NewReplacer("cpu: 1", "cpu: 5", "requests:", "requests: &shared").Replace(commentedManifest),
		"JSON":                            `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": 5}}}]}}`,
	} {
		path := filepath.Join(t.TempDir(), "app.yaml")
		Equal(t, "the error", os.WriteFile(path, []byte(text), 0o600), nil)
		diff := newFixture(t).applyFile(path).Groups[0].Fixes[1].Changes[0].Diff
		Contains(t, diff, "/web, in spec", `+       cpu: "4"`)
		Equal(t, name+": the diff has an argument", strings.Contains(diff, "hunter2"), false)
	}
}
