package whatif

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubectl/pkg/drain"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// maxPDBsWithFixes bounds the searches for one drain.
const maxPDBsWithFixes = 12

// DrainOptions are the flags of kubectl drain.
type DrainOptions struct {
	Nodes                                                        sets.Set[string]
	PodSelector                                                  labels.Selector
	IgnoreDaemonSets, Force, DeleteEmptyDirData, DisableEviction bool
}

// Drain cordons all the nodes, and then simulates kubectl drain.
func Drain(ctx context.Context, options Options, flags DrainOptions) (*report.Drain, error) {
	return run(ctx, options, func(pod *v1.Pod) bool { return flags.Nodes.Has(pod.Spec.NodeName) }, func(s *session) (*report.Drain, error) {
		d := &report.Drain{Nodes: sets.List(flags.Nodes)}
		s.finder.DrainedNodes = flags.Nodes
		var pods []*v1.Pod
		for _, name := range d.Nodes {
			node := simulate.Get[*v1.Node](s.Simulation, "", name).DeepCopy()
			if node == nil {
				return nil, fmt.Errorf("there is no node %q", name)
			}
			s.Cordon(node)
			pods = append(pods, s.selectPods(d, name, flags)...)
		}
		slices.SortFunc(pods, func(a, b *v1.Pod) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), kube.CompareNames(a.Name, b.Name))
		})
		evicted, blocked, err := s.evict(pods, flags.DisableEviction, s.converge)
		if err != nil {
			return nil, err
		}
		if d.PDBs, err = s.explainBlockedPods(blocked); err != nil {
			return nil, err
		}
		err = s.countEvictedPods(d, evicted)
		d.Summary = formatDrain(d)
		return d, err
	})
}

// selectPods returns the pods that kubectl's filters evict from node with every flag set, and adds the others to d.
func (s *session) selectPods(d *report.Drain, node string, flags DrainOptions) (selected []*v1.Pod) {
	list := func(force, deleteEmptyDirData bool) sets.Set[types.UID] {
		helper := drain.Helper{Ctx: s.ctx, Client: s.Client(), IgnoreAllDaemonSets: true, Force: force, DeleteEmptyDirData: deleteEmptyDirData}
		pods, _ := helper.GetPodsForDeletion(node) // The errors name the pods that the list omits.
		uids := sets.New[types.UID]()
		for _, pod := range pods.Pods() {
			uids.Insert(pod.UID)
		}
		return uids
	}
	require := func(flag, cause string, pod *v1.Pod) {
		if !slices.ContainsFunc(d.RequiredFlags, func(f report.RequiredFlag) bool { return f.Flag == flag }) {
			d.RequiredFlags = append(d.RequiredFlags, report.RequiredFlag{Flag: flag, Cause: cause})
		}
		required := &d.RequiredFlags[slices.IndexFunc(d.RequiredFlags, func(f report.RequiredFlag) bool { return f.Flag == flag })]
		required.Pods = append(required.Pods, kube.FormatName(pod))
	}
	all, withoutForce, withoutEmptyDirs := list(true, true), list(flags.Force, true), list(true, flags.DeleteEmptyDirData)
	info, _ := s.Cluster().Node(node)
	for _, podInfo := range info.GetPods() {
		switch pod := podInfo.GetPod(); {
		case !flags.PodSelector.Matches(labels.Set(pod.Labels)):
		case !all.Has(pod.UID):
			d.Staying = append(d.Staying, kube.FormatName(pod))
			if !flags.IgnoreDaemonSets && !kube.IsMirrorPod(pod) {
				require("--ignore-daemonsets", "of a DaemonSet", pod)
			}
		default:
			selected = append(selected, pod)
			if !withoutEmptyDirs.Has(pod.UID) {
				require("--delete-emptydir-data", "with an emptyDir, whose data is lost", pod)
			}
			if !withoutForce.Has(pod.UID) {
				require("--force", "with no controller to create another", pod)
			}
		}
	}
	return selected
}

// evict retries the pods that a PDB refuses for as long as another eviction succeeds.
func (s *session) evict(pods []*v1.Pod, disableEviction bool, converge func() error) (evicted, blocked []*v1.Pod, err error) {
	for _, pod := range pods {
		for _, pdb := range s.FindPDBs(pod) {
			s.Sync(pdb)
		}
	}
	for previousCount := -1; previousCount != len(evicted); {
		if err := converge(); err != nil {
			return nil, nil, err
		}
		previousCount, blocked = len(evicted), nil
		// A PDB that refuses one Ready pod refuses the others too, until the controllers run.
		exhausted := sets.New[*policyv1.PodDisruptionBudget]()
		for _, pod := range pods {
			pdbs := s.FindPDBs(pod)
			isCharged := len(pdbs) == 1 && podutil.IsPodReady(pod) && pod.DeletionTimestamp == nil && s.GetCurrentPod(pod) != nil
			if disableEviction {
				s.Delete(pod)
			} else if isCharged && exhausted.Has(pdbs[0]) {
				blocked = append(blocked, pod)
				continue
			} else if err := s.Evict(pod, false); err != nil {
				if apierrors.IsNotFound(err) {
					continue // It was preempted, or its controller deleted it.
				}
				if blocked = append(blocked, pod); isCharged {
					exhausted.Insert(pdbs[0])
				}
				continue
			}
			evicted = append(evicted, pod)
		}
		pods = blocked
	}
	return evicted, blocked, nil
}

