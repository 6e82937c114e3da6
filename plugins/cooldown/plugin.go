// Package cooldown is a preemption plugin that spares pods which have only just been scheduled.
// The idea and the names of the settings are Volcano's.
package cooldown

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/plugins/victimfilter"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "CooldownPreemption"

// minRetry keeps cooldowns that end in quick succession from retrying a pod without pause.
const minRetry = time.Second

// Plugin is DefaultPreemption, at all its extension points, with fewer pods to choose from.
type Plugin struct {
	*defaultpreemption.DefaultPreemption
	activator fwk.PodActivator
	limit     time.Duration

	mu sync.Mutex
	// met collects the cooldowns of the PostFilter call that is running.
	met     map[types.UID]hook.Cooldown
	retries map[types.UID]*time.Timer
}

// New is the plugin's factory.
func New(ctx context.Context, raw runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	limit, args, err := parseArgs(raw)
	if err != nil {
		return nil, err
	}
	base, err := defaultpreemption.New(ctx, args, handle, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
	if err != nil {
		return nil, err
	}
	filter, ok := fwk.Plugin(base).(victimfilter.Preemption)
	if !ok {
		return nil, errors.New(Name + " needs a scheduler built with schedtrace-build")
	}
	p := &Plugin{DefaultPreemption: base, activator: handle, limit: limit, met: map[types.UID]hook.Cooldown{}, retries: map[types.UID]*time.Timer{}}
	filter.SetVictimFilter(p.mayEvict, p.done)
	return p, nil
}

// Name implements fwk.Plugin.
func (p *Plugin) Name() string { return Name }

// StandsInFor implements victimfilter.StandIn. Without it, PodGroups could not preempt on 1.36.
func (p *Plugin) StandsInFor() string { return defaultpreemption.Name }

func (p *Plugin) mayEvict(victim *v1.Pod, preemptorPriority int32) bool {
	if preemptorPriority >= scheduling.SystemCriticalPriority {
		return true
	}
	cooldown, ok := cooldownOf(victim, p.limit)
	spared := ok && time.Now().Before(cooldown.Until)
	if spared || cooldown.Invalid != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.met[victim.UID] = cooldown
	}
	return !spared
}

// done reports the cooldowns, and retries the preemptors when the first ends: no cluster event marks that.
func (p *Plugin) done(ctx context.Context, preemptors ...*v1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var soonest time.Time
	cycle := hook.From(ctx)
	for _, cooldown := range p.met {
		cycle.Cooldown(cooldown)
		if cooldown.Invalid == "" && (soonest.IsZero() || cooldown.Until.Before(soonest)) {
			soonest = cooldown.Until
		}
	}
	clear(p.met)
	for _, pod := range preemptors {
		if timer := p.retries[pod.UID]; timer != nil {
			timer.Stop()
			delete(p.retries, pod.UID)
		}
		if !soonest.IsZero() {
			p.retryAt(klog.FromContext(ctx), pod, soonest)
		}
	}
}

// retryAt needs p.mu. Activating a pod that has left the queue does nothing.
func (p *Plugin) retryAt(logger klog.Logger, pod *v1.Pod, at time.Time) {
	var timer *time.Timer
	timer = time.AfterFunc(max(time.Until(at), minRetry), func() {
		p.mu.Lock()
		if p.retries[pod.UID] == timer {
			delete(p.retries, pod.UID)
		}
		p.mu.Unlock()
		p.activator.Activate(logger, map[string]*v1.Pod{string(pod.UID): pod})
	})
	p.retries[pod.UID] = timer
}
