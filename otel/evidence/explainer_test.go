package evidence_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// profileWith returns the framework of a profile that enables the plugins besides the default ones.
func profileWith(t *testing.T, enabled []string, gates ...featuregate.Feature) (*sandboxtest.Cluster, hook.Profile) {
	skipWithout(t, gates)
	var profile hook.Profile
	registry := frameworkruntime.Registry{"Probe": func(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		var patched bool
		profile, patched = handle.(hook.Profile)
		if !patched {
			return nil, sandbox.ErrUnpatched
		}
		return &probePlugin{}, nil
	}}
	list := sequence(len(enabled)+1, func(i int) string { return "{name: " + append(enabled, "Probe")[i] + "}" })
	c := sandboxtest.NewWith(t, sandbox.Options{
		Level:    schema.Top,
		Features: sandbox.Features{Enabled: gates},
		Plugins:  registry,
		LoadConfig: func() (*schedulerconfig.KubeSchedulerConfiguration, error) {
			return sandboxtest.Config(t, "profiles: [{plugins: {multiPoint: {enabled: ["+list+"]}}}]"), nil
		},
	})
	return c, profile
}

type probePlugin struct{}

func (probePlugin) Name() string { return "Probe" }

func TestEveryInTreePluginHasAnExplainer(t *testing.T) {
	inTree := slices.Sorted(maps.Keys(plugins.NewInTreeRegistry()))
	var gates []featuregate.Feature
	for gate, spec := range utilfeature.DefaultMutableFeatureGate.GetAll() {
		if !spec.LockToDefault && !spec.Default && spec.PreRelease != featuregate.Deprecated && spec.PreRelease != featuregate.PreAlpha && !strings.HasPrefix(string(gate), "All") {
			gates = append(gates, gate)
		}
	}
	_, profile := profileWith(t, inTree, gates...)
	instances := map[string]fwk.Plugin{}
	for _, filter := range profile.TraceFilters() {
		instances[filter.Name()] = filter
	}
	for _, scorer := range profile.TraceScorers() {
		instances[scorer.Plugin.Name()] = scorer.Plugin
	}
	for name, plugin := range instances {
		_, filters := plugin.(fwk.FilterPlugin)
		_, scores := plugin.(fwk.ScorePlugin)
		if filter, score := evidence.Covers(plugin); filters != filter || scores != score {
			t.Errorf("%s filters: %t, scores: %t; but its explainer and accessors cover Filter: %t, Score: %t", name, filters, scores, filter, score)
		}
	}
	if len(instances) < 16 {
		t.Errorf("only %d plugins filter or score", len(instances))
	}
}

// filterDirectly explains one plugin's verdict on a pod that has a node, which the sandbox does not schedule.
func filterDirectly(t *testing.T, plugin string, objects []string, nodeName string, gates ...featuregate.Feature) []string {
	t.Helper()
	c, profile := profileWith(t, nil, gates...)
	load(c, append(objects, pod("other", "", "nodeSelector: {fits: nowhere}"))...)
	c.Attempt("other") // It brings the snapshot up to date.
	in := inspect(c, profile)
	filters := profile.TraceFilters()
	index := slices.IndexFunc(filters, func(filter fwk.FilterPlugin) bool { return filter.Name() == plugin })
	status := filters[index].Filter(t.Context(), in.State, in.Pod, in.Snapshot(nodeName))
	if !status.IsRejected() {
		t.Fatalf("%s gave %v", plugin, status)
	}
	return words(in.Rejected(in.Snapshot(nodeName), status.WithPlugin(plugin)), nil)
}

func inspect(c *sandboxtest.Cluster, profile hook.Profile) *evidence.Inspector {
	in := &evidence.Inspector{Profile: evidence.NewProfile(profile), Pod: c.Pod("subject"), State: framework.NewCycleState(), Surveys: evidence.NewSurveys()}
	in.Allow(1000)
	return in
}