func (s *session) countEvictedPods(d *report.Drain, evicted []*v1.Pod) error {
	result := s.newResult(report.DrainKind)
	replacements := s.findReplacements(evicted)
	for _, pods := range kube.GroupBy(evicted, func(pod *v1.Pod) simulate.Owner { return s.GetOwner(pod) }) {
		owner := s.GetOwner(pods[0])
		status := s.GetStatus(owner)
		missingCount := 0
		result.addWorkload(report.WorkloadFit{Workload: owner.Workload})
		for _, pod := range pods {
			name := kube.FormatName(pod)
			if s.GetCurrentPod(pod) != nil {
				d.Terminating = append(d.Terminating, name)
			}
			switch replacement := replacements[pod.UID]; {
			case owner.Kind == "Pod":
				d.Lost = append(d.Lost, name)
			case replacement != nil:
				result.addPod(name, pod.Spec.NodeName, replacement)
				if s.finder.DrainedNodes.Has(replacement.Spec.NodeName) {
					d.Returning = append(d.Returning, name)
				}
			case missingCount < status.MissingCount() || status.JobFailure != nil || status.Object == nil && owner.Kind != "DaemonSet":
				missingCount++
				result.Pods = append(result.Pods, report.PodAssignment{Pod: name, From: pod.Spec.NodeName})
			}
		}
		result.addMissingPods(missingCount, status)
		if result.getRow().FitCounts == (report.FitCounts{}) {
			result.Workloads = result.Workloads[:len(result.Workloads)-1]
		}
	}
	err := result.complete(evicted...)
	d.WhatIf = result.WhatIf
	return err
}

// explainBlockedPods groups blocked by PDB. It deletes them, and reverts that, to count those that would fit elsewhere.
func (s *session) explainBlockedPods(blocked []*v1.Pod) (entries []report.BlockingPDB, err error) {
	groups := kube.GroupBy(blocked, func(pod *v1.Pod) [2]any { pdbs := s.FindPDBs(pod); return [2]any{pdbs[0].UID, len(pdbs) > 1} })
	for _, pods := range groups {
		pdbs := s.FindPDBs(pods[0])
		entry := report.BlockingPDB{Namespace: pdbs[0].Namespace, Name: pdbs[0].Name, Cause: formatPDBRefusal(pdbs)}
		if ref := metav1.GetControllerOf(pdbs[0]); ref != nil {
			entry.Owner = &kube.Workload{Kind: ref.Kind, Namespace: entry.Namespace, Name: ref.Name}
		}
		entries = append(entries, entry)
	}
	all := s.finder.ForDrain(s.ctx, groups[:min(len(groups), maxPDBsWithFixes)], func(ctx context.Context, pods []*v1.Pod) bool {
		_, remaining, err := s.evict(pods, false, func() error { return s.Converge(ctx) })
		return err == nil && len(remaining) == 0
	})
	for i := range entries {
		if entries[i].StoppedShort = true; i < len(all) {
			entries[i].Advice = all[i]
		}
	}
	return entries, s.Try(func() error {
		for _, pod := range blocked {
			s.Delete(pod)
		}
		err := s.converge()
		replacements := s.findReplacements(blocked)
		for i, pods := range groups {
			for _, pod := range pods {
				entries[i].Pods = append(entries[i].Pods, kube.FormatName(pod))
				if replacement := replacements[pod.UID]; replacement != nil && replacement.Spec.NodeName != "" {
					entries[i].WouldFit++
				}
			}
		}
		return err
	})
}

func formatPDBRefusal(pdbs []*policyv1.PodDisruptionBudget) string {
	status := pdbs[0].Status
	if len(pdbs) > 1 {
		return pdbs[1].Name + " covers the same pods, and the API server evicts no pod that has two PDBs"
	}
	if condition := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil && condition.Reason == policyv1.SyncFailedReason {
		return "its controller fails: " + condition.Message
	}
	return fmt.Sprintf("it requires %d healthy, and %d would be", status.DesiredHealthy, status.CurrentHealthy)
}
