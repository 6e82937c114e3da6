package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

const (
	// maxChangedWorkloads bounds the workloads that one fix changes.
	maxChangedWorkloads = 50
	// podsPerCycle is how many pods the simulation schedules in about the time of one probe.
	podsPerCycle = 8
)

// subject is a workload that has pods in the group.
type subject struct {
	podSnapshot
	// groupPods are its Pending pods in the group.
	groupPods []*v1.Pod
	// otherCauses has the identity of each Pending pod that is not in the group. It may stay Pending.
	otherCauses sets.Set[string]
}

func (c *clusterState) newSubject(groupPods []*v1.Pod) *subject {
	w := &subject{podSnapshot: c.snapshotPods(groupPods[0]), groupPods: groupPods, otherCauses: sets.New[string]()}
	for _, pod := range w.pods {
		if isUnscheduled(pod) {
			w.otherCauses.Insert(getIdentity(pod))
		}
	}
	for _, pod := range groupPods {
		w.otherCauses.Delete(getIdentity(pod))
	}
	return w
}

// outcome is the state that a plan converges to.
type outcome struct {
	// changed are the subjects whose workload was changed.
	changed []*subject
	// shortfall is empty if the plan is a fix. Otherwise it is a clause that states what remains.
	shortfall string
	// node is that of the first pod, or of its successor.
	node     string
	counts   advice.Together
	restarts []*v1.Pod
}

// simulate returns the dry run of p to convergence, or nil if p is refused or harms another workload. If it leaves the
// first workload incomplete, simulate queues the plans that add what that lacks.
func (s *search) simulate(p plan) *dryRun {
	// A long rollout must leave time for other plans.
	deadline, _ := s.ctx.Deadline()
	ctx, cancel := context.WithTimeout(s.ctx, time.Until(deadline)*2/3)
	defer cancel()
	defer func(searchCtx context.Context) { s.ctx = searchCtx }(s.ctx)
	s.ctx = ctx
	skipped := sets.New[simulate.Owner]()
	for {
		t := s.newDryRun(p)
		t.skippedWorkloads = skipped
		var incomplete []*subject
		err := s.Simulation.Try(func() error {
			if err := t.execute(); err != nil || t.isUntested {
				return err
			}
			incomplete = slices.DeleteFunc(slices.Clone(t.changed), func(w *subject) bool { return t.describeShortfall(w) == "" })
			if len(incomplete) > 0 && len(t.changed) > 1 {
				return nil
			}
			incomplete = nil
			return t.checkOutcome()
		})
		switch {
		case ctx.Err() != nil:
			s.isTruncated, t.isUntested = true, true
			t.addNote("The simulation of this reached its time limit.")
			return t
		case err != nil:
			return nil
		case incomplete == nil:
			return t
		case len(incomplete) == 1 && incomplete[0] == s.subjects[0]:
			incomplete = t.changed // They compete with the first.
		}
		for _, w := range incomplete {
			if w != s.subjects[0] {
				skipped.Insert(w.owner)
			}
		}
	}
}

// repeat executes the plan of t again, and does not revert it.
func (t *dryRun) repeat(ctx context.Context) error {
	t.ctx = ctx
	again := t.newDryRun(t.plan)
	again.skippedWorkloads = t.skippedWorkloads
	return again.execute()
}

// execute makes the changes of the plan, and converges.
func (t *dryRun) execute() error {
	t.Simulation.SampleScores()
	// The order of pods that have failed before depends on their backoffs, so a fix must work in the worst.
	t.Simulation.ScheduleLast(t.pods)
	for _, s := range t.plan {
		if s.blocker != "" {
			return t.editPodsUntested(t.subjects[0].groupPods, s.blocker)
		}
	}
	if err := t.changeCluster(); err != nil {
		return err
	}
	for i, w := range t.subjects {
		if t.plan.changesWorkload() && !t.skippedWorkloads.Has(w.owner) {
			if len(t.changed) == maxChangedWorkloads {
				t.counts.Untried += len(w.groupPods)
				continue
			}
			if i == 0 || t.helpsWorkload(w) {
				if err := t.changeWorkload(w); err != nil || t.isUntested {
					return err
				}
				t.changed = append(t.changed, w)
			}
		}
		if err := t.resumeWorkload(w); err != nil {
			return err
		}
	}
	err := cmp.Or(t.Simulation.Converge(t.ctx), t.addCapacity())
	t.cycleCount += 1 + t.Simulation.CountAttempts()/podsPerCycle
	return cmp.Or(t.recordReadError(err), t.checkCaveats())
}

