package simulate

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Owner is the workload that an object belongs to: a pod's controller, a ReplicaSet's Deployment, or the object itself.
type Owner struct {
	kube.Workload
	APIVersion string
	UID        types.UID
}

// GetOwner sends no request.
func (s *Simulation) GetOwner(object sandbox.Object) Owner {
	gvk := cluster.GetKind(object)
	owner := Owner{Kind: gvk.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), APIVersion: gvk.GroupVersion().String(), UID: object.GetUID()}
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil || ref.Kind == "Node" || gvk.Kind != "Pod" && (gvk.Kind != "ReplicaSet" || ref.Kind != "Deployment") {
		return owner
	}
	if ref.Kind == "ReplicaSet" {
		if set := getStored(objectKey{s.kinds.getByType((*appsv1.ReplicaSet)(nil)), owner.Namespace, ref.Name}); set != nil && set.GetUID() == ref.UID {
			return s.GetOwner(set)
		}
	}
	return Owner{Kind: ref.Kind, Namespace: owner.Namespace, Name: ref.Name, APIVersion: ref.APIVersion, UID: ref.UID}
}

// GetWorkload returns the current object of owner, or nil if it is not one of upstream's kinds or cannot be read.
func (s *Simulation) GetWorkload(owner Owner) sandbox.Object {
	if k := s.kinds.getByName(owner.APIVersion, owner.Kind); k != nil {
		if object := s.get(objectKey{k, owner.Namespace, owner.Name}); object != nil && object.GetUID() == owner.UID {
			return object
		}
	}
	return nil
}

// getController is GetWorkload for the direct controller of pod.
func (s *Simulation) getController(pod *v1.Pod) sandbox.Object {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		return nil
	}
	return s.GetWorkload(Owner{Kind: ref.Kind, Namespace: pod.Namespace, Name: ref.Name, APIVersion: ref.APIVersion, UID: ref.UID})
}

// ListPods returns the pods of owner that have not terminated, by name. They are read-only.
func (s *Simulation) ListPods(owner Owner) (pods []*v1.Pod) {
	objects := s.listPods(owner)
	if owner.Kind == "Pod" {
		objects = []sandbox.Object{s.GetWorkload(owner)}
	}
	for _, object := range objects {
		if pod, _ := object.(*v1.Pod); pod != nil && !kube.IsTerminal(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return kube.CompareNames(a.Name, b.Name) })
	return pods
}

// SyncWorkload is SyncControllers, and queues the Pending pods of owner for the scheduler.
func (s *Simulation) SyncWorkload(owner Owner) {
	s.SyncControllers(owner)
	for _, pod := range s.ListPods(owner) {
		if pod.Spec.NodeName == "" {
			s.Requeue(pod)
		}
	}
}

// SyncControllers queues owner for its controller, and its terminating pods for their kubelets.
func (s *Simulation) SyncControllers(owner Owner) {
	if workload := s.GetWorkload(owner); workload != nil {
		s.Sync(workload)
		for _, set := range s.listRevisions(owner.Namespace, string(owner.UID)) {
			s.Sync(set)
		}
	}
	for _, pod := range s.ListPods(owner) {
		if pod.DeletionTimestamp != nil {
			s.Delete(pod)
		}
	}
}

// WorkloadStatus is how far the controller of a workload got. It is meaningful after that has synced, and Converge.
type WorkloadStatus struct {
	// Object is the workload. It is nil for one that the operator stub stands in for, or that does not exist.
	Object sandbox.Object
	// Pods are not terminating. TerminatingPods have a node whose kubelet does not end them.
	Pods, TerminatingPods []*v1.Pod
	// DesiredCount is the number of pods that are to run at once.
	DesiredCount int
	// OutdatedCount counts the Pods that the rollout is to replace. It is 0 if the rollout is complete.
	OutdatedCount int
	// CreateFailure may be nil.
	CreateFailure *CreateFailure
	// JobFailure is the condition of a Job that has failed, or nil.
	JobFailure *batchv1.JobCondition
}

// MissingCount returns the number of desired pods that were not created.
func (w WorkloadStatus) MissingCount() int { return max(0, w.DesiredCount-len(w.Pods)) }

// GetStatus reads the status that upstream's controllers wrote.
func (s *Simulation) GetStatus(owner Owner) WorkloadStatus {
	status := WorkloadStatus{Object: s.GetWorkload(owner), CreateFailure: s.createFailures[owner.Workload]}
	for _, pod := range s.ListPods(owner) {
		if pod.DeletionTimestamp == nil {
			status.Pods = append(status.Pods, pod)
		} else {
			status.TerminatingPods = append(status.TerminatingPods, pod)
		}
	}
	status.DesiredCount = int(ptr.Deref(kube.GetReplicas(status.Object), 0))
	switch workload := status.Object.(type) {
	case *appsv1.Deployment:
		if workload.Spec.Paused {
			status.DesiredCount = min(status.DesiredCount, s.countReplicas(owner))
		} else {
			status.OutdatedCount = int(workload.Status.Replicas - workload.Status.UpdatedReplicas)
		}
	case *appsv1.StatefulSet:
		status.OutdatedCount = countOutdatedPods(workload, status.Pods)
	case *appsv1.DaemonSet:
		status.DesiredCount = int(workload.Status.DesiredNumberScheduled)
		if workload.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			status.OutdatedCount = int(workload.Status.CurrentNumberScheduled - workload.Status.UpdatedNumberScheduled)
		}
	case *batchv1.Job:
		status.DesiredCount = kube.CountDesiredJobPods(workload)
		if condition := kube.FindFinalJobCondition(workload); condition != nil && strings.HasPrefix(string(condition.Type), "Fail") {
			status.JobFailure = condition
		}
	}
	return status
}

// countReplicas sums the ReplicaSets of a Deployment. A paused one creates none.
func (s *Simulation) countReplicas(owner Owner) (count int) {
	for _, set := range s.listRevisions(owner.Namespace, string(owner.UID)) {
		count += int(*kube.GetReplicas(set))
	}
	return count
}

// countOutdatedPods omits the pods that the strategy of set leaves at their revision on purpose.
func countOutdatedPods(set *appsv1.StatefulSet, pods []*v1.Pod) (count int) {
	for _, pod := range pods {
		if pod.Labels[appsv1.ControllerRevisionHashLabelKey] != set.Status.UpdateRevision &&
			set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType && !kube.IsBelowPartition(set, pod) {
			count++
		}
	}
	return count
}
