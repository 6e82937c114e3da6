package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

var nodeResourcesFit = proposer{
	plugin:     names.NodeResourcesFit,
	forNode:    proposeResourceFixes,
	nextStep:   describeMissingResource,
	lastResort: describeFullNode,
	newNodeHelps: func(s proposalContext) bool {
		return !slices.ContainsFunc(getShortfalls(s), func(deficit *schema.Shortfall) bool { return deficit.Absent })
	},
}

func getShortfalls(s proposalContext) []*schema.Shortfall {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.Shortfall { return e.Shortfall })
}

// quantities are in the scheduler's units: millicores for CPU, and base units otherwise.
type quantities map[v1.ResourceName]int64

func getQuantity(list v1.ResourceList, name v1.ResourceName) int64 {
	quantity := list[name]
	if name == v1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// getAllocated returns the requests of pod, including a granted resize and its pod slot.
func getAllocated(pod *v1.Pod) v1.ResourceList {
	allocated := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	allocated[v1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return allocated
}

// computeDeficits returns the exact missing quantities. The evidence has rounded ones.
func computeDeficits(s proposalContext) quantities {
	deficit := quantities{}
	for _, item := range getShortfalls(s) {
		name := v1.ResourceName(item.Resource)
		deficit[name] = -getQuantity(s.node.Status.Allocatable, name)
	}
	nominated := slices.DeleteFunc(slices.Clone(s.Pending()), func(pod *v1.Pod) bool {
		return pod.Status.NominatedNodeName != s.node.Name || pod.UID == s.pod.UID || corev1helpers.PodPriority(pod) < corev1helpers.PodPriority(s.pod)
	})
	for _, pod := range slices.Concat(s.listPodsOnNode(s.node.Name), nominated, []*v1.Pod{s.pod}) {
		allocated := getAllocated(pod)
		for name := range deficit {
			deficit[name] += getQuantity(allocated, name)
		}
	}
	return deficit
}

func proposeResourceFixes(s proposalContext) []plan {
	deficit := computeDeficits(s)
	plans := singlePlan()
	for _, name := range slices.Sorted(maps.Keys(deficit)) {
		plans = combinePlans(plans, lowerRequest(s, name, deficit[name]))
	}
	evictable := s.listEvictablePods()
	first := selectVictims(deficit, evictable)
	// The successors of the first selection may fit no other node.
	others := slices.DeleteFunc(evictable, func(pod *v1.Pod) bool { return slices.Contains(first, pod) })
	for _, victims := range [][]*v1.Pod{first, selectVictims(deficit, others)} {
		plans = append(plans, s.proposeDeletion(victims...)...)
	}
	return append(plans, raisePriority(s)...)
}

// selectVictims greedily selects the pod that covers most of the remaining deficit. Ties go to the lowest priority,
// and then to the smallest pod. It returns nil if maxVictims pods are insufficient.
func selectVictims(deficit quantities, pods []*v1.Pod) (victims []*v1.Pod) {
	type victimScore struct {
		pod *v1.Pod
		// coverage and size are sums of fractions of the remaining deficit. In coverage, each is capped at 1.
		coverage, size float64
	}
	remaining := maps.Clone(deficit)
	for len(victims) < maxVictims && len(victims) < len(pods) {
		var scores []victimScore
		for _, pod := range pods {
			score := victimScore{pod: pod}
			allocated := getAllocated(pod)
			for _, name := range slices.Sorted(maps.Keys(remaining)) {
				fraction := float64(getQuantity(allocated, name)) / float64(max(1, remaining[name]))
				score.coverage += min(1, fraction)
				score.size += fraction
			}
			if !slices.Contains(victims, pod) {
				scores = append(scores, score)
			}
		}
		best := slices.MinFunc(scores, func(a, b victimScore) int {
			return cmp.Or(cmp.Compare(b.coverage, a.coverage), cmp.Compare(corev1helpers.PodPriority(a.pod), corev1helpers.PodPriority(b.pod)), cmp.Compare(a.size, b.size))
		})
		victims = append(victims, best.pod)
		for name := range remaining {
			remaining[name] -= getQuantity(getAllocated(best.pod), name)
		}
		maps.DeleteFunc(remaining, func(_ v1.ResourceName, quantity int64) bool { return quantity <= 0 })
		if len(remaining) == 0 {
			return victims
		}
	}
	return nil
}

func describeMissingResource(s proposalContext) string {
	for _, item := range getShortfalls(s) {
		name := v1.ResourceName(item.Resource)
		if !slices.ContainsFunc(s.nodes, func(node *v1.Node) bool { return getQuantity(node.Status.Allocatable, name) > 0 }) {
			return fmt.Sprintf("No node offers %s. Check the name, add nodes that have it, or install its device plugin.", name)
		}
	}
	for _, item := range filterEvidence(s.cycle.Underlying, func(e schema.Evidence) *schema.Oversized { return e.Oversized }) {
		if s.computeScaleFactor(s.node) == 0 {
			return fmt.Sprintf("Check the request of %s %s: the largest node has %s.", item.Asked, item.Resource, item.Largest)
		}
	}
	for _, consumer := range filterEvidence(s.evidence, func(e schema.Evidence) *schema.Holder { return e.Holder }) {
		if consumer.State == schema.HolderTerminating {
			return fmt.Sprintf("Wait for pod %s to end, or find out why it does not: it holds room on %s.", consumer.Pod, s.node.Name)
		}
	}
	return ""
}
