package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// rolloutTimeout bounds the simulation of a rollout. Tests change it.
var rolloutTimeout = 5 * time.Second

// FindBlockage sets s.Blockage. groups are the Pending pods of workload. simulation is left unchanged.
func FindBlockage(ctx context.Context, simulation *simulate.Simulation, workload sandbox.Object, s *report.ControllerStatus, groups []report.Group) error {
	if len(s.Revisions) < 2 || !s.Revisions[0].Current {
		return nil
	}
	var old []*v1.Pod
	var revisions []string
	for _, revision := range s.Revisions[1:] {
		scheduled := slices.DeleteFunc(slices.Clone(revision.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" || kube.IsTerminal(pod) })
		if len(scheduled) > 0 {
			old = append(old, scheduled...)
			revisions = append(revisions, revision.Name)
		}
	}
	for _, group := range groups {
		index := slices.IndexFunc(group.Members, func(member *v1.Pod) bool {
			return slices.ContainsFunc(s.Revisions[0].Pods, func(current *v1.Pod) bool { return current.UID == member.UID })
		})
		if index < 0 || group.State != report.GroupUnschedulable || group.Source != report.Replayed {
			continue
		}
		pod := group.Members[index]
		blocked, err := fitsOnlyWithout(simulation.Cluster().Sandbox, pod, old)
		if err != nil {
			return err
		}
		if !blocked {
			continue
		}
		s.Blockage = &report.Blockage{Pod: kube.FormatName(pod), Cause: group.Cause, OldPods: len(old), OldRevisions: revisions}
		isStuck, err := isDeadlocked(ctx, simulation, workload)
		if isStuck {
			s.Blockage.Deadlock = formatDeadlock(workload)
		} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			s.Remarks = append(s.Remarks, fmt.Sprintf("Whether the rollout can complete was not checked: its simulation reached the limit of %s.", rolloutTimeout))
			return nil
		}
		return err
	}
	return nil
}

// isDeadlocked simulates the rollout of workload, and reports whether it ends with outdated pods.
func isDeadlocked(ctx context.Context, simulation *simulate.Simulation, workload sandbox.Object) (isStuck bool, err error) {
	if deployment, isDeployment := workload.(*appsv1.Deployment); isDeployment && deployment.Spec.Paused {
		return true, nil // OutdatedCount is 0 while no rollout runs.
	}
	rolloutCtx, cancel := context.WithTimeout(ctx, rolloutTimeout)
	defer cancel()
	err = simulation.Try(func() error {
		owner := simulation.GetOwner(workload)
		simulation.SyncWorkload(owner)
		err := simulation.Converge(rolloutCtx)
		isStuck = err == nil && simulation.GetStatus(owner).OutdatedCount > 0
		return err
	})
	return isStuck, err
}

// fitsOnlyWithout reports whether pod fits without old, and not with them. Other Pending pods are ignored.
func fitsOnlyWithout(cluster *sandbox.Sandbox, pod *v1.Pod, old []*v1.Pod) (blocked bool, err error) {
	err = cluster.Try(func() error {
		outcome, err := cluster.Place(pod.Namespace, pod.Name)
		if err != nil || outcome.Node != "" {
			return err
		}
		for _, other := range old {
			cluster.Unbind(other) // This frees its devices too.
			cluster.Delete(other)
		}
		outcome, err = cluster.Place(pod.Namespace, pod.Name)
		blocked = outcome.Node != ""
		return err
	})
	return blocked, err
}

// formatDeadlock returns why the controller of workload, whose rollout is deadlocked, deletes no more old pods.
func formatDeadlock(workload sandbox.Object) string {
	switch workload := workload.(type) {
	case *appsv1.Deployment:
		if workload.Spec.Paused {
			return "The Deployment is paused, so no old pod is removed."
		} else if deploymentutil.IsRollingUpdate(workload) {
			return formatMaxUnavailable(workload)
		}
	case *appsv1.DaemonSet:
		if daemonutil.AllowsSurge(workload) {
			return fmt.Sprintf("With maxSurge %s, a node's old pod is removed only once its new one is Ready.", workload.Spec.UpdateStrategy.RollingUpdate.MaxSurge)
		}
	}
	return "No more old pods are removed until a new one is Ready."
}

func formatMaxUnavailable(d *appsv1.Deployment) string {
	configured, replicas := d.Spec.Strategy.RollingUpdate.MaxUnavailable, *d.Spec.Replicas
	switch allowed := deploymentutil.MaxUnavailable(*d); {
	case allowed > 0:
		return fmt.Sprintf("maxUnavailable %s allows %d of %d to be unavailable, and that is used up, so no more old pods are removed.", configured, allowed, replicas)
	case configured.Type == intstr.String:
		return fmt.Sprintf("maxUnavailable %s of %d rounds down to 0, so no old pod is removed first.", configured, replicas)
	}
	return "maxUnavailable is 0, so no old pod is removed first."
}
