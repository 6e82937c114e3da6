package sandbox

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Verdict is what the filters say of a node.
type Verdict struct {
	Node string
	Fits bool
	// Plugin is the first that rejects the node, in the profile's order. If PreFilter left the node out, it names
	// all that narrowed the search, with commas between them.
	Plugin  string
	Reasons []string
}

// Filter runs PreFilter, and then the filters on each of the nodes. It changes nothing, and the pod need not be in
// the sandbox, so a changed copy of a Pending pod can be tried as it is.
//
// A node takes microseconds. PreFilter takes longer where pod affinity or spreading makes it count other pods, so
// ask about several nodes at once. Only Place shows that a pod gets a node: Filter knows nothing of scheduling
// gates, PodGroups, preemption or Reserve.
func (s *Sandbox) Filter(pod *v1.Pod, names ...string) ([]Verdict, error) {
	snapshot, nodes := s.cache.current(), make([]fwk.NodeInfo, len(names))
	for i, name := range names {
		var err error
		if nodes[i], err = snapshot.Get(name); err != nil {
			return nil, fmt.Errorf("there is no node %s", name)
		}
	}
	return s.filter(pod, nodes)
}

// FitsNewNode is Filter for a node that the sandbox does not have, with pods on it. That saves rebuilding the snapshot,
// and is exact only for a pod whose result depends on no other node or object.
func (s *Sandbox) FitsNewNode(pod *v1.Pod, node *v1.Node, pods []*v1.Pod) bool {
	info := framework.NewNodeInfo(pods...)
	info.SetNode(node)
	verdicts, err := s.filter(pod, []fwk.NodeInfo{info})
	return err == nil && verdicts[0].Fits
}

func (s *Sandbox) filter(pod *v1.Pod, nodes []fwk.NodeInfo) ([]Verdict, error) {
	profile, err := s.profileOf(pod)
	if err != nil {
		return nil, err
	}
	s.cache.current()
	state := framework.NewCycleState()
	narrowed, preFiltered, narrowers := profile.RunPreFilterPlugins(s.ctx, state, pod)
	verdicts := make([]Verdict, len(nodes))
	for i, node := range nodes {
		name := node.Node().Name
		var status *fwk.Status
		switch {
		case !preFiltered.IsSuccess():
			status = preFiltered
		case narrowed.AllNodes() || narrowed.NodeNames.Has(name):
			status = profile.RunFilterPluginsWithNominatedPods(s.ctx, state, pod, node)
		default:
			status = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "left out by PreFilter").WithPlugin(strings.Join(sets.List(narrowers), ","))
		}
		switch {
		case status.IsSuccess():
			verdicts[i] = Verdict{Node: name, Fits: true}
		case status.IsRejected():
			verdicts[i] = Verdict{Node: name, Plugin: status.Plugin(), Reasons: status.Reasons()}
		default:
			return nil, status.AsError()
		}
	}
	return verdicts, nil
}
