package fix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

const maxVictims = 3

// isDeletable omits the pod's siblings, which would only be Pending instead of it, and pods that were only simulated.
func (s proposalContext) isDeletable(victim *v1.Pod) bool {
	return victim != nil && victim.Spec.NodeName != "" && !s.Simulation.IsNew(victim) && victim.Namespace == s.pod.Namespace && s.Simulation.GetOwner(victim) != s.Simulation.GetOwner(s.pod) &&
		corev1helpers.PodPriority(victim) <= corev1helpers.PodPriority(s.pod) && s.isReplaceable(victim) && s.keepsReadyReplica(victim)
}

// listEvictablePods returns the pods on the node that may be deleted, lowest priority first.
func (s proposalContext) listEvictablePods() []*v1.Pod {
	pods := slices.DeleteFunc(s.listPodsOnNode(s.node.Name), func(pod *v1.Pod) bool { return !s.isDeletable(pod) || s.Simulation.Evict(pod, true) != nil })
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Compare(corev1helpers.PodPriority(a), corev1helpers.PodPriority(b))
	})
	return pods
}

// getPodByFullName takes a name from evidence, and is nil if there is no such pod.
func (c *clusterState) getPodByFullName(fullName string) *v1.Pod {
	name, _ := cache.ParseObjectName(fullName)
	pod, _ := sandbox.Get[*v1.Pod](c.Sandbox, name.Namespace, name.Name)
	return pod
}

// proposeDeletion returns the plan that deletes all victims, or nil if that is not allowed.
func (s proposalContext) proposeDeletion(victims ...*v1.Pod) []plan {
	var p plan
	for _, victim := range victims {
		if !s.isDeletable(victim) {
			return nil
		}
		text := fmt.Sprintf("Delete pod %s from %s.", kube.FormatName(victim), victim.Spec.NodeName)
		deletion := step{kind: advice.MakeRoom, target: kube.FormatName(victim), text: text, victims: []*v1.Pod{victim}}
		if !append(p, deletion).hasDuplicateTarget() {
			p = append(p, deletion)
		}
	}
	if len(p) == 0 || len(p) > maxVictims {
		return nil
	}
	return []plan{p}
}

// evictPods deletes victims. Their successors are scheduled before the Pending pod, as may happen in the cluster.
func (t *dryRun) evictPods(victims []*v1.Pod) error {
	if len(victims) > maxVictims || !t.keepsReadyReplica(victims...) {
		return errors.New("too many pods would be disrupted")
	}
	snapshots := make([]podSnapshot, len(victims))
	for i, victim := range victims {
		if controller, err := t.getController(victim); err != nil || controller.GetDeletionTimestamp() != nil {
			return fmt.Errorf("pod %s must not be deleted", kube.FormatName(victim))
		}
		snapshots[i] = t.snapshotPods(victim)
		if err := t.Simulation.Evict(victim, false); err != nil {
			return err
		}
		t.recordDeletion(victim)
		t.restarts = append(t.restarts, victim)
	}
	for i, victim := range victims {
		if err := t.scheduleSuccessor(victim, snapshots[i]); err != nil {
			return err
		}
	}
	return nil
}

// scheduleSuccessor fails unless the controller of victim creates a pod that is certain to get another node.
func (t *dryRun) scheduleSuccessor(victim *v1.Pod, before podSnapshot) error {
	if err := t.reconcile(); err != nil {
		return err
	}
	successor := cmp.Or(slices.DeleteFunc(t.listUnscheduledPods(before.owner), func(pod *v1.Pod) bool {
		return before.uids.Has(pod.UID) || getIdentity(pod) != getIdentity(victim)
	})...)
	if successor == nil {
		return fmt.Errorf("pod %s has no successor", kube.FormatName(victim))
	}
	policy := t.newNodePolicy(successor)
	attempt, err := t.runCycle(successor, "", func(node *v1.Node) bool { return node.Name != victim.Spec.NodeName && policy.allows(node) })
	if err != nil || attempt.Node == "" || !t.bindPod(successor, attempt.Node) {
		return cmp.Or(err, fmt.Errorf("the successor of %s fits on no node", kube.FormatName(victim)))
	}
	t.addNote("The successor of %s goes to %s.", kube.FormatName(victim), attempt.Node)
	return nil
}
