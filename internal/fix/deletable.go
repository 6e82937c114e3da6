package fix

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// replicaControllers are the kinds that are known to recreate a deleted pod on any node. A Job counts it as failed,
// a DaemonSet's returns to its node, and an operator may not recreate it at all.
var replicaControllers = []string{"apps/v1 ReplicaSet", "apps/v1 StatefulSet", "v1 ReplicationController"}

// evictionAnnotations maps each annotation that protects a pod to the only value that does not.
// Other values include "on-completion", and a duration for Karpenter.
var evictionAnnotations = map[string]string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
	"karpenter.sh/do-not-disrupt":                    "false",
	"karpenter.sh/do-not-evict":                      "false",
}

// isReplaceable reports whether the successor of pod loses nothing that pod has. A finalizer can keep a deleted pod
// on its node.
func (c *clusterState) isReplaceable(pod *v1.Pod) bool {
	for key, unprotected := range evictionAnnotations {
		if value, found := pod.Annotations[key]; found && value != unprotected {
			return false
		}
	}
	return slices.Contains(replicaControllers, kube.GetControllerKind(pod)) &&
		!slices.ContainsFunc(pod.Spec.Volumes, isLocalVolume) && !slices.ContainsFunc(c.listClaims(pod), c.isBoundToHostPath) &&
		pod.DeletionTimestamp == nil && len(pod.Finalizers) == 0 &&
		pod.Namespace != metav1.NamespaceSystem && corev1helpers.PodPriority(pod) < scheduling.SystemCriticalPriority
}

// isLocalVolume reports whether the data in volume is deleted with the pod, or stays behind on its node.
func isLocalVolume(volume v1.Volume) bool {
	isInlineCSI := volume.CSI != nil && (volume.CSI.ReadOnly == nil || !*volume.CSI.ReadOnly)
	return volume.EmptyDir != nil || volume.HostPath != nil || volume.Ephemeral != nil || isInlineCSI
}

// isBoundToHostPath reports whether claim has a hostPath volume. Unlike a local one, it need not tie a pod to its node.
func (c *clusterState) isBoundToHostPath(claim *v1.PersistentVolumeClaim) bool {
	pv, bound := sandbox.Get[*v1.PersistentVolume](c.Sandbox, "", claim.Spec.VolumeName)
	return bound && pv.Spec.HostPath != nil
}

func isReadyReplica(pod *v1.Pod) bool {
	return metav1.GetControllerOfNoCopy(pod) != nil && pod.DeletionTimestamp == nil && podutil.IsPodReady(pod)
}

// countReadyReplicas counts by the UID of the controller.
func (c *clusterState) countReadyReplicas(namespace string) map[types.UID]int {
	counts := map[types.UID]int{}
	pods, _ := c.Indexer(&v1.Pod{}).ByIndex(cache.NamespaceIndex, namespace) // Every store has that index.
	for _, object := range pods {
		if pod := object.(*v1.Pod); isReadyReplica(pod) {
			counts[metav1.GetControllerOfNoCopy(pod).UID]++
		}
	}
	return counts
}

// keepsReadyReplica reports whether the controller of each victim still has a Ready pod after all are deleted.
// Each victim must have a controller.
func (c *clusterState) keepsReadyReplica(victims ...*v1.Pod) bool {
	deletedCounts := map[types.UID]int{}
	for _, victim := range victims {
		controller := metav1.GetControllerOfNoCopy(victim).UID
		if isReadyReplica(victim) {
			deletedCounts[controller]++
		}
		if c.readyReplicas[controller] <= deletedCounts[controller] {
			return false
		}
	}
	return true
}
