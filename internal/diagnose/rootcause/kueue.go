package rootcause

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

const kueueGroup = "kueue.x-k8s.io"

// kueueWorkload has the fields of Kueue's Workload that are equal in v1beta1 and v1beta2.
type kueueWorkload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		QueueName string `json:"queueName"`
		Active    *bool  `json:"active"`
	} `json:"spec"`
	Status struct {
		Conditions      []metav1.Condition `json:"conditions"`
		AdmissionChecks []struct {
			Name    string `json:"name"`
			State   string `json:"state"`
			Message string `json:"message"`
		} `json:"admissionChecks"`
	} `json:"status"`
}

// isQueued reports whether object is a pod with one of Kueue's gates, or is suspended and names a LocalQueue.
func isQueued(object sandbox.Object) bool {
	if pod, isPod := object.(*v1.Pod); isPod {
		return slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate v1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, kueueGroup+"/") })
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // It was decoded from the API, so it converts.
	isSuspended, _, _ := unstructured.NestedBool(content, "spec", "suspend")
	return isSuspended && object.GetLabels()[kueueGroup+"/queue-name"] != ""
}

// ForQueuedObject quotes the Kueue Workload of object, which is a pod or a workload.
func (f Finder) ForQueuedObject(ctx context.Context, object sandbox.Object) *report.RootCause {
	if !isQueued(object) {
		return nil
	}
	workload, err := f.findKueueWorkload(ctx, object)
	switch {
	case meta.IsNoMatchError(err):
		return newRootCause(report.KueueNotAdmitted, "", "Kueue is not installed: the cluster does not serve its API")
	case err != nil:
		return newRootCause(report.KueueNotAdmitted, "", "It waits for Kueue, whose Workloads cannot be read: %v", err)
	case workload == nil:
		return newRootCause(report.KueueNotAdmitted, "Check the logs of kueue-controller-manager.", "Kueue has created no Workload for it")
	}
	state := workload.describeState()
	if state == "" {
		return nil
	}
	if workload.Spec.QueueName == "" {
		return newRootCause(report.KueueNotAdmitted, "Set the label "+kueueGroup+"/queue-name, or create a LocalQueue named default.",
			"Kueue has not admitted Workload %s, which names no LocalQueue: %s", workload.Name, state)
	}
	return newRootCause(report.KueueNotAdmitted, "Correct what Kueue names, in the ClusterQueue or in the requests. Resuming or ungating by hand bypasses the quota.",
		"Kueue has not admitted Workload %s in LocalQueue %s: %s", workload.Name, workload.Spec.QueueName, state)
}

// findKueueWorkload returns the unfinished Workload that object or its controller owns, or nil.
func (f Finder) findKueueWorkload(ctx context.Context, object sandbox.Object) (*kueueWorkload, error) {
	mapper, err := f.Source.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	mapping, err := mapper.RESTMapping(schema.GroupKind{Group: kueueGroup, Kind: "Workload"})
	if err != nil {
		return nil, err
	}
	items, err := f.Source.List(ctx, mapping.GroupVersionKind, cluster.Filter{Namespace: object.GetNamespace()})
	controller := metav1.GetControllerOfNoCopy(object)
	isOwner := func(owner metav1.OwnerReference) bool {
		return owner.UID == object.GetUID() || controller != nil && owner.UID == controller.UID
	}
	for _, item := range items {
		if !slices.ContainsFunc(item.GetOwnerReferences(), isOwner) {
			continue
		}
		var workload kueueWorkload
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.(runtime.Unstructured).UnstructuredContent(), &workload); err != nil {
			return nil, err
		}
		if !meta.IsStatusConditionTrue(workload.Status.Conditions, "Finished") {
			return &workload, nil
		}
	}
	return nil, err
}

// describeState returns why w is not admitted, or "" if it is.
func (w *kueueWorkload) describeState() string {
	if w.Spec.Active != nil && !*w.Spec.Active {
		return "its spec.active is false"
	}
	conditions := w.Status.Conditions
	switch reserved := meta.FindStatusCondition(conditions, "QuotaReserved"); {
	case reserved == nil:
		return "it has no QuotaReserved condition, so Kueue has not evaluated it yet"
	case reserved.Status != metav1.ConditionTrue:
		return fmt.Sprintf("QuotaReserved is False (%s): %s", reserved.Reason, reserved.Message)
	case meta.IsStatusConditionTrue(conditions, "Admitted"):
		return ""
	}
	for _, check := range w.Status.AdmissionChecks {
		if check.State != "Ready" {
			return fmt.Sprintf("its AdmissionCheck %s is %s: %s", check.Name, check.State, cmp.Or(check.Message, "it has no message"))
		}
	}
	return "its quota is reserved, and its Admitted condition is not True"
}
