package kube

import (
	"slices"
	"strings"
)

// nodeStateTaintPrefixes start the keys that Kubernetes, clouds and autoscalers put on a node that is unhealthy,
// starting, cordoned or being removed.
var nodeStateTaintPrefixes = []string{
	"node.kubernetes.io/",
	"node.cloudprovider.kubernetes.io/",
	"node.cluster.x-k8s.io/",
	"readiness.k8s.io/",
	"ToBeDeletedByClusterAutoscaler",
	"DeletionCandidateOfClusterAutoscaler",
	"startup-taint.cluster-autoscaler.kubernetes.io/",
	"status-taint.cluster-autoscaler.kubernetes.io/",
	"ignore-taint.cluster-autoscaler.kubernetes.io/",
	"karpenter.sh/disrupt",
	"karpenter.sh/unregistered",
	"cloud.google.com/impending-node-termination",
	"aws-node-termination-handler/",
	"remediator.kubernetes.azure.com/unschedulable",
	"NodeWithImpairedVolumes",
}

// IsNodeStateTaint reports whether a taint with key describes a node's state. Other taints reserve a node for some pods.
func IsNodeStateTaint(key string) bool {
	// Network and storage drivers taint a new node with a key of their own domain.
	return strings.Contains(key, "not-ready") || strings.Contains(key, "NotReady") ||
		slices.ContainsFunc(nodeStateTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
