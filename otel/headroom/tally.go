package headroom

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// basis goes with every record, so that nobody takes the counts for a promise.
const basis = "an upper bound: it counts resources only, and other filters may allow fewer"

// Tally is a count that is under way.
type Tally struct {
	grades                    Grades
	milliCPU, memory, storage int64
	extended                  []extended
	perNode                   []int64 // replicas within each grade's bounds

	nodes, leftOut    int
	inGrade           []int
	replicas, byGrade int64
	free              Room
}

type extended struct {
	name        v1.ResourceName
	asked, free int64
}

func newTally(grades Grades, request []hook.Shortfall) *Tally {
	t := &Tally{grades: grades, inGrade: make([]int, len(grades)), perNode: make([]int64, len(grades))}
	for _, r := range request {
		switch r.Resource {
		case v1.ResourceCPU:
			t.milliCPU = r.Asked
		case v1.ResourceMemory:
			t.memory = r.Asked
		case v1.ResourceEphemeralStorage:
			t.storage = r.Asked
		case v1.ResourcePods:
		default:
			t.extended = append(t.extended, extended{name: r.Resource, asked: r.Asked})
		}
	}
	for grade, bounds := range grades {
		t.perNode[grade] = fit(fit(math.MaxInt64, bounds.MilliCPU, t.milliCPU), bounds.Memory, t.memory)
	}
	return t
}

// fit lowers replicas to what one resource allows.
func fit(replicas, free, asked int64) int64 {
	switch {
	case asked <= 0:
		return replicas
	case free < asked:
		return 0
	}
	return min(replicas, free/asked)
}

func (t *Tally) add(r *Room, sign int64) {
	slots := max(0, r.slots)
	replicas := fit(fit(fit(slots, r.milliCPU, t.milliCPU), r.memory, t.memory), r.storage, t.storage)
	for i := range t.extended {
		e := &t.extended[i]
		free := max(0, resources.Free(r.node, e.name))
		replicas, e.free = fit(replicas, free, e.asked), e.free+sign*free
	}
	t.nodes += int(sign)
	t.inGrade[r.grade] += int(sign)
	t.replicas += sign * replicas
	t.byGrade += sign * min(replicas, t.perNode[r.grade]) // The grades know nothing of other resources.
	t.free.milliCPU += sign * max(0, r.milliCPU)
	t.free.memory += sign * max(0, r.memory)
	t.free.storage += sign * max(0, r.storage)
	t.free.slots += sign * slots
}

// LeaveOut takes back a counted node that was rejected for another cause than resources.
func (t *Tally) LeaveOut(room *Room) {
	t.add(room, -1)
	t.leftOut++
}

// Replace counts a node as Filter saw it, with nominated pods.
func (t *Tally) Replace(room *Room, seen fwk.NodeInfo) {
	after := t.grades.RoomOn(seen)
	t.add(room, -1)
	t.add(&after, 1)
}

func (t *Tally) clone() *Tally {
	clone := *t
	clone.inGrade = slices.Clone(t.inGrade)
	return &clone
}

// Replicas is the exact count so far.
func (t *Tally) Replicas() int64 { return t.replicas }

// Record ends the count. Excluded nodes are those that were not passed to Count.
func (t *Tally) Record(excluded int) *schema.Headroom {
	h := &schema.Headroom{Replicas: t.replicas, ByGrade: t.byGrade, Basis: basis, Nodes: t.nodes, LeftOut: t.leftOut + excluded}
	for grade, nodes := range t.inGrade {
		if bounds := t.grades[grade]; nodes > 0 {
			h.Grades = append(h.Grades, schema.Grade{Grade: grade, Nodes: nodes,
				CPU: resources.Quantity(v1.ResourceCPU, bounds.MilliCPU), Memory: resources.Quantity(v1.ResourceMemory, bounds.Memory)})
		}
	}
	return h
}

// Shortage sums what is free of the resources that nodes were short of. It takes whether each node is too small.
func (t *Tally) Shortage(shortOf []hook.Shortfall, tooLarge bool) (totals []schema.FreeTotal, shortage schema.Shortage) {
	shortage = schema.Fragmented
	for _, e := range append([]extended{
		{v1.ResourceCPU, t.milliCPU, t.free.milliCPU}, {v1.ResourceMemory, t.memory, t.free.memory},
		{v1.ResourceEphemeralStorage, t.storage, t.free.storage}, {v1.ResourcePods, 1, t.free.slots},
	}, t.extended...) {
		if !slices.ContainsFunc(shortOf, func(s hook.Shortfall) bool { return s.Resource == e.name }) {
			continue
		}
		shown := resources.Quantities(e.name, e.asked, e.free)
		totals = append(totals, schema.FreeTotal{Resource: string(e.name), Asked: shown[0], Free: shown[1]})
		if e.free < e.asked {
			shortage = schema.Exhausted
		}
	}
	if tooLarge {
		shortage = schema.TooLarge
	}
	return totals, shortage
}
