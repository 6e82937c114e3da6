package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	maxNextSteps = 3
	// maxNamedWorkloads bounds the workloads in the sentence on restarts.
	maxNamedWorkloads = 3
)

// buildAdvice sorts s.fixes, the best first. attempt is that of the first pod.
func (s *search) buildAdvice(attempt sandbox.Result) advice.Advice {
	a := advice.Advice{StoppedShort: s.isTruncated && len(s.fixes) < maxFixes}
	slices.SortStableFunc(s.fixes, func(a, b *dryRun) int {
		// Helping more workloads does not justify a change to what their authors asked for.
		return cmp.Or(max(getRank(a.plan.getKind()), getRank(advice.AddNode))-max(getRank(b.plan.getKind()), getRank(advice.AddNode)),
			b.counts.Placed-a.counts.Placed, getRank(a.plan.getKind())-getRank(b.plan.getKind()))
	})
	for _, t := range s.fixes {
		a.Fixes = append(a.Fixes, t.buildFix())
	}
	proposal := s.newProposalContext(nil, s.pod, attempt)
	addUntested := func(text string) { a.NextSteps = append(a.NextSteps, advice.NextStep{Text: text, Untested: true}) }
	addGeneric := func(texts ...string) {
		for _, text := range texts {
			a.NextSteps = append(a.NextSteps, advice.NextStep{Text: text, Untested: true, IsGeneric: true})
		}
	}
	addGeneric(findNextSteps(proposal, attempt, func(p proposer) func(proposalContext) string { return p.nextStep })...)
	if t := s.bestPartial; t != nil && t.estimatedNodeCount > 0 {
		addUntested(fmt.Sprintf("%s That is extrapolated from the first %d, which were simulated.", t.formatSteps(), len(t.addedNodes)))
	} else if t != nil && len(s.fixes) == 0 {
		a.NextSteps = append(a.NextSteps, advice.NextStep{Text: fmt.Sprintf("%s That alone is not enough: %s.", t.formatSteps(), strings.TrimRight(t.shortfall, "."))})
	}
	if len(a.NextSteps) == 0 && !slices.ContainsFunc(a.Fixes, func(fix advice.Fix) bool { return getRank(fix.Kind) <= getRank(advice.AddNode) }) {
		addGeneric(findNextSteps(proposal, attempt, func(p proposer) func(proposalContext) string { return p.lastResort })...)
	}
	for _, t := range s.untested {
		addUntested(t.formatText())
	}
	if len(a.Fixes)+len(a.NextSteps) == 0 {
		addGeneric(describeUnusableNodes(proposal))
	}
	a.NextSteps = a.NextSteps[:min(len(a.NextSteps), maxNextSteps)]
	if s.readErr != nil {
		addUntested("Some fixes could not be tried: " + s.readErr.Error())
	}
	return a
}

// formatSteps has the steps of the plan, with the nodes that were added or uncordoned in the end.
func (t *dryRun) formatSteps() string {
	var sentences []string
	for _, s := range t.plan {
		switch {
		case s.kind == advice.AddNode && t.shortfall != "" && t.estimatedNodeCount > 0:
			s.text = fmt.Sprintf("Add %d or more nodes %s.", t.estimatedNodeCount, s.newNode.formatDescription())
		case s.kind == advice.AddNode && len(t.addedNodes) > 1:
			s.text = formatAddedNodes(t.addedNodes)
		case s.kind == advice.Uncordon && t.uncordonedCount > 1:
			s.text = fmt.Sprintf("Uncordon %d nodes, if the work on them is done.", t.uncordonedCount)
		}
		sentences = append(sentences, s.text)
	}
	return strings.Join(sentences, " ")
}

func (t *dryRun) formatText() string {
	sentences := []string{t.formatSteps()}
	var risks []string
	for _, s := range t.plan {
		if s.risk != "" && !slices.Contains(risks, s.risk) {
			risks = append(risks, s.risk)
		}
	}
	if len(risks) > 0 {
		sentences = append(sentences, "Risk: "+strings.Join(risks, "; ")+".")
	}
	// The restarts of a changed file depend on what else it changes.
	isFile := slices.ContainsFunc(t.changes, func(c kubectl.Change) bool { return c.File != "" })
	hasRollout := slices.ContainsFunc(t.changed, func(w *subject) bool { return w.owner.Kind != "Pod" && w.owner.Kind != "Job" })
	if !t.isUntested && !isFile && (hasRollout || len(t.restarts) > 0) {
		sentences = append(sentences, formatRestarts(kube.GroupByWorkload(t.restarts)))
	}
	return strings.Join(append(sentences, t.notes...), " ")
}

