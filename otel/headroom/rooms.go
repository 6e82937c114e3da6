package headroom

import (
	"slices"
	"unique"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
)

// Room is what is free on a node. It is negative where the node is overcommitted.
type Room struct {
	node                             fwk.NodeInfo
	milliCPU, memory, storage, slots int64
	grade                            int
	// topology is zero until it is asked for.
	topology unique.Handle[kube.Topology]
}

// RoomOn reads a node.
func (g Grades) RoomOn(node fwk.NodeInfo) Room {
	r := Room{
		node: node, milliCPU: resources.Free(node, v1.ResourceCPU), memory: resources.Free(node, v1.ResourceMemory),
		storage: resources.Free(node, v1.ResourceEphemeralStorage), slots: resources.Free(node, v1.ResourcePods),
	}
	r.grade = g.of(r.milliCPU, r.memory)
	return r
}

// Topology returns the node's zone and pool.
func (r *Room) Topology() unique.Handle[kube.Topology] {
	if r.topology == (unique.Handle[kube.Topology]{}) {
		r.topology = unique.Make(kube.GetTopology(r.node.Node()))
	}
	return r.topology
}

// Absent is the Shortfall of a node that has none of an extended resource. It is above any share.
const Absent = 1 << 40

// Shortfall is the largest share of a request that the room lacks, or 0.
func (r *Room) Shortfall(request []hook.Shortfall) (worst float64) {
	for i := range request {
		var free int64
		switch name := request[i].Resource; name {
		case v1.ResourceCPU:
			free = r.milliCPU
		case v1.ResourceMemory:
			free = r.memory
		case v1.ResourceEphemeralStorage:
			free = r.storage
		case v1.ResourcePods:
			free = r.slots
		default:
			free = resources.Free(r.node, name)
			if free == 0 && resources.Amount(r.node.GetAllocatable(), name) == 0 {
				return Absent
			}
		}
		if share := float64(request[i].Asked-free) / float64(request[i].Asked); share > worst {
			worst = share
		}
	}
	return worst
}

// Rooms keeps the rooms of a list of nodes side by side, between cycles. Reading 5,000 NodeInfos, which lie
// all over the heap, takes a tenth of a cycle. It is not safe for concurrent use.
type Rooms struct {
	Grades Grades

	nodes   []fwk.NodeInfo
	rooms   []Room
	index   map[fwk.NodeInfo]int
	changed []fwk.NodeInfo
	// tally is the count for request, kept up to date, since pods come in runs of one size.
	tally   *Tally
	request []hook.Shortfall
}

// Changed notes that a NodeInfo has new contents.
func (r *Rooms) Changed(node fwk.NodeInfo) {
	if r.changed = append(r.changed, node); len(r.changed) > len(r.nodes) {
		r.nodes, r.changed = nil, r.changed[:0] // Reading all afresh is no dearer.
	}
}

// Update makes the rooms those of the nodes. Upstream makes a new list whenever a node comes or goes.
func (r *Rooms) Update(nodes []fwk.NodeInfo) {
	if len(nodes) == 0 || len(nodes) != len(r.nodes) || &nodes[0] != &r.nodes[0] {
		*r = Rooms{Grades: r.Grades, nodes: nodes, rooms: make([]Room, len(nodes))}
		for i, node := range nodes {
			r.rooms[i] = r.Grades.RoomOn(node)
		}
	}
	if r.index == nil && len(r.changed) > 0 {
		r.index = make(map[fwk.NodeInfo]int, len(nodes))
		for i, node := range nodes {
			r.index[node] = i
		}
	}
	for _, node := range r.changed {
		if i, ok := r.index[node]; ok {
			if r.tally != nil {
				r.tally.Replace(&r.rooms[i], node)
			}
			r.rooms[i] = r.Grades.RoomOn(node)
		}
	}
	r.changed = r.changed[:0]
}

// At returns the room of a node by its index.
func (r *Rooms) At(i int) *Room { return &r.rooms[i] }

// Count sums over all rooms. The caller may change the result.
func (r *Rooms) Count(request []hook.Shortfall) *Tally {
	if r.tally != nil && slices.Equal(request, r.request) {
		return r.tally.clone()
	}
	t := newTally(r.Grades, request)
	for i := range r.rooms {
		t.add(&r.rooms[i], 1)
	}
	// A Room does not remember extended resources, so a count with those cannot be kept up to date.
	if len(t.extended) == 0 {
		r.tally, r.request = t.clone(), request
	}
	return t
}
