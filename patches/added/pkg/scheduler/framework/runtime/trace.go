package runtime

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

var _ hook.Profile = &frameworkImpl{}

func (f *frameworkImpl) TraceHooks() *hook.Hooks { return f.hooks }

func (f *frameworkImpl) TraceFilters() (filters []fwk.FilterPlugin) {
	for _, pl := range f.filterPlugins {
		filters = append(filters, pl.(*instrumentedFilterPlugin).FilterPlugin)
	}
	return filters
}

func (f *frameworkImpl) TraceScorers() (scorers []hook.Scorer) {
	for _, pl := range f.scorePlugins {
		scorers = append(scorers, hook.Scorer{Plugin: pl.(*instrumentedScorePlugin).ScorePlugin, Weight: int64(f.scorePluginWeight[pl.Name()])})
	}
	return scorers
}
