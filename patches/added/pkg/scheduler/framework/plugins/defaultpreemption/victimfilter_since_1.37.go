package defaultpreemption

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"github.com/schedtrace/schedtrace/plugins/victimfilter"
)

func (pl *DefaultPreemption) filterPodVictims(mayEvict victimfilter.MayEvict) {
	pl.IsEligiblePod = func(_ fwk.NodeInfo, victim preemption.Victim, preemptor *v1.Pod) bool {
		return mayEvict.All(victim.Pods(), corev1helpers.PodPriority(preemptor))
	}
}

func (pl *DefaultPreemption) filterPodGroupVictims(mayEvict victimfilter.MayEvict) {
	if evaluator, ok := pl.podGroupEvaluator.(*preemption.PodGroupEvaluator); ok {
		evaluator.MayEvict = mayEvict.All
	}
}
