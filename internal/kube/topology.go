package kube

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
)

// poolLabels name a node's pool. Kubernetes has no label for that, so these are the providers', and common own ones.
var poolLabels = []string{
	"karpenter.sh/nodepool",
	"eks.amazonaws.com/nodegroup",
	"alpha.eksctl.io/nodegroup-name",
	"cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool",
	"agentpool",
	"kops.k8s.io/instancegroup",
	"doks.digitalocean.com/node-pool",
	"lke.linode.com/pool-id",
	"nodepool",
	"node-pool",
	"pool",
}

// Topology is the zone and the pool of a node. A field is empty if the node has no label for it.
type Topology struct{ Zone, Pool string }

// GetTopology reads the labels of node.
func GetTopology(node *v1.Node) Topology {
	topology := Topology{Zone: cmp.Or(node.Labels[v1.LabelTopologyZone], node.Labels[v1.LabelFailureDomainBetaZone])}
	for _, key := range poolLabels {
		if topology.Pool = node.Labels[key]; topology.Pool != "" {
			break
		}
	}
	return topology
}

// IsControlPlane reports whether node is not meant for workloads.
func IsControlPlane(node *v1.Node) bool {
	_, labelled := node.Labels["node-role.kubernetes.io/control-plane"]
	_, hasLegacyLabel := node.Labels["node-role.kubernetes.io/master"]
	return labelled || hasLegacyLabel
}
