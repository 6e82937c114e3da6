package queue

import (
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// SetHooks must be called before the queue is used.
func (p *PriorityQueue) SetHooks(hooks *hook.Hooks) {
	p.hooks = hooks
	p.activeQ.(*activeQueue).hooks = hooks
	p.backoffQ.(*backoffQueue).hooks = hooks
	p.unschedulableEntities.hooks = hooks
}

func traceMove(hooks *hook.Hooks, entity framework.QueuedEntityInfo, to hook.Queue, event string) {
	if hooks != nil {
		entity.ForEachPodInfo(func(pInfo *framework.QueuedPodInfo) bool {
			hooks.Moved(pInfo.Pod, to, event)
			return true
		})
	}
}

func traceGroupHold(hooks *hook.Hooks, entity framework.QueuedEntityInfo, gated *framework.QueuedPodInfo) {
	if hooks != nil {
		entity.ForEachPodInfo(func(pInfo *framework.QueuedPodInfo) bool {
			if !pInfo.Gated() {
				hooks.HeldWithGroup(pInfo.Pod, gated.Pod, gated.GatingPlugin)
			}
			return true
		})
	}
}
