package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// These bound the lists in the default view of what-if.
const (
	maxWhatIfRows    = 6
	maxWhatIfEntries = 3
	maxWhatIfPods    = 2
)

// Fit formats the report of what-if's apply and scale. Workloads outside the namespace get theirs.
func Fit(f *report.Fit, namespace string, view View) string {
	p := newPage(view)
	p.paragraph(bold, "", "%s", f.Summary)
	if f.Capacity == nil && (len(f.Workloads) > 1 || len(f.Workloads) == 1 && f.Workloads[0].Removed > 0) {
		p.gap()
		p.writeWorkloadCounts(f.Workloads, namespace, true)
	}
	p.writeAssignments(f.WhatIf, namespace)
	for _, stall := range getVisible(p, f.Stalls, maxWhatIfEntries) {
		p.paragraph(yellow, labelOf("Stall"), "%s", stall.Text)
	}
	for _, refusal := range getVisible(p, f.Refusals, maxWhatIfEntries) {
		p.paragraph(yellow, labelOf("Denied"), "%s: %s", workloadName(refusal.Workload, namespace), refusal.Message)
	}
	for _, hpa := range getVisible(p, f.Autoscalers, maxWhatIfEntries) {
		atMax := fmt.Sprintf("its maxReplicas %d was not simulated", hpa.MaxReplicas)
		if hpa.ScheduledAtMax != nil {
			atMax = fmt.Sprintf("at its maxReplicas, %d of %d pods fit", *hpa.ScheduledAtMax, hpa.MaxReplicas)
		}
		p.field("HPA", "%s was counted with at least its minReplicas %d; %s", workloadName(hpa.Workload, namespace), hpa.MinReplicas, atMax)
	}
	if f.Capacity != nil && len(f.Capacity.Nodes) > 0 {
		p.heading("For the next pod")
		p.writeNodeCauses(f.Capacity.Nodes)
	}
	var notes []string
	for _, row := range f.Workloads {
		if row.Note != "" {
			notes = append(notes, workloadName(row.Workload, namespace)+": "+row.Note)
		}
	}
	if len(f.Unchecked) > 0 {
		notes = append(notes, "Not checked, though they may create pods: "+p.formatNames(f.Unchecked, maxWhatIfRows)+".")
	}
	return p.endWhatIf(f.WhatIf, namespace, notes)
}

// Drain formats the report of what-if's drain.
func Drain(d *report.Drain, namespace string, view View) string {
	p := newPage(view)
	p.paragraph(bold, "", "%s", d.Summary)
	if len(d.PDBs)+len(d.RequiredFlags)+len(d.Lost)+len(d.Terminating)+len(d.Returning) > 0 {
		p.gap()
	}
	for _, pdb := range getVisible(p, d.PDBs, maxWhatIfEntries) {
		owner := ""
		if pdb.Owner != nil {
			owner = fmt.Sprintf(" %s %s owns the PDB, and is the object to change.", pdb.Owner.Kind, pdb.Owner.Name)
		}
		p.paragraph(yellow, labelOf("PDB"), "%s/%s blocks %s (%s): %s. Of those, %d would find another node.%s",
			pdb.Namespace, pdb.Name, narrate.Count(len(pdb.Pods), "pod"), p.formatNames(pdb.Pods, maxWhatIfPods), pdb.Cause, pdb.WouldFit, owner)
		if p.Details {
			p.writeAdvice(pdb.Advice)
		} else {
			p.writeFirstAdvice(pdb.Advice)
		}
	}
	p.writeOmitted(len(d.PDBs), maxWhatIfEntries, "PDB")
	requiresForce := false
	for _, flag := range d.RequiredFlags {
		p.paragraph(yellow, labelOf("Needs"), "%s for %s %s: %s", flag.Flag, narrate.Count(len(flag.Pods), "pod"), flag.Cause, p.formatNames(flag.Pods, maxWhatIfPods))
		requiresForce = requiresForce || flag.Flag == "--force"
	}
	if len(d.Lost) > 0 && !requiresForce {
		p.paragraph(yellow, labelOf("Lost"), "%s with no controller to create another: %s", narrate.Count(len(d.Lost), "pod"), p.formatNames(d.Lost, maxWhatIfPods))
	}
	if len(d.Terminating) > 0 {
		p.paragraph(yellow, labelOf("Stuck"), "Terminating on a node that is not Ready: %s", p.formatNames(d.Terminating, maxWhatIfPods))
	}
	if len(d.Returning) > 0 {
		p.paragraph(yellow, labelOf("Return"), "Replaced on a drained node, by spec.nodeName or a toleration of the cordon: %s", p.formatNames(d.Returning, maxWhatIfPods))
	}
	if len(d.Workloads) > 0 {
		p.gap()
		p.writeWorkloadCounts(d.Workloads, namespace, false)
	}
	p.writeAssignments(d.WhatIf, namespace)
	if len(d.Staying) > 0 {
		if d.Scheduled == 0 {
			p.gap()
		}
		p.field("Stay", "%s of DaemonSets, or static", narrate.Count(len(d.Staying), "pod"))
	}
	return p.endWhatIf(d.WhatIf, namespace, nil)
}

