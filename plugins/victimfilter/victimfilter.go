// Package victimfilter gives plugins that build on upstream's preemption one way, on every minor, to spare
// pods, also when a PodGroup preempts. It changes decisions, so it is no part of tracing.
package victimfilter

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Preemption is the patched DefaultPreemption.
type Preemption interface {
	SetVictimFilter(MayEvict, Done)
}

// MayEvict is called by several goroutines during PostFilter, for pods of lower priority.
type MayEvict func(victim *v1.Pod, preemptorPriority int32) bool

// All is for pods that can only be evicted together.
func (mayEvict MayEvict) All(victims []fwk.PodInfo, preemptorPriority int32) bool {
	return !slices.ContainsFunc(victims, func(victim fwk.PodInfo) bool { return !mayEvict(victim.GetPod(), preemptorPriority) })
}

// Done is called at the end of PostFilter, with the pod or the group's pods.
type Done func(ctx context.Context, preemptors ...*v1.Pod)

// StandIn is a plugin that is enabled in place of one that upstream finds by name.
type StandIn interface {
	StandsInFor() string
}

// PluginOrStandIn returns the plugin of that name, or else its stand-in.
func PluginOrStandIn(plugins map[string]fwk.Plugin, name string) (fwk.Plugin, bool) {
	if plugin, ok := plugins[name]; ok {
		return plugin, true
	}
	for _, plugin := range plugins {
		if standIn, ok := plugin.(StandIn); ok && standIn.StandsInFor() == name {
			return plugin, true
		}
	}
	return nil, false
}
