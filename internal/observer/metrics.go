package observer

import (
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// outcome is what the scheduler was seen to do with a pod.
type outcome string

const (
	bound     outcome = "bound"
	failed    outcome = "failed"
	preempted outcome = "preempted"
	// stillPending is a failure that is explained from a later state, so a disagreement says little of the profile.
	stillPending outcome = "pending"
	// vanished is for a Pending pod that was gone after a gap.
	vanished outcome = "unknown"
)

// skip is why an outcome is not explained. The empty one is no reason.
type skip string

const (
	notSampled skip = "not_sampled"
	behind     skip = "behind"
	// gap says that a watch was broken, or had only just started.
	gap         skip = "gap"
	unknownNode skip = "unknown_node"
	fault       skip = "error"
)

const prefix = "schedtrace_observer_"

var (
	explainedOutcomes = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: prefix + "explained_total", Help: "Outcomes that were explained, by how the observer's own run agrees.",
	}, []string{"outcome", "agreement"})
	skippedOutcomes = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: prefix + "skipped_total", Help: "Outcomes that were not explained.",
	}, []string{"outcome", "reason"})
	gaps = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: prefix + "gaps_total", Help: "Times that a watch broke off, or its kind was listed again.",
	}, []string{"kind"})
	backlogChanges = metrics.NewGauge(&metrics.GaugeOpts{Name: prefix + "backlog", Help: "Changes that wait to be looked at."})
	lagSeconds     = metrics.NewGauge(&metrics.GaugeOpts{Name: prefix + "lag_seconds", Help: "How long the last change waited. It is 0 when idle."})
)

func registerMetrics() {
	legacyregistry.MustRegister(explainedOutcomes, skippedOutcomes, gaps, backlogChanges, lagSeconds)
}

func (o outcome) explained(agreement schema.Agreement) {
	explainedOutcomes.WithLabelValues(string(o), string(agreement)).Inc()
}

func (o outcome) skipped(reason skip) {
	skippedOutcomes.WithLabelValues(string(o), string(reason)).Inc()
}