// Comparison formats the report of what-if's config.
func Comparison(c *report.Comparison, namespace string, view View) string {
	p := newPage(view)
	p.paragraph(bold, "", "%s", c.Summary)
	p.gap()
	layouts := []report.Layout{c.Now, c.Today, c.Proposed}
	columns := []column{{cells: []string{""}}, {cells: []string{"AS IT IS"}, right: true}, {cells: []string{"TODAY'S PROFILE"}, right: true}, {cells: []string{"THIS ONE"}, right: true}}
	row := func(name, unit string, getValue func(report.Layout) int) {
		columns[0].cells = append(columns[0].cells, name)
		for i, layout := range layouts {
			columns[i+1].cells = append(columns[i+1].cells, strconv.Itoa(getValue(layout))+unit)
		}
	}
	addDomains := func(kind string, getDomains func(report.Layout) []report.Domain) {
		domains := slices.SortedFunc(slices.Values(getDomains(c.Now)), func(a, b report.Domain) int { return cmp.Compare(a.Name, b.Name) })
		for _, domain := range getVisible(p, domains, maxWhatIfRows) {
			row(fmt.Sprintf("Pods in %s %s", kind, cmp.Or(domain.Name, "none")), "", func(l report.Layout) int { return countPodsIn(getDomains(l), domain.Name) })
		}
	}
	row("Nodes in use", "", func(l report.Layout) int { return l.NodesInUse })
	row("CPU requested on those", "%", func(l report.Layout) int { return l.CPUPercent })
	row("Memory requested on those", "%", func(l report.Layout) int { return l.MemoryPercent })
	row("Pods left over", "", func(l report.Layout) int { return l.Pending })
	addDomains("zone", func(l report.Layout) []report.Domain { return l.Zones })
	if len(c.Now.Zones) > 1 {
		row("Workloads with all pods in one zone", "", func(l report.Layout) int { return l.InOneZone })
	}
	if p.Details {
		addDomains("pool", func(l report.Layout) []report.Domain { return l.Pools })
	}
	p.table(columns[:1], columns[1:]...)
	p.writeVictims(c.Victims, namespace)
	today := "the default"
	if from := c.AssumedToday.ProfileFrom; from != "" {
		today = from
	}
	return p.endWhatIf(c.WhatIf, namespace, []string{
		"Today's profile was taken to be " + today + ". Pods of DaemonSets, bare pods and volumes stay where they are. A new profile moves no running pod by itself.",
	})
}

func countPodsIn(domains []report.Domain, name string) int {
	if index := slices.IndexFunc(domains, func(domain report.Domain) bool { return domain.Name == name }); index >= 0 {
		return domains[index].Pods
	}
	return 0
}

func (p *page) writeOmitted(count, limit int, noun string) {
	if count > limit && !p.Details {
		p.paragraph(dim, "  ", "and %s; --details lists all", narrate.Count(count-limit, "more "+noun))
	}
}

func (p *page) formatNames(names []string, limit int) string {
	some := getVisible(p, names, limit)
	if len(some) < len(names) {
		return fmt.Sprintf("%s, and %d more", strings.Join(some, ", "), len(names)-len(some))
	}
	return strings.Join(some, ", ")
}

