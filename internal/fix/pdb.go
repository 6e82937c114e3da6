package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// Evictor drains pods in the simulation, converges, and reports whether all have been evicted.
type Evictor func(ctx context.Context, pods []*v1.Pod) bool

// ForDrain is ForGroups for groups of pods whose eviction the same PDBs refuse indefinitely.
func (f Finder) ForDrain(ctx context.Context, groups [][]*v1.Pod, evict Evictor) []advice.Advice {
	all := make([]advice.Advice, len(groups))
	_ = f.Simulation.Try(func() error { // A fix that was tried cannot fail, except with ctx.
		var fixedPods []string
		for i, pods := range groups {
			searchCtx, cancel := context.WithTimeout(ctx, searchTimeout)
			s := newSearch(newClusterState(searchCtx, f, pods[0].Namespace), pods)
			all[i] = s.findDrainFixes(evict, fixedPods)
			cancel()
			if len(s.fixes) > 0 && i+1 < len(groups) {
				s.ctx, fixedPods = ctx, append(slices.Clip(fixedPods), kube.FormatName(pods[0]))
				_ = s.newDryRun(s.fixes[0].plan[:1:1]).executeDrain(evict)
			}
		}
		return nil
	})
	return all
}

func (s *search) findDrainFixes(evict Evictor, fixedPods []string) (a advice.Advice) {
	pdbs := s.Simulation.FindPDBs(s.pod)
	for _, proposed := range s.proposeForPDB(pdbs) {
		t := s.newDryRun(plan{proposed})
		if s.Simulation.Try(func() error { return t.executeDrain(evict) }) == nil {
			fix := t.buildFix()
			fix.After = fixedPods
			s.fixes, a.Fixes = append(s.fixes, t), append(a.Fixes, fix)
		}
	}
	if a.StoppedShort = s.ctx.Err() != nil; len(a.Fixes) == 0 {
		a.NextSteps = []advice.NextStep{{Text: s.describePDB(pdbs), Untested: true}}
	}
	return a
}

// executeDrain adds the nodes that the new pods need. It fails unless every evicted pod's workload is complete afterwards.
func (t *dryRun) executeDrain(evict Evictor) error {
	if err := t.changeCluster(); err != nil {
		return err
	}
	for {
		isDrained, pod := evict(t.ctx, t.pods), t.findStuckPod(t.subjects)
		if pod == nil && isDrained && len(t.Simulation.Victims()) == 0 {
			break
		}
		if pod == nil || len(t.addedNodes) == MaxAddedNodes {
			return fmt.Errorf("the eviction of pod %s is still refused, or leads to a preemption", t.pod.Name)
		}
		added, found := t.findCapacityStep(pod, t.listNewNodeSteps(pod))
		if !found || t.executeStep(added) != nil {
			return fmt.Errorf("no new node helps pod %s", pod.Name)
		}
		t.plan = plan{t.plan[0], added}
	}
	for _, w := range t.subjects {
		if shortfall := t.describeShortfall(w); shortfall != "" {
			return errors.New(shortfall)
		}
	}
	t.node = t.findNodeOf(t.pod, t.subjects[0].pods)
	t.counts = advice.Together{Pods: len(t.pods), Placed: len(t.pods), NodesAdded: len(t.addedNodes)}
	return nil
}

func (s *search) proposeForPDB(pdbs []*policyv1.PodDisruptionBudget) (steps []step) {
	pdb := pdbs[0]
	if len(pdbs) > 1 || slices.ContainsFunc(s.pods, func(pod *v1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) == nil }) {
		return nil
	}
	editPDB := func(text, risk string, change func(*policyv1.PodDisruptionBudgetSpec)) {
		edits := newEdits(pdb, func(pdb *policyv1.PodDisruptionBudget) { change(&pdb.Spec) })
		steps = append(steps, step{kind: advice.LoosenPDB, text: fmt.Sprintf(text, pdb.Name), risk: risk, edits: edits})
	}
	if !slices.ContainsFunc(s.pods, podutil.IsPodReady) {
		editPDB("Set unhealthyPodEvictionPolicy of PDB %s to AlwaysAllow, since the pods are not Ready anyway.", "", func(spec *policyv1.PodDisruptionBudgetSpec) {
			spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		})
		return steps
	}
	// A second replica with the volume or the identity of the first would not share its work.
	if d, isDeployment := s.Simulation.GetWorkload(s.subjects[0].owner).(*appsv1.Deployment); isDeployment && len(kube.GetPVCNames(s.pod)) == 0 {
		steps = append(steps, s.addReplicas(d, max(1, pdb.Status.DesiredHealthy-pdb.Status.CurrentHealthy+1)))
	}
	if pdb.Status.CurrentHealthy > 1 {
		editPDB("Set maxUnavailable of PDB %s to 1.", "one pod fewer is available while it is replaced", func(spec *policyv1.PodDisruptionBudgetSpec) {
			spec.MinAvailable, spec.MaxUnavailable = nil, new(intstr.FromInt32(1))
		})
	}
	return steps
}

// addReplicas also raises the range of an HPA, which would undo the scaling.
func (s *search) addReplicas(d *appsv1.Deployment, count int32) step {
	replicas := *d.Spec.Replicas + count
	scale := step{kind: advice.AddReplica, text: fmt.Sprintf("Scale %s to %d replicas, so that one can be evicted.", formatObject(d), replicas)}
	if *d.Spec.Replicas == 1 {
		scale.risk = "the application must be able to run twice"
	}
	for _, hpa := range simulate.List[*autoscalingv2.HorizontalPodAutoscaler](s.Simulation, d.Namespace) {
		if target := hpa.Spec.ScaleTargetRef; target.Kind == "Deployment" && target.Name == d.Name && *hpa.Spec.MinReplicas < replicas {
			scale.edits = newEdits(hpa, func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
				hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = &replicas, max(replicas, hpa.Spec.MaxReplicas)
			})
		}
	}
	scale.edits = append(scale.edits, newEdits(d, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })...)
	return scale
}

func (s *search) describePDB(pdbs []*policyv1.PodDisruptionBudget) string {
	pdb, source := pdbs[0], s.describeSource(s.pod)
	switch {
	case len(pdbs) > 1:
		return fmt.Sprintf("Narrow the selector of PDB %s or %s, so that only one covers each pod.", pdb.Name, pdbs[1].Name)
	case pdb.Status.CurrentHealthy < pdb.Status.ExpectedPods:
		return fmt.Sprintf("Repair the pods of %s first: only %d of the %d that PDB %s counts are Ready.", source, pdb.Status.CurrentHealthy, pdb.Status.ExpectedPods, pdb.Name)
	case pdb.Status.CurrentHealthy == 1:
		return fmt.Sprintf("Run a second replica of %s, if it can have one. Otherwise plan for downtime, and remove PDB %s for the drain.", source, pdb.Name)
	}
	return fmt.Sprintf("Find other nodes for the pods of %s, and then let PDB %s allow one disruption.", source, pdb.Name)
}
