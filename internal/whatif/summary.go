package whatif

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

func formatFit(f *report.Fit) string {
	total, removed := f.Scheduled+f.Pending, 0
	for _, row := range f.Workloads {
		removed += row.Removed
	}
	var text string
	switch {
	case f.Kept == total && removed > 0:
		text = fmt.Sprintf("No new pod is needed: %s would be deleted, and %d would stay", narrate.Count(removed, "pod"), total)
	case total == 0:
		text = "No pods are asked for"
	case f.Kept == total && !f.Succeeds():
		text = "No new pod is created"
	case f.Kept == total:
		text = fmt.Sprintf("No new pod is needed: the %s would stay", narrate.Count(total, "running pod"))
	case total == 1 && f.Scheduled == 1:
		text = "The pod fits"
	case total == 1:
		text = "The pod does not fit"
	case f.Pending == 0:
		text = fmt.Sprintf("All %d pods fit", total)
	case f.Scheduled == 0:
		text = fmt.Sprintf("None of the %d pods fits", total)
	default:
		text = fmt.Sprintf("Only %d of %d pods fit", f.Scheduled, total)
	}
	if f.Kept > 0 && f.Kept < total {
		text += fmt.Sprintf(" (%d running now, %d new)", f.Kept, f.Scheduled-f.Kept)
	}
	text += formatPreemption(&f.WhatIf) + "."
	if len(f.Stalls) > 0 {
		text = narrate.Count(len(f.Stalls), "rollout") + " would stall. " + text
	}
	if len(f.Refusals) > 0 {
		text = "The API server would refuse " + narrate.Count(len(f.Refusals), "object") + ". " + text
	}
	if len(f.Unchecked) > 0 {
		text += " Not checked: " + narrate.Count(len(f.Unchecked), "object") + " that may create pods."
	}
	return text
}

func formatPreemption(w *report.WhatIf) (text string) {
	if len(w.Victims) > 0 {
		text = ", by preempting " + narrate.Count(len(w.Victims), "pod")
	}
	if stranded := w.CountStrandedVictims(); stranded > 0 {
		text += fmt.Sprintf(", of which %d would not run again", stranded)
	}
	return text
}

func formatCapacity(c *report.Capacity, workload kube.Workload, victims []report.PreemptedPod) string {
	additional := narrate.Count(c.Additional, "more pod")
	switch {
	case c.Additional == 0:
		additional = "no more pods"
	case c.Cause == "":
		additional = "at least " + additional
	}
	text := fmt.Sprintf("There is room for %s of %s, beside the %d running", additional, workload, c.Running)
	if len(victims) > 0 {
		text += fmt.Sprintf(": %d as things are, and %d by preempting %s", c.WithoutPreemption, c.Additional-c.WithoutPreemption, narrate.Count(len(victims), "pod"))
	}
	if c.Cause == "" {
		return text + ". The count stops there."
	}
	return text + ". The next is " + c.Cause + "."
}

func formatDrain(d *report.Drain) string {
	subject := d.Nodes[0]
	if len(d.Nodes) > 1 {
		subject = fmt.Sprintf("the %d nodes", len(d.Nodes))
	}
	refusedPods := sets.New[string]()
	for _, flag := range d.RequiredFlags {
		refusedPods.Insert(flag.Pods...)
	}
	var blockers []string
	addBlocker := func(count int, noun, suffix string) {
		if count > 0 {
			blockers = append(blockers, narrate.Count(count, noun)+suffix)
		}
	}
	addBlocker(len(d.PDBs), "disruption budget", "")
	addBlocker(len(refusedPods), "pod", " that kubectl drain does not evict unless told to")
	addBlocker(len(d.Terminating), "pod", " that no kubelet terminates")
	total, moved := d.Scheduled+d.Pending, d.Scheduled-len(d.Returning)
	var moves string
	switch {
	case total == 0:
		moves = "no pod is moved"
	case total == 1 && moved == 1:
		moves = "the evicted pod finds another node"
	case total == 1:
		moves = "the evicted pod runs on no other node"
	case moved == total:
		moves = fmt.Sprintf("all %d evicted pods find another node", total)
	case moved == 0:
		moves = fmt.Sprintf("none of the %d evicted pods runs on another node", total)
	default:
		moves = fmt.Sprintf("only %d of %d evicted pods would run on another node", moved, total)
	}
	moves += formatPreemption(&d.WhatIf)
	switch {
	case len(blockers) > 0:
		return fmt.Sprintf("The drain of %s would be stopped by %s. Apart from that, %s.", subject, strings.Join(blockers, ", and by "), moves)
	case d.Pending+d.CountStrandedVictims() > 0:
		return fmt.Sprintf("The drain of %s would leave pods without a node: %s.", subject, moves)
	case len(d.Returning) > 0:
		return fmt.Sprintf("The drain of %s would leave pods there: %s.", subject, moves)
	}
	return fmt.Sprintf("The drain of %s would go through: %s.", subject, moves)
}

func formatComparison(c *report.Comparison) string {
	total := c.Scheduled + c.Pending
	if total == 0 {
		return "No workload has pods to place."
	}
	text := fmt.Sprintf("Placed afresh, the workloads' %s would use %d of %s under this configuration, and %d under today's.",
		narrate.Count(total, "pod"), c.Proposed.NodesInUse, narrate.Count(c.Proposed.Nodes, "node"), c.Today.NodesInUse)
	if c.Pending == 0 && c.Today.Pending == 0 {
		return text + " All fit under both."
	}
	return text + fmt.Sprintf(" It leaves %s over, and today's %d.", narrate.Count(c.Pending, "pod"), c.Today.Pending)
}
