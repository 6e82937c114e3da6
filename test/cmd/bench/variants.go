package main

import (
	"slices"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// variant is one way to run a scheduler.
type variant struct {
	name string
	// level is empty for stock.
	level schema.Level
	// quick is built without the profile.
	quick     bool
	verbosity int
	env       []string
	// annotated pods all ask for level full.
	annotated bool
	// fewSampled says that most pods have no spans.
	fewSampled bool
	// share of the workload's pods, for a variant that is too slow for all.
	share float64
	// The limits are 0 where there is none.
	cpuLimit, throughputLimit float64
	byteLimit                 int
}

// maxMiBMore is how far a traced scheduler's peak memory may lie above stock's.
const maxMiBMore = 25

var (
	baseline   = variant{name: "stock"}
	noiseFloor = variant{name: "stock-again"}
	verbose    = variant{name: "stock-v10", verbosity: 10, share: 0.1}

	off        = variant{name: "off", level: schema.Off}
	onePercent = variant{name: "one-percent", level: schema.Top, fewSampled: true, env: []string{"OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.01"}}
	top        = variant{name: "top", level: schema.Top, throughputLimit: 0.98}
	detail     = variant{name: "detail", level: schema.Detail}
	full       = variant{name: "full", level: schema.Full}
	annotated  = variant{name: "annotated", level: schema.Top, annotated: true}
)

// bothBuilds gives the shipped build and the quick one, each with its limit of CPU.
func (v variant) bothBuilds(shippedLimit, quickLimit float64) []variant {
	shipped, quick := v, v
	shipped.cpuLimit = shippedLimit
	quick.name += "-quick"
	quick.quick = true
	quick.cpuLimit = quickLimit
	quick.throughputLimit = 0
	return []variant{shipped, quick}
}

func (v variant) withinBytes(limit int) variant {
	v.byteLimit = limit
	return v
}

// againstStock puts the baseline first.
func againstStock(others ...[]variant) []variant {
	return append([]variant{baseline, noiseFloor}, slices.Concat(others...)...)
}

func (v variant) program() string {
	switch {
	case v.level == "":
		return cluster.Program("stock-scheduler")
	case v.quick:
		return cluster.Program("kube-scheduler")
	}
	return cluster.Program("shipped/kube-scheduler")
}

func (v variant) tracesEveryPod() bool {
	return v.level != "" && v.level != schema.Off && !v.fewSampled
}
