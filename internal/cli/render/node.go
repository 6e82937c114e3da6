package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

// maxConsumers applies if the screen has enough rows.
const maxConsumers = 8

// nodePage is a page about a node, with bounds on its lists.
type nodePage struct {
	*page
	namespace                  string
	maxConsumers, shownReasons int
}

// Node prints the requests on a node by workload, and then why pods selected it, if it is busy, or else skipped it.
func Node(n *report.Node, view View) string {
	for shown := maxConsumers; ; shown-- {
		p := nodePage{page: newPage(view), namespace: n.Namespace, maxConsumers: shown, shownReasons: shown - 1}
		p.writeNode(n)
		if view.Details || p.screenRows() <= screenRows || p.shownReasons == 1 {
			return p.out.String()
		}
	}
}

func (p nodePage) writeNode(n *report.Node) {
	p.paragraph(bold, "", "%s", n.Summary)
	p.gap()
	p.writeRootCauseStep(n.RootCause)
	var topology, allocated []string
	if n.Zone != "" {
		topology = append(topology, "zone "+n.Zone)
	}
	if n.Pool != "" {
		topology = append(topology, "pool "+n.Pool)
	}
	if len(topology) > 0 {
		p.field("In", "%s", strings.Join(topology, ", "))
	}
	for _, r := range n.Resources {
		allocated = append(allocated, fmt.Sprintf("%s %s of %s (%d%%)", r.Name, r.Requested, r.Allocatable, r.Percent))
	}
	p.field("Allocated", "%s", strings.Join(allocated, ", "))
	p.writeConsumers(n)

	isBusy := n.Load == report.LoadBusy || n.Load == report.LoadFull
	if isBusy || p.Details || n.Load == report.LoadLight {
		p.writeReasons("Why its pods were scheduled here", n.SelectedBy, true)
	}
	if !isBusy || p.Details {
		pending := slices.DeleteFunc(slices.Clone(n.SkippedBy), func(r report.NodeReason) bool { return !r.Pending })
		p.writeReasons("Why Pending pods do not take it", pending, false)
		p.writeReasons("Why the newest pods are elsewhere", n.SkippedBy[len(pending):], false)
		if n.Assumed != nil && len(n.SkippedBy) == 0 {
			p.heading("No pod is Pending, and no other node has pods that could have come here.")
		}
	}
	p.writeSources(n.Assumed, "one pod of each workload as things stand now", n.Notes)
}

func (p nodePage) writeConsumers(use *report.Node) {
	consumers := getVisible(p.page, use.Consumers, p.maxConsumers)
	if len(consumers) == 0 {
		return
	}
	cells := func(header string, cell func(report.Consumer) string) []string {
		all := []string{header}
		for _, consumer := range consumers {
			all = append(all, cell(consumer))
		}
		return all
	}
	columns := []column{{cells: cells("PODS", func(h report.Consumer) string { return strconv.Itoa(h.Count) }), right: true}}
	for _, r := range use.Resources {
		if r.Name != v1.ResourcePods && r.Requested != "0" {
			columns = append(columns, column{cells: cells(strings.ToUpper(string(r.Name)), func(h report.Consumer) string { return h.Requests[r.Name] }), right: true})
		}
	}
	p.heading("Requests by workload")
	p.rows(append(columns, column{cells: cells("WORKLOAD", func(h report.Consumer) string { return workloadName(h.Workload, p.namespace) })}))
	if more := len(use.Consumers) - len(consumers); more > 0 {
		p.paragraph(dim, "  ", "and %s; --details lists all", narrate.Count(more, "more workload"))
	}
}

var sourceMarks = map[report.Source]string{report.Recorded: " (from traces)", report.Replayed: " (as things stand now)"}

func (p nodePage) writeReasons(heading string, reasons []report.NodeReason, markSource bool) {
	if len(reasons) == 0 {
		return
	}
	p.heading("%s", heading)
	visible := getVisible(p.page, reasons, p.shownReasons)
	for _, reason := range visible {
		text := reason.Text
		if markSource {
			text += sourceMarks[reason.Source]
		}
		limit := len(getVisible(p.page, reason.Workloads, 2))
		p.paragraph(plain, fmt.Sprintf("%6d  ", reason.Count), "%s: %s", text, formatWorkloads(reason.Workloads, p.namespace, limit))
	}
	if more := len(reasons) - len(visible); more > 0 {
		p.paragraph(dim, "  ", "and %s; --details lists all", narrate.Count(more, "more reason"))
	}
}
