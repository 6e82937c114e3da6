package schema

import (
	"reflect"

	"go.opentelemetry.io/otel/attribute"
)

// EncodedSpan is a span in the terms of OpenTelemetry's API. Its strings are valid UTF-8, and within the limits.
type EncodedSpan struct {
	Span
	Name       string
	Trace      TraceID
	Parent     SpanID
	Attributes []attribute.KeyValue
	// Events happen at the span's end.
	Events []EncodedEvent
	// Failed sets the status Error, with Message.
	Failed  bool
	Message string
}

// EncodedEvent is a span event.
type EncodedEvent struct {
	Name       string
	Attributes []attribute.KeyValue
}

// Encoder turns records into spans. It is not safe for concurrent use.
type Encoder struct {
	writer
	attributes []attribute.KeyValue
}

// Span encodes the span with an index below Record.Spans. The first is the record's own, and the rest are its
// details. The next call reuses the slices, but the values in them point at nothing that Recycle gives away.
func (e *Encoder) Span(r *Record, index int) EncodedSpan {
	o := r.outline(index)
	e.reset()
	e.attributes = e.appendStruct(e.attributes[:0], bodyOf(&r.Pod))
	e.attributes = e.appendStruct(e.attributes, o.body)
	if o.children > 0 {
		e.attributes = e.appendStruct(e.attributes, reflect.ValueOf(children{Count: o.children}))
	}
	span := EncodedSpan{Span: o.span, Name: o.name, Trace: TraceIDOf(r.Pod.UID), Parent: o.parent, Attributes: e.attributes, Events: e.events}
	if o.failed {
		span.Failed = true
		span.Message = Clip(o.message, MaxString)
	}
	return span
}

// Attributes encodes the source, for a resource.
func (s Source) Attributes() []attribute.KeyValue {
	return new(writer).appendStruct(nil, bodyOf(&s))
}
