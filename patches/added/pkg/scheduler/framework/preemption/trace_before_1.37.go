package preemption

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// The preemptor is a pod in 1.35, and an interface in 1.36.
type preemptPodFunc[P any] = func(ctx context.Context, c Candidate, preemptor P, victim *v1.Pod, pluginName string) error

func traceEviction[P any](preemptPod preemptPodFunc[P]) preemptPodFunc[P] {
	return func(ctx context.Context, c Candidate, preemptor P, victim *v1.Pod, pluginName string) error {
		evictions := hook.EvictionsFrom(ctx)
		evictions.Start(victim)
		err := preemptPod(ctx, c, preemptor, victim, pluginName)
		evictions.Done(victim, err)
		return err
	}
}
