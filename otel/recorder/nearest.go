package recorder

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/best"
)

// maxGroups bounds the groups, of which nodes with a taint of their own have one each.
const maxGroups = 2 * maxVerdicts

// group is the nodes that got one verdict, for one cause.
type group struct {
	*verdict
	evidence.Class
	places  placeCounts
	nearest best.List[miss]
	// settled says that the nodes which seemed nearest proved to be.
	settled bool
}

// miss is a rejected node, with how far it is from fitting.
type miss struct {
	*rejection
	group *group
	// distance is the worst shortfall as a share of the request, plus the pod's own demands that the node misses.
	distance float64

	// Examining a node sets these, and can only move it further away.
	controlPlane bool
	others       evidence.Reevaluation
	failures     int
}

// lacksResource puts a node without GPUs behind any that has some.
func (m miss) lacksResource() bool { return m.distance >= headroom.Absent }

func compareMisses(a, b miss) int {
	if a.group != b.group || a.controlPlane != b.controlPlane || a.failures != b.failures || a.lacksResource() != b.lacksResource() {
		order := cmp.Or(
			falseFirst(a.group.UnselectedBy != "", b.group.UnselectedBy != ""),
			falseFirst(a.lacksResource(), b.lacksResource()),
			falseFirst(a.controlPlane, b.controlPlane),
			cmp.Compare(a.failures, b.failures),
			falseFirst(a.group.Reserved, b.group.Reserved),
		)
		if order != 0 {
			return order
		}
	}
	if a.distance != b.distance {
		return cmp.Compare(a.distance, b.distance)
	}
	return cmp.Compare(a.name, b.name)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// nearestSearch finds the nodes of each group that are nearest to fitting.
type nearestSearch struct {
	*builder
	// acrossFilters is false for a pod that is placed at level top, where only the cycle's own verdicts count.
	acrossFilters bool
	groups        []*group
	// anySelected says that the pod does not itself rule out every node.
	anySelected bool
}

func (b *builder) findNearest(verdicts []*verdict, acrossFilters bool) []*group {
	s := nearestSearch{builder: b, acrossFilters: acrossFilters, anySelected: b.cycle.Nodes.Feasible > 0}
	for _, v := range verdicts {
		if v.plugin == names.NodeResourcesFit {
			reasons := sets.New(v.reasons...)
			v.resources = slices.DeleteFunc(slices.Clone(b.inspector.Request()), func(s hook.Shortfall) bool { return !reasons.Has(s.Reason) })
		} else if acrossFilters && b.inspector.RunsLater(names.NodeResourcesFit, v.plugin) {
			v.resources = b.inspector.Request()
			v.beforeFit = true
		}
		if acrossFilters {
			v.classifier = b.inspector.ClassifierFor(v.plugin)
		}
	}
	work := &b.inspector.Work
	cutBefore := work.Exhausted
	work.Exhausted = false
	work.Share(2, func() { s.sortIntoGroups(verdicts) })
	work.Share(2, s.examineTheLikeliest)
	work.Share(2, s.examineTheRest)
	b.cycle.NearestUncertain = work.Exhausted
	work.Exhausted = work.Exhausted || cutBefore
	return s.groups
}

// sortIntoGroups leaves each group with the nodes that seem nearest.
func (s *nearestSearch) sortIntoGroups(verdicts []*verdict) {
	for i := range s.search.rejections {
		r := &s.search.rejections[i]
		v := verdicts[r.verdict]
		var class evidence.Class
		if s.acrossFilters {
			class = v.classifier.Of(s.nodeOf(r), r.status)
		}
		r.group = s.groupOf(v, class)
		s.anySelected = s.anySelected || class.UnselectedBy == ""
		if s.acrossFilters {
			r.group.places.add(s.roomOf(r))
		}
		if distance := s.seemingDistance(r); !r.group.hasEnoughNearerThan(distance) {
			r.group.nearest.Offer(unexamined(r, distance))
		}
	}
}

func (s *nearestSearch) groupOf(v *verdict, class evidence.Class) *group {
	for _, g := range v.groups {
		if g.Class == class {
			return g
		}
	}
	if len(s.groups) >= maxGroups && class.Obstacle != "" && class.Obstacle != otherReasons {
		class.Obstacle = otherReasons
		return s.groupOf(v, class)
	}
	g := &group{verdict: v, Class: class, nearest: best.List[miss]{Limit: s.limits.rejected, Compare: compareMisses}}
	v.groups = append(v.groups, g)
	s.groups = append(s.groups, g)
	return g
}

// hasEnoughNearerThan spares most nodes a comparison. It holds until the group's nodes are examined.
func (g *group) hasEnoughNearerThan(distance float64) bool {
	listed := g.nearest.Items
	return len(listed) == g.nearest.Limit && listed[len(listed)-1].distance < distance
}

func (s *nearestSearch) seemingDistance(r *rejection) float64 {
	if len(r.group.resources) == 0 {
		return 0
	}
	return s.roomOf(r).Shortfall(r.group.resources)
}

func unexamined(r *rejection, distance float64) miss {
	m := miss{rejection: r, group: r.group, distance: distance}
	if m.distance > 0 && r.group.beforeFit {
		m.failures = 1
	}
	return m
}

// examineTheLikeliest takes the groups in turn, so that each has its nearest node examined if the work runs out.
func (s *nearestSearch) examineTheLikeliest() {
	likeliest := make([][]miss, len(s.groups))
	for i, g := range s.groups {
		likeliest[i] = slices.Clone(g.nearest.Items)
		g.nearest.Items = g.nearest.Items[:0]
		g.settled = true
	}
	for rank := range s.limits.rejected {
		for _, misses := range likeliest {
			if rank < len(misses) {
				m := s.examine(misses[rank])
				m.group.nearest.Offer(m)
				m.group.settled = m.group.settled && compareMisses(m, misses[rank]) == 0
			}
		}
	}
}

// examine learns all that moves a node further away.
func (s *nearestSearch) examine(m miss) miss {
	m = s.withExactDistance(m)
	if s.acrossFilters {
		m.others = s.inspector.Reevaluate(s.nodeOf(m.rejection), m.group.plugin)
		m.failures = m.others.Failures()
	}
	return m
}

func (s *nearestSearch) withExactDistance(m miss) miss {
	m.examined = true
	if len(m.group.resources) > 0 {
		if seen := s.inspector.WithNominated(m.name); seen != nil {
			room := s.snapshot.Grades.RoomOn(seen)
			m.distance = room.Shortfall(m.group.resources)
		}
	}
	if s.acrossFilters {
		node := s.nodeOf(m.rejection)
		m.controlPlane = m.group.Reserved && kube.IsControlPlane(node.Node())
		if !s.anySelected {
			m.distance += float64(s.inspector.Unmet(node, m.group.Class) - 1)
		}
	}
	return m
}

// examineTheRest looks for nodes that seemed further away, and that fail fewer filters.
func (s *nearestSearch) examineTheRest() {
	for i := range s.search.rejections {
		r := &s.search.rejections[i]
		nearest := &r.group.nearest
		if r.group.settled || r.examined || r.group.UnselectedBy != "" && s.anySelected {
			continue
		}
		m := unexamined(r, s.seemingDistance(r))
		if !nearest.Wants(m) {
			continue
		}
		if !s.inspector.Work.Spend(1) {
			return
		}
		m = s.withExactDistance(m)
		whole := true
		if s.acrossFilters {
			m.others, whole = s.inspector.ReevaluateUpTo(s.nodeOf(r), r.group.plugin, mostFailuresToBeListed(m))
			m.failures = m.others.Failures()
		}
		if whole {
			nearest.Offer(m)
		}
	}
}

// mostFailuresToBeListed is for a group whose list is full.
func mostFailuresToBeListed(m miss) int {
	listed := m.group.nearest.Items
	m.failures = listed[len(listed)-1].failures
	if m.group.nearest.Wants(m) {
		return m.failures
	}
	return max(0, m.failures-1)
}

func (b *builder) nodeOf(r *rejection) fwk.NodeInfo {
	if r.candidate >= 0 {
		return b.search.candidates[r.candidate]
	}
	return b.inspector.Snapshot(r.name)
}
