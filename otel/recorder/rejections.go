package recorder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// With the rest, these keep a cycle within the 128 span events that OpenTelemetry's SDKs allow by default.
const (
	maxRejections = 16
	// maxRejectedNodes is for the rejections. Each cause adds its nearest.
	maxRejectedNodes = 60
	// maxReasons bounds the reasons that are copied for one node.
	maxReasons = 8
)

// recordRejections takes whether the nodes are why the pod has none.
func (b *builder) recordRejections(verdicts []*verdict, noneFits bool) {
	if len(verdicts) == 0 {
		return
	}
	c := b.cycle
	acrossFilters := noneFits || b.detailed()
	var misses []miss
	for _, g := range b.findNearest(verdicts, acrossFilters) {
		misses = append(misses, g.nearest.Items...)
	}
	slices.SortFunc(misses, compareMisses)

	listed := b.countRejections(verdicts, misses)
	if acrossFilters {
		causes, nearest := causesOf(misses)
		kept := min(len(causes), maxCauses)
		c.Causes = causes[:kept]
		c.CausesCut = len(causes) - kept
		listed = append(listed, nearest[:kept]...)
	}
	if noneFits {
		c.Underlying = b.inspector.Underlying(b.nodeOf(misses[0].rejection), misses[0].status, misses[0].others)
	}
	slices.SortFunc(listed, compareMisses)
	for _, m := range slices.CompactFunc(listed, func(a, b miss) bool { return a.rejection == b.rejection }) {
		c.RejectedNodes = append(c.RejectedNodes, b.describeRejected(m))
	}
	b.addRejectedFocus()
	if c.Level == schema.Full {
		b.nameAllRejected(verdicts)
	}
}

// countRejections records upstream's own counts, the commonest first, and returns the nodes that they list.
func (b *builder) countRejections(verdicts []*verdict, misses []miss) (listed []miss) {
	rejections := countReasons(verdicts)
	slices.SortFunc(rejections, func(a, b schema.Rejection) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Plugin, b.Plugin), cmp.Compare(a.Reason, b.Reason))
	})
	kept := min(len(rejections), maxRejections)
	b.cycle.Rejections = rejections[:kept]
	b.cycle.RejectionsCut = len(rejections) - kept

	room := min(b.limits.rejected, maxRejectedNodes/kept)
	for i := range kept {
		r := &rejections[i]
		for _, m := range misses {
			if len(r.Nodes) < room && m.group.plugin == r.Plugin && slices.Contains(m.group.reasons, r.Reason) {
				r.Nodes = append(r.Nodes, m.name)
				listed = append(listed, m)
			}
		}
		r.Reason = scrub(r.Reason)
	}
	return listed
}

// countReasons counts a node once for a reason that its verdict repeats.
func countReasons(verdicts []*verdict) (rejections []schema.Rejection) {
	type key struct{ plugin, reason string }
	type counted struct {
		index int
		last  *verdict
	}
	seen := map[key]counted{}
	for _, v := range verdicts {
		for _, reason := range v.reasons {
			c, known := seen[key{v.plugin, reason}]
			if !known {
				c.index = len(rejections)
				rejections = append(rejections, schema.Rejection{Plugin: v.plugin, Reason: reason})
			}
			if c.last != v {
				rejections[c.index].Count += v.nodes
				seen[key{v.plugin, reason}] = counted{index: c.index, last: v}
			}
		}
	}
	return rejections
}

func (b *builder) describeRejected(m miss) schema.RejectedNode {
	record := schema.RejectedNode{Node: m.name, Plugin: m.group.plugin, Reasons: scrubAll(m.status.Reasons())}
	record.Evidence = b.inspector.Rejected(b.nodeOf(m.rejection), m.status)
	b.inspector.Describe(m.others, &record)
	return record
}

func (b *builder) addRejectedFocus() {
	if b.focus == "" || slices.ContainsFunc(b.cycle.RejectedNodes, func(n schema.RejectedNode) bool { return n.Node == b.focus }) {
		return
	}
	if at := slices.IndexFunc(b.search.rejections, func(r rejection) bool { return r.name == b.focus }); at >= 0 {
		r := &b.search.rejections[at]
		m := miss{rejection: r, group: r.group, others: b.inspector.Reevaluate(b.nodeOf(r), r.group.plugin)}
		b.cycle.RejectedNodes = append(b.cycle.RejectedNodes, b.describeRejected(m))
	}
}

func scrubAll(reasons []string) []string {
	scrubbed := make([]string, min(len(reasons), maxReasons))
	for i := range scrubbed {
		scrubbed[i] = schema.Clip(scrub(reasons[i]), 256)
	}
	if len(reasons) > maxReasons {
		scrubbed = append(scrubbed, fmt.Sprintf("and %d more", len(reasons)-maxReasons))
	}
	return scrubbed
}

func (b *builder) nameAllRejected(verdicts []*verdict) {
	c := b.cycle
	room := tableBytes
	if c.Ranking != nil {
		for _, row := range c.Ranking.Rows {
			room -= schema.RowBytes(row.Node, len(row.Scores))
		}
	}
	for _, v := range verdicts {
		v.names = make([]string, 0, v.nodes)
	}
	for _, r := range b.search.rejections {
		room -= schema.RowBytes(r.name, 0)
		if room < 0 {
			c.NamesCut++
		} else {
			verdicts[r.verdict].names = append(verdicts[r.verdict].names, r.name)
		}
	}
	for _, v := range verdicts {
		if len(v.names) > 0 {
			c.AllRejected = append(c.AllRejected, schema.RejectedGroup{Plugin: v.plugin, Reasons: scrubAll(v.reasons), Nodes: v.names})
		}
	}
}
