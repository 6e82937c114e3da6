package diagnose

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/nodeuse"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/tracestore"
)

// ExplainNode explains the allocation of the node called name.
func ExplainNode(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options, name string) (*report.Node, error) {
	d := diagnoser{source, store, options}
	// The ClusterRole for replays has the verb list for nodes, but not get.
	nodes, err := cluster.List[*v1.Node](ctx, source, cluster.Filter{Fields: fields.OneTermEqualSelector("metadata.name", name).String()})
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, &Error{Kind: NotFound, Message: fmt.Sprintf("there is no node %q", name), NextStep: "list the nodes", Command: ListNodesCommand}
	}
	pods, err := cluster.List[*v1.Pod](ctx, source, cluster.Filter{Fields: "spec.nodeName=" + nodes[0].Name + "," + kube.NonTerminalPods})
	if err != nil {
		return nil, err
	}
	replay, notes, err := d.openOptionalReplay(ctx)
	if err != nil {
		return nil, err
	}
	r := nodeuse.NewReport(nodes[0], pods, time.Now())
	var storeErr error
	analyzer := nodeuse.Analyzer{Node: nodes[0], GetTraces: func(pods []*v1.Pod) (traces tracesByUID) {
		if storeErr == nil {
			traces, storeErr = d.getTraces(ctx, pods)
		}
		return traces
	}}
	if replay != nil {
		defer replay.Close()
		r.Assumed, analyzer.Sandbox = getAssumed(replay, pods), replay.Sandbox
		if r.SkippedBy, err = analyzer.ExplainSkips(ctx, replay.GetFullPod); err != nil {
			return nil, err
		}
	}
	if r.SelectedBy, err = analyzer.ExplainSelection(r.Consumers, analyzer.GetTraces(pods)); err != nil {
		return nil, err
	}
	if d.TracesOnly && storeErr != nil {
		return nil, storeErr
	}
	r.RootCause = d.findNodeRootCause(ctx, r, pods)
	r.Summary = r.RootCause.AppendTo(r.Summary)
	r.Namespace, r.Notes = d.Namespace, d.appendStoreNote(notes, storeErr)
	return r, nil
}
