package tracestore

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"uuid"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Selector selects pods in a file. An empty field matches all.
type Selector struct {
	Namespace string
	// Name may also be a UID or a trace ID.
	Name string
}

func (s Selector) matches(trace *schema.Trace) bool {
	return (s.Namespace == "" || trace.Pod.Namespace == s.Namespace) &&
		(s.Name == "" || trace.Pod.Name == s.Name || trace.ID == schema.TraceIDOf(s.Name))
}

// spanFilter has byte strings of which the JSON of a selected span contains at least one. Searching for them is much
// faster than decoding.
type spanFilter [][]byte

// newSpanFilter relies on every span having its pod's namespace, name and UID. For an empty Selector, all spans pass.
func (s Selector) newSpanFilter() spanFilter {
	texts := []string{cmp.Or(s.Name, s.Namespace)}
	if uid, err := uuid.Parse(s.Name); err == nil {
		texts = []string{uid.String(), schema.TraceID(uid).String(), base64.StdEncoding.EncodeToString(uid[:])}
	}
	var filter spanFilter
	for _, text := range texts {
		filter = append(filter, []byte(text+`"`))
	}
	return filter
}

func (f spanFilter) passes(text []byte) bool {
	return slices.ContainsFunc(f, func(pattern []byte) bool { return bytes.Contains(text, pattern) })
}

// spanList is how a list of spans starts in every format.
var spanList = regexp.MustCompile(`"spans"\s*:\s*\[`)

// apply returns a valid document without the spans that do not pass.
func (f spanFilter) apply(document []byte) (filtered []byte) {
	for {
		list := spanList.FindIndex(document)
		if list == nil {
			return append(filtered, document...)
		}
		filtered = append(filtered, document[:list[1]]...)
		document = document[list[1]:]
		var spans [][]byte
		for {
			document = bytes.TrimLeft(document, " \t\r\n,")
			if !bytes.HasPrefix(document, []byte("{")) {
				break
			}
			length, _ := new(objectScanner).scan(document)
			if f.passes(document[:length]) {
				spans = append(spans, document[:length])
			}
			document = document[length:]
		}
		filtered = append(filtered, bytes.Join(spans, []byte(","))...)
	}
}