func formatRestarts(workloads []kube.WorkloadPods) string {
	var parts []string
	for _, w := range workloads[:min(len(workloads), maxNamedWorkloads)] {
		parts = append(parts, narrate.Count(w.Count, "pod")+" of "+w.String())
	}
	if omitted := len(workloads) - maxNamedWorkloads; omitted > 0 {
		parts = append(parts, "pods of "+narrate.Count(omitted, "more workload"))
	}
	return "It restarts " + cmp.Or(joinWords(parts), "no pod") + "."
}

func (t *dryRun) buildFix() advice.Fix {
	fix := advice.Fix{Kind: t.plan.getKind(), Text: t.formatText(), Node: t.node, Commands: kubectl.FormatChanges(t.changes, t.Target)}
	for _, change := range t.changes {
		if change.Patch != nil && (change.Manager != nil || change.File != "") {
			change.Diff = formatYAMLDiff(change)
		}
		fix.Changes, fix.ManagedBy = append(fix.Changes, change.Change), cmp.Or(fix.ManagedBy, change.Manager)
	}
	for _, w := range kube.GroupByWorkload(slices.DeleteFunc(slices.Clone(t.restarts), func(pod *v1.Pod) bool { return t.Simulation.IsNew(pod) })) {
		fix.Restarts = append(fix.Restarts, advice.Restart{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, Count: w.Count})
	}
	if t.counts.Pods > 1 {
		fix.Together = &t.counts
	}
	return fix
}

// findNextSteps returns one for each plugin at most, about the nearest node that is meant for the pod. getDescriber
// selects a function of the plugin's proposer.
func findNextSteps(proposal proposalContext, attempt sandbox.Result, getDescriber func(proposer) func(proposalContext) string) (texts []string) {
	var rejections []rejection
	for _, plugin := range getPreFilterPlugins(attempt) {
		rejections = append(rejections, rejection{getProposer(plugin), proposal})
	}
	for _, forNode := range proposal.listNearestRejections() {
		if node := forNode[0].proposalContext.node; !proposal.nodePolicy.isReserved(node) && proposal.nodePolicy.selects(node) {
			rejections = append(rejections, forNode...)
		}
	}
	byPlugin := map[string]string{}
	for _, r := range rejections {
		if describe := getDescriber(r.proposer); describe != nil && byPlugin[r.plugin] == "" {
			byPlugin[r.plugin] = describe(r.proposalContext)
			if text := byPlugin[r.plugin]; text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// describeUnusableNodes is the next step for a pod that selects no node, only reserved ones, or none that a plugin explains.
func describeUnusableNodes(s proposalContext) string {
	selected := slices.DeleteFunc(slices.Clone(s.nodes), func(node *v1.Node) bool { return !s.nodePolicy.selects(node) })
	switch {
	case len(s.nodes) == 0:
		return "Add a node: the cluster has none."
	case len(selected) == 0:
		return fmt.Sprintf("Add a node that has %s, or correct the pod's selection: no node matches it.", formatNodeSelection(&s.pod.Spec))
	case !slices.ContainsFunc(s.nodes, func(node *v1.Node) bool { return !isControlPlane(node) }):
		return "Add a worker node. If this cluster is meant to run workloads on its control plane, remove the taint from " + selected[0].Name + "."
	case !slices.ContainsFunc(selected, func(node *v1.Node) bool { return !s.nodePolicy.isReserved(node) }):
		return fmt.Sprintf("Add a general-purpose node. Those that the pod selects, such as %s, are for the control plane, another OS or special hardware.", selected[0].Name)
	case s.cycle == nil || len(s.cycle.Causes) == 0:
		return "Look into the plugin that rejects the pod, for which no fix is known."
	}
	cause := s.cycle.Causes[0]
	return fmt.Sprintf("Start with node %s, which %s rejects: %s.", cause.Nearest, cause.Plugin, strings.Join(cause.Reasons, ", "))
}

// joinWords formats words as "a, b and c".
func joinWords(words []string) string {
	if len(words) < 2 {
		return cmp.Or(words...)
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " and " + words[last]
}
