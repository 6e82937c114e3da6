// Package explain lets an out-of-tree plugin put its own evidence into traces. A plugin needs none of this to be
// traced: its scores, reasons and times appear anyway.
//
// The methods run on the scheduling goroutine, right after the decision, for the few nodes that a trace lists.
// They must be quick and change nothing. A panic in one is counted, and scheduling goes on.
package explain

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Filter is a Filter plugin that says what it compared.
type Filter interface {
	// ExplainFilter gets the arguments of a Filter call that rejected the node. What it returns must not change later.
	ExplainFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) []schema.Evidence
}

// Score is a Score plugin that says what it read.
type Score interface {
	// ExplainScore gets the arguments of a Score call, from level detail up. What it returns must not change later.
	ExplainScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) []schema.Evidence
}

// PureFilter is a Filter plugin that may be asked again, about nodes that an earlier filter rejected. Its Filter
// must change nothing, not even the CycleState.
type PureFilter interface {
	fwk.FilterPlugin
	// FilterIsPure is never called.
	FilterIsPure()
}

// Note is one fact in the plugin's own words, as a clause. A trace keeps 400 bytes of it.
func Note(format string, args ...any) schema.Evidence {
	return schema.Evidence{Note: &schema.Note{Text: fmt.Sprintf(format, args...)}}
}
