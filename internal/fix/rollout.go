package fix

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// unblockRollout is for a pod that waits for what the old pods of its own workload have, or that is itself outdated.
func unblockRollout(s proposalContext) (plans []plan) {
	owner := s.Simulation.GetOwner(s.pod)
	if set, isStatefulSet := s.Simulation.GetWorkload(owner).(*appsv1.StatefulSet); isStatefulSet && isOutdated(set, s.pod) && !s.Simulation.IsNew(s.pod) {
		text := fmt.Sprintf("Delete the Pending pod %s, so that it gets the newer template of %s.", s.pod.Name, formatObject(set))
		return singlePlan(step{kind: advice.UnblockRollout, target: "revision", text: text, needsRollout: true, deletedPod: s.pod})
	}
	if slices.ContainsFunc(s.Simulation.ListPods(owner), func(pod *v1.Pod) bool { return !isUnscheduled(pod) && getRevision(pod) != getRevision(s.pod) }) {
		for _, strategy := range changeStrategy(s.clusterState, owner) {
			plans = append(plans, plan{strategy})
		}
	}
	return plans
}

func getRevision(pod *v1.Pod) string {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
}

// isOutdated reports whether the successor of pod would have another revision of set.
func isOutdated(set *appsv1.StatefulSet, pod *v1.Pod) bool {
	return set.Status.UpdateRevision != "" && set.Status.UpdateRevision != getRevision(pod) && !kube.IsBelowPartition(set, pod)
}

// changeStrategy returns alternatives that let the rollout of owner delete old pods before new ones are Ready, the least
// disruptive first.
func changeStrategy(c *clusterState, owner simulate.Owner) (steps []step) {
	add := func(value, text, risk string, edit func(sandbox.Object)) {
		steps = append(steps, step{kind: advice.UnblockRollout, target: "strategy", value: value, text: text, risk: risk, cost: len(steps), needsRollout: true, editWorkload: edit})
	}
	switch workload := c.Simulation.GetWorkload(owner).(type) {
	case *appsv1.Deployment:
		if !deploymentutil.IsRollingUpdate(workload) {
			break
		}
		risk := "one pod fewer is available during each rollout"
		if *workload.Spec.Replicas == 1 {
			risk = "no pod runs for a moment during each rollout"
		}
		if hasZeroMaxUnavailable(workload) {
			add("maxUnavailable", "Set maxUnavailable of the strategy to 1, so that an old pod makes way for a new one.", risk, func(object sandbox.Object) {
				if d, isDeployment := object.(*appsv1.Deployment); isDeployment && hasZeroMaxUnavailable(d) {
					d.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(1))
				}
			})
		}
		add(string(appsv1.RecreateDeploymentStrategyType), "Set the strategy to Recreate, so that all old pods make way for the new ones.", "no pod runs for a moment during each rollout", func(object sandbox.Object) {
			if d, isDeployment := object.(*appsv1.Deployment); isDeployment {
				d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
			}
		})
	case *appsv1.DaemonSet:
		if daemonutil.AllowsSurge(workload) {
			add("maxSurge", "Set maxSurge of the strategy to 0 and maxUnavailable to 1, so that a node's old pod makes way for its new one.",
				"each node is without the pod for a moment during each rollout", func(object sandbox.Object) {
					if set, isDaemonSet := object.(*appsv1.DaemonSet); isDaemonSet && daemonutil.AllowsSurge(set) {
						set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
					}
				})
		}
	}
	return steps
}

func hasZeroMaxUnavailable(d *appsv1.Deployment) bool {
	return deploymentutil.IsRollingUpdate(d) && deploymentutil.MaxUnavailable(*d) == 0
}

func isUnscheduled(pod *v1.Pod) bool { return pod.Spec.NodeName == "" }

// getIdentity returns what pod has in common with its successor, or "" if its controller's pods are interchangeable.
func getIdentity(pod *v1.Pod) (identity string) {
	switch kube.GetControllerKind(pod) {
	case "apps/v1 ReplicaSet", "v1 ReplicationController", "batch/v1 Job":
	case "apps/v1 DaemonSet":
		identity, _ = daemonutil.GetTargetNodeName(pod) // Its controller gives every pod a target.
	default:
		identity = pod.Name
	}
	return identity
}
