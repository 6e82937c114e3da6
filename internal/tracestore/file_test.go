package tracestore_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	timestamp = "2027-01-02T08:33:20.123456789Z"
	textEntry = `I0102 08:33:20.123456       1 schedule_one.go:314] "Successfully bound pod to node" pod="default/api" taints={[a]}`
	jsonEntry = `{"ts":1798878800765.037,"caller":"scheduler/schedule_one.go:314","msg":"Bound","result":"ok","data":7,"pod":{"name":"api"}}`
)

func TestStoredTracesOfEveryFormatAreComplete(t *testing.T) {
	for version := 1; version <= schema.Version; version++ {
		for _, name := range storedNames {
			traces, err := tracestore.Parse(strings.NewReader(readStored(t, version, name)))
			if err != nil || len(traces) != 1 || traces[0].Pod.Name != name || len(traces[0].Damage) > 0 || traces[0].Sources[0].SchemaVersion != version {
				t.Errorf("%s in format %d: %v, %+v", name, version, err, traces)
			}
		}
	}
}

func TestFileEncodings(t *testing.T) {
	clean := readStored(t, 1, "api")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, contents := range map[string]string{
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.Join(indentJSON(t, clean, "\t"), "\r\n"),
		"among log lines": "I0102 starting\n" + clean + "\nI0102 stopping\n",
		"delivered twice": clean + clean,
	} {
		assertEqual(t, name, readTrace(t, contents, ""), readTrace(t, clean, ""))
	}
}

func wrapLines(lines []string, wrap func(line string) string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(wrap(line) + "\n")
	}
	return text.String()
}

// splitIntoRecords splits a line as a container runtime does, with records of the other stream in between.
func splitIntoRecords(size int, record func(stream, text string, last bool) string) func(string) string {
	return func(line string) string {
		var records []string
		for ; len(line) > size; line = line[size:] {
			records = append(records, record("stdout", line[:size], false), record("stderr", textEntry[:20], false), record("stderr", textEntry[20:], true))
		}
		return strings.Join(append(records, record("stdout", line, true)), "\n")
	}
}

func formatCRIRecord(stream, text string, last bool) string {
	if last {
		return timestamp + " " + stream + " F " + text
	}
	return timestamp + " " + stream + " P " + text
}

