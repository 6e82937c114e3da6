package evidence

import (
	"slices"

	"github.com/schedtrace/schedtrace/otel/explain"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// withOwnEvidence lets a plugin speak for itself, through package explain.
func withOwnEvidence(e explained) *explained {
	if filter, ok := e.Plugin.(explain.Filter); ok {
		e.rejected = func(v view) []schema.Evidence {
			return slices.Clone(filter.ExplainFilter(quiet, v.state, v.Pod, v.node))
		}
	}
	if score, ok := e.Plugin.(explain.Score); ok {
		e.scored = func(v view) []schema.Evidence {
			return slices.Clone(score.ExplainScore(quiet, v.state, v.Pod, v.node))
		}
	}
	if _, ok := e.Plugin.(explain.PureFilter); ok {
		e.pure = true
	}
	return &e
}
