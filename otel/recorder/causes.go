package recorder

import (
	"cmp"
	"slices"
	"unique"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	maxCauses = 12
	// maxPlaces bounds the zones, and the pools, that a cause names.
	maxPlaces   = 6
	otherPlaces = "(others)"
)

// placeCounts counts nodes by where they are.
type placeCounts map[unique.Handle[kube.Topology]]int

func (counts *placeCounts) add(room *headroom.Room) {
	if *counts == nil {
		*counts = placeCounts{}
	}
	(*counts)[room.Topology()]++
}

// causesOf takes the listed nodes, nearest first, and gives the causes in the same order. The nodes that the pod
// does not select are one cause, whichever filter met them first.
func causesOf(misses []miss) (causes []schema.Cause, nearest []miss) {
	var members [][]*group
	for _, m := range misses {
		g := m.group
		at := slices.IndexFunc(nearest, func(first miss) bool {
			return first.group == g || g.UnselectedBy != "" && first.group.UnselectedBy == g.UnselectedBy
		})
		if at < 0 {
			nearest = append(nearest, m)
			members = append(members, []*group{g})
		} else if !slices.Contains(members[at], g) {
			members[at] = append(members[at], g)
		}
	}
	for i, m := range nearest {
		causes = append(causes, describeCause(m, members[i]))
	}
	return causes, nearest
}

func describeCause(nearest miss, groups []*group) schema.Cause {
	g := nearest.group
	cause := schema.Cause{Plugin: g.UnselectedBy, Unselected: true, Nearest: nearest.name}
	if g.UnselectedBy == "" {
		cause = schema.Cause{Plugin: g.plugin, Reasons: scrubAll(g.reasons), Obstacle: scrub(g.Obstacle), Nearest: nearest.name}
	}
	zones, pools := map[string]int{}, map[string]int{}
	for _, g := range groups {
		for place, nodes := range g.places {
			cause.Count += nodes
			zones[place.Value().Zone] += nodes
			pools[place.Value().Pool] += nodes
		}
	}
	cause.Zones = largest(zones)
	cause.Pools = largest(pools)
	return cause
}

// largest leaves out the nodes that have no such label.
func largest(counts map[string]int) (places []schema.PlaceCount) {
	for name, nodes := range counts {
		if name != "" {
			places = append(places, schema.PlaceCount{Name: name, Nodes: nodes})
		}
	}
	slices.SortFunc(places, func(a, b schema.PlaceCount) int { return cmp.Or(b.Nodes-a.Nodes, cmp.Compare(a.Name, b.Name)) })
	if len(places) <= maxPlaces {
		return places
	}
	others := schema.PlaceCount{Name: otherPlaces}
	for _, place := range places[maxPlaces-1:] {
		others.Nodes += place.Nodes
	}
	return append(places[:maxPlaces-1], others)
}
