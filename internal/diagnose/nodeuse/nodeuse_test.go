package nodeuse_test

import (
	"context"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/nodeuse"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var now = time.Now()

func TestStateOmitsImpliedTaints(t *testing.T) {
	node := cluster.Node("a", "cpu=4").Unschedulable(true).Taints([]v1.Taint{
		{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule},
		{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute},
		{Key: "gpu", Effect: v1.TaintEffectNoSchedule},
	}).Obj()
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown, Message: "Kubelet stopped.", LastTransitionTime: metav1.NewTime(now.Add(-time.Hour))}}
	r := nodeuse.NewReport(node, nil, now)
	sandboxtest.Equal(t, "state", r.State, []string{"not Ready for 60m (Kubelet stopped)", "cordoned", "tainted gpu:NoSchedule"})
	sandboxtest.Equal(t, "load", r.Load, report.LoadEmpty)
}

func TestConsumersAreSortedByTheMostAllocatedResource(t *testing.T) {
	r := nodeuse.NewReport(cluster.Node("a", "cpu=4 memory=10Gi").Obj(), []*v1.Pod{cluster.Pod("cpu", "cpu=1500m memory=512Mi").Obj(), cluster.Pod("memory", "cpu=100m memory=9Gi").Obj()}, now)
	sandboxtest.Equal(t, "resources", r.Resources[:2], []report.Resource{
		{Name: "memory", Requested: "9.5Gi", Allocatable: "10Gi", Percent: 95}, {Name: "cpu", Requested: "1.6", Allocatable: "4", Percent: 40},
	})
	sandboxtest.Equal(t, "the load and the first consumer", []any{r.Load, r.Consumers[0].Name}, []any{report.LoadFull, "memory"})
}

// reason is the typed part of a report.NodeReason.
type reason struct {
	Source report.Source
	Kind   cause.Kind
	Plugin string
}

func indexByWorkload(reasons []report.NodeReason) map[string]reason {
	byName := map[string]reason{}
	for _, r := range reasons {
		for _, workload := range r.Workloads {
			byName[workload.Name] = reason{r.Source, r.Kind, r.Plugin}
		}
	}
	return byName
}

func withPreferredNode(pod *st.PodWrapper, node string) *st.PodWrapper {
	term := st.MakeNodeSelector().In(v1.LabelHostname, []string{node}, st.NodeSelectorTypeMatchExpressions).Obj().NodeSelectorTerms[0]
	pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{Weight: 100, Preference: term}}}}
	return pod
}

func TestSelectionsAndSkips(t *testing.T) {
	c := sandboxtest.NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true})
	empty := cluster.Node("empty", "cpu=4 memory=8Gi")
	empty.CreationTimestamp = metav1.NewTime(now)
	full := cluster.Node("full", "cpu=4 memory=8Gi").Label("disk", "ssd")
	c.Nodes(empty, full)
	c.Pods(
		withPreferredNode(cluster.Pod("prefers", "cpu=1"), "full").Node("full"),
		cluster.Pod("selects", "cpu=1").NodeSelector(map[string]string{"disk": "ssd"}).Node("full"),
		cluster.Pod("plain", "cpu=1").Node("full"),
		cluster.Pod("traced", "cpu=1").Node("full"),
		cluster.Pod("large", "cpu=5"),
	)

	r := nodeuse.NewReport(full.Obj(), []*v1.Pod{c.Pod("prefers"), c.Pod("selects"), c.Pod("plain"), c.Pod("traced")}, now)
	trace := &schema.Trace{Cycles: []schema.Cycle{{SelectedNode: "full", Decision: &schema.Decision{DecidedBy: "ImageLocality"}}}}
	selectedBy, err := nodeuse.Analyzer{Node: full.Obj(), Sandbox: c.Sandbox}.ExplainSelection(r.Consumers, map[types.UID]*schema.Trace{c.Pod("traced").UID: trace})
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Equal(t, "selected by", indexByWorkload(selectedBy), map[string]reason{
		"prefers": {report.Replayed, cause.BestScore, "NodeAffinity"},
		"selects": {report.Replayed, cause.OnlyFeasibleNode, ""},
		"plain":   {report.Replayed, cause.NoLongerBest, ""},
		"traced":  {report.Recorded, cause.BestScore, "ImageLocality"},
	})

	analyzer := nodeuse.Analyzer{Node: empty.Obj(), Sandbox: c.Sandbox, GetTraces: func([]*v1.Pod) map[types.UID]*schema.Trace { return nil }}
	skippedBy, err := analyzer.ExplainSkips(t.Context(), func(_ context.Context, _, name string) (*v1.Pod, error) {
		if name == "traced" {
			return nil, apierrors.NewNotFound(v1.Resource("pods"), name)
		}
		return c.Pod(name), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Equal(t, "skipped by", indexByWorkload(skippedBy), map[string]reason{
		"large":   {report.Replayed, cause.InsufficientResource, ""},
		"prefers": {report.Replayed, cause.LowerScore, "NodeAffinity"},
		"selects": {report.Replayed, cause.NodeAffinity, ""},
		"plain":   {report.Replayed, cause.SelectableButOlder, ""},
		"traced":  {Kind: cause.NotAnalyzed},
	})
}
