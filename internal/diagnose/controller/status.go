// Package controller compares the desired pods of a workload with the existing ones, and finds what blocks its controller.
package controller

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Objects are a workload and its dependents.
type Objects struct {
	// Workload is typed if client-go has its kind. It is nil for pods that were selected by labels only.
	Workload sandbox.Object
	// ReplicaSets are a Deployment's, and Jobs a CronJob's.
	ReplicaSets []*appsv1.ReplicaSet
	Jobs        []*batchv1.Job
	Pods        []*v1.Pod
	// FailedCreates are the Events with that reason. Those of other objects are ignored.
	FailedCreates []*v1.Event
}

// status is a report.ControllerStatus that is being built.
type status struct{ report.ControllerStatus }

// GetStatus knows the built-in workload kinds. For any other it reads spec.replicas and the condition ReplicaFailure.
func GetStatus(o Objects) *report.ControllerStatus {
	s := &status{ReplicaCounts: countReplicas(o.Pods)}
	if o.Workload == nil {
		return &s.ControllerStatus
	}
	s.readCommonFields(o.Workload)
	switch workload := o.Workload.(type) {
	case *appsv1.Deployment:
		s.readDeployment(workload, o)
	case *appsv1.StatefulSet:
		s.readStatefulSet(workload, o)
	case *appsv1.DaemonSet:
		s.readDaemonSet(workload, o)
	case *batchv1.Job:
		s.readJob(workload)
	case *batchv1.CronJob:
		s.readCronJob(workload, o)
	}
	if s.Failure == "" && FindIncompleteRevision(&s.ControllerStatus) != nil {
		var since time.Time
		if len(o.Pods) > 0 {
			since = slices.MaxFunc(o.Pods, kube.CompareCreationTime).CreationTimestamp.Time
		}
		s.Failure = o.findLastFailedCreate(since)
	}
	if len(s.Revisions) == 1 && s.Revisions[0].Current {
		s.Revisions = nil
	}
	return &s.ControllerStatus
}

// FindIncompleteRevision returns the revision that lacks pods or, without a Name, the workload. It returns nil if no
// pod is missing.
func FindIncompleteRevision(s *report.ControllerStatus) *report.Revision {
	if len(s.Revisions) > 1 && s.Revisions[0].CountMissing() > 0 {
		return &s.Revisions[0]
	}
	if s.CountMissing() > 0 {
		return &report.Revision{ReplicaCounts: s.ReplicaCounts}
	}
	return nil
}

func countReplicas(pods []*v1.Pod) (c report.ReplicaCounts) {
	for _, pod := range pods {
		switch {
		case kube.IsTerminal(pod):
			c.Terminal++
			continue
		case pod.DeletionTimestamp != nil:
			c.Terminating++
			continue
		case pod.Spec.NodeName == "":
			c.Pending++
		case podutil.IsPodReady(pod):
			c.Ready++
		}
		c.Existing++
	}
	return c
}

func (s *status) readCommonFields(workload sandbox.Object) {
	var common struct {
		Spec struct {
			Replicas *int `json:"replicas"`
		} `json:"spec"`
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	// A custom resource may have other types under these names. Then they are ignored.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workload)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(content, &common) != nil {
		return
	}
	s.Desired = common.Spec.Replicas
	if s.Desired != nil && *s.Desired == 0 {
		s.Halt = "is scaled to zero"
	}
	if workload.GetDeletionTimestamp() != nil {
		s.Halt = "is being deleted"
	}
	for _, condition := range common.Status.Conditions {
		if condition.Type == string(appsv1.ReplicaSetReplicaFailure) && condition.Status == metav1.ConditionTrue && condition.Reason != "FailedDelete" {
			s.Failure = condition.Message
		}
	}
	observed, _, _ := unstructured.NestedInt64(content, "status", "observedGeneration")
	if workload.GetObjectKind().GroupVersionKind().Group == appsv1.GroupName && observed < workload.GetGeneration() {
		s.addRemark("Its controller has not seen its latest change. If that lasts, check kube-controller-manager.")
	}
}

func (s *status) addRemark(format string, args ...any) {
	s.Remarks = append(s.Remarks, fmt.Sprintf(format, args...))
}

// findLastFailedCreate ignores Events before since, because an Event outlives the failure that it reports.
func (o Objects) findLastFailedCreate(since time.Time) (message string) {
	creators := sets.New[types.UID](o.Workload.GetUID())
	for i := range o.ReplicaSets {
		creators.Insert(o.ReplicaSets[i].UID)
	}
	for i := range o.Jobs {
		creators.Insert(o.Jobs[i].UID)
	}
	for _, event := range o.FailedCreates {
		last := event.LastTimestamp.Time
		if event.Series != nil {
			last = event.Series.LastObservedTime.Time
		} else if last.IsZero() {
			last = event.EventTime.Time
		}
		if creators.Has(event.InvolvedObject.UID) && !last.Before(since) {
			since = last
			message = event.Message
		}
	}
	return message
}
