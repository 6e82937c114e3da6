package sandbox

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	internalcache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
)

// orderedCache keeps the snapshot's nodes, and each node's pods, in name order. Upstream's order is that of their
// arrival, which an undo would not restore.
type orderedCache struct {
	internalcache.Cache
	snapshot *internalcache.Snapshot
	tracer   *tracer
	// sorted is the list that was last put in order. Upstream makes a new one whenever a node comes or goes.
	sorted []fwk.NodeInfo
	// lostNode says that a node was removed since the snapshot was updated.
	lostNode bool
}

func newOrderedCache(s *scheduler.Scheduler, t *tracer) *orderedCache {
	c := &orderedCache{Cache: s.Cache, tracer: t}
	for _, profile := range s.Profiles {
		c.snapshot = profile.SnapshotSharedLister().(*internalcache.Snapshot) // All have the same.
	}
	return c
}

// UpdateSnapshot implements internalcache.Cache.
func (c *orderedCache) UpdateSnapshot(logger klog.Logger, snapshot *internalcache.Snapshot) error {
	c.lostNode = false
	err := c.Cache.UpdateSnapshot(logger, snapshot)
	for _, node := range c.tracer.changedNodes {
		sortPods(node)
	}
	c.tracer.changedNodes = nil
	// A snapshot's lists never fail.
	nodes, _ := snapshot.List()
	if len(nodes) > 0 && (len(nodes) != len(c.sorted) || &nodes[0] != &c.sorted[0]) {
		withAffinity, _ := snapshot.HavePodsWithAffinityList()
		withAntiAffinity, _ := snapshot.HavePodsWithRequiredAntiAffinityList()
		sortNodes(nodes)
		sortNodes(withAffinity)
		sortNodes(withAntiAffinity)
		c.sorted = nodes
	}
	return err
}

// current returns the snapshot, up to date.
func (c *orderedCache) current() *internalcache.Snapshot {
	_ = c.UpdateSnapshot(klog.Logger{}, c.snapshot) // Upstream mends the snapshot when it finds it inconsistent.
	return c.snapshot
}

// sortNodes reads each name once, since that costs two cache misses.
func sortNodes(nodes []fwk.NodeInfo) {
	type namedNode struct {
		name string
		node fwk.NodeInfo
	}
	named := make([]namedNode, len(nodes))
	for i, node := range nodes {
		named[i] = namedNode{node.Node().Name, node}
	}
	slices.SortFunc(named, func(a, b namedNode) int { return strings.Compare(a.name, b.name) })
	for i := range named {
		nodes[i] = named[i].node
	}
}

func sortPods(node fwk.NodeInfo) {
	for _, pods := range [][]fwk.PodInfo{node.GetPods(), node.GetPodsWithAffinity(), node.GetPodsWithRequiredAntiAffinity()} {
		slices.SortFunc(pods, func(a, b fwk.PodInfo) int {
			return cmp.Or(strings.Compare(a.GetPod().Namespace, b.GetPod().Namespace), strings.Compare(a.GetPod().Name, b.GetPod().Name))
		})
	}
}
