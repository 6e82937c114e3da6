package export

import (
	"context"
	"testing"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/schedtrace/schedtrace/otel/schema"
)

var levels = []schema.Level{schema.Top, schema.Detail, schema.Full}

// marshaller makes a request's bytes, and sends them nowhere.
type marshaller struct{ otlptrace.Client }

func (marshaller) UploadTraces(_ context.Context, resources []*tracepb.ResourceSpans) error {
	_, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: resources})
	return err
}

// BenchmarkRecordToRequest is what a placed pod costs from Submit to the bytes of a request for 100 pods.
func BenchmarkRecordToRequest(b *testing.B) {
	for _, level := range levels {
		b.Run(string(level), func(b *testing.B) {
			client := &measuredClient{Client: marshaller{}}
			p := &Pipeline{maker: NewSpanMaker(testSource, nil), sender: &sender{client: client, exporter: otlptrace.NewUnstarted(client)}, queue: queue{limit: QueueBytes}}
			pace := newPacer(nil)
			records := placedPod(level)
			if table := records[0].Cycle.Ranking; table != nil {
				records[0].Cycle.Ranking = &schema.Ranking{Plugins: table.Plugins, Rows: table.Rows} // So that it is not recycled.
			}
			b.ReportAllocs()
			for pods := 1; b.Loop(); pods++ {
				for _, record := range records {
					p.Submit(record)
				}
				for more := pods%100 == 0; more; {
					more = p.sendBatch(b.Context(), pace)
				}
			}
			b.ReportMetric(float64(p.Stats().ExportedBytes)/float64(b.N), "OTLP-B/op")
		})
	}
}

// BenchmarkSize is the part of that which runs on the scheduler's goroutines.
func BenchmarkSize(b *testing.B) {
	for _, level := range levels {
		b.Run(string(level), func(b *testing.B) {
			records := placedPod(level)
			size := 0
			b.ReportAllocs()
			for b.Loop() {
				for _, record := range records {
					size += record.Size()
				}
			}
			b.ReportMetric(float64(size)/float64(b.N), "Size/op")
		})
	}
}
