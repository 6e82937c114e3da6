package sandbox

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Nodes returns the scheduler's view of each node, in the order of their names: its pods, and what they request.
// The views must not be changed, and hold until the sandbox next changes. They lack the nodes' images, so a node to
// copy comes from Get.
func (s *Sandbox) Nodes() []fwk.NodeInfo {
	nodes, _ := s.cache.current().List() // It never fails.
	return nodes
}

// Node returns one of Nodes.
func (s *Sandbox) Node(name string) (node fwk.NodeInfo, found bool) {
	node, err := s.cache.current().Get(name)
	return node, err == nil
}

// nodeChanged takes nil for either node.
func (s *Sandbox) nodeChanged(nodes *informer, before, after *v1.Node) {
	if before == nil && s.cache.lostNode {
		// If a node came back before the snapshot missed it, upstream would lose count of its pods' claims.
		s.cache.current()
	}
	if before != nil {
		s.images.remove(before)
	}
	if after != nil {
		s.images.add(after)
	} else {
		s.cache.lostNode = true
	}
	nodes.notify(withoutImages(before), withoutImages(after))
}

func withoutImages(node *v1.Node) Object {
	if node == nil {
		return nil
	}
	bare := *node
	bare.Status.Images = nil
	return &bare
}
