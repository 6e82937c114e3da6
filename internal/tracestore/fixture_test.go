package tracestore_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var storedNames = []string{"api", "database", "notebook", "training"}

// readStored returns Jaeger's reply for a pod of the demo, in a version of the trace format. The files never change.
func readStored(t testing.TB, version int, name string) string {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("testdata/v%d/%s.json", version, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readFile(t *testing.T, contents string, selector tracestore.Selector) *tracestore.File {
	t.Helper()
	file, err := tracestore.ReadFile(strings.NewReader(contents), selector)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// readTrace returns the trace of the pod called name, or nil.
func readTrace(t *testing.T, contents, name string) *schema.Trace {
	t.Helper()
	return readFile(t, contents, tracestore.Selector{Name: name}).Trace
}

func assertEqual[T any](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Fatalf("%s is %+v, expected %+v", name, actual, expected)
	}
}

// readBatch returns a stored trace as a line of the console exporter.
func readBatch(t testing.TB, name string) string {
	t.Helper()
	var saved struct{ Result json.RawMessage }
	if err := json.Unmarshal([]byte(readStored(t, 1, name)), &saved); err != nil {
		t.Fatal(err)
	}
	return string(saved.Result)
}

// newPodCopier returns a function that rewrites the batch of the pod api for the nth other pod, called name.
func newPodCopier(t testing.TB) func(n int, name string) string {
	original := readBatch(t, "api")
	uidEnd := regexp.MustCompile(`"traceId":"\w{20}(\w{12})"`).FindStringSubmatch(original)[1]
	return func(n int, name string) string {
		return strings.NewReplacer(uidEnd, fmt.Sprintf("%012d", n), `"api"`, `"`+name+`"`, `UnixNano":"179887`, fmt.Sprint(`UnixNano":"`, 179888+n)).Replace(original)
	}
}

// newOtherPodLines returns more bytes of log than ReadFile decodes unfiltered.
func newOtherPodLines(t testing.TB) (lines []string) {
	copyPod := newPodCopier(t)
	for n := range 20 {
		lines = append(lines, copyPod(n, fmt.Sprint("other-", n)))
	}
	return lines
}

func indentJSON(t testing.TB, document, indent string) []string {
	t.Helper()
	var text bytes.Buffer
	if err := json.Indent(&text, []byte(document), "", indent); err != nil {
		t.Fatal(err)
	}
	return strings.Split(text.String(), "\n")
}

func joinLines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }
