package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// IsMirrorPod reports whether pod is the API's copy of a static pod, which a kubelet owns.
func IsMirrorPod(pod *v1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey)
}

// IsPerNodePod reports whether pod exists because of its node: it is a DaemonSet's pod, or a static pod.
func IsPerNodePod(pod *v1.Pod) bool {
	ref := metav1.GetControllerOfNoCopy(pod)
	return IsMirrorPod(pod) || ref != nil && (ref.Kind == "DaemonSet" || ref.Kind == "Node")
}

// NonTerminalPods is the field selector of the pods for which IsTerminal is false.
const NonTerminalPods = "status.phase!=Succeeded,status.phase!=Failed"

// IsTerminal reports whether pod has succeeded or failed, and so uses no resources.
func IsTerminal(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

// WasCreatedWithNodeName reports whether pod bypassed the scheduler. It needs the pod's managed fields: a binding
// leaves no field manager, so one that owns nodeName set it.
func WasCreatedWithNodeName(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:nodeName"`)
	})
}

// FindCondition returns the condition of pod that has conditionType and status, or nil.
func FindCondition(pod *v1.Pod, conditionType v1.PodConditionType, status v1.ConditionStatus) *v1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == conditionType && condition.Status == status {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// CompareCreationTime orders pods oldest first.
func CompareCreationTime(a, b *v1.Pod) int {
	return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
}

// SortInQueueOrder sorts pods as upstream's queue does, with the creation time in place of the time of arrival.
func SortInQueueOrder(pods []*v1.Pod) []*v1.Pod {
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(corev1helpers.PodPriority(b), corev1helpers.PodPriority(a)), CompareCreationTime(a, b), CompareNames(a.Name, b.Name))
	})
	return pods
}

// FindRejection returns the PodScheduled condition with which a scheduler rejected pod, or nil.
func FindRejection(pod *v1.Pod) *v1.PodCondition {
	// The API server sets the reason SchedulingGated, and does not clear it when the gates are removed.
	if condition := FindCondition(pod, v1.PodScheduled, v1.ConditionFalse); condition != nil && condition.Reason != v1.PodReasonSchedulingGated {
		return condition
	}
	return nil
}

// GetPVCNames returns the distinct names of the PVCs that pod mounts, those of ephemeral volumes included.
func GetPVCNames(pod *v1.Pod) (names []string) {
	for i, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			names = append(names, ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i]))
		} else if claim := volume.PersistentVolumeClaim; claim != nil && !slices.Contains(names, claim.ClaimName) {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// GetContainers returns pointers to the init containers and the containers of spec.
func GetContainers(spec *v1.PodSpec) (all []*v1.Container) {
	for _, containers := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// FindContainer returns the container or init container called name, or nil.
func FindContainer(spec *v1.PodSpec, name string) *v1.Container {
	for _, container := range GetContainers(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}

// FormatWaitingContainer returns a clause on the first waiting container of pod, or "".
func FormatWaitingContainer(pod *v1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return strings.TrimSuffix(fmt.Sprintf("container %s waits (%s): %s", container.Name, waiting.Reason, waiting.Message), ": ")
		}
	}
	return ""
}

// podScheduledConditionTimeout is the pod age after which a missing PodScheduled condition is reported.
const podScheduledConditionTimeout = time.Minute

// IsConditionOverdue reports whether the scheduler should have bound or rejected pod, which is unscheduled, by now.
func IsConditionOverdue(pod *v1.Pod, now time.Time) bool {
	return FindRejection(pod) == nil && now.Sub(pod.CreationTimestamp.Time) > podScheduledConditionTimeout
}
