package fix

import (
	"cmp"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// MaxAddedNodes bounds the nodes that one fix adds.
const MaxAddedNodes = 100

const (
	// maxCapacityProbes bounds the nodes that one dry run tries without success to add or to uncordon.
	maxCapacityProbes = 300
	// estimateInterval is the number of added nodes after which the total is estimated again.
	estimateInterval = 5
)

// addCapacity adds or uncordons more nodes, if the plan does so for one, while that helps a pod without a node.
func (t *dryRun) addCapacity() error {
	if !t.plan.addsCapacity() {
		return nil
	}
	subjects := slices.Clone(t.subjects)
	for isConverged := true; len(subjects) > 0 && t.ctx.Err() == nil; {
		pod := t.findStuckPod(subjects[:1])
		var next step
		found := false
		if count := len(t.addedNodes); pod != nil && count > 0 && count%estimateInterval == 0 {
			if t.estimateNodeCount(subjects[:1]) > MaxAddedNodes {
				t.estimatedNodeCount = t.estimateNodeCount(subjects)
				return t.Simulation.Converge(t.ctx)
			}
		}
		if pod != nil {
			next, found = t.chooseCapacityStep(pod)
		}
		var err error
		switch {
		case found:
			// The controllers wait, since each of their syncs walks all pods of a workload.
			isConverged = false
			err = cmp.Or(t.executeStep(next), t.Simulation.SchedulePods(t.ctx))
		case isConverged:
			subjects = subjects[1:]
		default:
			isConverged, err = true, t.Simulation.Converge(t.ctx)
		}
		if err != nil {
			return err
		}
	}
	return t.ctx.Err()
}

// estimateNodeCount extrapolates from the added nodes to all Pending pods of the workloads that use them, and of subjects.
func (t *dryRun) estimateNodeCount(subjects []*subject) int {
	owners, scheduledCount := sets.New[simulate.Owner](), 0
	for _, w := range subjects {
		owners.Insert(w.owner)
	}
	for _, n := range t.addedNodes {
		for _, scheduled := range t.listPodsOnNode(n.name) {
			if !kube.IsPerNodePod(scheduled) {
				owners.Insert(t.Simulation.GetOwner(scheduled))
				scheduledCount++
			}
		}
	}
	pendingCount := len(slices.DeleteFunc(t.Pending(), func(pending *v1.Pod) bool { return !owners.Has(t.Simulation.GetOwner(pending)) }))
	return len(t.addedNodes) + int(math.Ceil(float64(pendingCount*len(t.addedNodes))/float64(max(1, scheduledCount))))
}

// findStuckPod returns a pod of subjects that lacks a node, or else a displaced pod, or nil.
func (t *dryRun) findStuckPod(subjects []*subject) *v1.Pod {
	var pods []*v1.Pod
	for _, w := range subjects {
		pods = append(pods, t.listStuckPods(w)...)
	}
	if len(pods) == 0 && subjects[0] == t.subjects[0] {
		pods = t.listDisplacedPods()
	}
	return cmp.Or(pods...)
}

// chooseCapacityStep returns a step of the plan's kinds that gives pod a node.
func (t *dryRun) chooseCapacityStep(pod *v1.Pod) (step, bool) {
	var steps []step
	if t.plan.has(advice.Uncordon) {
		policy := t.newNodePolicy(pod)
		for _, node := range t.nodes {
			if node.Spec.Unschedulable && policy.allows(node) && policy.selects(node) {
				steps = append(steps, slices.Concat(uncordonNode(proposalContext{clusterState: t.clusterState, node: t.getNode(node.Name)})...)...)
			}
		}
	}
	if next, found := t.findCapacityStep(pod, steps); found || !t.plan.has(advice.AddNode) || len(t.addedNodes) == MaxAddedNodes {
		return next, found
	}
	last := t.addedNodes[len(t.addedNodes)-1]
	again := t.newAddNodeStep(*last)
	if !simulate.DependsOnOtherPods(pod) && t.FitsNewNode(pod, last.buildNode(again.node), t.listPerNodePods(last.name)) {
		return again, true
	}
	if next, found := t.findCapacityStep(pod, []step{again}); found {
		return next, true
	}
	return t.findCapacityStep(pod, t.listNewNodeSteps(pod))
}

// listNewNodeSteps returns the steps of addNode for pod, as the sandbox is now.
func (t *dryRun) listNewNodeSteps(pod *v1.Pod) []step {
	attempt, err := t.DryRun(pod, sandbox.DryRunOptions{SkipPreemption: true})
	if t.cycleCount++; err != nil {
		return nil
	}
	proposal := proposalContext{clusterState: t.clusterState, pod: pod, pods: []*v1.Pod{pod}, nodePolicy: t.newNodePolicy(pod), cycle: attempt.Cycle}
	return addNode(proposal, proposal.listNearestRejections())
}

// findCapacityStep returns the first of steps after which pod fits on the node of that step.
func (t *dryRun) findCapacityStep(pod *v1.Pod, steps []step) (step, bool) {
	for _, candidate := range steps {
		if t.failedProbeCount == maxCapacityProbes {
			t.isTruncated = true
			break
		}
		fits := false
		_ = t.Simulation.Try(func() error { // A step that fails gives no node.
			fits = t.newDryRun(nil).executeStep(candidate) == nil && len(t.listFeasibleNodes(pod, func(node *v1.Node) bool { return node.Name == candidate.node })) > 0
			return nil
		})
		if fits {
			return candidate, true
		}
		t.failedProbeCount++
	}
	return step{}, false
}
