package scheduler

import v1 "k8s.io/api/core/v1"

func podGroupOf(pod *v1.Pod) string {
	if ref := pod.Spec.WorkloadRef; ref != nil {
		return ref.Name + "/" + ref.PodGroup
	}
	return ""
}