func formatDockerRecord(stream, text string, last bool) string {
	if last {
		text += "\n"
	}
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`, quoted, stream, timestamp)
}

func TestLogFormats(t *testing.T) {
	api := readBatch(t, "api")
	expected := readTrace(t, api, "")
	assertEqual(t, "the pod", expected.Pod.Name, "api")
	prefixed := func(prefix string) func(string) string {
		return func(line string) string { return prefix + line }
	}
	wrappers := map[string]func(string) string{
		"plain":              prefixed(""),
		"timestamps":         prefixed(timestamp + " "),
		"local timestamps":   prefixed("2027-01-02T09:33:20.000000000+01:00 "),
		"prefix":             prefixed("[pod/schedtrace-0/kube-scheduler] "),
		"prefix, timestamp":  prefixed("[pod/schedtrace-0/kube-scheduler] " + timestamp + " "),
		"CRI":                splitIntoRecords(16<<10, formatCRIRecord),
		"CRI, short records": splitIntoRecords(37, formatCRIRecord),
		"Docker":             splitIntoRecords(16<<10, formatDockerRecord),
		"two pods": func(line string) string {
			return "[pod/a/kube-scheduler] " + timestamp + " " + line + "\n[pod/b/kube-scheduler] " + timestamp + ` {"level":"info"}`
		},
	}
	for form, document := range map[string][]string{"one line": {api}, "indented": indentJSON(t, api, "  "), "unindented": indentJSON(t, api, "")} {
		lines := slices.Concat([]string{textEntry, jsonEntry, ""}, newOtherPodLines(t), []string{jsonEntry}, document, []string{textEntry})
		for name, wrap := range wrappers {
			log := wrapLines(lines, wrap)
			for _, contents := range []string{log, strings.ReplaceAll(log, "\n", "\r\n"), strings.TrimSuffix(log, "\n")} {
				assertEqual(t, name+", "+form, readTrace(t, contents, "api"), expected)
			}
		}
	}
	for name, contents := range map[string]string{
		"another viewer's prefix": "scheduler-1  | " + api,
		"an array":                "[" + api + "," + api + "]",
		"an indented array":       joinLines(indentJSON(t, "["+api+"]", "  ")...),
		"joined files":            "\ufeff" + textEntry + "\n\ufeff" + readStored(t, 1, "api"),
	} {
		assertEqual(t, name, readTrace(t, contents, ""), expected)
	}
}

// toGrafanaFormat writes numbers where OTLP has strings, and the old field names of scopes.
func toGrafanaFormat(document string) string {
	document = strings.NewReplacer(`"resourceSpans"`, `"batches"`, `"scopeSpans"`, `"instrumentationLibrarySpans"`, `"scope"`, `"instrumentationLibrary"`,
		`"kind":1`, `"kind":"SPAN_KIND_INTERNAL","traceState":"","droppedLinksCount":0`, `"status":{}`, `"status":{"code":0,"message":""}`).Replace(document)
	return regexp.MustCompile(`(UnixNano|intValue)":"(-?\d+)"`).ReplaceAllString(document, `$1":$2`)
}

func TestGrafanaDownloads(t *testing.T) {
	eventName := regexp.MustCompile(`("timeUnixNano":\d+),"name":("\w+"),"attributes":\[`)
	for _, name := range storedNames {
		expected := readTrace(t, readStored(t, 1, name), "")
		current := toGrafanaFormat(readBatch(t, name))
		older := eventName.ReplaceAllString(current, `$1,"name":"","attributes":[{"key":"message","value":{"stringValue":$2}},`)
		for _, download := range []string{current, older} {
			assertEqual(t, name, readTrace(t, joinLines(indentJSON(t, download, "  ")...), ""), expected)
		}
		unnamed := eventName.ReplaceAllString(current, `$1,"name":"","attributes":[`)
		assertEqual(t, "the number of errors without event names", len(readFile(t, unnamed, tracestore.Selector{}).ReadErrors), 1)
	}
}

func TestCompressedFilesAreDetected(t *testing.T) {
	for format, magic := range map[string]string{"gzip": "\x1f\x8b", "zstd": "\x28\xb5\x2f\xfd", "xz": "\xfd7zXZ\x00", "bzip2": "BZh9", "zip": "PK\x03\x04"} {
		_, err := tracestore.ReadFile(strings.NewReader(magic+readStored(t, 1, "api")), tracestore.Selector{})
		if compressed, ok := errors.AsType[*tracestore.CompressedError](err); !ok || compressed.Format != format {
			t.Errorf("the error for %s is %v", format, err)
		}
	}
}

func TestMalformedJSONIsReportedAndSkipped(t *testing.T) {
	api, database := readBatch(t, "api"), readBatch(t, "database")
	half := len(database) / 2
	indented := indentJSON(t, database, "  ")
	_, rotated, _ := strings.Cut(splitIntoRecords(4096, formatCRIRecord)(database), "\n")
	for name, malformed := range map[string]string{
		"truncated at its end":           database[:half] + "\n",
		"truncated at its start":         database[half:] + "\n",
		"only its last bytes":            database[len(database)-4:] + "\n",
		"truncated, with no line end":    database[:half],
		"other text inside":              database[:half] + "panic: oops\n" + database[half:] + "\n",
		"truncated, then a restart":      database[:half] + joinLines(textEntry, textEntry),
		"a byte lost":                    strings.Replace(database, `"name":`, `"name"`, 1) + "\n",
		"indented, truncated at its end": joinLines(indented[:len(indented)/2]...),
		"indented, start missing":        joinLines(indented[len(indented)/2:]...),
		"CRI, after a rotation":          rotated + "\n",
		"CRI, never finished":            formatCRIRecord("stdout", database[:half], false) + "\n",
		"a truncated Docker record":      formatDockerRecord("stdout", database, true)[:half] + "\n",
		"too large":                      "{" + strings.Repeat(" ", tracestore.MaxBytes) + database[1:] + "\n",
		"too large, in lines":            "{\n" + strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 33) + database[1:] + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			log := joinLines(newOtherPodLines(t)...) + malformed + api
			file := readFile(t, log, tracestore.Selector{Name: "api"})
			assertEqual(t, "the cycles of the next pod", file.Trace.Cycles, readTrace(t, api, "").Cycles)
			assertEqual(t, "the number of errors", len(file.ReadErrors), 1)
			assertEqual(t, "the errors of the trace", file.Trace.Damage, file.ReadErrors)
			assertEqual(t, "the malformed trace", readTrace(t, log, "database"), nil)
		})
	}
	many := strings.Repeat(database[:half]+"\n"+jsonEntry+"\n", 500) + api
	if errs := readFile(t, many, tracestore.Selector{}).ReadErrors; len(errs) != 1 || !strings.Contains(errs[0], "500 lines, first at line 1") {
		t.Errorf("the errors are %q", errs)
	}
}

func TestLogEntriesInsideABatchAreRemoved(t *testing.T) {
	api := readBatch(t, "api")
	expected := readTrace(t, api, "")
	assertEqual(t, "the pod", expected.Pod.Name, "api")
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		first := 100 + random.IntN(len(api)/2)
		second := first + 1 + random.IntN(len(api)-first)
		lines := []string{api[:first] + textEntry, textEntry, api[first:second] + jsonEntry, api[second:]}
		for _, prefix := range []string{"", "[pod/a/kube-scheduler] " + timestamp + " "} {
			log := wrapLines(lines, func(line string) string { return prefix + line })
			assertEqual(t, fmt.Sprint("the trace with entries at ", first, " and ", second), readTrace(t, log, ""), expected)
		}
	}
}

func TestTruncationDoesNotAffectTheNextDocument(t *testing.T) {
	truncated, next := readBatch(t, "database"), readBatch(t, "notebook")
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		offset := 1 + random.IntN(len(truncated)-3)
		for _, log := range []string{truncated[:offset] + "\n" + next, truncated[:offset] + next, truncated[offset:] + "\n" + next, truncated[:offset] + "\n" + joinLines(indentJSON(t, next, "\t")...)} {
			saved, err := tracestore.ReadFile(strings.NewReader(log), tracestore.Selector{Name: "notebook"})
			if err != nil || saved.Trace == nil || len(saved.ReadErrors) != 1 {
				t.Fatalf("truncated at %d: %+v, %v", offset, saved, err)
			}
		}
	}
}

func TestSelectorOnALongLog(t *testing.T) {
	others := newOtherPodLines(t)
	copyPod := newPodCopier(t)
	// One batch holds several pods, and the name is used again.
	shared := strings.TrimSuffix(others[0], "]}") + "," + strings.TrimPrefix(copyPod(102, "web"), `{"resourceSpans":[`)
	elsewhere := strings.ReplaceAll(copyPod(103, "web"), `"default"`, `"shop"`)
	log := joinLines(append(others, shared, copyPod(101, "web"), elsewhere)...)
	getUID := func(n int) string {
		return regexp.MustCompile(fmt.Sprintf(`[-\w]{24}%012d`, n)).FindString(copyPod(n, "web"))
	}

	assertEqual(t, "the number of all pods", len(readFile(t, log, tracestore.Selector{}).Selected), tracestore.MaxListedPods+1)
	assertEqual(t, "the pods called web", readFile(t, log, tracestore.Selector{Name: "web"}).Selected,
		[]types.NamespacedName{{Namespace: "default", Name: "web"}, {Namespace: "shop", Name: "web"}})
	for selector, expected := range map[tracestore.Selector][]string{
		{Namespace: "default", Name: "web"}:              {getUID(102), getUID(101)},
		{Namespace: "shop"}:                              {getUID(103)},
		{Name: strings.ToUpper(getUID(101))}:             {getUID(101)},
		{Name: strings.ReplaceAll(getUID(101), "-", "")}: {getUID(101)},
	} {
		file := readFile(t, log, selector)
		assertEqual(t, fmt.Sprint("the UIDs for ", selector), append([]string{file.Trace.Pod.UID}, file.OtherUIDs...), expected)
	}
	suffix := readFile(t, log, tracestore.Selector{Name: "eb"})
	assertEqual(t, "the selection and the sample for a suffix", []any{len(suffix.Selected), suffix.Sample[0].Name}, []any{0, "other-0"})

	var reused []string
	for n := range 120 {
		reused = append(reused, copyPod(n, "web"))
	}
	file := readFile(t, joinLines(reused...), tracestore.Selector{})
	assertEqual(t, "the newest UID, and the numbers of other UIDs and of errors", []any{file.Trace.Pod.UID, len(file.OtherUIDs), len(file.ReadErrors)}, []any{getUID(119), 99, 1})
}

// repeatText returns a reader that yields text the given number of times, and then calls atEnd.
func repeatText(text string, times int, atEnd func()) io.Reader {
	var readers []io.Reader
	for range times {
		readers = append(readers, strings.NewReader(text))
	}
	return io.MultiReader(append(readers, endReader(atEnd))...)
}

type endReader func()

func (r endReader) Read([]byte) (int, error) {
	r()
	return 0, io.EOF
}

func measureHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsBoundedOnALongLog(t *testing.T) {
	chunk := joinLines(newOtherPodLines(t)...)
	before := measureHeap()
	var retained int64
	log := io.MultiReader(repeatText(chunk, 2*tracestore.MaxBytes/len(chunk), func() { retained = measureHeap() - before }), strings.NewReader(readBatch(t, "api")))
	saved, err := tracestore.ReadFile(log, tracestore.Selector{Name: "api"})
	if err != nil || saved.Trace == nil || len(saved.Trace.Damage) > 0 || retained > 4<<20 {
		t.Errorf("read %+v, %v, retaining %d bytes", saved, err, retained)
	}
	if _, err := tracestore.ReadFile(repeatText(chunk, 100, func() { t.Error("with no name, the entire log was read") }), tracestore.Selector{}); err != nil {
		t.Error(err)
	}
}

func BenchmarkReadLog(b *testing.B) {
	log := strings.Repeat(joinLines(newOtherPodLines(b)...), 100) + readBatch(b, "api")
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if _, err := tracestore.ReadFile(strings.NewReader(log), tracestore.Selector{Name: "api"}); err != nil {
			b.Fatal(err)
		}
	}
}
