package defaultpreemption

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/plugins/victimfilter"
)

func (pl *DefaultPreemption) filterPodVictims(mayEvict victimfilter.MayEvict) {
	pl.IsEligiblePod = func(_ fwk.NodeInfo, victim fwk.PodInfo, preemptor *v1.Pod) bool {
		return mayEvict(victim.GetPod(), corev1helpers.PodPriority(preemptor))
	}
}
