package fix

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	maxFixes = 3
	maxSteps = 8
	// maxNodes bounds the rejected nodes that plans start from, beside the nearest of each cause.
	maxNodes = 20
	// kindBudgetDivisor divides cycleBudget to give the budget of one kind of fix.
	kindBudgetDivisor = 4
)

// search tries the most preferred plans first, and extends those that fail. It knows no plugin.
type search struct {
	*clusterState
	// pod is the first of pods, and its workload is the first of subjects.
	pod             *v1.Pod
	pods            []*v1.Pod
	subjects        []*subject
	subjectsByOwner map[simulate.Owner]*subject
	// otherPods are the Pending pods of other workloads.
	otherPods  []*v1.Pod
	nodePolicy nodePolicy

	queue []candidate
	// failedPlans has the plans that are no fix, and need not be tried again.
	failedPlans  map[planKey]bool
	cyclesByKind map[advice.Kind]int
	// untested are next steps. bestPartial schedules the most pods among the plans that leave the workload incomplete.
	fixes, untested []*dryRun
	bestPartial     *dryRun
}

// candidate is a plan with its target node, which may be empty.
type candidate struct {
	plan
	node string
}

func newSearch(c *clusterState, pods []*v1.Pod) *search {
	s := &search{
		clusterState: c, pod: pods[0], pods: pods, nodePolicy: c.newNodePolicy(pods[0]),
		subjectsByOwner: map[simulate.Owner]*subject{}, failedPlans: map[planKey]bool{}, cyclesByKind: map[advice.Kind]int{},
	}
	for _, groupPods := range kube.GroupBy(pods, func(pod *v1.Pod) simulate.Owner { return c.Simulation.GetOwner(pod) }) {
		w := c.newSubject(groupPods)
		s.subjects, s.subjectsByOwner[w.owner] = append(s.subjects, w), w
	}
	s.otherPods = slices.DeleteFunc(c.Pending(), func(pod *v1.Pod) bool { return s.subjectsByOwner[c.Simulation.GetOwner(pod)] != nil })
	return s
}

func (s *search) run(attempt sandbox.Result) {
	s.extend(candidate{}, s.pod, attempt)
	for len(s.queue) > 0 && len(s.fixes) < maxFixes && s.ctx.Err() == nil {
		slices.SortStableFunc(s.queue, func(a, b candidate) int {
			return cmp.Or(getRank(a.getKind())-getRank(b.getKind()), a.getCost()-b.getCost())
		})
		next := s.queue[0]
		s.queue = s.queue[1:]
		switch {
		case s.failedPlans[next.getKey()] || s.isRedundant(next.plan):
		case s.isOverBudget(next.plan):
			s.isTruncated = true
		default:
			before := s.cycleCount
			s.explore(next)
			s.cyclesByKind[next.getKind()] += s.cycleCount - before
		}
	}
	s.isTruncated = s.isTruncated || attempt.TimedOut || s.ctx.Err() != nil
}

// isOverBudget allows each kind one dry run while no fix has been found.
func (s *search) isOverBudget(p plan) bool {
	kind, expectedCycles := p.getKind(), 0
	if len(s.fixes) == 0 && s.cyclesByKind[kind] == 0 {
		return false
	}
	if p.changesWorkload() {
		expectedCycles = len(s.subjects[0].pods) / podsPerCycle
	}
	return s.cycleCount+expectedCycles >= s.cycleBudget || s.cyclesByKind[kind] >= s.cycleBudget/kindBudgetDivisor
}

// isRedundant reports whether a step of p has the kind of a fix or a next step that was found.
func (s *search) isRedundant(p plan) bool {
	return slices.ContainsFunc(slices.Concat(s.fixes, s.untested), func(found *dryRun) bool { return p.has(found.plan.getKind()) })
}

func (s *search) explore(c candidate) {
	if !c.needsRollout() {
		node := s.probe(c, func(pod *v1.Pod, attempt sandbox.Result) { s.extend(c, pod, attempt) })
		if node == "" {
			return
		}
		if c.plan = s.removeRedundantSteps(c.plan, node); s.isRedundant(c.plan) || s.failedPlans[c.getKey()] {
			return
		}
	}
	switch t := s.simulate(c.plan); {
	case t == nil:
	case t.isUntested:
		s.untested = append(s.untested, t)
	case t.shortfall == "":
		s.fixes = append(s.fixes, t)
	case t.estimatedNodeCount > 0:
		s.bestPartial = t
		s.queue = slices.DeleteFunc(s.queue, func(other candidate) bool { return other.has(advice.AddNode) })
	case t.node != "" && (s.bestPartial == nil || s.bestPartial.estimatedNodeCount == 0 && t.counts.Placed > s.bestPartial.counts.Placed):
		s.bestPartial = t
	}
	s.failedPlans[c.getKey()] = true
}

