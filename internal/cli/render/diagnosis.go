package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/internal/report"
)

// maxCountsPerLine bounds writeCountLine.
const maxCountsPerLine = 3

// formatDiagnosis shows what is wrong with a workload, then its Pending pods, then where the others are.
func formatDiagnosis(w *report.Workload, view View) string {
	head := newPage(view)
	head.paragraph(bold, "", "%s", w.Summary)
	head.writeStatus(w.Status, w.Summary)
	head.writeRootCauseStep(w.RootCause)

	body := newPage(view)
	body.placement(w.Placement)
	body.writeNodes(w)
	body.writeDecidedBy(w)
	foot := newPage(view)
	if body.countLines() > 0 {
		foot.gap()
		foot.out.WriteString(body.out.String())
	}
	foot.writeSources(w.Assumed, "as things stand now", w.Notes)

	head.groups(w.PendingPods, w.Namespace, foot.screenRows())
	return head.out.String() + foot.out.String()
}

func (p *page) writeStatus(s *report.ControllerStatus, summary string) {
	p.gap()
	p.field("Pods", "%s", formatCounts(s.ReplicaCounts))
	for _, revision := range s.Revisions {
		age := "old"
		if revision.Current {
			age = "new"
		}
		p.field("", "revision %s (%s): %s", revision.Name, age, formatCounts(revision.ReplicaCounts))
	}
	if s.Halt != "" && !strings.Contains(summary, s.Halt) {
		p.writeNotes([]string{"It " + s.Halt + "."})
	}
	p.writeNotes(s.Remarks)
}

func formatCounts(c report.ReplicaCounts) string {
	var parts []string
	if c.Desired != nil {
		parts = append(parts, fmt.Sprint(*c.Desired, " wanted"))
	}
	parts = append(parts, fmt.Sprint(c.Existing, " existing"))
	add := func(n int, state string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", state))
		}
	}
	add(c.Ready, "Ready")
	add(c.Existing-c.Pending-c.Ready, "placed but not Ready")
	add(c.Pending, "Pending")
	add(c.Terminating, "terminating")
	add(c.Terminal, "ended")
	return strings.Join(parts, ", ")
}

// writeNodes names only the node with the most pods, since node names are long.
func (p *page) writeNodes(w *report.Workload) {
	switch {
	case len(w.Nodes) < 2 || p.Details:
		p.writeCountLine("Nodes", "", w.Nodes)
	case w.Nodes[0].Pods == w.Nodes[len(w.Nodes)-1].Pods:
		p.field("Nodes", "%d on each of %d nodes", w.Nodes[0].Pods, len(w.Nodes))
	default:
		p.field("Nodes", "%d nodes; the most, %d, on %s", len(w.Nodes), w.Nodes[0].Pods, w.Nodes[0].Name)
	}
}

func (p *page) writeCountLine(label, lead string, counts []report.PodCount) {
	var parts []string
	for i, count := range counts {
		if i == maxCountsPerLine && !p.Details {
			parts = append(parts, fmt.Sprintf("and %d more", len(counts)-i))
			break
		}
		parts = append(parts, fmt.Sprintf("%s (%d)", count.Name, count.Pods))
	}
	if len(parts) > 0 {
		p.field(label, "%s%s", lead, strings.Join(parts, ", "))
	}
}

// writeDecidedBy prints nothing on a cluster without traces.
func (p *page) writeDecidedBy(w *report.Workload) {
	if slices.ContainsFunc(w.Pods, func(m report.Member) bool { return m.Traced && m.Node != "" }) {
		p.writeCountLine("Traces", "what decided: ", w.DecidedBy)
	}
}

// maxDomains bounds the zones, and the pools, on a line.
const maxDomains = 8

// placement prints every zone, since an empty one is significant, and the pools that have pods.
func (p *page) placement(counts report.Placement) {
	p.writeDomains("Zones", counts.Zones)
	used := counts.Pools
	for len(used) > 0 && used[len(used)-1].Pods == 0 && !p.Details {
		used = used[:len(used)-1]
	}
	p.writeDomains("Pools", used)
	if imbalance := counts.Imbalance; imbalance != nil {
		p.paragraph(yellow, labelOf("Uneven"), "%s", strings.TrimSpace(imbalance.Text+" "+imbalance.History))
	}
}

func (p *page) writeDomains(label string, domains []report.Domain) {
	var parts []string
	for i, domain := range domains {
		if i == maxDomains && !p.Details {
			parts = append(parts, fmt.Sprintf("and %d more", len(domains)-i))
			break
		}
		parts = append(parts, fmt.Sprintf("%d in %s", domain.Pods, cmp.Or(domain.Name, "none")))
	}
	if len(parts) > 0 {
		p.field(label, "%s", strings.Join(parts, ", "))
	}
}
