package rootcause

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// explainExtendedResource gives the state of the device plugin of the resource in reason, and of its devices.
func (f Finder) explainExtendedResource(ctx context.Context, pod *v1.Pod, reason cause.Reason) *report.RootCause {
	name := v1.ResourceName(reason.Name)
	if !v1helper.IsExtendedResourceName(name) {
		return nil
	}
	// The kubelet counts an unhealthy device in capacity, and not in allocatable.
	countUnhealthy := func(node *v1.Node) int64 {
		return node.Status.Capacity.Name(name, "").Value() - node.Status.Allocatable.Name(name, "").Value()
	}
	if node := f.findSelectedNode(pod, func(node *v1.Node) bool { return countUnhealthy(node) > 0 }); node != nil {
		return newRootCause(report.DevicesUnhealthy, "Check the device plugin and the devices of that node.", "%d of the %s %s of %s are unhealthy, or their device plugin has stopped. %s",
			countUnhealthy(node), node.Status.Capacity.Name(name, ""), name, node.Name, f.describeAgent(ctx, devicePluginPattern, node.Name))
	}
	plugins := filterDaemonSetPods(f.listPodsNamedLike(devicePluginPattern), "")
	// The plugins of other vendors are irrelevant, if the names show the vendor.
	if own := slices.DeleteFunc(slices.Clone(plugins), func(plugin *v1.Pod) bool { return !isNamedLike(plugin, getVendorName(reason.Name)) }); len(own) > 0 {
		plugins = own
	}
	isRegistered := slices.ContainsFunc(sandbox.List[*v1.Node](f.Sandbox), func(node *v1.Node) bool { return !node.Status.Allocatable.Name(name, "").IsZero() })
	if !isRegistered {
		if root := f.explainExcludedPlugin(ctx, pod, name, len(plugins) > 0); root != nil {
			return root
		}
	}
	switch {
	case !isRegistered && len(plugins) == 0:
		return newRootCause(report.DevicePluginMissing, "", "No DaemonSet pod is named like %q, so no plugin may be running to register %s", devicePluginPattern, name)
	case !isRegistered:
		return newRootCause(report.DevicePluginFailing, "Check the resource's name, and the device plugin.", "No device plugin has registered %s. %s", name, f.describePods(ctx, plugins))
	case slices.ContainsFunc(plugins, isNotReady):
		return newRootCause(report.DevicePluginFailing, "", "A node may have more %s than it registers. %s", name, f.describePods(ctx, plugins))
	}
	return nil
}

const devicePluginPattern = "device-plugin"

// explainExcludedPlugin reports a device plugin whose DaemonSet excludes a node that pod selects. If hasPods is true,
// only a node that is tainted for resource counts, since the other nodes may have no such devices.
func (f Finder) explainExcludedPlugin(ctx context.Context, pod *v1.Pod, resource v1.ResourceName, hasPods bool) *report.RootCause {
	node := f.findSelectedNode(pod, func(node *v1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == string(resource) })
	})
	if node == nil && !hasPods {
		node = f.findSelectedNode(pod, func(*v1.Node) bool { return true })
	}
	if node == nil || len(filterDaemonSetPods(f.listPodsNamedLike(devicePluginPattern), node.Name)) > 0 {
		return nil
	}
	text := f.describeExcludedDaemonSet(ctx, devicePluginPattern, node.Name)
	if text == "" {
		return nil
	}
	return newRootCause(report.DevicePluginMissing, "If that node has the devices, correct its labels or the DaemonSet. Otherwise add a node that has them.", "%s", text)
}

// explainDevices finds the constraint of a ResourceClaim without which pod is schedulable.
func (f Finder) explainDevices(_ context.Context, pod *v1.Pod, reason cause.Reason) *report.RootCause {
	if len(sandbox.List[*resourcev1.ResourceSlice](f.Sandbox)) == 0 {
		return newRootCause(report.DriverPublishesNothing, "", "No driver publishes a ResourceSlice, so the DeviceClass %s has no devices", reason.Name)
	}
	for i := range pod.Spec.ResourceClaims {
		name, _, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		if err != nil || name == nil {
			continue
		}
		claim, found := sandbox.Get[*resourcev1.ResourceClaim](f.Sandbox, pod.Namespace, *name)
		if !found {
			continue
		}
		for index, constraint := range claim.Spec.Devices.Constraints {
			if node := f.scheduleWithoutConstraint(pod, claim, index); node != "" {
				return newRootCause(report.DeviceConstraint, "Free or add devices that meet the constraint, or check that the driver publishes its attribute.",
					"No set of free devices meets the constraint %s of ResourceClaim %s; without it the pod fits on %s", formatConstraint(constraint), claim.Name, node)
			}
		}
	}
	return nil
}

// scheduleWithoutConstraint returns the node of a dry run in which claim lacks the constraint at index, or "".
func (f Finder) scheduleWithoutConstraint(pod *v1.Pod, claim *resourcev1.ResourceClaim, index int) (node string) {
	// After an error node is empty, and the constraint is not reported.
	_ = f.Sandbox.Try(func() error {
		claim = claim.DeepCopy()
		claim.Spec.Devices.Constraints = slices.Delete(claim.Spec.Devices.Constraints, index, index+1)
		f.Sandbox.Apply(claim)
		result, err := f.Sandbox.DryRun(pod, sandbox.DryRunOptions{SkipPreemption: true})
		node = result.Node
		return err
	})
	return node
}

func formatConstraint(constraint resourcev1.DeviceConstraint) string {
	if constraint.DistinctAttribute != nil {
		return fmt.Sprint("distinctAttribute ", *constraint.DistinctAttribute)
	}
	if constraint.MatchAttribute != nil {
		return fmt.Sprint("matchAttribute ", *constraint.MatchAttribute)
	}
	return "of an unknown kind"
}
