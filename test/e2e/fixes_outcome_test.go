package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
)

var fixSeeds = flag.String("fix-seeds", "1-6", "the seeds of TestFirstFixesCompleteTheirWorkloads, as FIRST-LAST or one seed")

// TestFirstFixesCompleteTheirWorkloads makes a generated change under the stock scheduler and upstream's controllers, and
// runs the first fix of every group of Pending pods through a shell.
func TestFirstFixesCompleteTheirWorkloads(t *testing.T) {
	runSeeds(t, *fixSeeds, runFirstFixes)
}

func runFirstFixes(p *controlPlane, seed uint64) {
	s := generateScenario(seed)
	for _, manifests := range s.stages {
		if len(manifests) > 0 {
			p.createObjects(manifests)
			p.waitUntilConverged()
		}
	}
	args, input := s.formatChange()
	p.writeInput(input)
	if s.verb == "drain" {
		args += " --disable-eviction --force --ignore-daemonsets --delete-emptydir-data"
	}
	p.runCommand(p.Kubeconfig, "kubectl "+args) // A refused change leaves a cluster to ask about too.
	before := p.waitUntilConverged()

	var report struct {
		Groups []struct {
			advice.Advice
			Count     int
			Cause     string
			Workloads []kube.Workload
			Example   struct{ Pod string }
		}
	}
	check(p, json.Unmarshal([]byte(p.runShell(p.Kubeconfig, "kubectl why -A -o json", "")), &report))
	var fixedWorkloads []kube.Workload
	for _, group := range report.Groups {
		if len(group.Fixes) == 0 {
			p.Logf("pending=%d fixed=0 %s: %+v", group.Count, group.Cause, group.NextSteps)
			continue
		}
		first := group.Fixes[0]
		p.Logf("pending=%d fixed=%d %s: %s\n%s", group.Count, cmp.Or(first.Together, &advice.Together{Placed: 1}).Placed, group.Cause, first.Text, strings.Join(first.Commands, "\n"))
		p.runFix(first)
		if first.Together == nil || first.Together.Placed == group.Count {
			fixedWorkloads = append(fixedWorkloads, group.Workloads...)
		}
		// The example's workload is complete even if others of the group are not.
		example := slices.IndexFunc(before.pods, func(pod v1.Pod) bool { return kube.FormatName(&pod) == group.Example.Pod })
		fixedWorkloads = append(fixedWorkloads, kube.GetWorkload(&before.pods[example]))
		p.waitUntilConverged()
	}
	after := p.waitUntilConverged()
	for _, workload := range fixedWorkloads {
		if problem := after.describeIncomplete(workload); problem != "" {
			p.Errorf("%s: %s", workload, problem)
		}
	}
	for _, pod := range before.pods {
		workload := kube.GetWorkload(&pod)
		if !slices.Contains(fixedWorkloads, workload) && after.countReady(workload) < before.countReady(workload) {
			p.Errorf("%s has lost a pod", workload)
		}
	}
	if p.Failed() {
		p.Logf("rerun with: -run TestFirstFixes -fix-seeds=%d\n%s\nbefore the fixes:\n%safter:\n%s", seed, input, before.formatPods(), after.formatPods())
	}
}

// runFix adds the machines of fix, as its comment asks, and runs its commands.
func (e *env) runFix(fix advice.Fix) {
	e.Helper()
	var machines []string
	for _, change := range fix.Changes {
		if slices.Contains([]string{"Node", "CSINode", "ResourceSlice"}, change.Kind) && change.Create != nil {
			machines = append(machines, string(change.Create))
		}
	}
	if len(machines) > 0 {
		e.runShell(e.Kubeconfig, "kubectl create --validate=false -f -", strings.Join(machines, "\n"))
	}
	e.runShell(e.Kubeconfig, "set -e\n"+strings.Join(fix.Commands, "\n"), "")
}

func (s *clusterState) countReady(workload kube.Workload) int {
	return countPods(s.pods, func(pod *v1.Pod) bool { return kube.GetWorkload(pod) == workload && podutil.IsPodReady(pod) })
}

// describeIncomplete returns "" if workload has all its pods, each Ready, and no rollout is under way.
func (s *clusterState) describeIncomplete(workload kube.Workload) string {
	readyCount := s.countReady(workload)
	if count := countPods(s.pods, func(pod *v1.Pod) bool { return kube.GetWorkload(pod) == workload }); readyCount < max(1, count) {
		return fmt.Sprintf("%d of %d pods are Ready", readyCount, count)
	}
	isWorkload := func(kind, namespace, name string) bool {
		return workload == kube.Workload{Kind: kind, Namespace: namespace, Name: name}
	}
	isComplete := true
	for _, d := range s.deployments {
		if isWorkload("Deployment", d.Namespace, d.Name) {
			isComplete = d.Status.UpdatedReplicas == *d.Spec.Replicas && readyCount == int(*d.Spec.Replicas)
		}
	}
	for _, set := range s.statefulSets {
		if isWorkload("StatefulSet", set.Namespace, set.Name) {
			isComplete = readyCount == int(*set.Spec.Replicas)
		}
	}
	for _, set := range s.daemonSets {
		if isWorkload("DaemonSet", set.Namespace, set.Name) {
			isComplete = readyCount == int(set.Status.DesiredNumberScheduled) &&
				(set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || readyCount == int(set.Status.UpdatedNumberScheduled))
		}
	}
	if !isComplete {
		return "it lacks pods, or its rollout is not complete"
	}
	return ""
}
