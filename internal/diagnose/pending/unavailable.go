package pending

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// findUnavailableWorkloads returns the workloads of pods that have no Ready pod in cluster. It omits bare pods and
// Jobs, for which that is no outage.
func findUnavailableWorkloads(cluster *sandbox.Sandbox, pods []*v1.Pod) sets.Set[kube.Workload] {
	unavailable := sets.New[kube.Workload]()
	for _, pod := range pods {
		if workload := kube.GetWorkload(pod); !slices.Contains([]string{"Pod", "Job", "CronJob"}, workload.Kind) {
			unavailable.Insert(workload)
		}
	}
	for _, node := range cluster.Nodes() {
		if len(unavailable) == 0 {
			break
		}
		for _, info := range node.GetPods() {
			if pod := info.GetPod(); pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) {
				unavailable.Delete(kube.GetWorkload(pod))
			}
		}
	}
	return unavailable
}

// prioritizeUnavailable sets Group.Unavailable, and moves such groups and workloads to the front.
func prioritizeUnavailable(groups []report.Group, unavailable sets.Set[kube.Workload]) {
	for i := range groups {
		var first, others []kube.WorkloadPods
		for _, workload := range groups[i].Workloads {
			if unavailable.Has(workload.Workload) {
				first, groups[i].Unavailable = append(first, workload), append(groups[i].Unavailable, workload.Workload)
			} else {
				others = append(others, workload)
			}
		}
		groups[i].Workloads = slices.Concat(first, others)
	}
	slices.SortStableFunc(groups, func(a, b report.Group) int { return min(len(b.Unavailable), 1) - min(len(a.Unavailable), 1) })
}
