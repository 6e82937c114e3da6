package recorder_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestARepeatIsSlimOnlyIfItWouldSayTheSame(t *testing.T) {
	for change, test := range map[string]struct {
		apply func(*Cluster)
		says  string
	}{
		"another taint": {func(c *Cluster) { c.Nodes(node("a", "cpu=4").Taints(taint("team", "b"))) }, "team=b"},
		"another node":  {func(c *Cluster) { c.Nodes(node("c", "cpu=1")) }, "No node of 3"},
		"less room":     {func(c *Cluster) { c.Pods(pod("other", "cpu=500m").Node("b")) }, "1500m short"},
	} {
		t.Run(change, func(t *testing.T) {
			c := New(t, schema.Top)
			c.Nodes(node("a", "cpu=4").Taints(taint("maintenance", "true")), node("b", "cpu=1"))
			first := c.Cycle(pod("subject", "cpu=2"))
			c.Attempt("subject")
			third := c.Attempt("subject").Cycle
			slim := c.Attempt("subject").Cycle
			Equal(t, "the third", third.Summary, first.Summary)
			Equal(t, "the fourth", []int{slim.SameAs, len(slim.RejectedNodes), slim.Nodes.Total}, []int{3, 0, 2})
			Equal(t, "its evidence's age", slim.EvidenceAge, schema.MillisOf(slim.Start.Sub(third.Start)))
			Equal(t, "its main plugin", slim.MainPlugin, first.MainPlugin)

			test.apply(c)
			changed := c.Attempt("subject").Cycle
			Equal(t, "the attempt that it repeats", changed.SameAs, 0)
			Contains(t, changed.Summary, test.says)
		})
	}
}

// scripted answers as its fields say.
type scripted struct{ filter, score, permit *fwk.Status }

func (*scripted) Name() string                         { return "Scripted" }
func (*scripted) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (s *scripted) Filter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) *fwk.Status {
	return s.filter
}

func (s *scripted) Score(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) (int64, *fwk.Status) {
	return 0, s.score
}

func (s *scripted) Permit(context.Context, fwk.CycleState, *v1.Pod, string) (*fwk.Status, time.Duration) {
	return s.permit, 0
}

func TestTwoRefusalsAtPermitAreTwoCauses(t *testing.T) {
	plugin := &scripted{permit: fwk.NewStatus(fwk.Unschedulable, "over quota")}
	c := NewWithPlugin(t, plugin)
	c.Nodes(node("a", "cpu=4"))
	c.Cycle(pod("subject", ""))
	plugin.permit = fwk.NewStatus(fwk.Unschedulable, "frozen")
	second := c.Attempt("subject").Cycle
	Equal(t, "the second", []string{second.Summary, second.SelectedNode}, []string{"The pod was rejected by Scripted at Permit: frozen.", "a"})
}

func TestAnErrorBlamesItsPlugin(t *testing.T) {
	broken := fwk.AsStatus(errors.New("out of order"))
	for phase, plugin := range map[schema.PhaseName]*scripted{schema.Filter: {filter: broken}, schema.Score: {score: broken}} {
		t.Run(string(phase), func(t *testing.T) {
			c := NewWithPlugin(t, plugin)
			c.Nodes(node("a", "cpu=4"), node("b", "cpu=4"), node("tainted", "cpu=4").Taints(taint("team", "a")))
			cycle := c.Cycle(pod("subject", ""))
			Contains(t, cycle.Summary, "Scheduling failed by Scripted at "+string(phase), "out of order")
			Equal(t, "causes", cycle.Causes, nil)
		})
	}
}

func TestAnUnboundClaimIsNoFailureOfPreemption(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=4"))
	c.Load("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}")
	cycle := c.Cycle(pod("subject", "").PVC("data"))
	Equal(t, "preemption", cycle.Preemption.Outcome, schema.PreemptionNotTried)
	Equal(t, "failed phases", len(cycle.Phases), 1)
	if strings.Contains(cycle.Summary, "preemption") {
		t.Error(cycle.Summary)
	}
}

func TestAVictimLearnsWhatItsPreemptorLacked(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("n1", "cpu=2 memory=4Gi"))
	c.Pods(pod("subject", "cpu=1 memory=3700Mi").Node("n1"), pod("agent", "memory=500Mi").Priority(9))
	Contains(t, c.Attempt("agent").Evictions[0].Summary, "Preempted by pod default/agent", "memory is 104Mi short", "500Mi")
}