// helpsWorkload reports whether the plan can change w, whose pod may then get an allowed node.
func (t *dryRun) helpsWorkload(w *subject) bool {
	pod := t.plan.copyEdited(w.groupPods[0]).(*v1.Pod)
	isChanged := !kube.IsEqual(pod.Spec, w.groupPods[0].Spec)
	if isChanged && !t.plan.needsRollout() && !t.plan.addsCapacity() {
		if attempt, err := t.runCycle(pod, "", t.newNodePolicyForPlan(w.groupPods[0], t.plan).allows); err != nil || attempt.Node == "" {
			return false
		}
	}
	scratch := t.newDryRun(t.plan)
	return (isChanged || t.plan.needsRollout()) && t.Simulation.Try(func() error { return scratch.changeWorkload(w) }) == nil && !scratch.isUntested
}

// resumeWorkload has the controller of w run, and retries the pods that a change on another node can help.
func (t *dryRun) resumeWorkload(w *subject) error {
	t.Simulation.SyncControllers(w.owner)
	for _, pod := range w.pods {
		switch current := t.Simulation.GetCurrentPod(pod); {
		case current == nil:
		case !isUnscheduled(current) && !podutil.IsPodReady(current) && t.Simulation.StartPod(current):
			// A pod that only the replay has bound has no such condition.
			if kube.FindCondition(current, v1.PodReady, v1.ConditionFalse) != nil {
				t.addNote("The pods of %s that have a node and are not Ready were assumed to become Ready.", w.owner)
			}
		case isUnscheduled(current) && simulate.DependsOnOtherPods(current):
			t.Simulation.Requeue(current)
			if err := t.syncClaims(current); err != nil {
				return err
			}
		}
	}
	return nil
}

// listStuckPods returns the pods of w that should have a node and have none, the newest first.
func (t *dryRun) listStuckPods(w *subject) []*v1.Pod {
	pods := slices.DeleteFunc(t.listUnscheduledPods(w.owner), func(pod *v1.Pod) bool { return w.otherCauses.Has(getIdentity(pod)) })
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int { return kube.CompareCreationTime(b, a) })
	return pods
}

// listDisplacedPods returns the Pending successors of other workloads' pods.
func (t *dryRun) listDisplacedPods() []*v1.Pod {
	return slices.DeleteFunc(t.Pending(), func(pod *v1.Pod) bool {
		// A per-node pod that fits no new node has lost nothing.
		return t.pendingAtStart.Has(pod.UID) || kube.IsPerNodePod(pod) || t.subjectsByOwner[t.Simulation.GetOwner(pod)] != nil
	})
}

// describeShortfall returns a clause that states why w is incomplete, or "".
func (t *dryRun) describeShortfall(w *subject) string {
	status := t.Simulation.GetStatus(w.owner)
	switch stuckCount := len(t.listStuckPods(w)); {
	case stuckCount == 0 && len(w.otherCauses) > 0 && !slices.Contains(t.changed, w):
		return ""
	case status.OutdatedCount > 0 && (stuckCount > 0 || status.CreateFailure == nil):
		return fmt.Sprintf("the rollout of %s stalls with %s left", w.owner, narrate.Count(status.OutdatedCount, "old pod"))
	case stuckCount > 0:
		return fmt.Sprintf("%s has %s left", w.owner, narrate.Count(stuckCount, "Pending pod"))
	case status.CreateFailure != nil && status.MissingCount()+status.OutdatedCount > 0:
		return fmt.Sprintf("the next pod of %s is refused: %s", w.owner, simulate.FormatRefusal(status.CreateFailure.Err))
	case status.MissingCount() > 0 || status.JobFailure != nil:
		return fmt.Sprintf("%s does not get all its pods", w.owner)
	}
	return ""
}

// checkOutcome completes t.outcome. It fails if a pod is lost, or gets a node that it must not use.
func (t *dryRun) checkOutcome() error {
	if err := errors.Join(t.checkVictims(), t.checkNodes()); err != nil {
		return err
	}
	first := t.subjects[0]
	if t.shortfall = t.describeShortfall(first); t.shortfall == "" {
		if displaced := t.listDisplacedPods(); len(displaced) > 0 {
			t.shortfall = fmt.Sprintf("a pod of %s loses its node, and finds no other", t.Simulation.GetOwner(displaced[0]))
		}
	}
	if t.shortfall != "" {
		t.queueCompletions()
	}
	t.node = t.findNodeOf(t.pod, first.pods)
	t.counts.Pods, t.counts.NodesAdded = len(t.pods), len(t.addedNodes)
	for _, w := range t.subjects {
		scheduledCount := len(w.groupPods)
		if t.describeShortfall(w) != "" {
			scheduledCount = min(scheduledCount, max(0, countBound(t.Simulation.ListPods(w.owner))-countBound(w.pods)))
		}
		t.counts.Placed += scheduledCount
		for _, pod := range w.pods {
			if !isUnscheduled(pod) && pod.DeletionTimestamp == nil && t.Simulation.GetCurrentPod(pod) == nil {
				t.restarts = append(t.restarts, pod)
			}
		}
	}
	if count := len(first.otherCauses); count > 0 && len(t.listUnscheduledPods(first.owner)) > 0 {
		t.addNote("Other pods of %s stay Pending, for another cause.", first.owner)
	}
	t.noteCompetingPods()
	return nil
}

