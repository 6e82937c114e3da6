package sandbox

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

// DryRunOptions may be zero.
type DryRunOptions struct {
	// FocusNode gets evidence in the record, whatever its rank.
	FocusNode string
	// SkipPreemption omits the search for victims, which takes several times as long as the rest of the cycle.
	SkipPreemption bool
}

// DryRun returns the result of Schedule for pod, and leaves the sandbox unchanged. The sandbox need not have pod.
// A pod that has a node, or has terminated, is scheduled as if it had just been created.
func (s *Sandbox) DryRun(pod *v1.Pod, options DryRunOptions) (result Result, err error) {
	if options.SkipPreemption {
		pod = pod.DeepCopy()
		pod.Spec.PreemptionPolicy = new(v1.PreemptNever)
	}
	err = s.Try(func() error {
		if pod.Spec.NodeName != "" || kube.IsTerminal(pod) {
			s.Unbind(pod)
		} else if stored, _ := Get[*v1.Pod](s, pod.Namespace, pod.Name); stored != pod {
			s.Apply(pod.DeepCopy())
		}
		result, err = s.ScheduleWithFocus(pod.Namespace, pod.Name, options.FocusNode)
		return err
	})
	if cycle := result.Cycle; cycle != nil && options.SkipPreemption {
		cycle.Preemption = nil
		cycle.Summary = narrate.Cycle(cycle)
	}
	return result, err
}
