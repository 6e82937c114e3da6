package whatif

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// trackedWorkload is a workload whose pods a Fit counts.
type trackedWorkload struct {
	name  kube.Workload
	owner simulate.Owner
	// originalPods are those before any controller ran, without terminating ones.
	originalPods []*v1.Pod
	// refusal is set instead of owner if the workload was not created. It would have had refusedCount pods.
	refusal      error
	refusedCount int
}

type trackedWorkloads struct {
	list  []*trackedWorkload
	byUID map[types.UID]*trackedWorkload
}

// track adds the owner of object to workloads, once, and has it synced.
func (s *session) track(workloads *trackedWorkloads, object sandbox.Object) *trackedWorkload {
	owner := s.GetOwner(object)
	if workloads.byUID == nil {
		workloads.byUID = map[types.UID]*trackedWorkload{}
	}
	if workloads.byUID[owner.UID] == nil {
		pods := slices.DeleteFunc(s.GetStatus(owner).Pods, func(pod *v1.Pod) bool { return s.IsNew(pod) })
		workloads.byUID[owner.UID] = &trackedWorkload{name: owner.Workload, owner: owner, originalPods: pods}
		workloads.list = append(workloads.list, workloads.byUID[owner.UID])
		s.SyncWorkload(owner)
	}
	return workloads.byUID[owner.UID]
}

// completeFit converges, and counts the pods of workloads.
func (s *session) completeFit(fit *report.Fit, workloads []*trackedWorkload) error {
	if err := s.converge(); err != nil {
		return err
	}
	result := s.newResult(report.FitKind)
	for _, tracked := range workloads {
		status := simulate.WorkloadStatus{DesiredCount: tracked.refusedCount, CreateFailure: &simulate.CreateFailure{Err: tracked.refusal}}
		if tracked.refusal == nil {
			status = s.GetStatus(tracked.owner)
		}
		originalNodes := map[types.UID]string{}
		for _, pod := range tracked.originalPods {
			originalNodes[pod.UID] = pod.Spec.NodeName
		}
		row := result.addWorkload(report.WorkloadFit{Workload: tracked.name, Removed: len(originalNodes), Note: getNote(status)})
		for _, pod := range status.Pods {
			from, existed := originalNodes[pod.UID]
			if existed {
				row.Removed--
			}
			if from != "" {
				row.Kept++
				result.Kept++
			}
			result.addPod(kube.FormatName(pod), from, pod)
		}
		missingCount := status.MissingCount()
		// A new bare pod can be preempted, and a Job can fail by preemption.
		if tracked.refusal == nil && (tracked.name.Kind == "Pod" && status.Object == nil || status.JobFailure != nil && len(originalNodes) > 0) {
			missingCount = max(1, len(originalNodes))
		}
		result.addMissingPods(missingCount, status)
		if status.OutdatedCount > 0 {
			fit.Stalls = append(fit.Stalls, s.newStall(tracked.name, status))
		}
	}
	err := result.complete()
	fit.WhatIf = result.WhatIf
	fit.Summary = formatFit(fit)
	return err
}

// getNote explains why a workload has other pods than one might expect.
func getNote(status simulate.WorkloadStatus) string {
	const keepsPods = "Its updateStrategy leaves pods at the earlier template."
	switch workload := status.Object.(type) {
	case *appsv1.Deployment:
		if workload.Spec.Paused {
			return "It is paused, so its template is not rolled out."
		}
	case *appsv1.StatefulSet:
		if workload.Status.UpdatedReplicas < workload.Status.Replicas && status.OutdatedCount == 0 {
			return keepsPods
		}
	case *appsv1.DaemonSet:
		if status.DesiredCount == 0 {
			return "Its selector and tolerations leave it no node."
		} else if workload.Status.UpdatedNumberScheduled < workload.Status.CurrentNumberScheduled && status.OutdatedCount == 0 {
			return keepsPods
		}
	case *batchv1.Job:
		if kube.FindFinalJobCondition(workload) != nil {
			return "It has finished."
		} else if *workload.Spec.Suspend {
			return "It is suspended."
		}
	}
	return ""
}

func (s *session) newStall(name kube.Workload, status simulate.WorkloadStatus) report.Stall {
	unscheduled := slices.IndexFunc(status.Pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
	// A rollout that was under way has updated pods already.
	scheduled := filterScheduled(status.Pods)
	updatedCount := max(len(scheduled)-status.OutdatedCount, len(slices.DeleteFunc(scheduled, func(pod *v1.Pod) bool { return !s.IsNew(pod) })))
	reason := "its controller waits for a pod that is not Ready"
	deployment, isDeployment := status.Object.(*appsv1.Deployment)
	switch _, isStatefulSet := status.Object.(*appsv1.StatefulSet); {
	case len(status.TerminatingPods) > 0:
		reason = formatTerminating(status.TerminatingPods[0])
	case unscheduled >= 0 && isStatefulSet && !s.IsNew(status.Pods[unscheduled]):
		reason = fmt.Sprintf("its controller does not replace %s, which is not Ready. Delete that pod after the change", status.Pods[unscheduled].Name)
	case unscheduled >= 0 && isDeployment:
		reason = fmt.Sprintf("with maxUnavailable %d, no more old pods are deleted until a new one gets a node", deploymentutil.MaxUnavailable(*deployment))
	case unscheduled >= 0:
		reason = fmt.Sprintf("its controller waits for %s, which gets no node", status.Pods[unscheduled].Name)
	case status.CreateFailure != nil:
		reason = "the API server refuses the next: " + simulate.FormatRefusal(status.CreateFailure.Err)
	}
	return report.Stall{Workload: name, Updated: updatedCount, Text: fmt.Sprintf("The rollout of %s stops with %d of %d pods updated: %s.", name, updatedCount, status.DesiredCount, reason)}
}
