package sandbox

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// nominator completes upstream's, which knows only the name of a pod that is not in the queue.
type nominator struct {
	fwk.PodNominator
	sandbox *Sandbox
}

// NominatedPodsForNode implements fwk.PodNominator.
func (n nominator) NominatedPodsForNode(node string) []fwk.PodInfo {
	pods := n.PodNominator.NominatedPodsForNode(node)
	for i, named := range pods {
		if pod, found := Get[*v1.Pod](n.sandbox, named.GetPod().Namespace, named.GetPod().Name); found {
			pods[i] = podInfo(pod)
		}
	}
	return pods
}

func (s *Sandbox) nominate(pod *v1.Pod) {
	if pod.Status.NominatedNodeName != "" && s.Serves(pod.Spec.SchedulerName) {
		s.scheduler.SchedulingQueue.AddNominatedPod(klog.FromContext(s.ctx), podInfo(pod), nil)
	}
}

// podInfo makes do with terms that do not parse, as upstream's queue does.
func podInfo(pod *v1.Pod) fwk.PodInfo {
	info, _ := framework.NewPodInfo(pod)
	return info
}
