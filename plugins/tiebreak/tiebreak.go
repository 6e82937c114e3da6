// Package tiebreak lets a simulation choose deterministically among nodes that preemption rates equally.
// It changes decisions, so it is no part of tracing, and a cluster's scheduler never enables it.
package tiebreak

import (
	"context"
	"slices"
)

type byNameKey struct{}

// WithNameOrder returns a context in which SelectNode returns the first node by name.
func WithNameOrder(ctx context.Context) context.Context {
	return context.WithValue(ctx, byNameKey{}, true)
}

// SelectNode returns nodes[0], as upstream does, unless ctx derives from WithNameOrder.
func SelectNode(ctx context.Context, nodes []string) string {
	if ctx.Value(byNameKey{}) != nil {
		return slices.Min(nodes)
	}
	return nodes[0]
}
