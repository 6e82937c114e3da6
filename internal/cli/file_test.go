package cli

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/schedtrace/schedtrace/internal/tracestore"
)

var storedTraces = map[string][]string{
	"api":      {"Chose general-", "NodeResourcesFit", "TaintToleration", "gpu-1"},
	"database": {"No node of 6 fits", "memory"},
	"training": {"Chose gpu-1", "notebook"},
	"notebook": {"training", "gpu-1"},
}

func TestStoredTracesOfEveryFormatAreExplained(t *testing.T) {
	for name, phrases := range storedTraces {
		for _, version := range []string{"v1", "v2"} {
			invocation{args: []string{"--details", "--file", filepath.Join("..", "tracestore", "testdata", version, name+".json")}}.expect(t, 0, phrases...)
		}
	}
}

func TestMalformedFiles(t *testing.T) {
	complete := readStored(t, "api")
	half := complete[:len(complete)/2]
	newFileInvocation("").expect(t, exitUnreadable, "not OTLP JSON")
	newFileInvocation("kind: Pod").expect(t, exitUnreadable, "not OTLP JSON")
	newFileInvocation(`{"kind": "Pod"}`).expect(t, exitUnreadable, "no spans of the scheduler")
	newFileInvocation("\x1f\x8b").expect(t, exitUnreadable, "compressed with gzip", "gzip -dc FILE | kubectl why --file -")
	newFileInvocation(half).expect(t, exitUnreadable, "damaged JSON")
	newFileInvocation(complete+"\n"+half).expect(t, 0, "Chose general-", "damaged JSON")
	newFileInvocation("{"+strings.Repeat(" ", tracestore.MaxBytes)+complete[1:]).expect(t, exitUnreadable, "larger than 32 MiB")
}

func TestAFileOfSeveralPodsNeedsAName(t *testing.T) {
	both := readStored(t, "api") + readStored(t, "database")
	newFileInvocation(both).expect(t, exitOther, "traces of 2 pods", "api (in default), database (in default)")
	newFileInvocation(both, "Database").expect(t, 0, "No node of 6 fits")
	newFileInvocation(both, "web").expect(t, exitNotFound, "name one of: api")
}

// renderAllFormats calls each renderer on a file, and fails if a terminal would obey any of the output.
func renderAllFormats(t *testing.T, contents string) (all string) {
	for _, args := range []string{"", "--node gpu-1", "--attempt 1 --node general-1", "-o json", "-o yaml"} {
		out, _ := newFileInvocation(contents, strings.Fields(args)...).run()
		if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Errorf("%s prints %q", args, out)
		}
		all += out
	}
	return all
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const controls = `\u001b[2J\u009b\u202e\r`
	for name := range storedTraces {
		contents := strings.NewReplacer("gpu", "gpu"+controls, "general", controls, "Resources", controls).Replace(readStored(t, name))
		if out := renderAllFormats(t, contents); !strings.Contains(out, `\x1b[2J\u009b\u202e\r`) {
			t.Errorf("%s does not show the characters:\n%s", name, out)
		}
	}
}

// Most changes of bytes only break the JSON. These keep it valid, and so reach the reports.
func FuzzValues(f *testing.F) {
	names := slices.Sorted(maps.Keys(storedTraces))
	for seed := range uint64(100) {
		f.Add(seed)
	}
	attribute, number := regexp.MustCompile(`"key":"[^"]*"`), regexp.MustCompile(`\b\d{1,12}\b`)
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		odds := 2 << random.IntN(6)
		replaceRandomly := func(replacements ...string) func(string) string {
			return func(text string) string {
				if random.IntN(odds) > 0 {
					return text
				}
				return replacements[random.IntN(len(replacements))]
			}
		}
		contents := attribute.ReplaceAllStringFunc(readStored(t, names[random.IntN(len(names))]), replaceRandomly(`"key":"unknown"`))
		renderAllFormats(t, number.ReplaceAllStringFunc(contents, replaceRandomly("0", "1", "-1", "2147483647", "-2147483648", "9223372036854775807", "-9223372036854775808")))
	})
}

func FuzzFile(f *testing.F) {
	for name := range storedTraces {
		f.Add(readStored(f, name))
	}
	f.Fuzz(func(t *testing.T, contents string) { renderAllFormats(t, contents) })
}
