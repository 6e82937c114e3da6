package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	// templateGenerationLabel is on a DaemonSet's pods.
	templateGenerationLabel = "pod-template-generation"
)

func (s *status) readDeployment(d *appsv1.Deployment, o Objects) {
	getNumber := func(set *appsv1.ReplicaSet) int {
		n, _ := strconv.Atoi(set.Annotations[revisionAnnotation])
		return n
	}
	for i, set := range slices.SortedFunc(slices.Values(o.ReplicaSets), func(a, b *appsv1.ReplicaSet) int { return getNumber(b) - getNumber(a) }) {
		pods := slices.DeleteFunc(slices.Clone(o.Pods), func(pod *v1.Pod) bool { return !metav1.IsControlledBy(pod, set) })
		revision := report.Revision{Name: cmp.Or(set.Annotations[revisionAnnotation], set.Name), Current: i == 0, ReplicaCounts: countReplicas(pods), Pods: pods}
		revision.Desired = new(int(ptr.Deref(set.Spec.Replicas, 1)))
		if revision.Current || *revision.Desired+revision.Existing+revision.Terminating > 0 {
			s.Revisions = append(s.Revisions, revision)
		}
	}
	if d.Spec.Paused && s.Halt == "" {
		s.Halt = "is paused, so no change to its template is rolled out"
	}
	for _, condition := range d.Status.Conditions {
		switch {
		case condition.Type != appsv1.DeploymentProgressing || condition.Status != v1.ConditionFalse:
		case condition.Reason == "ReplicaSetCreateError":
			s.Failure = condition.Message
		default:
			s.addRemark("Its controller reports %s: %s", condition.Reason, condition.Message)
		}
	}
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && s.CountMissing() > 0 && s.Terminating > 0 {
		s.addRemark("With the strategy Recreate, no new pod is created until the old ones are gone.")
	}
}

func (s *status) readStatefulSet(set *appsv1.StatefulSet, o Objects) {
	s.addRevisionsByHash(o.Pods, func(pod *v1.Pod) bool {
		return pod.Labels[appsv1.ControllerRevisionHashLabelKey] == set.Status.UpdateRevision
	})
	inOrder := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	index := slices.IndexFunc(o.Pods, func(pod *v1.Pod) bool { return !podutil.IsPodReady(pod) })
	switch outdated := s.hasOldRevision(); {
	case outdated && set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		s.addRemark(onDeleteRemark)
	case outdated && inOrder && index >= 0 && o.Pods[index].Labels[appsv1.ControllerRevisionHashLabelKey] != set.Status.UpdateRevision:
		s.addRemark("%s has an old template and is not Ready, so the controller does not replace it until it is deleted.", o.Pods[index].Name)
	}
	if inOrder && index >= 0 && s.CountMissing() > 0 {
		s.addRemark("It creates pods in order, and the next only once %s is Ready.", o.Pods[index].Name)
	}
}

const onDeleteRemark = "With the strategy OnDelete, a pod gets the new template only when it is deleted."

func (s *status) readDaemonSet(set *appsv1.DaemonSet, o Objects) {
	s.Desired = new(int(set.Status.DesiredNumberScheduled))
	if *s.Desired == 0 && set.Status.ObservedGeneration == set.Generation {
		s.Halt = "wants no pod: no node both matches its node selection and has only taints that it tolerates"
	}
	generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
	s.addRevisionsByHash(o.Pods, func(pod *v1.Pod) bool { return pod.Labels[templateGenerationLabel] == generation })
	// After a rollback, pods of an earlier generation are up to date.
	if int(set.Status.UpdatedNumberScheduled) == s.Existing && len(s.Revisions) == 1 {
		s.Revisions = nil
	}
	if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && s.hasOldRevision() {
		s.addRemark(onDeleteRemark)
	}
}

func (s *status) hasOldRevision() bool {
	return slices.ContainsFunc(s.Revisions, func(r report.Revision) bool { return !r.Current })
}

func (s *status) addRevisionsByHash(pods []*v1.Pod, isCurrent func(*v1.Pod) bool) {
	getHash := func(pod *v1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }
	for _, members := range kube.GroupBy(pods, getHash) {
		if hash := getHash(members[0]); hash != "" {
			s.Revisions = append(s.Revisions, report.Revision{Name: hash, Current: slices.ContainsFunc(members, isCurrent), ReplicaCounts: countReplicas(members), Pods: members})
		}
	}
	if index := slices.IndexFunc(s.Revisions, func(r report.Revision) bool { return r.Current }); index > 0 {
		s.Revisions[0], s.Revisions[index] = s.Revisions[index], s.Revisions[0]
	}
}

func (s *status) readJob(job *batchv1.Job) {
	s.Halt = cmp.Or(s.Halt, getJobHalt(job))
	s.Desired = new(kube.CountDesiredJobPods(job))
	if job.Status.Failed > 0 && s.CountMissing() > 0 {
		s.addRemark("%d of its pods have failed, and it waits longer after each before it creates another.", job.Status.Failed)
	}
}

// getJobHalt returns ControllerStatus.Halt for job, or "" if job is active.
func getJobHalt(job *batchv1.Job) string {
	switch final := kube.FindFinalJobCondition(job); {
	case final != nil && (final.Type == batchv1.JobFailed || final.Type == batchv1.JobFailureTarget):
		return fmt.Sprintf("has failed: %s (%s)", strings.TrimRight(final.Message, "."), final.Reason)
	case final != nil:
		return "is complete"
	case ptr.Deref(job.Spec.Suspend, false):
		return "is suspended"
	case ptr.Deref(job.Spec.Parallelism, 1) == 0:
		return "has a parallelism of zero"
	}
	return ""
}

func (s *status) readCronJob(cron *batchv1.CronJob, o Objects) {
	desired := 0
	var newest *batchv1.Job
	for _, job := range o.Jobs {
		desired += kube.CountDesiredJobPods(job)
		if newest == nil || job.CreationTimestamp.After(newest.CreationTimestamp.Time) {
			newest = job
		}
	}
	s.Desired = &desired
	switch {
	case ptr.Deref(cron.Spec.Suspend, false):
		s.Halt = "is suspended"
	case newest == nil:
		s.Halt = fmt.Sprintf("has no Job; its schedule is %q", cron.Spec.Schedule)
		s.Failure = o.findLastFailedCreate(ptr.Deref(cron.Status.LastScheduleTime, cron.CreationTimestamp).Time)
	case desired == 0:
		s.Halt = fmt.Sprintf("is between runs; its last Job, %s, %s", newest.Name, cmp.Or(getJobHalt(newest), "is ending"))
		s.Failure = Objects{Workload: o.Workload, FailedCreates: o.FailedCreates}.findLastFailedCreate(newest.CreationTimestamp.Time)
	}
	if cron.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && s.Pending+s.CountMissing() > 0 {
		s.addRemark("With the concurrencyPolicy Forbid, later runs are skipped until this one ends.")
	}
}