func (s *search) removeRedundantSteps(p plan, node string) plan {
	for i := len(p) - 1; i >= 0 && len(p) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(p), i, i+1); !s.failedPlans[fewer.getKey()] && s.probe(candidate{fewer, node}, nil) != "" {
			p = fewer
		}
	}
	return p
}

func (s *search) getNodePolicy(p plan) nodePolicy {
	if !p.has(advice.CorrectLabel) {
		return s.nodePolicy
	}
	return s.newNodePolicyForPlan(s.pod, p)
}

func (s *search) newProposalContext(p plan, pod *v1.Pod, attempt sandbox.Result) proposalContext {
	return proposalContext{clusterState: s.clusterState, pod: pod, pods: s.pods, nodePolicy: s.getNodePolicy(p), cycle: attempt.Cycle}
}

// extend queues the plans that add to base a remedy for the rejections in attempt.
func (s *search) extend(base candidate, pod *v1.Pod, attempt sandbox.Result) {
	proposal := s.newProposalContext(base.plan, pod, attempt)
	if base.node != "" {
		for _, rejected := range getRejectedNodes(attempt.Cycle) {
			if rejected.Node == base.node {
				s.enqueue(base.plan, base.node, proposeForNode(proposal.getRejections(rejected)))
			}
		}
		return
	}
	if len(base.plan) > 0 && !base.plan[len(base.plan)-1].enablesFiltering {
		return
	}
	for _, plugin := range getPreFilterPlugins(attempt) {
		if propose := getProposer(plugin).forPod; propose != nil {
			s.enqueue(base.plan, "", propose(proposal))
		}
	}
	if c := attempt.Cycle; c != nil && len(c.Causes) > 0 && c.Causes[0].Unselected {
		if propose := getProposer(c.Causes[0].Plugin).forUnselected; propose != nil {
			s.enqueue(base.plan, "", propose(proposal))
		}
	}
	nodes := proposal.listNearestRejections()
	for _, rejections := range nodes {
		s.enqueue(base.plan, rejections[0].proposalContext.node.Name, proposeForNode(rejections))
	}
	if attempt.Cycle != nil {
		s.enqueue(base.plan, "", unblockRollout(proposal))
	}
	for _, added := range addNode(proposal, nodes) {
		s.enqueue(base.plan, added.node, singlePlan(added))
	}
}

func (s *search) enqueue(base plan, target string, additions []plan) {
	node := s.getNode(target)
	for _, addition := range additions {
		p := slices.Concat(base, addition)
		if len(addition) > 0 && len(p) <= maxSteps && !p.hasDuplicateTarget() && (node == nil || s.getNodePolicy(p).allows(node)) {
			s.queue = append(s.queue, candidate{p, target})
		}
	}
}

// proposeForNode returns the plans that address all rejections of one node.
func proposeForNode(rejections []rejection) []plan {
	plans := singlePlan()
	for _, r := range rejections {
		if r.forNode == nil || len(plans) == 0 {
			return nil
		}
		plans = combinePlans(plans, r.forNode(r.proposalContext))
	}
	return plans
}

// getPreFilterPlugins returns the plugins that gated the pod, rejected it at PreFilter, or narrowed its nodes.
func getPreFilterPlugins(attempt sandbox.Result) (plugins []string) {
	cycle := attempt.Cycle
	if cycle == nil {
		return []string{attempt.HeldBy}
	}
	if len(cycle.RejectedNodes) == 0 && cycle.MainPlugin != "" {
		plugins = append(plugins, cycle.MainPlugin)
	}
	for _, narrowing := range cycle.Narrowings {
		plugins = append(plugins, narrowing.Plugin)
	}
	return slices.Compact(plugins)
}

func getRejectedNodes(cycle *schema.Cycle) []schema.RejectedNode {
	if cycle == nil {
		return nil
	}
	return cycle.RejectedNodes
}
