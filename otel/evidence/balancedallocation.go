package evidence

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type resourceScorer interface {
	fwk.Plugin
	TraceUsage(ctx context.Context, state fwk.CycleState, node fwk.NodeInfo) []hook.Usage
}

var balancedAllocation = explainer[resourceScorer]{
	name:   names.NodeResourcesBalancedAllocation,
	scored: usage[resourceScorer],
}

// usage leaves out a resource that an earlier plugin reported alike, as balanced allocation mostly would.
func usage[P resourceScorer](plugin P, v view) (facts []schema.Evidence) {
	read := plugin.TraceUsage(quiet, v.state, v.node)
	for _, u := range read {
		key := usageKey{Usage: u, requested: resources.Amount(v.node.GetRequested(), u.Resource)}
		fact := v.memo.usages.get(key, func() *schema.Usage { return v.describeUsage(key) })
		if !slices.ContainsFunc(v.earlier, func(e schema.Evidence) bool { return e.Usage != nil && *e.Usage == *fact }) {
			facts = append(slices.Grow(facts, len(read)-len(facts)), schema.Evidence{Usage: fact})
		}
	}
	return facts
}

// usageKey is all that a fact depends on. The best nodes are often alike in it.
type usageKey struct {
	hook.Usage
	requested int64
}

func (in *Inspector) describeUsage(u usageKey) *schema.Usage {
	written := in.writtenRequest(u.Usage)
	shown := resources.Quantities(u.Resource, u.Asked, u.requested, u.Counted, u.Allocatable, written)
	fact := &schema.Usage{Resource: string(u.Resource), Weight: u.Weight, Asked: shown[0], Requested: shown[1], Counted: shown[2], Allocatable: shown[3]}
	if written < u.Asked {
		fact.Written = shown[4]
	}
	return fact
}

// writtenRequest is without the default that scoring gives to a container that asks for no CPU or no memory.
func (in *Inspector) writtenRequest(u hook.Usage) int64 {
	if u.Resource != v1.ResourceCPU && u.Resource != v1.ResourceMemory || in.everyContainerRequests(u.Resource) {
		return u.Asked
	}
	written := in.memo.writtenRequests.get(func() v1.ResourceList {
		return resourcehelper.PodRequests(in.Pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	})
	return resources.AmountIn(written, u.Resource)
}

func (in *Inspector) everyContainerRequests(name v1.ResourceName) bool {
	for _, containers := range [][]v1.Container{in.Pod.Spec.InitContainers, in.Pod.Spec.Containers} {
		for i := range containers {
			if _, requested := containers[i].Resources.Requests[name]; !requested {
				return false
			}
		}
	}
	return true
}
