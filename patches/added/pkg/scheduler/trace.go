package scheduler

import (
	"context"

	"k8s.io/kubernetes/pkg/scheduler/backend/queue"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func init() {
	hook.Patched = true
	hook.PodGroupOf = podGroupOf
}

var _ hook.Scheduler = &Scheduler{}

func (sched *Scheduler) setHooks(hooks *hook.Hooks) {
	sched.hooks = hooks
	sched.SchedulingQueue.(*queue.PriorityQueue).SetHooks(hooks)
}

func (sched *Scheduler) TraceLeading(ctx context.Context) {
	for _, anyProfile := range sched.Profiles {
		sched.hooks.Leading(ctx, hook.Cluster{IsAssumed: sched.Cache.IsAssumedPod, Profile: anyProfile})
		return
	}
}
