package whatif

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// newScalable returns an empty object with the name of workload, or nil for a kind that kubectl scale does not take.
func newScalable(workload kube.Workload) sandbox.Object {
	object := map[string]sandbox.Object{
		"Deployment": &appsv1.Deployment{}, "ReplicaSet": &appsv1.ReplicaSet{}, "StatefulSet": &appsv1.StatefulSet{}, "ReplicationController": &v1.ReplicationController{},
	}[workload.Kind]
	if object != nil {
		object.SetNamespace(workload.Namespace)
		object.SetName(workload.Name)
	}
	return object
}

// listAutoscalers returns the HorizontalPodAutoscalers in the namespaces, by their target.
func (s *session) listAutoscalers(namespaces sets.Set[string]) map[kube.Workload]report.Autoscaler {
	autoscalers := map[kube.Workload]report.Autoscaler{}
	add := func(hpa sandbox.Object, kind, name string, minReplicas *int32, maxReplicas int32) {
		target := kube.Workload{Kind: kind, Namespace: hpa.GetNamespace(), Name: name}
		autoscalers[target] = report.Autoscaler{Name: hpa.GetName(), Workload: target, MinReplicas: int(ptr.Deref(minReplicas, 1)), MaxReplicas: int(maxReplicas)}
	}
	for namespace := range namespaces {
		for _, hpa := range simulate.List[*autoscalingv2.HorizontalPodAutoscaler](s.Simulation, namespace) {
			add(hpa, hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name, hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas)
		}
		// Only the input has this version.
		for _, hpa := range simulate.List[*autoscalingv1.HorizontalPodAutoscaler](s.Simulation, namespace) {
			add(hpa, hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name, hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas)
		}
	}
	return autoscalers
}

// applyAutoscalers scales workloads into the range of their autoscaler, if either is in documents. The
// HorizontalPodAutoscaler controller is not run, since it needs metrics.
func (s *session) applyAutoscalers(documents []document, workloads *trackedWorkloads) (applied []report.Autoscaler, err error) {
	namespaces, named := sets.New[string](), sets.New[kube.Workload]()
	for _, d := range documents {
		if name := d.getWorkload(); name.Kind == "HorizontalPodAutoscaler" || newScalable(name) != nil {
			namespaces.Insert(name.Namespace)
			named.Insert(name)
		}
	}
	podCount := 0
	for _, hpa := range slices.SortedFunc(maps.Values(s.listAutoscalers(namespaces)), func(a, b report.Autoscaler) int { return a.Workload.Compare(b.Workload) }) {
		target := newScalable(hpa.Workload)
		if target == nil || !named.HasAny(hpa.Workload, kube.Workload{Kind: "HorizontalPodAutoscaler", Namespace: hpa.Workload.Namespace, Name: hpa.Name}) {
			continue
		}
		// An autoscaler leaves a workload of 0 replicas alone.
		if target = s.GetCurrent(target); target == nil || countDesiredPods(target) == 0 {
			continue
		}
		s.track(workloads, target)
		podCount += hpa.MinReplicas
		if err := cmp.Or(CheckLimit(podCount), s.scale(target, min(max(countDesiredPods(target), hpa.MinReplicas), hpa.MaxReplicas))); err != nil {
			return nil, err
		}
		applied = append(applied, hpa)
	}
	return applied, nil
}

// checkMaxReplicas scales each workload to its maximum in turn, up to MaxPods in total.
func (s *session) checkMaxReplicas(autoscalers []report.Autoscaler) ([]report.Autoscaler, error) {
	podCount := 0
	for i, hpa := range autoscalers {
		if podCount+hpa.MaxReplicas > MaxPods {
			continue
		}
		podCount += hpa.MaxReplicas
		err := s.Try(func() error {
			target := s.GetCurrent(newScalable(hpa.Workload))
			err := cmp.Or(s.scale(target, hpa.MaxReplicas), s.converge())
			autoscalers[i].ScheduledAtMax = new(min(hpa.MaxReplicas, len(filterScheduled(s.GetStatus(s.GetOwner(target)).Pods))))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return autoscalers, nil
}
