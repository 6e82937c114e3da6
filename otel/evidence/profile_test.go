package evidence_test

import (
	"context"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedtrace/schedtrace/otel/explain"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// aliasedPlugin is registered as Alias, and its Name() is its value. It rejects the node "rejected" and prefers "preferred".
type aliasedPlugin string

func (p aliasedPlugin) Name() string { return string(p) }

func (aliasedPlugin) Filter(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if node.Node().Name == "rejected" {
		return fwk.NewStatus(fwk.Unschedulable, "rejected by the alias")
	}
	return nil
}

func (aliasedPlugin) Score(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	if node.Node().Name == "preferred" {
		return 50, nil
	}
	return 0, nil
}

func (aliasedPlugin) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (aliasedPlugin) ExplainFilter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) []schema.Evidence {
	return []schema.Evidence{explain.Note("filtered by the alias")}
}

func (aliasedPlugin) ExplainScore(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) []schema.Evidence {
	return []schema.Evidence{explain.Note("scored by the alias")}
}

// scheduleWithAlias returns the cycle of a pod on nodes with the given names. pluginsYAML is the profile's field plugins.
func scheduleWithAlias(t *testing.T, plugin aliasedPlugin, pluginsYAML string, nodeNames ...string) *schema.Cycle {
	t.Helper()
	c := sandboxtest.NewWith(t, sandbox.Options{
		Level:   schema.Detail,
		Config:  sandboxtest.Config(t, "profiles: [{plugins: "+pluginsYAML+"}]"),
		Plugins: frameworkruntime.Registry{"Alias": func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return plugin, nil }},
	})
	for _, name := range nodeNames {
		c.Nodes(cluster.Node(name, "cpu=4"))
	}
	return c.Cycle(cluster.Pod("web", "cpu=1"))
}

func TestAFilterRegisteredUnderAnotherNameIsTraced(t *testing.T) {
	cycle := scheduleWithAlias(t, "OwnName", "{filter: {enabled: [{name: Alias}]}}", "rejected")
	sandboxtest.Equal(t, "the rejected nodes", cycle.RejectedNodes, []schema.RejectedNode{{
		Node: "rejected", Plugin: "OwnName", Reasons: []string{"rejected by the alias"},
		Evidence: []schema.Evidence{{Plugin: "OwnName", Note: &schema.Note{Text: "filtered by the alias"}}},
	}})
}

// Upstream looks a scorer's weight up by Name(), so it accepts only the name of another configured Score plugin.
func TestAScorerRegisteredUnderAnotherNameIsTraced(t *testing.T) {
	for title, c := range map[string]struct {
		name, pluginsYAML string
		expectedWeight    int64
	}{
		"in place of a scorer":             {names.ImageLocality, "{score: {enabled: [{name: Alias}], disabled: [{name: ImageLocality}]}}", 1},
		"with the name of a filter":        {names.TaintToleration, "{score: {enabled: [{name: Alias}], disabled: [{name: TaintToleration}]}}", 3},
		"beside a scorer of the same name": {names.ImageLocality, "{multiPoint: {enabled: [{name: Alias}]}}", 2},
	} {
		t.Run(title, func(t *testing.T) {
			cycle := scheduleWithAlias(t, aliasedPlugin(c.name), c.pluginsYAML, "other", "preferred")
			sandboxtest.Equal(t, "the selected node", cycle.SelectedNode, "preferred")
			sandboxtest.Equal(t, "the deciding plugin", cycle.Decision.DecidedBy, c.name)
			sandboxtest.Equal(t, "the margin", cycle.Decision.Margin, 50*c.expectedWeight)
			weights := slices.DeleteFunc(cycle.Decision.Weights, func(weight schema.PluginScore) bool { return weight.Plugin != c.name })
			sandboxtest.Equal(t, "the weights", weights, []schema.PluginScore{{Plugin: c.name, Value: c.expectedWeight}})
			evidence := slices.DeleteFunc(cycle.ScoredNodes[0].Evidence, func(e schema.Evidence) bool { return e.Plugin != c.name })
			sandboxtest.Equal(t, "the evidence", evidence, []schema.Evidence{{Plugin: c.name, Note: &schema.Note{Text: "scored by the alias"}}})
		})
	}
}
