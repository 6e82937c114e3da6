package sandbox

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// imageIndex keeps the nodes' images in place of upstream's cache. That one copies an image's count of nodes into
// each node when the node changes, so a count can outlive an undo; and it copies them all for every node on which
// preemption looks for victims. Here the nodes share one count, and get their images only when they are scored.
type imageIndex struct {
	byName map[string]*image
	byNode map[string]*nodeImages
	// visit tells one call of count from the next.
	visit int
}

type image struct {
	fwk.ImageStateSummary
	// lastVisit keeps a name that a node lists twice from counting twice.
	lastVisit int
}

type nodeImages struct {
	listed []v1.ContainerImage
	// states is nil until the node is scored.
	states map[string]*fwk.ImageStateSummary
}

func newImageIndex() *imageIndex {
	return &imageIndex{byName: map[string]*image{}, byNode: map[string]*nodeImages{}}
}

func (x *imageIndex) add(node *v1.Node) {
	if len(node.Status.Images) > 0 {
		x.byNode[node.Name] = &nodeImages{listed: node.Status.Images}
		x.count(node, +1)
	}
}

func (x *imageIndex) remove(node *v1.Node) {
	delete(x.byNode, node.Name)
	x.count(node, -1)
}

func (x *imageIndex) count(node *v1.Node, change int) {
	x.visit++
	for _, listed := range node.Status.Images {
		for _, name := range listed.Names {
			known := x.byName[name]
			if known == nil && change < 0 {
				continue // The node lists it twice.
			}
			if known == nil {
				known = &image{}
				x.byName[name] = known
			}
			if known.NumNodes == 0 {
				known.Size = listed.SizeBytes
			}
			if known.lastVisit != x.visit {
				known.lastVisit = x.visit
				known.NumNodes += change
			}
			if known.NumNodes == 0 {
				delete(x.byName, name) // The observer's sandbox outlives many images.
			}
		}
	}
}

// attach gives nodes of the snapshot their images, which they keep until they change.
func (x *imageIndex) attach(nodes []fwk.NodeInfo) {
	for _, node := range nodes {
		if len(x.byNode) == 0 || len(node.GetImageStates()) > 0 {
			continue
		}
		if images := x.byNode[node.Node().Name]; images != nil {
			node.(*framework.NodeInfo).ImageStates = x.statesOf(images)
		}
	}
}

func (x *imageIndex) statesOf(images *nodeImages) map[string]*fwk.ImageStateSummary {
	if images.states == nil {
		images.states = make(map[string]*fwk.ImageStateSummary, 2*len(images.listed))
		for _, listed := range images.listed {
			for _, name := range listed.Names {
				images.states[name] = &x.byName[name].ImageStateSummary
			}
		}
	}
	return images.states
}
