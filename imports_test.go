package schedtrace

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/schedtrace/schedtrace/"

// mayImport follows the data: from the hooks through records to spans, and back to a reader.
// A directory's rule holds for those below it that have none.
var mayImport = map[string][]string{
	"patches/added":        {"otel/hook", "plugins/victimfilter"},
	"otel/hook":            {},
	"plugins/tiebreak":     {},
	"plugins/victimfilter": {},
	"plugins":              {"otel/hook", "plugins/victimfilter"},

	"otel/schema":    {},
	"otel/otlpjson":  {},
	"otel/narrate":   {"otel/schema"},
	"otel/sampling":  {"otel/schema"},
	"otel/tracelink": {"otel/schema"},
	"otel/explain":   {"otel/schema"},
	"otel/internal":  {"otel/schema"},

	"otel/evidence": {"internal/kube", "otel/hook", "otel/schema", "otel/explain", "otel/internal"},
	"otel/headroom": {"internal/kube", "otel/hook", "otel/schema", "otel/internal"},
	"otel/recorder": {"internal/kube", "otel/hook", "otel/schema", "otel/internal", "otel/evidence", "otel/headroom", "otel/sampling", "otel/tracelink"},
	"otel/export":   {"otel/schema", "otel/narrate", "otel/otlpjson"},
	"sandbox":       {"internal/kube", "otel/hook", "otel/schema", "otel/recorder", "otel/headroom", "otel/sampling", "otel/narrate", "plugins/tiebreak", "sandbox"},

	"internal/observer":   {"internal/cluster", "internal/kube", "internal/report", "otel", "sandbox"},
	"internal/cluster":    {"internal/kube", "internal/report", "otel/hook", "otel/schema", "plugins/cooldown", "sandbox"},
	"internal/tracestore": {"otel/schema", "otel/narrate", "otel/otlpjson"},
	"internal/simulate":   {"internal/cluster", "internal/kube", "internal/simulate", "otel/schema", "sandbox"},
	"internal/fix":        {"internal/fix/advice", "internal/kubectl", "internal/cluster", "internal/simulate", "internal/kube", "otel/hook", "otel/narrate", "otel/schema", "sandbox"},
	"internal/fix/advice": {},
	"internal/kubectl":    {"internal/fix/advice", "internal/kube"},

	"internal/kube":   {},
	"internal/report": {"internal/fix/advice", "internal/kube", "otel/schema"},

	"internal/diagnose":            {"internal/cluster", "internal/diagnose", "internal/fix", "internal/kube", "internal/kubectl", "internal/report", "internal/simulate", "internal/tracestore", "otel/narrate", "otel/schema", "otel/tracelink", "sandbox"},
	"internal/diagnose/cause":      {"internal/kube", "internal/report", "otel/narrate", "otel/schema", "sandbox"},
	"internal/diagnose/controller": {"internal/kube", "internal/report", "internal/simulate", "sandbox"},
	"internal/diagnose/nodeuse":    {"internal/diagnose/cause", "internal/diagnose/placement", "internal/kube", "internal/report", "otel/narrate", "otel/schema", "sandbox"},
	"internal/diagnose/pending":    {"internal/diagnose/cause", "internal/fix/advice", "internal/kube", "internal/report", "otel/hook", "otel/narrate", "otel/schema", "sandbox"},
	"internal/diagnose/rootcause":  {"internal/cluster", "internal/diagnose/cause", "internal/kube", "internal/report", "otel/narrate", "sandbox"},
	"internal/diagnose/placement":  {"internal/diagnose/cause", "internal/kube", "internal/report", "otel/narrate", "otel/schema", "sandbox"},

	"internal/whatif": {"internal/simulate", "internal/cluster", "internal/diagnose", "internal/fix", "internal/kube", "internal/kubectl", "internal/report", "otel/narrate", "otel/schema", "sandbox"},

	"internal/cli":        {"internal/cli", "internal/cluster", "internal/diagnose", "internal/kube", "internal/kubectl", "internal/report", "internal/tracestore", "internal/version", "internal/whatif", "otel/tracelink", "sandbox"},
	"internal/cli/render": {"internal/fix/advice", "internal/kube", "internal/report", "otel/narrate", "otel/schema"},
}

// readers must not import the scheduler, so that they can process stored traces and reports without one.
var readers = []string{"otel/schema", "otel/otlpjson", "otel/narrate", "otel/tracelink", "otel/export", "internal/tracestore", "internal/report", "internal/kube", "internal/fix/advice"}

func isUnder(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") })
}

func findRule(dir string) (allowed []string, found bool) {
	for ; !found && dir != "."; dir = filepath.Dir(dir) {
		allowed, found = mayImport[filepath.ToSlash(dir)]
	}
	return allowed, found
}

func TestImportsFollowTheData(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != "." {
			return fs.SkipDir
		}
		allowed, hasRule := findRule(filepath.Dir(path))
		if err != nil || !hasRule || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		checked++
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			own, isOwn := strings.CutPrefix(imported, module)
			isScheduler := isUnder(imported, "k8s.io/kubernetes", "k8s.io/kube-scheduler")
			if isOwn && !isUnder(own, allowed...) || isScheduler && isUnder(filepath.ToSlash(path), readers...) {
				t.Errorf("%s must not import %s", path, imported)
			}
		}
		return nil
	})
	if err != nil || checked < len(mayImport) {
		t.Errorf("%d files were checked: %v", checked, err)
	}
}
