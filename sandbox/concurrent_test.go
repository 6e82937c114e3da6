package sandbox_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func TestConcurrentSandboxesHaveTheirOwnRecords(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	clusters := map[string]*Cluster{"left": NewWith(t, thorough), "right": NewWith(t, thorough)}
	for name, c := range clusters {
		// The pods have the same names and UIDs in both sandboxes.
		c.Nodes(node(name, "cpu=3"))
		c.Pods(pod("small", "cpu=1"), pod("urgent", "cpu=2").Priority(9), pod("gated", "").SchedulingGates([]string{"example.invalid/" + name}))
		c.Pods(pod("victim-"+name, "cpu=2").Node(name))
		wg.Go(func() {
			for range 50 {
				small, smallErr := c.DryRun(c.Pod("small"), sandbox.DryRunOptions{})
				urgent, urgentErr := c.DryRun(c.Pod("urgent"), sandbox.DryRunOptions{})
				gated, gatedErr := c.DryRun(c.Pod("gated"), sandbox.DryRunOptions{})
				if err := errors.Join(smallErr, urgentErr, gatedErr); err != nil {
					t.Error(err)
					return
				}
				Equal(t, "the selected node", small.Cycle.SelectedNode, name)
				Equal(t, "the victim", urgent.Cycle.Preemption.Candidates[0].Victims[0].Pod, cluster.Namespace+"/victim-"+name)
				Equal(t, "the eviction count", len(urgent.Evictions), 1)
				Contains(t, urgent.Evictions[0].Summary, "on "+name)
				Contains(t, gated.Hold.Summary, "example.invalid/"+name)
			}
		})
	}
}

func TestFeatureGatesLastUntilTheLastSandboxCloses(t *testing.T) {
	gates := utilfeature.DefaultMutableFeatureGate
	options := sandbox.Options{Level: schema.Top, Features: sandbox.Features{Enabled: []featuregate.Feature{features.GenericWorkload}}}
	first, second := NewWith(t, options), NewWith(t, options)
	for _, different := range []sandbox.Features{{}, {Emulated: version.MajorMinor(1, 34), Enabled: options.Features.Enabled}} {
		if _, err := sandbox.New(t.Context(), sandbox.Options{Features: different}); !errors.Is(err, sandbox.ErrFeaturesConflict) {
			t.Errorf("New with %+v returned %v, expected ErrFeaturesConflict", different, err)
		}
	}
	for i := range 2 {
		first.Close()
		Equal(t, fmt.Sprint("GenericWorkload after Close call ", i+1, " on the first"), gates.Enabled(features.GenericWorkload), true)
	}
	second.Nodes(node("a", "cpu=3"))
	Equal(t, "the node in the second", second.Cycle(pod("web", "")).SelectedNode, "a")
	second.Close()
	Equal(t, "GenericWorkload after both closed", gates.Enabled(features.GenericWorkload), false)
	Equal(t, "OpportunisticBatching after both closed", gates.Enabled(features.OpportunisticBatching), true)
}
