package export

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func newSpan() schema.Span {
	return schema.Span{ID: schema.NewSpanID(), Start: time.Now(), End: time.Now()}
}

func newPod() schema.Pod {
	uid := uuid.New().String()
	return schema.Pod{Namespace: "default", Name: "web-" + uid[:16], UID: uid}
}

// hold is a record of one span, which has its message twice.
func hold(message int) schema.Record {
	return schema.Record{Pod: newPod(), Hold: &schema.Hold{Span: newSpan(), Message: strings.Repeat("x", message)}}
}

func withPhases(phases, message int) schema.Record {
	c := &schema.Cycle{Span: newSpan(), Outcome: schema.Outcome{Result: schema.Success}}
	for range phases {
		c.Phases = append(c.Phases, schema.Phase{Span: newSpan(), Name: schema.Filter, Message: strings.Repeat("x", message)})
	}
	return schema.Record{Pod: newPod(), Cycle: c}
}

var plugins = []string{"NodeResourcesFit", "NodeResourcesBalancedAllocation", "TaintToleration", "VolumeBinding", "DynamicResources", "ImageLocality"}

var nodeNames = func() (names []string) {
	for i := range 500 {
		names = append(names, fmt.Sprintf("%040d", i))
	}
	return names
}()

// placedPod is like what the recorder makes of a pod for which 500 nodes were scored.
func placedPod(level schema.Level) []schema.Record {
	c := &schema.Cycle{
		Span: newSpan(), Outcome: schema.Outcome{Result: schema.Success}, SelectedNode: nodeNames[0], Profile: "default-scheduler",
		Attempt: 1, Level: level, Path: schema.Scored, Queue: schema.Queue{Wait: 1.25, Active: 1.25},
		Nodes:    schema.NodeCounts{Total: 5000, Evaluated: 500, Feasible: 500, Scored: 500},
		Decision: &schema.Decision{DecidedBy: plugins[0], Margin: 2, TiedNodes: 1, PluginsCut: 3},
	}
	b := &schema.Binding{Span: newSpan(), Outcome: c.Outcome, Events: []schema.Event{{Reason: "Scheduled", Text: "Successfully assigned default/web to " + c.SelectedNode}}}
	listed := map[schema.Level]int{schema.Top: 3, schema.Detail: 6, schema.Full: 10}[level]
	c.Top = make([]schema.RankedNode, listed)
	for i := range c.Top {
		c.Top[i] = schema.RankedNode{Node: nodeNames[i], Score: 470, Plugins: scores(min(listed, len(plugins)))}
	}
	if level != schema.Top {
		addDetail(c, b)
	}
	var table *schema.TableMemory
	if level == schema.Full {
		c.Ranking = &schema.Ranking{Plugins: plugins}
		table = c.Ranking.Grow(len(nodeNames))
		for i, row := range slices.Collect(slices.Chunk(table.Cells, len(plugins))) {
			copy(row, []int64{97, 74, 300})
			c.Ranking.Rows = append(c.Ranking.Rows, schema.Row{Node: nodeNames[i], Total: int64(470 - i%40), Scores: row})
		}
	}
	pod := newPod()
	return []schema.Record{{Pod: pod, Cycle: c, Table: table}, {Pod: pod, Binding: b, Reserved: schema.Reservation{Cycle: c.ID, Node: c.SelectedNode}}}
}

func scores(count int) []schema.PluginScore {
	all := make([]schema.PluginScore, count)
	for i := range all {
		all[i] = schema.PluginScore{Plugin: plugins[i], Value: 75}
	}
	return all
}

func addDetail(c *schema.Cycle, b *schema.Binding) {
	c.Decision.Weights = scores(len(plugins))
	for _, name := range nodeNames[:6] {
		node := schema.ScoredNode{Node: name, Raw: scores(len(plugins))}
		for _, resource := range []string{"cpu", "memory"} {
			usage := &schema.Usage{Resource: resource, Weight: 1, Asked: "100m", Requested: "1200m", Counted: "1200m", Allocatable: "16"}
			node.Evidence = append(node.Evidence, schema.Evidence{Plugin: plugins[0], Usage: usage})
		}
		c.ScoredNodes = append(c.ScoredNodes, node)
	}
	phase := func(name schema.PhaseName) schema.Phase {
		p := schema.Phase{Span: newSpan(), Name: name}
		for _, plugin := range plugins[:4] {
			p.Times = append(p.Times, schema.PluginTime{Plugin: plugin, Millis: 0.012})
		}
		return p
	}
	for _, name := range []schema.PhaseName{schema.PreFilter, schema.Filter, schema.PreScore, schema.Score, schema.Reserve} {
		c.Phases = append(c.Phases, phase(name))
	}
	b.Phases = []schema.Phase{phase(schema.Bind)}
}