func countBound(pods []*v1.Pod) (count int) {
	for _, pod := range pods {
		if !isUnscheduled(pod) && pod.DeletionTimestamp == nil {
			count++
		}
	}
	return count
}

// checkVictims holds the pods that the scheduler preempts to the rules for those that a fix deletes.
func (t *dryRun) checkVictims() error {
	var victims []*v1.Pod
	for _, victim := range t.Simulation.Victims() {
		pod := victim.Pod
		if t.Simulation.IsNew(pod) {
			continue
		}
		victims, t.restarts = append(victims, pod), append(t.restarts, pod)
		status := t.Simulation.GetStatus(t.Simulation.GetOwner(pod))
		keepsReplica := slices.ContainsFunc(status.Pods, func(other *v1.Pod) bool { return isReadyReplica(other) && !t.Simulation.IsNew(other) })
		if !t.isReplaceable(pod) || !keepsReplica || status.Object == nil || status.MissingCount() > 0 || t.exceedsPDB(pod, victims) {
			return fmt.Errorf("pod %s must not be preempted", kube.FormatName(pod))
		}
	}
	return nil
}

// exceedsPDB reports whether a PDB of pod allows fewer disruptions in the real cluster than it has pods among victims.
func (t *dryRun) exceedsPDB(pod *v1.Pod, victims []*v1.Pod) bool {
	return slices.ContainsFunc(t.Simulation.FindPDBs(pod), func(pdb *policyv1.PodDisruptionBudget) bool {
		original, err := getOriginal(t.clusterState, pdb)
		return err != nil || int(original.Status.DisruptionsAllowed) < len(slices.DeleteFunc(slices.Clone(victims), func(victim *v1.Pod) bool {
			return !slices.Contains(t.Simulation.FindPDBs(victim), pdb)
		}))
	})
}

// checkNodes fails if a changed spec takes a workload to a reserved node, unless it has a pod on one already.
func (t *dryRun) checkNodes() error {
	for _, w := range t.changed {
		policy := t.newNodePolicyForPlan(w.groupPods[0], t.plan)
		isOnReservedNode := func(pod *v1.Pod) bool {
			node := t.getNode(pod.Spec.NodeName)
			return node != nil && policy.isReserved(node)
		}
		if slices.ContainsFunc(t.Simulation.ListPods(w.owner), isOnReservedNode) && !slices.ContainsFunc(w.pods, isOnReservedNode) {
			return fmt.Errorf("a pod of %s gets a node that it must not use", w.owner)
		}
	}
	return nil
}

// queueCompletions queues the plan with a change of strategy for a stalled rollout, and with more capacity.
func (t *dryRun) queueCompletions() {
	pod := t.findStuckPod(t.subjects[:1])
	if pod == nil && t.Simulation.GetStatus(t.subjects[0].owner).OutdatedCount == 0 {
		return
	}
	var completions []step
	if strategies := changeStrategy(t.clusterState, t.subjects[0].owner); len(strategies) > 0 {
		completions = strategies[:1] // The others stop all pods at once.
	}
	if pod != nil && !t.plan.has(advice.AddNode) {
		if added, found := t.findCapacityStep(pod, t.listNewNodeSteps(pod)); found {
			if t.plan.getKind() == advice.Uncordon {
				added.cost = -t.plan.getCost() - 1 // It goes before the plan that leaves idle nodes cordoned.
			}
			completions = append(completions, added)
		}
	}
	for _, completion := range completions {
		completion.needsRollout = true
		t.enqueue(t.plan, "", singlePlan(completion))
	}
}

// noteCompetingPods names a Pending pod outside the group that gets a node too.
func (t *dryRun) noteCompetingPods() {
	for _, other := range t.otherPods {
		current := t.Simulation.GetCurrentPod(other)
		if current != nil && !isUnscheduled(current) {
			t.addNote("This leaves capacity for other Pending pods too, such as %s, which may be scheduled first.", kube.FormatName(other))
			return
		}
	}
}

// podSnapshot is the pods of a workload before a change.
type podSnapshot struct {
	owner simulate.Owner
	pods  []*v1.Pod
	uids  sets.Set[types.UID]
}

// snapshotPods returns the snapshot of the workload of pod.
func (c *clusterState) snapshotPods(pod *v1.Pod) podSnapshot {
	snapshot := podSnapshot{owner: c.Simulation.GetOwner(pod), uids: sets.New[types.UID]()}
	snapshot.pods = c.Simulation.ListPods(snapshot.owner)
	for _, pod := range snapshot.pods {
		snapshot.uids.Insert(pod.UID)
	}
	return snapshot
}
