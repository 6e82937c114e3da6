package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/component-helpers/storage/volume"
)

// IsNodeReady is false if node reports the condition Ready with a status other than True.
func IsNodeReady(node *v1.Node) bool {
	ready := GetNodeCondition(node, v1.NodeReady)
	return ready.Type == "" || ready.Status == v1.ConditionTrue
}

// GetNodeCondition returns the zero condition if node has none of conditionType.
func GetNodeCondition(node *v1.Node, conditionType v1.NodeConditionType) v1.NodeCondition {
	if index := slices.IndexFunc(node.Status.Conditions, func(c v1.NodeCondition) bool { return c.Type == conditionType }); index >= 0 {
		return node.Status.Conditions[index]
	}
	return v1.NodeCondition{}
}

// FormatNodeCondition returns the age and the message of c, such as " for 5m (Kubelet stopped posting node status)".
func FormatNodeCondition(c v1.NodeCondition, now time.Time) (text string) {
	if !c.LastTransitionTime.IsZero() {
		text = " for " + duration.HumanDuration(max(0, now.Sub(c.LastTransitionTime.Time)))
	}
	if reason := cmp.Or(strings.TrimRight(c.Message, "."), c.Reason); reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

// GetSelectedNode returns the node for which the scheduler has requested a volume for pvc, or "".
func GetSelectedNode(pvc *v1.PersistentVolumeClaim) string {
	return pvc.Annotations[volume.AnnSelectedNode]
}

// WaitsForFirstConsumer reports whether the PVCs of class are bound only once their pod has a node.
func WaitsForFirstConsumer(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
