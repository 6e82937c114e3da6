package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/test/cluster"
)

const (
	// exitRefused is the exit code for an input that the API server refuses.
	exitRefused = 1
	// exitChangeFails is the exit code for a change that leaves pods Pending, stalls or is denied by admission.
	exitChangeFails = 8

	mostAllocatedProfile = `profiles:
- plugins: {score: {disabled: [{name: PodTopologySpread}, {name: NodeResourcesBalancedAllocation}]}}
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]`
)

// whatIfReport has the fields of what-if's JSON output that the tests compare.
type whatIfReport struct {
	Placed, Pending int
	Workloads       []struct {
		workloadKey
		workloadCounts
	}
	Stalls          []workloadKey
	Budgets         []struct{ Pods []string }
	Capacity        struct{ Running, More int }
	Today, Proposed struct{ NodesInUse int }
}

type workloadKey struct{ Kind, Namespace, Name string }

func (k workloadKey) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }

type workloadCounts struct{ Placed, Pending, Kept, Removed int }

// runWhatIf runs kubectl what-if with args, as the user who has only the ClusterRole.
// The report is empty if the exit code is neither 0 nor exitChangeFails.
func (p *controlPlane) runWhatIf(args string) (report whatIfReport, result commandResult) {
	p.Helper()
	result = p.runCommand(p.readerKubeconfig, "kubectl-what_if "+args+" -o json")
	if result.exitCode == 0 || result.exitCode == exitChangeFails {
		if err := json.Unmarshal([]byte(result.stdout), &report); err != nil {
			p.Errorf("what-if %s: %v\n%s%s", args, err, result.stdout, result.stderr)
		}
	}
	lacks(p, result.stdout, "you lack", "could not be read")
	return report, result
}

// getSuccessfulReport requires the exit code 0.
func (p *controlPlane) getSuccessfulReport(args string) whatIfReport {
	p.Helper()
	report, result := p.runWhatIf(args)
	if result.exitCode != 0 {
		p.Fatalf("what-if %s: exit code %d\n%s%s", args, result.exitCode, result.stdout, result.stderr)
	}
	return report
}

// TestWhatIfConfigAndCapacity covers what TestWhatIfDifferential does not. All nodes are equal and all pods are equal,
// so no tie changes a count.
func TestWhatIfConfigAndCapacity(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	auditPolicy, auditLog := filepath.Join(t.TempDir(), "policy"), filepath.Join(t.TempDir(), "log")
	check(t, os.WriteFile(auditPolicy, []byte(`{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": ["nobody"]}]}`), 0o600))
	p := startControlPlane(t, t, "--audit-policy-file="+auditPolicy, "--audit-log-path="+auditLog)
	for i := range 6 {
		p.addNodes(node(fmt.Sprint("n", i), "cpu=4 memory=16Gi").Label(v1.LabelTopologyZone, fmt.Sprint("zone-", i%3)))
	}
	web := workloadSpec{Kind: "Deployment", Namespace: cluster.Namespace, Name: "web", replicas: 9, cpuRequest: "900m"}
	p.writeInput(web.formatManifest())
	equal(t, "placed", p.getSuccessfulReport("apply -f $INPUT").Placed, web.replicas)
	p.runShell(p.Kubeconfig, "kubectl apply -f $INPUT", "")
	p.waitUntilConverged()
	equal(t, "pending after a drain", p.getSuccessfulReport("drain n0").Pending, 0)

	checkConfigComparison(p)
	checkCapacity(p)
	equal(t, "the verbs in the audit log", auditedVerbs(t, auditLog), []string{"get", "list"})
	contains(t, p.runShell(p.readerKubeconfig, "kubectl_complete-what_if scale deployment/w", ""), "deployment/web")
}

// checkConfigComparison recreates all pods under mostAllocatedProfile.
func checkConfigComparison(p *controlPlane) {
	countNodesInUse := func(state *clusterState) int {
		nodeNames := sets.New[string]()
		for _, pod := range state.pods {
			nodeNames.Insert(pod.Spec.NodeName)
		}
		return nodeNames.Len()
	}
	p.writeInput("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + mostAllocatedProfile)
	report := p.getSuccessfulReport("config $INPUT")
	equal(p, "today.nodesInUse", report.Today.NodesInUse, countNodesInUse(p.getState()))

	p.stopScheduler()
	check(p, p.DeletePods(p.ctx, cluster.Namespace, "app=web"))
	p.restartScheduler(mostAllocatedProfile)
	state := p.waitUntilConverged()
	equal(p, "placed", report.Placed, countPods(state.pods, podutil.IsPodReady))
	equal(p, "proposed.nodesInUse", report.Proposed.NodesInUse, countNodesInUse(state))
}

// checkCapacity scales the Deployment web beyond the capacity that scale without --replicas reports.
func checkCapacity(p *controlPlane) {
	capacity := p.getSuccessfulReport("scale deployment/web").Capacity
	equal(p, "capacity.running", capacity.Running, len(p.getState().pods))
	maxReplicas := capacity.Running + capacity.More
	p.runShell(p.Kubeconfig, fmt.Sprint("kubectl scale deployment/web --replicas ", maxReplicas+3), "")
	equal(p, "capacity.running + capacity.more", maxReplicas, countPods(p.waitUntilConverged().pods, podutil.IsPodReady))
}
