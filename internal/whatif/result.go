package whatif

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/diagnose/placement"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// result builds a report from the converged simulation. Pods are counted for the workload that was added last.
type result struct {
	report.WhatIf
	session *session
	// nodes has one entry for each scheduled pod, and rejected the pods that the scheduler gave no node.
	nodes    []string
	rejected sets.Set[types.UID]
	// changedWorkloads have pods that the simulation scheduled or rejected. dependsOnOtherPods is true of any of those.
	changedWorkloads   sets.Set[kube.Workload]
	dependsOnOtherPods bool
	profileCaveats     sets.Set[string]
}

func (s *session) newResult(kind string) *result {
	return &result{
		APIVersion: report.APIVersion, Kind: kind,
		Workloads: []report.WorkloadFit{}, Groups: []report.Group{}, Pods: []report.PodAssignment{}, Assumed: report.NewAssumed(s.Cluster().Assumed),
		session: s, rejected: sets.New[types.UID](), changedWorkloads: sets.New[kube.Workload](), profileCaveats: sets.New[string](),
	}
}

func (r *result) addWorkload(row report.WorkloadFit) *report.WorkloadFit {
	r.Workloads = append(r.Workloads, row)
	return r.getRow()
}

func (r *result) getRow() *report.WorkloadFit { return &r.Workloads[len(r.Workloads)-1] }

// addPod counts pod under name. fromNode is where it, or the pod that it replaces, was at the start.
func (r *result) addPod(name, fromNode string, pod *v1.Pod) {
	row := r.getRow()
	r.Pods = append(r.Pods, report.PodAssignment{Pod: name, From: fromNode, Node: pod.Spec.NodeName})
	coverage := r.session.Cluster().GetCoverage(pod.Spec.SchedulerName)
	if fromNode != pod.Spec.NodeName || fromNode == "" {
		r.changedWorkloads.Insert(row.Workload)
		r.dependsOnOtherPods = r.dependsOnOtherPods || simulate.DependsOnOtherPods(pod)
		r.profileCaveats.Insert(coverage.Caveat)
	}
	switch {
	case pod.Spec.NodeName != "":
		row.Scheduled++
		r.Scheduled++
		r.nodes = append(r.nodes, pod.Spec.NodeName)
	case !coverage.Covered:
		r.addUntried(1, report.UnknownScheduler, formatUnknownScheduler(pod))
	default:
		row.Pending++
		r.Pending++
		r.rejected.Insert(pod.UID)
	}
}

func (r *result) addMissingPods(count int, status simulate.WorkloadStatus) {
	if count > 0 {
		kind, cause := explainMissingPods(status)
		r.addUntried(count, kind, cause)
	}
}

func (r *result) addUntried(count int, kind report.CauseKind, cause string) {
	row := r.getRow()
	row.Pending += count
	r.Pending += count
	if last := len(r.Untried) - 1; last >= 0 && r.Untried[last].Workload == row.Workload && r.Untried[last].CauseKind == kind {
		r.Untried[last].Count += count
	} else {
		r.Untried = append(r.Untried, report.Untried{Workload: row.Workload, Count: count, Cause: cause, CauseKind: kind})
	}
}

// explainMissingPods returns why a workload has fewer pods than desired. The text completes "15 pods are ...".
func explainMissingPods(status simulate.WorkloadStatus) (report.CauseKind, string) {
	set, isStatefulSet := status.Object.(*appsv1.StatefulSet)
	isOrdered := isStatefulSet && set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	switch {
	case status.JobFailure != nil:
		return report.JobFailed, fmt.Sprintf("not created again, since the Job fails with %s: %s", status.JobFailure.Reason, status.JobFailure.Message)
	case len(status.TerminatingPods) > 0 && (isStatefulSet || status.CreateFailure == nil):
		return report.StuckTerminating, "not created, since " + formatTerminating(status.TerminatingPods[0])
	case status.CreateFailure != nil && (!isOrdered || len(filterScheduled(status.Pods)) == len(status.Pods)):
		if rejection, isKubelet := errors.AsType[*simulate.KubeletRejection](status.CreateFailure.Err); isKubelet {
			return report.KubeletRejected, rejection.Error()
		}
		return report.CreateRefused, "refused by the API server: " + simulate.FormatRefusal(status.CreateFailure.Err)
	case isOrdered:
		return report.WaitingForOrdinal, "not created until the pods of lower ordinals are Ready (podManagementPolicy OrderedReady)"
	}
	return report.NotCreated, "not created by any controller"
}

