package explain_test

import (
	"context"
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/explain"
	"github.com/schedtrace/schedtrace/otel/schema"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// licensed rejects the nodes without a licence, and says nothing more.
type licensed struct{}

func (licensed) Name() string { return "Licensed" }

func (licensed) Filter(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if node.Node().Labels["licence"] == "" {
		return fwk.NewStatus(fwk.Unschedulable, "no licence")
	}
	return nil
}

type selfExplaining struct{ licensed }

func (selfExplaining) FilterIsPure() {}

func (selfExplaining) ExplainFilter(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) []schema.Evidence {
	return []schema.Evidence{explain.Note("%s has no licence", node.Node().Name)}
}

// rejectedBy gives a node that the plugin rejects, and one that an earlier filter does.
func rejectedBy(t *testing.T, plugin fwk.Plugin) (own, earlier schema.RejectedNode) {
	c := NewWithPlugin(t, plugin)
	c.Nodes(cluster.Node("large", "cpu=4"), cluster.Node("small", "cpu=1"))
	rejected := c.Cycle(cluster.Pod("web", "cpu=2")).RejectedNodes
	return rejected[0], rejected[1]
}

func TestAPlainPluginGivesItsStatusAndIsNotAskedAgain(t *testing.T) {
	own, earlier := rejectedBy(t, licensed{})
	Equal(t, "its own node", own, schema.RejectedNode{Node: "large", Plugin: "Licensed", Reasons: []string{"no licence"}})
	Equal(t, "not evaluated", earlier.NotEvaluated, []string{"Licensed"})
}

func TestAPluginExplainsItself(t *testing.T) {
	own, earlier := rejectedBy(t, selfExplaining{})
	Equal(t, "its own node", own.Evidence, []schema.Evidence{{Plugin: "Licensed", Note: &schema.Note{Text: "large has no licence"}}})
	Equal(t, "asked again", earlier.AlsoEvidence, []schema.Evidence{{Plugin: "Licensed", Note: &schema.Note{Text: "small has no licence"}}})
}
