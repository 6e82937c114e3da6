package export

import (
	"cmp"
	"context"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const scopeName = "github.com/schedtrace/schedtrace/otel"

// noLimits keeps the SDK from dropping anything. The recorder bounds a record, and says what it cut.
var noLimits = sdktrace.SpanLimits{
	AttributeValueLengthLimit: -1, AttributeCountLimit: -1, EventCountLimit: -1,
	LinkCountLimit: -1, AttributePerEventCountLimit: -1, AttributePerLinkCountLimit: -1,
}

// SpanMaker makes the SDK's spans from records. No variable that the SDK reads changes them.
// It is not safe for concurrent use.
type SpanMaker struct {
	tracer  trace.Tracer
	encoder schema.Encoder
	ids     givenIDs
	ended   lastEnded
}

// NewSpanMaker takes the resource from the source, and from attributes as in Config.Resource.
func NewSpanMaker(source schema.Source, attributes map[string]string) *SpanMaker {
	// The SDK reads the variables again, and would log the values that it dislikes, credentials included.
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))

	m := &SpanMaker{ended: lastEnded{resource: newResource(source, attributes)}}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithResource(m.ended.resource),
		sdktrace.WithSampler(sdktrace.AlwaysSample()), // The recorder has sampled.
		sdktrace.WithRawSpanLimits(noLimits),
		sdktrace.WithIDGenerator(&m.ids),
		sdktrace.WithSpanProcessor(&m.ended),
	)
	m.tracer = provider.Tracer(scopeName, trace.WithInstrumentationVersion(source.Schedtrace), trace.WithSchemaURL(semconv.SchemaURL))
	return m
}

func newResource(source schema.Source, configured map[string]string) *resource.Resource {
	source.Service = cmp.Or(configured[string(semconv.ServiceNameKey)], source.Service)
	source.Instance = cmp.Or(configured[string(semconv.ServiceInstanceIDKey)], source.Instance)
	var attributes []attribute.KeyValue
	for key, value := range configured {
		attributes = append(attributes, attribute.String(schema.Clip(key, schema.MaxString), schema.Clip(value, schema.MaxString)))
	}
	// Of two with one key, the last wins.
	return resource.NewWithAttributes(semconv.SchemaURL, append(attributes, source.Attributes()...)...)
}

// Append adds the record's spans with the indices from first to before end.
func (m *SpanMaker) Append(spans []sdktrace.ReadOnlySpan, record *schema.Record, first, end int) []sdktrace.ReadOnlySpan {
	for index := first; index < end; index++ {
		spans = append(spans, m.make(m.encoder.Span(record, index)))
	}
	return spans
}

func (m *SpanMaker) make(encoded schema.EncodedSpan) sdktrace.ReadOnlySpan {
	ctx := context.Background()
	if encoded.Parent != (schema.SpanID{}) {
		ctx = trace.ContextWithSpanContext(ctx, spanContext(encoded.Trace, encoded.Parent))
	}
	m.ids = givenIDs{trace: trace.TraceID(encoded.Trace), span: trace.SpanID(encoded.ID)}
	_, span := m.tracer.Start(ctx, encoded.Name, trace.WithTimestamp(encoded.Start))
	span.SetAttributes(encoded.Attributes...)
	for _, link := range encoded.Links {
		span.AddLink(trace.Link{SpanContext: spanContext(link.TraceID, link.SpanID)})
	}
	atEnd := trace.WithTimestamp(encoded.End)
	for _, event := range encoded.Events {
		span.AddEvent(event.Name, atEnd, trace.WithAttributes(event.Attributes...))
	}
	if encoded.Failed {
		span.SetStatus(codes.Error, encoded.Message)
	}
	span.End(atEnd)
	return m.ended.span
}

func spanContext(traceID schema.TraceID, spanID schema.SpanID) trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(traceID), SpanID: trace.SpanID(spanID)})
}

// givenIDs is an IDGenerator that returns the IDs of the span that is being made.
type givenIDs struct {
	trace trace.TraceID
	span  trace.SpanID
}

func (g *givenIDs) NewIDs(context.Context) (trace.TraceID, trace.SpanID)  { return g.trace, g.span }
func (g *givenIDs) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return g.span }

// lastEnded is a SpanProcessor that hands each span back. The SDK's batch processor would drop spans in silence.
type lastEnded struct {
	resource *resource.Resource
	span     sdktrace.ReadOnlySpan
}

func (*lastEnded) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (l *lastEnded) OnEnd(span sdktrace.ReadOnlySpan)              { l.span = withResource{span, l.resource} }
func (*lastEnded) ForceFlush(context.Context) error                { return nil }
func (*lastEnded) Shutdown(context.Context) error                  { return nil }

// withResource undoes the provider's merging of OTEL_RESOURCE_ATTRIBUTES, which it does unchecked:
// one key that is not UTF-8 would fail every request.
type withResource struct {
	sdktrace.ReadOnlySpan
	resource *resource.Resource
}

func (s withResource) Resource() *resource.Resource { return s.resource }
