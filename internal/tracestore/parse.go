// Package tracestore reads spans from Jaeger, from Tempo and from files.
package tracestore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/schedtrace/schedtrace/otel/otlpjson"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// MaxBytes is the largest reply, or document in a file. The largest trace takes about half of it as JSON.
const MaxBytes = 32 << 20

// The errors of reading a trace.
var (
	ErrUnreachable = errors.New("cannot reach the trace backend")
	ErrDenied      = errors.New("the trace backend denied access")
	ErrUnreadable  = errors.New("cannot read the trace")

	errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)
)

// document is any of the JSON shapes that hold spans.
type document struct {
	ResourceSpans json.RawMessage `json:"resourceSpans"` // OTLP
	Result        json.RawMessage `json:"result"`        // Jaeger's API v3
	Trace         json.RawMessage `json:"trace"`         // Tempo's API v2
	Batches       json.RawMessage `json:"batches"`       // Tempo's API v1, and Grafana's download
	Data          []jaegerTrace   `json:"data"`          // Jaeger's UI
	jaegerTrace

	// Status is PARTIAL if Tempo has truncated the trace.
	Status  json.RawMessage `json:"status"`
	Message string          `json:"message"`
}

// contents is the decoded form of a document.
type contents struct {
	resources []*tracepb.ResourceSpans
	// omissions describe what the writer of the document omitted.
	omissions []string
}

// Parse reads a backend's reply, which is one JSON document or a stream of them.
func Parse(input io.Reader) ([]*schema.Trace, error) {
	text, err := readLimited(input)
	if err != nil {
		return nil, err
	}
	var all contents
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		found, err := decodeDocument(decoder)
		all.resources = append(all.resources, found.resources...)
		all.omissions = append(all.omissions, found.omissions...)
		if err != nil {
			all.omissions = append(all.omissions, "damaged JSON: "+schema.Clip(err.Error(), 200))
			break
		}
	}
	traces := schema.Decode(all.resources)
	if len(traces) == 0 && len(all.omissions) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrUnreadable, all.omissions[0])
	}
	for _, trace := range traces {
		trace.Damage = append(trace.Damage, all.omissions...)
	}
	return traces, nil
}

func readLimited(input io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(input, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, errTooLarge)
	}
	return text, nil
}

func decodeDocument(decoder *json.Decoder) (found contents, err error) {
	var doc document
	if err := decoder.Decode(&doc); err != nil {
		return contents{}, err
	}
	if found.resources, err = doc.decodeSpans(); err != nil {
		return contents{}, err
	}
	if status := string(doc.Status); status == `"PARTIAL"` || status == "1" {
		found.omissions = append(found.omissions, "the backend returned only part of the trace: "+schema.Clip(doc.Message, 200))
	}
	if doc.Batches != nil && !restoreEventNames(found.resources) {
		found.omissions = append(found.omissions, "this download lost the names of span events, and so the rejections and evidence: save the reply of Tempo's API instead")
	}
	return found, nil
}

func (d *document) decodeSpans() (resources []*tracepb.ResourceSpans, err error) {
	for _, trace := range append(d.Data, d.jaegerTrace) {
		resources = append(resources, trace.toResourceSpans()...)
	}
	otlp := cmp.Or(string(d.Result), string(d.Trace))
	if list := cmp.Or(string(d.ResourceSpans), string(d.Batches)); list != "" {
		otlp = `{"resourceSpans":` + list + `}`
	}
	if otlp == "" || otlp == "null" {
		return resources, nil
	}
	// Grafana still writes the field name that OTLP dropped before 1.0.
	text := bytes.ReplaceAll([]byte(otlp), []byte(`"instrumentationLibrarySpans"`), []byte(`"scopeSpans"`))
	traces, err := otlpjson.Unmarshal(bytes.ToValidUTF8(text, []byte("\ufffd")))
	return append(resources, traces.GetResourceSpans()...), err
}

// restoreEventNames reports whether every span event has a name. Older Grafanas move it to the attribute "message".
func restoreEventNames(resources []*tracepb.ResourceSpans) (allNamed bool) {
	allNamed = true
	for _, resource := range resources {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				for _, event := range span.GetEvents() {
					index := slices.IndexFunc(event.Attributes, func(a *commonpb.KeyValue) bool { return a.GetKey() == "message" })
					if event.Name == "" && index >= 0 {
						event.Name = event.Attributes[index].GetValue().GetStringValue()
					}
					allNamed = allNamed && event.Name != ""
				}
			}
		}
	}
	return allNamed
}
