package queue

import "github.com/schedtrace/schedtrace/otel/hook"

// SetHooks must be called before the queue is used.
func (p *PriorityQueue) SetHooks(hooks *hook.Hooks) {
	p.hooks = hooks
	p.activeQ.(*activeQueue).unlockedQueue.hooks = hooks
	p.backoffQ.(*backoffQueue).hooks = hooks
	p.unschedulablePods.hooks = hooks
}
