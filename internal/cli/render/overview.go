package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// writeOverview prints the subject of r, its source and its caveats.
func (p *page) writeOverview(r *report.Pod) {
	p.gap()
	p.field("Pod", "%s", formatPodLine(r))
	p.writeSource(r)
	// A root cause explains why the replay finds a node, or why the scheduler has not reported.
	if r.Check != nil && (r.RootCause == nil || r.Check.Replayed != "" || p.Details) {
		p.writeCheck(r.Check)
	} else if r.Replay != nil && r.State.IsUnscheduled() && r.RootCause == nil {
		p.paragraph(yellow, labelOf("Check"), "the scheduler has not reported on this pod; if that lasts, see whether it is running")
	}
	if r.RecordedSummary != "" {
		p.field("Then", "%s", p.abbreviate(r.RecordedSummary))
	}
	if gate := r.ActiveGate; gate != nil {
		p.field("Gated", "since %s", gate.Since.Local().Format(time.DateTime))
	}
	for _, eviction := range r.Evictions {
		p.field("Victim", "of %s %s, UID %s: %s", eviction.Preemptor.Kind, eviction.Preemptor.Name, eviction.Preemptor.UID, eviction.Result)
	}
	p.writeClaims(r.Claims)
	if r.Autoscaler != "" && (p.Details || r.State.IsUnscheduled()) {
		p.field("Autoscaler", "%s", p.abbreviate(r.Autoscaler))
	}
	if c := r.GetCurrentAttempt(); c != nil {
		if c.LevelReduced != "" {
			p.paragraph(yellow, labelOf("Level"), "reduced: %s", c.LevelReduced)
		}
		if r.Replay == nil {
			p.writeRepeat(r)
		}
		if g := c.Group; g != nil {
			p.field("Group", "%s, of %s: %s", c.PodGroup, narrate.Count(g.Members, "pod"), strings.TrimSuffix(string(g.Result)+": "+g.Message, ": "))
		}
	}
}

func formatPodLine(r *report.Pod) string {
	text := r.Pod.Namespace + "/" + r.Pod.Name
	if r.State.IsUnscheduled() && !r.State.Created.IsZero() {
		text += ", Pending for " + duration.HumanDuration(time.Since(r.State.Created))
	} else if r.State != nil && r.State.Stage == report.Running {
		text += ", Running"
	}
	if c := r.GetCurrentAttempt(); c != nil && r.Replay == nil {
		text += fmt.Sprintf(", %s at level %s, by %s", report.FormatAttempt(c), c.Level, c.Profile)
	} else if r.State != nil && r.State.SchedulerName != "" && r.State.SchedulerName != v1.DefaultSchedulerName {
		text += ", for " + r.State.SchedulerName
	}
	return text
}

func (p *page) writeSource(r *report.Pod) {
	switch {
	case r.Assumed != nil && r.AsIfNew:
		p.assumed(r.Assumed, "as if it arrived now")
	case r.Assumed != nil:
		p.assumed(r.Assumed, "as things stand now")
	case r.Source == report.StatusOnly:
		p.field("Source", "only the pod's status and Events: there is neither a trace nor a replay")
	case r.Source == report.Observed:
		p.field("Source", "observed beside the scheduler: the outcome is real, and its explanation is a replay of the state just before it")
		if c := r.GetCurrentAttempt(); c != nil && c.Observed != nil {
			for _, caveat := range c.Observed.Caveats {
				p.paragraph(yellow, "Caveat ", "%s", caveat)
			}
		}
	case r.Source == report.Recorded:
		p.field("Source", "recorded by the scheduler")
	default:
		p.field("Source", "%s, the trace says", r.Source)
	}
	if len(r.MissingPermissions) > 0 {
		limit := len(getVisible(p, r.MissingPermissions, maxPermissions))
		p.paragraph(yellow, labelOf("RBAC"), "for a replay and fixes you lack: %s. %s.", report.FormatPermissions(r.MissingPermissions, limit), capitalize(report.PermissionsHint))
	}
}

const maxPermissions = 6

