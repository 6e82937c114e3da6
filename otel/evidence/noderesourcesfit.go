package evidence

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type fitPlugin interface {
	resourceScorer
	TraceShortfalls(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) []hook.Shortfall
}

var nodeResourcesFit = explainer[fitPlugin]{
	name:     names.NodeResourcesFit,
	pure:     true,
	cost:     func(_ fitPlugin, v view) int { return len(v.Request())/2 + v.manyResourcesCost() },
	rejected: shortfalls,
	blamed:   requestCauses,
	scored:   usage[fitPlugin],
}

// Upstream gives extended resources in map order.
func sortedShortfalls(shortfalls []hook.Shortfall) []hook.Shortfall {
	slices.SortFunc(shortfalls, func(a, b hook.Shortfall) int { return cmp.Compare(a.Resource, b.Resource) })
	return shortfalls
}

// manyResourcesCost is the Work of a comparison with a node, beyond that for the few resources of an ordinary pod.
// The plugin words a reason for each one that is short.
func (in *Inspector) manyResourcesCost() int { return 5 * max(0, len(in.Request())-maxFacts) }

func shortfalls(plugin fitPlugin, v view) []schema.Evidence {
	if !v.Work.spend(v.manyResourcesCost()) {
		return []schema.Evidence{cut(1)}
	}
	shortfalls := sortedShortfalls(plugin.TraceShortfalls(v.state, v.Pod, v.node))
	facts := factsOf(shortfalls, func(s hook.Shortfall) schema.Evidence {
		used := s.Used - min(v.heldAlready(s.Resource), s.Asked)
		return schema.Evidence{Shortfall: resources.Shortfall(s.Resource, s.Asked, used, s.Allocatable)}
	})
	if !v.Work.spend(len(v.node.GetPods())) {
		return facts
	}
	return append(facts, v.holders(shortfalls)...)
}

// heldAlready is the share of a pod that waits for a resize in what its node counts as used.
func (v view) heldAlready(name v1.ResourceName) int64 {
	if v.Pod.Spec.NodeName == "" {
		return 0
	}
	for _, pod := range v.node.GetPods() {
		if pod.GetPod().UID == v.Pod.UID {
			return resources.Amount(pod.CalculateResource().Resource, name)
		}
	}
	return 0
}

func (v view) holders(shortfalls []hook.Shortfall) (facts []schema.Evidence) {
	// Nominated pods were added last, and are the least expected holders, so they come first.
	pods := v.node.GetPods()
	own := len(pods) - len(v.nominated)
	for i, pod := range slices.Concat(pods[own:], pods[:own]) {
		state := schema.HolderNominated
		if i >= len(v.nominated) {
			if state = v.holderState(pod.GetPod()); state == "" {
				continue
			}
		}
		if !v.Work.spend(len(shortfalls)) {
			break
		}
		for _, s := range shortfalls {
			held := int64(1)
			if s.Resource != v1.ResourcePods {
				held = resources.Amount(pod.CalculateResource().Resource, s.Resource)
			}
			if held > 0 {
				facts = append(facts, schema.Evidence{Holder: &schema.Holder{
					Pod: Name(pod.GetPod()), State: state, Resource: string(s.Resource), Amount: resources.Quantity(s.Resource, held),
				}})
			}
		}
	}
	return facts
}

// holderState is empty for a pod that simply runs on its node.
func (in *Inspector) holderState(pod *v1.Pod) schema.HolderState {
	if pod.DeletionTimestamp != nil {
		return schema.HolderTerminating
	}
	// The condition spares most pods the cache's lock.
	if !slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodScheduled && c.Status == v1.ConditionTrue }) {
		if assumed, _ := in.IsAssumed(pod); assumed {
			return schema.HolderAssumed
		}
		if group := hook.PodGroupOf(pod); group != "" && group == hook.PodGroupOf(in.Pod) {
			stored, err := in.Profile.SharedInformerFactory().Core().V1().Pods().Lister().Pods(pod.Namespace).Get(pod.Name)
			if err == nil && stored.Spec.NodeName == "" {
				return schema.HolderTrial
			}
		}
	}
	return ""
}

// requestCauses says, of each resource that the node is short of, whether any node is large enough, and which
// parts of the pod ask for it. The largest part of each comes before the smaller ones.
func requestCauses(plugin fitPlugin, v view) []schema.Evidence {
	if v.node == nil || v.Pod.Spec.NodeName != "" || !v.Work.spend(v.manyResourcesCost()) {
		return nil
	}
	var first, rest []schema.Evidence
	for _, s := range sortedShortfalls(plugin.TraceShortfalls(v.state, v.Pod, v.node)) {
		if s.Resource == v1.ResourcePods {
			continue
		}
		if len(first) > maxFacts {
			break
		}
		if fact := oversized(plugin, v, s); fact != nil {
			first = append(first, schema.Evidence{Oversized: fact})
		}
		if parts := v.requestParts(s.Resource, s.Asked); len(parts) > 0 {
			first = append(first, parts[0])
			rest = append(rest, parts[1:]...)
		}
	}
	return append(first, rest...)
}

func oversized(plugin fitPlugin, v view, s hook.Shortfall) *schema.Oversized {
	if s.Asked <= s.Allocatable || !v.Work.spend(len(v.Request())+v.manyResourcesCost()) || leftToDevices(plugin, v, s) {
		return nil
	}
	largest, known := v.largestNode(s.Resource)
	if !known || largest.amount >= s.Asked {
		return nil
	}
	shown := resources.Quantities(s.Resource, s.Asked, largest.amount)
	fact := &schema.Oversized{Resource: string(s.Resource), Asked: shown[0], Node: largest.node}
	if largest.amount > 0 {
		fact.Largest = shown[1]
	}
	return fact
}

// leftToDevices says that a node without the resource may still provide it, through a DeviceClass.
func leftToDevices(plugin fitPlugin, v view, s hook.Shortfall) bool {
	onEmptyNode := plugin.TraceShortfalls(v.state, v.Pod, framework.NewNodeInfo())
	return !slices.ContainsFunc(onEmptyNode, func(other hook.Shortfall) bool { return other.Resource == s.Resource })
}
