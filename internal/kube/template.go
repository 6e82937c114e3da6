package kube

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// GetPodTemplate returns a pointer to the pod template of workload, or nil for any other object.
func GetPodTemplate(workload any) *v1.PodTemplateSpec {
	switch workload := workload.(type) {
	case *v1.ReplicationController:
		return workload.Spec.Template
	case *appsv1.Deployment:
		return &workload.Spec.Template
	case *appsv1.ReplicaSet:
		return &workload.Spec.Template
	case *appsv1.StatefulSet:
		return &workload.Spec.Template
	case *appsv1.DaemonSet:
		return &workload.Spec.Template
	case *batchv1.Job:
		return &workload.Spec.Template
	case *batchv1.CronJob:
		return &workload.Spec.JobTemplate.Spec.Template
	}
	return nil
}

// GetReplicas returns a pointer to spec.replicas of a workload that kubectl scale takes, or nil for any other object.
func GetReplicas(workload any) *int32 {
	switch workload := workload.(type) {
	case *v1.ReplicationController:
		return workload.Spec.Replicas
	case *appsv1.Deployment:
		return workload.Spec.Replicas
	case *appsv1.ReplicaSet:
		return workload.Spec.Replicas
	case *appsv1.StatefulSet:
		return workload.Spec.Replicas
	}
	return nil
}

// IsBelowPartition reports whether the partition of set keeps pod at its revision.
func IsBelowPartition(set *appsv1.StatefulSet, pod *v1.Pod) bool {
	_, suffix, _ := strings.CutLast(pod.Name, "-")
	ordinal, _ := strconv.Atoi(suffix)
	if set.Spec.Ordinals != nil {
		ordinal -= int(set.Spec.Ordinals.Start)
	}
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	return rolling != nil && rolling.Partition != nil && ordinal < int(*rolling.Partition)
}

// FindFinalJobCondition returns the condition that shows that job has succeeded or failed, or nil.
func FindFinalJobCondition(job *batchv1.Job) *batchv1.JobCondition {
	final := []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobSuccessCriteriaMet, batchv1.JobFailed, batchv1.JobFailureTarget}
	for i, condition := range job.Status.Conditions {
		if condition.Status == v1.ConditionTrue && slices.Contains(final, condition.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// CountDesiredJobPods returns how many pods job is to run at once now.
func CountDesiredJobPods(job *batchv1.Job) int {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Spec.Suspend, false) || FindFinalJobCondition(job) != nil:
		return 0
	case job.Spec.Completions != nil:
		return int(max(0, min(parallelism, *job.Spec.Completions-job.Status.Succeeded)))
	case job.Status.Succeeded > 0:
		return int(job.Status.Active) // One success ends a work queue.
	}
	return int(parallelism)
}