func formatTerminating(pod *v1.Pod) string {
	return fmt.Sprintf("pod %s stays Terminating on node %s, which is not Ready", pod.Name, pod.Spec.NodeName)
}

func formatUnknownScheduler(pod *v1.Pod) string {
	return fmt.Sprintf("for the scheduler %q, which is not known to be a profile of kube-scheduler; --scheduler-config gives one", pod.Spec.SchedulerName)
}

func filterScheduled(pods []*v1.Pod) []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
}

// findReplacements pairs each of deleted with a new pod of its workload: one of the same name, or else one with a node first.
func (s *session) findReplacements(deleted []*v1.Pod) map[types.UID]*v1.Pod {
	replacements := map[types.UID]*v1.Pod{}
	for _, pods := range kube.GroupBy(deleted, func(pod *v1.Pod) simulate.Owner { return s.GetOwner(pod) }) {
		status := s.GetStatus(s.GetOwner(pods[0]))
		created := slices.DeleteFunc(status.Pods, func(pod *v1.Pod) bool { return !s.IsNew(pod) })
		slices.SortStableFunc(created, func(a, b *v1.Pod) int { return min(1, len(b.Spec.NodeName)) - min(1, len(a.Spec.NodeName)) })
		keepsNames := status.Object == nil || s.GetOwner(pods[0]).Kind == "StatefulSet"
		for _, pod := range pods {
			if index := slices.IndexFunc(created, func(other *v1.Pod) bool { return !keepsNames || other.Name == pod.Name }); index >= 0 {
				replacements[pod.UID] = created[index]
				created = slices.Delete(created, index, index+1)
			}
		}
	}
	return replacements
}

// complete adds the victims, the notes, and the causes and fixes of kubectl why for the rejected pods. evicted are
// pods whose replacements are not those of victims.
func (r *result) complete(evicted ...*v1.Pod) error {
	s := r.session
	victims := slices.DeleteFunc(slices.Clone(s.Victims()), func(victim simulate.Victim) bool { return s.IsNew(victim.Pod) })
	for _, victim := range victims {
		evicted = append(evicted, victim.Pod)
	}
	replacements := s.findReplacements(evicted)
	for _, victim := range victims {
		pod := victim.Pod
		entry := report.PreemptedPod{
			Pod: kube.FormatName(pod), Workload: kube.GetWorkload(pod), Priority: corev1helpers.PodPriority(pod), Node: pod.Spec.NodeName,
			Preemptor: kube.FormatName(victim.Preemptor), IsLost: metav1.GetControllerOfNoCopy(pod) == nil || kube.IsMirrorPod(pod),
		}
		if replacement := replacements[pod.UID]; replacement != nil {
			entry.ReplacementNode = replacement.Spec.NodeName
		}
		r.Victims = append(r.Victims, entry)
	}
	r.Placement = placement.CountByDomain(s.Cluster().Sandbox, r.nodes)
	r.Ties = r.formatTies()
	r.Notes = slices.Concat(s.notes, sets.List(r.profileCaveats.Delete("")), simulate.FormatCaveats(s.Caveats()))
	if pods := s.Cluster().TimedOut(); len(pods) > 0 {
		r.Notes = append(r.Notes, "The search for devices reached its time limit, so these pods may fit: "+strings.Join(pods, ", ")+".")
	}
	explained, err := pending.Replay(s.ctx, s.Cluster().Sandbox, pending.Options{Filter: func(pod *v1.Pod) bool { return r.rejected.Has(pod.UID) }, FindFixes: s.finder.ForGroups})
	for _, group := range explained.Groups {
		group.Since = time.Time{} // These pods have not waited.
		addFileDiffs(group.Fixes)
		r.Groups = append(r.Groups, group)
	}
	r.Notes = append(r.Notes, explained.Truncations...)
	return err
}

func (r *result) formatTies() string {
	const ties = "The real scheduler picks among equal nodes at random, so nodes may differ"
	switch {
	case len(r.changedWorkloads) == 0 || r.Scheduled == r.Kept:
		return ""
	case len(r.changedWorkloads) > 1:
		return ties + "; where resources are scarce the counts may too, since workloads compete."
	case r.dependsOnOtherPods || len(r.Victims) > 0 || r.getRow().Removed > 0:
		return ties + "; where resources are scarce the counts may too, since the pods depend on each other."
	}
	return ties + ", but not the counts."
}
