package rootcause

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// findUnboundPVC returns the first PVC of pod that waits for its provisioner, or nil. It reads the Source, since a
// replay binds the PVCs in the Sandbox.
func (f Finder) findUnboundPVC(ctx context.Context, pod *v1.Pod) *v1.PersistentVolumeClaim {
	for _, name := range kube.GetPVCNames(pod) {
		pvc, err := cluster.Get[*v1.PersistentVolumeClaim](ctx, f.Source, pod.Namespace, name)
		if err == nil && pvc.Spec.VolumeName == "" && (kube.GetSelectedNode(pvc) != "" || pvc.Annotations[volume.AnnStorageProvisioner] != "") {
			return pvc
		}
	}
	return nil
}

func (f Finder) explainUnboundPVC(ctx context.Context, pod *v1.Pod, _ cause.Reason) *report.RootCause {
	if pvc := f.findUnboundPVC(ctx, pod); pvc != nil {
		return f.explainProvisioning(ctx, pvc)
	}
	return nil
}

// explainProvisioning returns the state of the provisioner for which pvc waits.
func (f Finder) explainProvisioning(ctx context.Context, pvc *v1.PersistentVolumeClaim) *report.RootCause {
	provisioner := pvc.Annotations[volume.AnnStorageProvisioner]
	if f.Sandbox != nil {
		if class, found := sandbox.Get[*storagev1.StorageClass](f.Sandbox, "", volume.GetPersistentVolumeClaimClass(pvc)); found && provisioner == "" {
			provisioner = class.Provisioner
		}
	}
	if warning := f.GetLastWarning(ctx, pvc); warning != "" {
		return newRootCause(report.ProvisionerFailing, "Correct what the Event names; the provisioner retries by itself.", "The provisioner %s fails for PVC %s: %s", provisioner, pvc.Name, warning)
	}
	// The name of a CSI driver has no slash. Other provisioners register nothing.
	if f.Sandbox != nil && !strings.Contains(provisioner, "/") {
		if root := f.explainDriverRegistration(ctx, provisioner, kube.GetSelectedNode(pvc)); root != nil {
			return root
		}
	}
	return newRootCause(report.ProvisionerSilent, "If that lasts, check that the provisioner's controller runs, and check its logs.",
		"The provisioner %s has reported neither a volume nor a failure for PVC %s, which is %s old. %s",
		provisioner, pvc.Name, f.formatAge(pvc.CreationTimestamp.Time), f.describeFailedController(ctx, provisioner))
}

// describeFailedController returns a sentence if there are controller pods named like provisioner, and none is Ready.
func (f Finder) describeFailedController(ctx context.Context, provisioner string) string {
	if f.Sandbox == nil {
		return ""
	}
	// The name is like ebs.csi.aws.com or rancher.io/local-path.
	pods := slices.DeleteFunc(f.listPodsNamedLike(getVendorName(path.Base(provisioner))), func(pod *v1.Pod) bool {
		return !isNamedLike(pod, "controller") && !isNamedLike(pod, "provisioner")
	})
	if len(pods) == 0 || slices.ContainsFunc(pods, podutil.IsPodReady) {
		return ""
	}
	return f.describePods(ctx, pods)
}

// explainDriverRegistration returns nil if the CSI driver is registered on node or, if that is empty, on any node.
func (f Finder) explainDriverRegistration(ctx context.Context, driver, node string) *report.RootCause {
	var registeredNodes []string
	for _, csiNode := range sandbox.List[*storagev1.CSINode](f.Sandbox) {
		if slices.ContainsFunc(csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == driver }) {
			registeredNodes = append(registeredNodes, csiNode.Name)
		}
	}
	_, hasCSIDriver := sandbox.Get[*storagev1.CSIDriver](f.Sandbox, "", driver)
	switch {
	case !hasCSIDriver && len(registeredNodes) == 0:
		return newRootCause(report.DriverNotInstalled, fmt.Sprintf("Install %s, or use the StorageClass of an installed driver.", driver),
			"The driver %s is not installed: there is no CSIDriver of that name, and no CSINode lists it", driver)
	case node != "" && !slices.Contains(registeredNodes, node):
		return newRootCause(report.DriverNotRegistered, "Make the driver's DaemonSet run on that node: check its tolerations, its nodeSelector and its logs.",
			"The driver %s is not registered on %s, the node that was selected. %s", driver, node, f.describeAgent(ctx, getVendorName(driver), node))
	}
	return nil
}

// explainStorageCapacity reports a driver that publishes no capacity for the StorageClass in reason.
func (f Finder) explainStorageCapacity(_ context.Context, _ *v1.Pod, reason cause.Reason) *report.RootCause {
	class, found := sandbox.Get[*storagev1.StorageClass](f.Sandbox, "", reason.Name)
	if !found || slices.ContainsFunc(sandbox.List[*storagev1.CSIStorageCapacity](f.Sandbox), func(c *storagev1.CSIStorageCapacity) bool { return c.StorageClassName == class.Name }) {
		return nil
	}
	return newRootCause(report.DriverPublishesNothing, "Check the driver's csi-provisioner container, which needs --enable-capacity, and its logs.",
		"The CSIDriver %s sets storageCapacity, but publishes no CSIStorageCapacity for the StorageClass %s", class.Provisioner, class.Name)
}

// explainVolumeTopology reports a bound volume of pod that no node can reach.
func (f Finder) explainVolumeTopology(_ context.Context, pod *v1.Pod, reason cause.Reason) *report.RootCause {
	nodes := sandbox.List[*v1.Node](f.Sandbox)
	for _, name := range kube.GetPVCNames(pod) {
		pvc, found := sandbox.Get[*v1.PersistentVolumeClaim](f.Sandbox, pod.Namespace, name)
		if !found {
			continue
		}
		pv, found := sandbox.Get[*v1.PersistentVolume](f.Sandbox, "", pvc.Spec.VolumeName)
		if found && !slices.ContainsFunc(nodes, func(node *v1.Node) bool { return volume.CheckNodeAffinity(pv, node.Labels) == nil }) {
			return newRootCause(report.VolumeWithoutNode, "", "PVC %s is bound to PV %s, and the cluster has no node where %s", pvc.Name, pv.Name, reason.Detail)
		}
	}
	return nil
}
