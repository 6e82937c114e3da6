package fix

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// dryRun is the execution of a plan in the simulation.
type dryRun struct {
	*search
	plan plan
	// skippedWorkloads do not get the plan's change to a workload.
	skippedWorkloads sets.Set[simulate.Owner]

	changes                           []kubectl.Change
	addedNodes                        []*newNode
	uncordonedCount, failedProbeCount int
	// estimatedNodeCount is 0 unless it exceeds MaxAddedNodes, so that no more nodes were added.
	estimatedNodeCount int
	// notes describe the consequences of changes.
	notes []string
	// isUntested is true if changes alone would not schedule the pod, so that the plan is only a next step.
	isUntested bool
	outcome
}

func (s *search) newDryRun(p plan) *dryRun { return &dryRun{search: s, plan: p} }

// changeCluster executes the steps that do not change the pod's workload.
func (t *dryRun) changeCluster() error {
	var victims []*v1.Pod
	for _, s := range t.plan {
		if err := t.executeStep(s); err != nil {
			return err
		}
		victims = append(victims, s.victims...)
	}
	return t.evictPods(victims)
}

// executeStep is changeCluster for one step, without its victims.
func (t *dryRun) executeStep(s step) error {
	for _, edit := range s.edits {
		before, err := t.getPatchBase(edit.prototype)
		if err != nil {
			return err
		}
		desired := clone(before)
		edit.change(desired)
		if err := t.patch(before, desired); err != nil {
			return err
		}
	}
	if s.kind == advice.Uncordon {
		t.uncordonedCount++
	}
	if s.deletedPod != nil {
		t.Simulation.Delete(s.deletedPod)
		t.recordDeletion(s.deletedPod)
	}
	if s.newNode != nil {
		return t.addNode(s.newNode)
	}
	return t.create(s.creates...)
}

// syncClaims has the volume controller sync the unbound PVCs of pod, as its periodic resync would.
func (t *dryRun) syncClaims(pod *v1.Pod) error {
	if !t.plan.has(advice.Storage) {
		return nil
	}
	for _, claim := range t.listClaims(pod) {
		if claim.Status.Phase != v1.ClaimBound {
			t.Simulation.Sync(claim)
		}
	}
	return t.reconcile()
}

// checkCaveats notes what the simulation could not check. It fails if the plan relies on the zone of a new volume.
func (t *dryRun) checkCaveats() error {
	isInOtherZone := func(node *v1.Node) bool { return kube.GetTopology(node).Zone != kube.GetTopology(t.nodes[0]).Zone }
	for _, caveat := range t.Simulation.Caveats() {
		switch {
		case caveat == simulate.Caveat{Kind: simulate.Forbidden, Subject: "limitranges"} && t.plan.has(advice.LowerRequest):
			t.addNote("The namespace's LimitRanges could not be read, and may refuse this.")
		case caveat == simulate.Caveat{Kind: simulate.Forbidden, Subject: "resourcequotas"} && t.plan.changesWorkload():
			t.addNote("The namespace's quotas could not be read, and may refuse the new pod.")
		case caveat.Kind != simulate.VolumeTopologyAssumed || !slices.ContainsFunc(t.nodes, isInOtherZone):
		case t.plan.has(advice.Storage):
			return fmt.Errorf("StorageClass %s may provision a volume in any zone", caveat.Subject)
		default:
			t.isUntested = true
			t.addNote("%s", simulate.FormatCaveats([]simulate.Caveat{caveat})[0])
		}
	}
	return nil
}

func (t *dryRun) addNote(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}
