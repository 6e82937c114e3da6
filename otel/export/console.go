package export

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/schedtrace/schedtrace/otel/otlpjson"
)

// console writes OTLP JSON to standard output. Each span is a document on a line of its own, because a container
// runtime stores a long line in pieces, between which it may put a line of standard error.
type console struct{ out *os.File }

// newConsole must run before logging is configured.
func newConsole() console {
	signal.Ignore(syscall.SIGPIPE) // Else a closed pipe on standard output ends the scheduler.
	// A pipe mixes writes of over PIPE_BUF bytes with others, but one os.File finishes a Write before it starts
	// the next. Separate streams keep their own, so that a reader who stalls on spans does not stall the log.
	if sameFile(os.Stdout, os.Stderr) {
		os.Stdout = os.Stderr
	}
	return console{out: os.Stdout}
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (console) Start(context.Context) error { return nil }
func (console) Stop(context.Context) error  { return nil }

func (c console) UploadTraces(_ context.Context, resources []*tracepb.ResourceSpans) error {
	for _, resource := range resources {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if err := c.write(resource, scope, span); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c console) write(resource *tracepb.ResourceSpans, scope *tracepb.ScopeSpans, span *tracepb.Span) error {
	line, err := otlpjson.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   resource.GetResource(),
		SchemaUrl:  resource.GetSchemaUrl(),
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: scope.GetScope(), SchemaUrl: scope.GetSchemaUrl(), Spans: []*tracepb.Span{span}}},
	}}})
	if err != nil {
		return err
	}
	_, err = c.out.Write(append(line, '\n'))
	return err
}