// writeWorkloadCounts has those with the most pods left over first.
func (p *page) writeWorkloadCounts(rows []report.WorkloadFit, namespace string, withKept bool) {
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b report.WorkloadFit) int { return b.Pending - a.Pending })
	columns := []column{{cells: []string{"WORKLOAD"}}}
	for _, row := range getVisible(p, rows, maxWhatIfRows) {
		columns[0].cells = append(columns[0].cells, workloadName(row.Workload, namespace))
	}
	add := func(header string, getValue func(report.WorkloadFit) int) {
		c := column{cells: []string{header}, right: true}
		for _, row := range getVisible(p, rows, maxWhatIfRows) {
			c.cells = append(c.cells, strconv.Itoa(getValue(row)))
		}
		columns = append(columns, c)
	}
	add("FIT", func(row report.WorkloadFit) int { return row.Scheduled })
	add("UNSCHEDULABLE", func(row report.WorkloadFit) int { return row.Pending })
	if withKept && slices.ContainsFunc(rows, func(row report.WorkloadFit) bool { return row.Kept+row.Removed > 0 }) {
		add("OLD PODS KEPT", func(row report.WorkloadFit) int { return row.Kept })
		add("DELETED", func(row report.WorkloadFit) int { return row.Removed })
	}
	p.table(columns[:1], columns[1:]...)
	p.writeOmitted(len(rows), maxWhatIfRows, "workload")
}

func (p *page) writeAssignments(r report.WhatIf, namespace string) {
	if r.Scheduled == 0 {
		return
	}
	nodes := map[string]bool{}
	for _, pod := range r.Pods {
		if pod.Node != "" {
			nodes[pod.Node] = true
		}
	}
	p.gap()
	if len(nodes) == 1 {
		index := slices.IndexFunc(r.Pods, func(pod report.PodAssignment) bool { return pod.Node != "" })
		p.field("Node", "%s", r.Pods[index].Node)
	} else {
		p.field("Nodes", "%s on %d nodes", narrate.Count(r.Scheduled, "pod"), len(nodes))
	}
	p.placement(r.Placement)
	p.writeVictims(r.Victims, namespace)
}

// writeVictims prints a line for each workload, in the order of their first loss.
func (p *page) writeVictims(victims []report.PreemptedPod, namespace string) {
	groups := kube.GroupBy(victims, func(victim report.PreemptedPod) kube.Workload { return victim.Workload })
	label := "Evicts"
	for _, group := range getVisible(p, groups, maxWhatIfEntries) {
		var names []string
		moved := 0
		for _, victim := range group {
			_, name, _ := strings.Cut(victim.Pod, "/")
			names = append(names, name)
			if victim.ReplacementNode != "" {
				moved++
			}
		}
		first := group[0]
		if first.IsLost {
			p.paragraph(yellow, labelOf(label), "%s (priority %d), which no controller creates again", workloadName(first.Workload, namespace), first.Priority)
		} else {
			p.paragraph(yellow, labelOf(label), "%s of %s (priority %d), of which %d would run elsewhere: %s",
				narrate.Count(len(group), "pod"), workloadName(first.Workload, namespace), first.Priority, moved, p.formatNames(names, maxWhatIfPods))
		}
		label = ""
	}
	p.writeOmitted(len(groups), maxWhatIfEntries, "workload")
}

func (p *page) writeNodeCauses(causes []schema.Cause) {
	for _, cause := range getVisible(p, causes, maxWhatIfRows) {
		text := narrate.Cause(cause)
		if domains := narrate.Places(cause); domains != "" {
			text += "; in " + domains
		}
		p.paragraph(plain, "  - ", "%s", text)
	}
	p.writeOmitted(len(causes), maxWhatIfRows, "cause")
}

// endWhatIf adds the pods that get no node, and the assumptions.
func (p *page) endWhatIf(r report.WhatIf, namespace string, notes []string) string {
	for _, untried := range getVisible(p, r.Untried, maxWhatIfEntries) {
		p.heading("%s %s", report.FormatPodsAre(untried.Count), untried.Cause)
		p.field("Pods", "%s", workloadName(untried.Workload, namespace))
	}
	p.writeOmitted(len(r.Untried), maxWhatIfEntries, "workload")

	foot := newPage(p.View)
	if p.Details && len(r.Pods) > 0 {
		foot.gap()
		foot.writePodNodes(r.Pods)
	}
	foot.gap()
	foot.assumed(r.Assumed, "on a copy of the cluster")
	if r.Ties != "" {
		foot.field("Ties", "%s", r.Ties)
	}
	if all := slices.Concat(r.Notes, notes); len(all) > 0 {
		foot.field("Note", "%s", strings.Join(all, " "))
	}
	p.groups(report.PendingPods{Groups: r.Groups}, namespace, foot.screenRows())
	return p.out.String() + foot.out.String()
}

func (p *page) writePodNodes(pods []report.PodAssignment) {
	names := column{cells: []string{"POD"}}
	nodes := column{cells: []string{"NODE"}}
	for _, pod := range pods {
		names.cells = append(names.cells, pod.Pod)
		nodes.cells = append(nodes.cells, cmp.Or(pod.Node, "none"))
	}
	p.table([]column{names}, nodes)
}