func (p *page) writeCheck(c *report.Check) {
	if c.Agreement != report.Differs {
		p.field("Check", "it agrees with the pod's PodScheduled message")
		return
	}
	var counts []string
	if c.Nodes.Reported != c.Nodes.Replayed {
		counts = append(counts, fmt.Sprintf("%s (now %d)", narrate.Count(c.Nodes.Reported, "node"), c.Nodes.Replayed))
	}
	for _, reason := range c.Reasons {
		counts = append(counts, fmt.Sprintf("%d %s (now %d)", reason.Reported, reason.Reason, reason.Replayed))
	}
	p.paragraph(yellow, labelOf("Check"), "it differs from the pod's PodScheduled message, so the cluster has changed or its scheduler is set up otherwise. That has: %s",
		p.abbreviate(cmp.Or(strings.Join(counts, ", "), c.Reported)))
}

// claimsOnScreen is the number of unbound claims that are shown without Details.
const claimsOnScreen = 2

func (p *page) writeClaims(claims []report.Claim) {
	shown := 0
	for _, claim := range claims {
		isReady := claim.Status == string(v1.ClaimBound) || claim.Status+claim.LastEvent == ""
		if !p.Details && (isReady || shown == claimsOnScreen) {
			continue
		}
		shown++
		text := claim.Name
		if claim.Status != "" {
			text += " is " + claim.Status
		}
		if claim.LastEvent != "" {
			text += "; its last Event is " + claim.LastEvent
		}
		p.field(strings.Replace(claim.Kind, "PersistentVolumeClaim", "PVC", 1), "%s", p.abbreviate(text))
	}
}

func (p *page) writeNodeCounts(c *schema.Cycle) {
	n := c.Nodes
	text := fmt.Sprintf("%d in all, %d evaluated, %d feasible, %d scored", n.Total, n.Evaluated, n.Feasible, n.Scored)
	if n.Excluded > 0 {
		text += fmt.Sprintf("; %d excluded at PreFilter", n.Excluded)
	}
	if n.Unvisited() > 0 {
		text += fmt.Sprintf("; %d not considered", n.Unvisited())
	}
	p.field("Nodes", "%s", text)
	for _, n := range c.Narrowings {
		p.field("", "%s narrowed the search to %s", n.Plugin, formatTruncatedList(n.Nodes[:min(len(n.Nodes), 10)], n.Count))
	}
}

func (p *page) writeFooter(r *report.Pod) {
	if r.Link != "" || len(r.Notes)+len(r.OtherUIDs) > 0 {
		p.gap()
	}
	p.writeNotes(r.Notes)
	if uids := getVisible(p, r.OtherUIDs, report.MaxListedUIDs); len(uids) > 0 {
		p.field("Also", "other pods had this name; ask by UID: %s", formatTruncatedList(uids, len(r.OtherUIDs)))
	}
	if r.Link != "" {
		p.field("Trace", "%s", r.Link)
	}
}

// writeRepeat prints which attempt has the evidence of a deduplicated one.
func (p *page) writeRepeat(r *report.Pod) {
	switch sameAs := r.Attempt.SameAs; {
	case sameAs == 0:
	case r.Evidence == nil:
		p.paragraph(yellow, "Repeat ", "its evidence is in attempt %d, which is missing from the trace, so only its counts are shown", sameAs)
	case r.EvidenceOutdated:
		p.paragraph(yellow, "Repeat ", "it failed for the same reasons as attempt %d, %s earlier, and has only counts; --attempt %d has the evidence of that time",
			sameAs, formatEvidenceAge(r), sameAs)
	default:
		p.field("Repeat", "it found the same as attempt %d, %s earlier, whose evidence is shown", sameAs, formatEvidenceAge(r))
	}
}

func (p *page) writeOutdatedEvidence(r *report.Pod) {
	if !r.EvidenceOutdated {
		return
	}
	p.gap()
	p.paragraph(yellow, "", "Older evidence follows, from attempt %d, %s earlier. It may be out of date: counts, taints and messages may have changed.",
		r.Evidence.Attempt, formatEvidenceAge(r))
	p.writePodEvidence(r.Evidence)
	for _, s := range buildRejectionSections(r.Evidence, onlyInDetails) {
		s.draw(p)
	}
	p.writeHeadroom(r.Evidence.Headroom)
}

func formatEvidenceAge(r *report.Pod) string {
	return narrate.Duration(r.Attempt.Start.Sub(r.Evidence.Start))
}
