package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
)

const (
	// shownWorkloads are named for each group.
	shownWorkloads = 4
	// shownGroups bounds the groups that get more than one row without Details.
	shownGroups = 10
)

// Groups shows the Pending pods by cause.
func Groups(g *report.Groups, view View) string {
	head := newPage(view)
	head.paragraph(bold, "", "%s", g.Summary)
	foot := newPage(view)
	if len(g.Groups) > 0 {
		foot.writeSources(g.Assumed, "as things stand now", g.Notes)
	} else {
		foot.writeNotes(g.Notes)
	}
	head.groups(g.PendingPods, g.Namespace, foot.screenRows())
	return head.out.String() + foot.out.String()
}

// writeSources ends a report on several pods.
func (p *page) writeSources(assumed *report.Assumed, how string, notes []string) {
	if assumed != nil || len(notes) > 0 {
		p.gap()
	}
	p.assumed(assumed, how)
	p.writeNotes(notes)
}

func (p *page) writeNotes(notes []string) {
	for _, note := range notes {
		p.paragraph(yellow, labelOf("Note"), "%s", note)
	}
}

// screenRows returns the number of terminal rows that the page has so far.
func (p *page) screenRows() int { return p.countRows(p.out.String()) }

// groupForm is how much of a group is shown. Each has more than the one before.
type groupForm int

const (
	causeOnly groupForm = iota
	// withFix has the cause and the workloads on one line.
	withFix
	withCommands
	withExample
	fullForm
)

// groups prints as much of summary as leaves rowsAfter rows of the screen. Larger groups keep more detail. A workload
// outside namespace is printed with its own.
func (p *page) groups(summary report.PendingPods, namespace string, rowsAfter int) {
	forms := slices.Repeat([]groupForm{withExample}, min(len(summary.Groups), shownGroups))
	forms = append(forms, slices.Repeat([]groupForm{causeOnly}, len(summary.Groups)-len(forms))...)
	if p.Details {
		forms = slices.Repeat([]groupForm{fullForm}, len(summary.Groups))
	}
	for {
		draft := newPage(p.View)
		draft.writeGroupsAs(summary, namespace, forms)
		if p.Details || p.screenRows()+draft.screenRows()+rowsAfter <= screenRows || !shorten(forms) {
			p.out.WriteString(draft.out.String())
			return
		}
	}
}

// shorten reduces the last of the longest forms. It returns false if none can be reduced.
func shorten(forms []groupForm) bool {
	if len(forms) == 0 || forms[0] == causeOnly {
		return false
	}
	last := 0
	for last+1 < len(forms) && forms[last+1] == forms[0] {
		last++
	}
	if last == 0 && forms[0] == withFix {
		return false
	}
	forms[last]--
	return true
}

func (p *page) writeGroupsAs(summary report.PendingPods, namespace string, forms []groupForm) {
	hidesFix := false
	for i, form := range forms {
		group := summary.Groups[i]
		if i == 0 || forms[i-1] > withFix {
			p.gap()
		}
		p.writeGroup(group, namespace, form)
		hidesFix = hidesFix || len(group.Fixes) > 0 && form < withCommands || len(group.Fixes) > 1 && form < fullForm
	}
	if hidesFix {
		p.paragraph(dim, "", "--details has every fix with its commands.")
	}
	p.writeNotes(summary.Truncations)
}

func (p *page) writeGroup(g report.Group, namespace string, form groupForm) {
	title := report.FormatPodsAre(g.Count) + " " + p.abbreviate(g.Cause)
	if len(g.Unavailable) > 0 {
		title = "[no Ready pod] " + title
	}
	switch form {
	case causeOnly:
		p.paragraph(bold, "", "%s: %s", title, formatWorkloads(g.Workloads, namespace, 1))
		return
	case withFix:
		p.paragraph(bold, "", "%s: %s", title, formatWorkloads(g.Workloads, namespace, 2))
	case fullForm:
		p.paragraph(bold, "", "%s", title)
		p.field("Pods", "%s%s", formatWorkloads(g.Workloads, namespace, len(g.Workloads)), formatAge(g))
	default:
		p.paragraph(bold, "", "%s", title)
		p.field("Pods", "%s%s", formatWorkloads(g.Workloads, namespace, shownWorkloads), formatAge(g))
	}
	if g.RootCause != nil {
		p.field("Cause", "%s", g.RootCause.Text)
	}
	if form >= withExample {
		p.writeExample(g.Example, form)
	}
	p.writeRootCauseStep(g.RootCause)
	switch {
	case form == fullForm:
		p.writeAdvice(g.Advice)
	case len(g.Fixes) > 0 && form == withFix:
		p.paragraph(green, labelOf("Fix"), "%s %s", g.Fixes[0].Text, formatShortSimulation(g.Fixes[0]))
	default:
		p.writeFirstAdvice(g.Advice)
	}
}

// formatShortSimulation is the short form of formatSimulation.
func formatShortSimulation(fix advice.Fix) string {
	switch together := fix.Together; {
	case together == nil:
		return formatTried(fix) + " it places the pod."
	case together.Untried > 0:
		return fmt.Sprintf("%s it places at least %d of %d.", formatTried(fix), together.Placed, together.Pods)
	default:
		return fmt.Sprintf("%s it places %d of %d.", formatTried(fix), together.Placed, together.Pods)
	}
}

func (p *page) writeExample(e report.Example, form groupForm) {
	_, name, _ := strings.Cut(e.Pod, "/")
	if e.Summary != "" {
		p.field("E.g.", "%s: %s", name, e.Summary)
	}
	if e.History != "" {
		p.field("Trace", "%s", e.History)
	}
	if e.Link != "" && form == fullForm {
		p.field("", "%s", e.Link)
	}
}

func formatAge(g report.Group) string {
	if g.Since.IsZero() {
		return ""
	}
	age := duration.HumanDuration(max(0, time.Since(g.Since)))
	if g.Count == 1 {
		return "; " + age + " old"
	}
	return "; the oldest is " + age + " old"
}

func formatWorkloads(workloads []kube.WorkloadPods, namespace string, limit int) string {
	var names []string
	for _, workload := range workloads[:min(len(workloads), limit)] {
		name := workloadName(workload.Workload, namespace)
		if len(workloads) > 1 && workload.Kind != "Pod" {
			name += fmt.Sprintf(" (%d)", workload.Count)
		}
		names = append(names, name)
	}
	if more := len(workloads) - limit; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// workloadName returns the kubectl arguments that select w from namespace.
func workloadName(w kube.Workload, namespace string) string {
	if w.Namespace == namespace {
		return w.String()
	}
	return w.String() + " -n " + w.Namespace
}

// assumed prints the assumptions of a replay, or nothing if a is nil. how completes "replayed ...".
func (p *page) assumed(a *report.Assumed, how string) {
	if a == nil {
		return
	}
	profile := "the default profile"
	if a.Profile != report.DefaultProfile {
		profile = "the configuration in " + a.ProfileFrom
	}
	p.field("Source", "replayed %s, assuming kube-scheduler %s with %s", how, a.Version, profile)
	if len(a.Caveats) > 0 {
		p.paragraph(yellow, labelOf(""), "%s", strings.Join(a.Caveats, " "))
	}
}
