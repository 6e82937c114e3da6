package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
)

// runDrain drains with kubectl's library as kubectl drain --ignore-daemonsets --timeout does: it cordons all nodes,
// drains one at a time, and continues after a node that fails. If kubectl refuses a node for a missing flag, or a Job
// fails, the outcomes have only an exit code.
func (p *controlPlane) runDrain(spec drainSpec, before *clusterState, report whatIfReport) changeResult {
	helper := drain.Helper{
		Ctx: p.ctx, Client: p.Client, Out: io.Discard, ErrOut: io.Discard, IgnoreAllDaemonSets: true, GracePeriodSeconds: -1,
		Force: spec.force, DeleteEmptyDirData: spec.deleteEmptyDirData, DisableEviction: spec.disableEviction,
		EvictErrorRetryDelay: 2 * idlePollInterval,
	}
	for _, nodeName := range spec.nodeNames {
		check(p, drain.RunCordonOrUncordon(&helper, must(p.Client.CoreV1().Nodes().Get(p.ctx, nodeName, metav1.GetOptions{}))(p), true))
	}
	var change changeResult
	var output strings.Builder
	isRefused := false
	for _, nodeName := range spec.nodeNames {
		podList, errs := helper.GetPodsForDeletion(nodeName)
		if len(errs) > 0 {
			fmt.Fprintf(&output, "%s: refused: %v\n", nodeName, errs)
			isRefused = true
			continue
		}
		blockedCount := p.evictPods(helper, podList.Pods())
		fmt.Fprintf(&output, "%s: PDBs block %d of %d evictions\n", nodeName, blockedCount, len(podList.Pods()))
		change.actual.BlockedPodCount += blockedCount
	}
	change.output, change.after = output.String(), p.waitUntilConverged()

	isDegraded := countReplacements(&change.actual, spec.nodeNames, before, change.after)
	if isRefused || isDegraded || change.actual.BlockedPodCount > 0 {
		change.actual.ExitCode = exitChangeFails
	}
	if isRefused || spec.hasFailingJob {
		change.actual = outcome{ExitCode: change.actual.ExitCode}
		return change
	}
	change.predicted = outcome{Placed: report.Placed, Pending: report.Pending}
	for _, budget := range report.Budgets {
		change.predicted.BlockedPodCount += len(budget.Pods)
	}
	return change
}

// evictPods returns when all pods are deleted, or the cluster has converged and PDBs block the remaining blockedCount.
func (p *controlPlane) evictPods(helper drain.Helper, pods []v1.Pod) (blockedCount int) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	helper.Ctx = ctx
	result := make(chan error, 1)
	go func() { result <- helper.DeleteOrEvictPods(pods) }()
	for deadline := time.Now().Add(convergenceTimeout); time.Now().Before(deadline); {
		state := p.waitUntilConverged()
		versions := state.getPodVersions()
		remaining := slices.DeleteFunc(slices.Clone(pods), func(pod v1.Pod) bool { return versions[pod.UID] == "" })
		if len(remaining) == 0 {
			check(p, <-result)
			return 0
		}
		if !helper.DisableEviction && countPods(remaining, p.isEvictionBlocked) == len(remaining) && maps.Equal(versions, p.getState().getPodVersions()) {
			cancel()
			p.Logf("the blocked drain was canceled: %v", <-result)
			return len(remaining)
		}
	}
	p.Fatalf("the drain neither finished nor was blocked in %s:\n%s", convergenceTimeout, p.getState().formatPods())
	return 0
}

func (p *controlPlane) isEvictionBlocked(pod *v1.Pod) bool {
	eviction := &policyv1.Eviction{Namespace: pod.Namespace, Name: pod.Name, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	return apierrors.IsTooManyRequests(p.Client.PolicyV1().Evictions(pod.Namespace).Evict(p.ctx, eviction))
}

// countReplacements sets actual.Placed and actual.Pending. isDegraded is true if a workload has fewer running pods
// than before, or a replacement is on a drained node. It ignores DaemonSets and bare pods.
func countReplacements(actual *outcome, drainedNodes []string, before, after *clusterState) (isDegraded bool) {
	type podCounts struct{ evicted, runningBefore, runningAfter, runningNew int }
	workloads := map[string]*podCounts{}
	// getCounts returns nil for a pod that is ignored or unbound.
	getCounts := func(pod *v1.Pod) *podCounts {
		if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind == "DaemonSet" || pod.Spec.NodeName == "" {
			return nil
		}
		key := pod.Namespace + "/" + pod.Labels["app"]
		if workloads[key] == nil {
			workloads[key] = &podCounts{}
		}
		return workloads[key]
	}
	oldVersions, newVersions := before.getPodVersions(), after.getPodVersions()
	for _, pod := range before.pods {
		if counts := getCounts(&pod); counts != nil {
			counts.runningBefore++
			if newVersions[pod.UID] == "" && slices.Contains(drainedNodes, pod.Spec.NodeName) {
				counts.evicted++
			}
		}
	}
	for _, pod := range after.pods {
		if counts := getCounts(&pod); counts != nil {
			counts.runningAfter++
			if oldVersions[pod.UID] == "" {
				counts.runningNew++
				isDegraded = isDegraded || slices.Contains(drainedNodes, pod.Spec.NodeName)
			}
		}
	}
	for _, counts := range workloads {
		actual.Placed += min(counts.evicted, counts.runningNew)
		actual.Pending += max(0, counts.evicted-counts.runningNew)
		isDegraded = isDegraded || counts.runningAfter < counts.runningBefore
	}
	return isDegraded
}
