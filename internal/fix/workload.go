package fix

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// workload is the object in which a pod's spec is changed.
type workload struct {
	// object has the pod template, or is the pod itself. It is nil if it is unknown.
	object sandbox.Object
	// blocker, if set, is a sentence that states why no command can change the pod through object.
	blocker string
}

// getPodSpec returns nil if object is not a pod and has no pod template.
func getPodSpec(object any) *v1.PodSpec {
	if pod, isPod := object.(*v1.Pod); isPod {
		return &pod.Spec
	}
	if template := kube.GetPodTemplate(object); template != nil {
		return &template.Spec
	}
	return nil
}

// getFile returns the manifest file of object, or "".
func (c *clusterState) getFile(object sandbox.Object) string {
	return c.Files[kube.Workload{Kind: cluster.GetKind(object).Kind, Namespace: object.GetNamespace(), Name: object.GetName()}]
}

// getPatchBase returns the version of the workload prototype that a user would edit: its file's, or else the cluster's.
func (c *clusterState) getPatchBase(prototype sandbox.Object) (sandbox.Object, error) {
	if c.getFile(prototype) != "" {
		if current := c.Simulation.GetCurrent(prototype); current != nil {
			return current, nil
		}
	}
	return getOriginal(c, prototype)
}

// getController returns the controller of object, which must have one, or nil if that is not a built-in workload.
func (c *clusterState) getController(object sandbox.Object) (sandbox.Object, error) {
	ref := metav1.GetControllerOfNoCopy(object)
	empty, _ := scheme.Scheme.New(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)) // It is nil for a custom resource.
	if _, isRC := empty.(*v1.ReplicationController); !isRC && kube.GetPodTemplate(empty) == nil {
		return nil, nil
	}
	prototype := empty.(sandbox.Object)
	prototype.SetNamespace(object.GetNamespace())
	prototype.SetName(ref.Name)
	controller, err := c.getPatchBase(prototype)
	if err == nil && controller.GetUID() != ref.UID {
		return nil, fmt.Errorf("%s has been replaced", formatObject(controller))
	}
	return controller, err
}

// getWorkload follows the controllers of pod. It passes a ReplicaSet, and a Job only if its CronJob is in Files.
func (c *clusterState) getWorkload(pod *v1.Pod) workload {
	var dependent, object sandbox.Object = nil, pod
	for c.getFile(object) == "" {
		ref := metav1.GetControllerOfNoCopy(object)
		if ref == nil || ref.Kind == "CronJob" && c.Files[kube.Workload{Kind: ref.Kind, Namespace: pod.Namespace, Name: ref.Name}] == "" {
			return workload{object, findRolloutBlocker(object, pod)}
		}
		controller, err := c.getController(object)
		if err != nil {
			return workload{blocker: "Make this change in the pod's controller, which could not be read."}
		}
		if controller == nil {
			return workload{object, findRolloutBlocker(object, pod)} // An operator owns it.
		}
		if _, isReplicaSet := object.(*appsv1.ReplicaSet); dependent != nil && !isReplicaSet && ref.Kind != "CronJob" {
			return workload{object, fmt.Sprintf("Make this change in %s %s, which manages the pod.", ref.Kind, ref.Name)}
		}
		dependent, object = object, controller
	}
	return workload{object: object}
}

// findRolloutBlocker returns why a new template of object would not reach pod, or "".
func findRolloutBlocker(object sandbox.Object, pod *v1.Pod) string {
	switch object := object.(type) {
	case *appsv1.Deployment:
		if object.Spec.Paused {
			return fmt.Sprintf("Make this change in %s. It is paused, and resuming it also rolls out every other change since the pause.", formatObject(object))
		}
	case *appsv1.StatefulSet:
		if kube.IsBelowPartition(object, pod) {
			return fmt.Sprintf("Make this change in %s, and lower its partition, which keeps the pod at its revision.", formatObject(object))
		}
	}
	return ""
}

// changeWorkload executes the steps that change the workload of w.
func (t *dryRun) changeWorkload(w *subject) error {
	source := t.getWorkload(w.groupPods[0])
	if source.blocker != "" {
		return t.editPodsUntested(w.groupPods, source.blocker)
	}
	switch source.object.(type) {
	case *v1.Pod, *batchv1.Job, *batchv1.CronJob:
		return t.changeImmutableWorkload(source.object, w)
	}
	return t.changeTemplate(source.object, w)
}

// changeTemplate is changeWorkload for a workload whose controller creates pods from a mutable template.
func (t *dryRun) changeTemplate(object sandbox.Object, w *subject) error {
	desired := t.plan.copyEdited(object)
	replacesPendingPods := false
	switch desired := desired.(type) {
	case *appsv1.Deployment:
		replacesPendingPods = true
	case *appsv1.DaemonSet:
		replacesPendingPods = desired.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	case *appsv1.StatefulSet:
		// Without a partition, the controller may recreate a pod from its old revision.
		if strategy := &desired.Spec.UpdateStrategy; strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
			strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32)}
		}
	}
	if err := t.patch(object, desired); err != nil || kube.IsEqual(getPodSpec(object), getPodSpec(desired)) {
		return err
	}
	// With a changed file, the pods and the revision of the unchanged one would never have been created.
	isFile := t.getFile(object) != ""
	if ref := metav1.GetControllerOfNoCopy(w.groupPods[0]); isFile && ref.UID != object.GetUID() && t.Simulation.IsNew(w.groupPods[0]) {
		_, err := t.Simulation.Patch(&appsv1.ReplicaSet{Namespace: object.GetNamespace(), Name: ref.Name}, types.MergePatchType, []byte(`{"spec":{"replicas":0}}`))
		return err
	}
	if replacesPendingPods {
		return nil
	}
	for _, pod := range w.groupPods {
		if t.Simulation.Delete(pod); !isFile || !t.Simulation.IsNew(pod) {
			t.addNote("%s does not replace a Pending pod by itself, so delete that afterwards.", formatObject(object))
			t.recordDeletion(pod)
		}
	}
	return nil
}

// copyEdited returns a copy of object, a pod or a workload, with the plan's changes.
func (p plan) copyEdited(object sandbox.Object) sandbox.Object {
	edited := clone(object)
	for _, s := range p {
		if s.editSpec != nil {
			s.editSpec(getPodSpec(edited))
		}
		if s.editWorkload != nil {
			s.editWorkload(edited)
		}
	}
	return edited
}
