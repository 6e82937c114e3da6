package otel

import (
	"k8s.io/component-base/metrics"

	"github.com/schedtrace/schedtrace/otel/export"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/settings"
)

// collector reads one snapshot for each scrape, so that the span counts add up.
type collector struct {
	metrics.BaseStableCollector
	invalid []*settings.Problem
	// Both are nil when tracing is off.
	tracer   *recorder.Tracer
	pipeline *export.Pipeline
}

var descriptions []*metrics.Desc

func describe(name, help string, labels ...string) *metrics.Desc {
	description := metrics.NewDesc("schedtrace_"+name, help, labels, nil, metrics.ALPHA, "")
	descriptions = append(descriptions, description)
	return description
}

var (
	enabled        = describe("enabled", "1 if tracing is on.")
	invalidSetting = describe("invalid_setting", "1 for each OTEL_* variable with a bad value, which was ignored or turned tracing off.", "variable")
	cyclesRecorded = describe("cycles_recorded_total", "Scheduling cycles that were recorded for export.")
	cyclesReduced  = describe("cycles_reduced_total", "Recorded cycles with a lower level than was asked for.")
	recordsSkipped = describe("records_skipped_total", "Attempts and holds that were over their pod's budget.")
	spansCreated   = describe("spans_created_total", "Spans of all records: the sum of exported, dropped and queued.")
	spansExported  = describe("spans_exported_total", "Spans that the collector accepted.")
	spansDropped   = describe("spans_dropped_total", "Spans that were lost.", "reason")
	exportedBytes  = describe("exported_bytes_total", "Size of the exported spans in OTLP, before compression.")
	exportFailures = describe("export_failures_total", "Export requests that failed, retried or not.")
	queueSpans     = describe("queue_spans", "Spans that wait to be exported.")
	queueBytes     = describe("queue_bytes", "Size of what waits to be exported, in OTLP or in memory, whichever is larger.")
	trackedPods    = describe("tracked_pods", "Waiting pods for which state is kept.")
	panics         = describe("panics_total", "Panics in tracing code, from which the scheduler recovered.")
)

func (c *collector) DescribeWithStability(out chan<- *metrics.Desc) {
	for _, description := range descriptions {
		out <- description
	}
}

func (c *collector) CollectWithStability(out chan<- metrics.Metric) {
	gauge := func(description *metrics.Desc, value int, labels ...string) {
		out <- metrics.NewLazyConstMetric(description, metrics.GaugeValue, float64(value), labels...)
	}
	counter := func(description *metrics.Desc, value int64, labels ...string) {
		out <- metrics.NewLazyConstMetric(description, metrics.CounterValue, float64(value), labels...)
	}
	for _, problem := range c.invalid {
		gauge(invalidSetting, 1, problem.Variable)
	}
	if c.tracer == nil {
		gauge(enabled, 0)
		return
	}
	recorded, sent := c.tracer.Stats(), c.pipeline.Stats()
	gauge(enabled, 1)
	counter(cyclesRecorded, recorded.Cycles)
	counter(cyclesReduced, recorded.Reduced)
	counter(recordsSkipped, recorded.Skipped)
	counter(spansCreated, int64(sent.Created))
	counter(spansExported, int64(sent.Exported))
	counter(spansDropped, int64(sent.Dropped.QueueFull), "queue_full")
	counter(spansDropped, int64(sent.Dropped.Refused), "refused")
	counter(spansDropped, int64(sent.Dropped.Panic), "panic")
	counter(exportedBytes, int64(sent.ExportedBytes))
	counter(exportFailures, int64(sent.FailedRequests))
	gauge(queueSpans, sent.Queued)
	gauge(queueBytes, sent.QueueBytes)
	gauge(trackedPods, recorded.Pods)
	counter(panics, recorded.Panics)
}
