package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// readScalable fails before the cluster is read if name cannot be scaled.
func readScalable(ctx context.Context, source cluster.Source, name kube.Workload) (sandbox.Object, error) {
	prototype := newScalable(name)
	if prototype == nil {
		return nil, fmt.Errorf("scale takes a Deployment, a StatefulSet, a ReplicaSet or a ReplicationController, not a %s", name.Kind)
	}
	workload, err := source.Get(ctx, cluster.GetKind(prototype), name.Namespace, name.Name)
	if err != nil {
		return nil, err
	}
	if ref := metav1.GetControllerOf(workload); ref != nil && ref.Kind == "Deployment" {
		return nil, fmt.Errorf("%s is scaled by its owner: name deployment/%s", name, ref.Name)
	}
	return workload, nil
}

func (s *session) scale(workload sandbox.Object, replicas int) error {
	_, err := s.Patch(workload, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return err
}

// Scale simulates kubectl scale.
func Scale(ctx context.Context, options Options, name kube.Workload, replicas int) (*report.Fit, error) {
	workload, err := readScalable(ctx, options.Source, name)
	if err != nil {
		return nil, err
	}
	return run(ctx, options, nil, func(s *session) (*report.Fit, error) {
		fit := &report.Fit{}
		tracked := s.track(&trackedWorkloads{}, workload)
		if err := s.scale(workload, replicas); isRefusal(err) {
			fit.Refusals = []report.Refusal{{Workload: name, Message: simulate.FormatRefusal(err)}}
		} else if err != nil {
			return nil, err
		}
		if hpa, found := s.listAutoscalers(sets.New(name.Namespace))[name]; found && replicas > 0 && (replicas < hpa.MinReplicas || replicas > hpa.MaxReplicas) {
			s.notes = append(s.notes, fmt.Sprintf("HorizontalPodAutoscaler %s would scale it back to between %d and %d replicas.", hpa.Name, hpa.MinReplicas, hpa.MaxReplicas))
		}
		return fit, s.completeFit(fit, []*trackedWorkload{tracked})
	})
}

// FindCapacity adds replicas until one gets no node, or MaxPods have one.
func FindCapacity(ctx context.Context, options Options, name kube.Workload) (*report.Fit, error) {
	workload, err := readScalable(ctx, options.Source, name)
	if err != nil {
		return nil, err
	}
	return run(ctx, options, nil, func(s *session) (*report.Fit, error) {
		tracked := s.track(&trackedWorkloads{}, workload)
		capacity := &report.Capacity{Running: len(filterScheduled(tracked.originalPods))}
		// Doubling keeps the surplus of Pending pods in proportion to those that fit.
		for added := 16; capacity.Cause == "" && added < 2*MaxPods; added *= 2 {
			if err := cmp.Or(s.scale(workload, max(capacity.Running+min(added, MaxPods), countDesiredPods(workload))), s.converge(), s.findLimit(capacity, tracked)); err != nil {
				return nil, err
			}
		}
		result := s.newResult(report.FitKind)
		result.addWorkload(report.WorkloadFit{Workload: name})
		for _, pod := range filterScheduled(s.GetStatus(tracked.owner).Pods) {
			if !slices.ContainsFunc(tracked.originalPods, func(original *v1.Pod) bool { return original.UID == pod.UID && original.Spec.NodeName != "" }) {
				result.addPod(kube.FormatName(pod), "", pod)
			}
		}
		capacity.Additional, capacity.WithoutPreemption = result.Scheduled, result.Scheduled
		if victims := s.Victims(); len(victims) > 0 {
			capacity.WithoutPreemption = victims[0].BoundCount
		}
		err := result.complete()
		result.Summary = formatCapacity(capacity, name, result.Victims)
		return &report.Fit{WhatIf: result.WhatIf, Capacity: capacity}, err
	})
}

// findLimit sets the cause of capacity if a pod of tracked has no node.
func (s *session) findLimit(capacity *report.Capacity, tracked *trackedWorkload) error {
	status := s.GetStatus(tracked.owner)
	index := slices.IndexFunc(status.Pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
	if index < 0 {
		if status.MissingCount() > 0 {
			_, capacity.Cause = explainMissingPods(status)
		}
		return nil
	}
	pod := status.Pods[index]
	if !s.Cluster().Serves(pod.Spec.SchedulerName) {
		capacity.Cause = formatUnknownScheduler(pod)
		return nil
	}
	attempt, err := s.Cluster().DryRun(pod, sandbox.DryRunOptions{})
	if attempt.Cycle == nil {
		capacity.Cause = "held back by " + attempt.HeldBy + ": " + attempt.Message
	} else {
		capacity.Cause, capacity.Nodes = cause.GetForCycle(attempt.Cycle, s.Cluster().Sandbox).String(), attempt.Cycle.Causes
	}
	return err
}
