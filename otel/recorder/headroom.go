package recorder

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/hook"
)

// counted lists the nodes that PreFilter left, as far as they are known.
func (s *search) counted() []fwk.NodeInfo {
	if s.shortcut {
		return s.all
	}
	return s.candidates
}

// rooms are those of the counted nodes.
func (b *builder) rooms() *headroom.Rooms {
	if b.counted == nil {
		b.counted = b.snapshot
		if b.trial || len(b.search.counted()) < len(b.search.all) {
			b.counted = &headroom.Rooms{Grades: b.snapshot.Grades}
		}
		b.counted.Update(b.search.counted())
	}
	return b.counted
}

// fewRejections are quicker to read than all nodes are to keep.
const fewRejections = 64

func (b *builder) roomOf(r *rejection) *headroom.Room {
	if r.candidate >= 0 && (b.counted != nil || len(b.search.rejections) > fewRejections && !b.trial) {
		return b.rooms().At(int(r.candidate))
	}
	room := b.snapshot.Grades.RoomOn(b.nodeOf(r))
	return &room
}

// maxCountedResources bounds the count, which takes each resource on each node.
const maxCountedResources = 16

// recordHeadroom counts from level detail up, and for a pod that is Pending for lack of resources.
func (b *builder) recordHeadroom(verdicts []*verdict) {
	c, s := b.cycle, b.search
	short := c.SelectedNode == "" && slices.ContainsFunc(verdicts, func(v *verdict) bool { return v.plugin == names.NodeResourcesFit })
	if !short && !b.detailed() || b.inspector.Request() == nil {
		return
	}
	if len(b.inspector.Request()) > maxCountedResources {
		b.inspector.Work.Exhausted = true
		return
	}
	if c.SelectedNode != "" && b.inspector.LimitsReplicas() {
		return // The count would be far too high.
	}
	var alsoOther []string // Re-evaluation found another cause for these.
	for _, listed := range c.RejectedNodes {
		if listed.Plugin == names.NodeResourcesFit && len(listed.AlsoFails) > 0 {
			alsoOther = append(alsoOther, listed.Node)
		}
	}
	tooLarge := true
	tally := b.rooms().Count(b.inspector.Request())
	for i := range s.rejections {
		r := &s.rejections[i]
		v := verdicts[r.verdict]
		switch {
		case r.candidate < 0 && !b.isCounted(r.name):
			continue
		case v.plugin != names.NodeResourcesFit || slices.Contains(alsoOther, r.name):
			tally.LeaveOut(b.roomOf(r))
			continue
		case tally.Replicas() > 0 && b.roomOf(r).Shortfall(v.resources) == 0:
			// A node that seems to have room, and was rejected for lack of it, has promised it to nominated pods.
			if seen := b.inspector.WithNominated(r.name); seen != nil {
				tally.Replace(b.roomOf(r), seen)
			}
		}
		// That is Fit's code for a request above the node's allocatable.
		tooLarge = tooLarge && r.status.Code() == fwk.UnschedulableAndUnresolvable
	}
	if c.SelectedNode == "" && tally.Replicas() > 0 || c.SelectedNode != "" && tally.Replicas() == 0 {
		return // The cycle knows better.
	}
	var shortOf []hook.Shortfall
	for _, v := range verdicts {
		if v.plugin == names.NodeResourcesFit {
			shortOf = append(shortOf, v.resources...)
		}
	}
	c.Headroom = tally.Record(len(s.all) - len(s.counted()))
	if c.SelectedNode == "" && c.Headroom.Nodes > 0 {
		c.Headroom.Totals, c.Headroom.Shortage = tally.Shortage(shortOf, tooLarge)
	}
}

// isCounted is false for a nominated node that PreFilter excluded.
func (b *builder) isCounted(name string) bool {
	node, counted := b.inspector.Snapshot(name), b.search.counted()
	return node != nil && (len(counted) == len(b.search.all) || slices.Contains(counted, node))
}
