package preemption

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/hook"
)

type preemptPodFunc = func(ctx context.Context, c Candidate, preemptor ExecutorPreemptor, victim *v1.Pod, pluginName string) (bool, error)

func traceEviction(preemptPod preemptPodFunc) preemptPodFunc {
	return func(ctx context.Context, c Candidate, preemptor ExecutorPreemptor, victim *v1.Pod, pluginName string) (bool, error) {
		evictions := hook.EvictionsFrom(ctx)
		evictions.Start(victim)
		inMemory, err := preemptPod(ctx, c, preemptor, victim, pluginName)
		evictions.Done(victim, err)
		return inMemory, err
	}
}
