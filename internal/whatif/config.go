package whatif

import (
	"cmp"
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/placement"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Compare schedules the pods of all workloads again under the cluster's configuration, and then under proposed.
// Pods of DaemonSets and pods without a controller stay, and so do volumes.
func Compare(ctx context.Context, options Options, proposed cluster.Profile) (*report.Comparison, error) {
	return run(ctx, options, nil, func(s *session) (*report.Comparison, error) {
		clusterCopy := s.Cluster()
		pods := slices.DeleteFunc(sandbox.List[*v1.Pod](clusterCopy.Sandbox), func(pod *v1.Pod) bool {
			return metav1.GetControllerOfNoCopy(pod) == nil || kube.IsPerNodePod(pod) || pod.DeletionTimestamp != nil ||
				len(pod.Spec.SchedulingGates) > 0 || !clusterCopy.Serves(pod.Spec.SchedulerName)
		})
		slices.SortFunc(pods, func(a, b *v1.Pod) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.GenerateName, b.GenerateName), kube.CompareNames(a.Name, b.Name))
		})
		reschedule := func(ctx context.Context) error { return s.Reschedule(ctx, pods) }
		c := &report.Comparison{Now: s.measureLayout(pods), AssumedToday: report.NewAssumed(clusterCopy.Assumed)}
		objects := clusterCopy.Objects()
		if err := s.withTimeLimit(reschedule); err != nil {
			return nil, err
		}
		c.Today = s.measureLayout(pods)
		if err := clusterCopy.Reopen(s.ctx, proposed, objects); err != nil {
			return nil, err
		}
		s.start(clusterCopy)
		if err := s.withTimeLimit(reschedule); err != nil {
			return nil, err
		}
		c.Proposed = s.measureLayout(pods)
		result := s.newResult(report.ConfigKind)
		for _, group := range kube.GroupBy(pods, kube.GetWorkload) {
			result.addWorkload(report.WorkloadFit{Workload: kube.GetWorkload(group[0])})
			for _, pod := range group {
				if current := s.GetCurrentPod(pod); current != nil {
					result.addPod(kube.FormatName(pod), pod.Spec.NodeName, current)
				} else {
					result.addMissingPods(1, simulate.WorkloadStatus{})
				}
			}
		}
		err := result.complete()
		c.WhatIf = result.WhatIf
		c.Summary = formatComparison(c)
		return c, err
	})
}

// measureLayout looks up the current nodes of pods.
func (s *session) measureLayout(pods []*v1.Pod) report.Layout {
	var scheduled []*v1.Pod
	var nodes []string
	for _, pod := range pods {
		if current := s.GetCurrentPod(pod); current != nil && current.Spec.NodeName != "" {
			scheduled, nodes = append(scheduled, current), append(nodes, current.Spec.NodeName)
		}
	}
	box := s.Cluster().Sandbox
	layout := report.Layout{Scheduled: len(nodes), Pending: len(pods) - len(nodes), Nodes: len(box.Nodes()), Placement: placement.CountByDomain(box, nodes)}
	getZone := func(pod *v1.Pod) string {
		node, _ := sandbox.Get[*v1.Node](box, "", pod.Spec.NodeName)
		return kube.GetTopology(cmp.Or(node, &v1.Node{})).Zone
	}
	for _, group := range kube.GroupBy(scheduled, kube.GetWorkload) {
		if len(layout.Zones) > 1 && len(group) > 1 && len(kube.GroupBy(group, getZone)) == 1 {
			layout.InOneZone++
		}
	}
	var cpu, allocatableCPU, memory, allocatableMemory float64
	for _, node := range box.Nodes() {
		if slices.ContainsFunc(node.GetPods(), func(pod fwk.PodInfo) bool { return !kube.IsPerNodePod(pod.GetPod()) }) {
			layout.NodesInUse++
			cpu += float64(node.GetRequested().GetMilliCPU())
			allocatableCPU += float64(node.GetAllocatable().GetMilliCPU())
			memory += float64(node.GetRequested().GetMemory())
			allocatableMemory += float64(node.GetAllocatable().GetMemory())
		}
	}
	layout.CPUPercent = int(math.Round(100 * cpu / cmp.Or(allocatableCPU, 1)))
	layout.MemoryPercent = int(math.Round(100 * memory / cmp.Or(allocatableMemory, 1)))
	return layout
}
