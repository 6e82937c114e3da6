package tracestore

import (
	"encoding/hex"
	"encoding/json"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

// jaegerTrace is the format that Jaeger's UI reads and downloads. Times are in microseconds.
type jaegerTrace struct {
	Spans     []jaegerSpan `json:"spans"`
	Processes map[string]struct {
		ServiceName string      `json:"serviceName"`
		Tags        []jaegerTag `json:"tags"`
	} `json:"processes"`
}

type jaegerSpan struct {
	jaegerID
	Name       string `json:"operationName"`
	References []struct {
		jaegerID
		Type string `json:"refType"`
	} `json:"references"`
	Start    uint64      `json:"startTime"`
	Duration uint64      `json:"duration"`
	Tags     []jaegerTag `json:"tags"`
	Logs     []struct {
		Fields []jaegerTag `json:"fields"`
	} `json:"logs"`
	Process string `json:"processID"`
}

type jaegerID struct {
	TraceID string `json:"traceID"`
	SpanID  string `json:"spanID"`
}

type jaegerTag struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

func (t jaegerTrace) toResourceSpans() (resources []*tracepb.ResourceSpans) {
	scopes := map[string]*tracepb.ScopeSpans{}
	for _, span := range t.Spans {
		if scopes[span.Process] == nil {
			process := t.Processes[span.Process]
			scopes[span.Process] = &tracepb.ScopeSpans{}
			resources = append(resources, &tracepb.ResourceSpans{
				Resource:   &resourcepb.Resource{Attributes: append(toAttributes(process.Tags), newStringAttribute("service.name", process.ServiceName))},
				ScopeSpans: []*tracepb.ScopeSpans{scopes[span.Process]},
			})
		}
		scopes[span.Process].Spans = append(scopes[span.Process].Spans, span.toOTLP())
	}
	return resources
}

func (s jaegerSpan) toOTLP() *tracepb.Span {
	span := &tracepb.Span{
		TraceId: decodeHexID(s.TraceID, 16), SpanId: decodeHexID(s.SpanID, 8), Name: s.Name, Attributes: toAttributes(s.Tags),
		StartTimeUnixNano: s.Start * 1000, EndTimeUnixNano: (s.Start + s.Duration) * 1000,
	}
	for _, ref := range s.References {
		if ref.Type == "CHILD_OF" && ref.TraceID == s.TraceID {
			span.ParentSpanId = decodeHexID(ref.SpanID, 8)
		} else {
			span.Links = append(span.Links, &tracepb.Span_Link{TraceId: decodeHexID(ref.TraceID, 16), SpanId: decodeHexID(ref.SpanID, 8)})
		}
	}
	for _, log := range s.Logs {
		event := &tracepb.Span_Event{Attributes: toAttributes(log.Fields)}
		for _, field := range event.Attributes {
			if field.GetKey() == "event" {
				event.Name = field.GetValue().GetStringValue()
			}
		}
		span.Events = append(span.Events, event)
	}
	return span
}

// toAttributes keeps numbers, booleans and arrays as their JSON, which the schema's decoder reads.
func toAttributes(tags []jaegerTag) []*commonpb.KeyValue {
	attrs := make([]*commonpb.KeyValue, len(tags))
	for i, tag := range tags {
		var text string
		if json.Unmarshal(tag.Value, &text) != nil {
			text = string(tag.Value)
		}
		attrs[i] = newStringAttribute(tag.Key, text)
	}
	return attrs
}

func newStringAttribute(key, text string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: text}}}
}

// decodeHexID restores the leading zeros that both backends drop.
func decodeHexID(text string, size int) []byte {
	id, _ := hex.DecodeString(strings.Repeat("0", max(0, 2*size-len(text))) + text)
	return id
}
