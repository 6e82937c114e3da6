package fix

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// probe returns the allowed node that the pod gets with the changes of c, or "". It runs no rollout: the pod itself is
// edited. If the pod fits no node and onRejected is set, that is called before the changes are reverted.
func (s *search) probe(c candidate, onRejected func(*v1.Pod, sandbox.Result)) (node string) {
	t := s.newDryRun(c.plan)
	err := s.Simulation.Try(func() error {
		pod := c.copyEdited(s.pod).(*v1.Pod)
		if err := t.changeCluster(); err != nil {
			return err
		}
		if err := errors.Join(t.syncClaims(pod), t.checkCaveats()); err != nil {
			return err
		}
		attempt, err := s.runCycle(pod, c.node, s.getNodePolicy(c.plan).allows)
		if node = attempt.Node; node == "" && err == nil && onRejected != nil {
			onRejected(pod, attempt)
		}
		return err
	})
	if err != nil || node == "" {
		s.failedPlans[c.getKey()] = true
		return ""
	}
	return node
}

// runCycle runs a scheduling cycle for pod and reverts it. It fails if pod may get a node that isAllowed rejects.
// Preemption is skipped: it takes many times as long as the rest, and finds no fix.
func (c *clusterState) runCycle(pod *v1.Pod, focusNode string, isAllowed func(*v1.Node) bool) (sandbox.Result, error) {
	c.cycleCount++
	attempt, err := c.DryRun(pod, sandbox.DryRunOptions{FocusNode: focusNode, SkipPreemption: true})
	c.isTruncated = c.isTruncated || attempt.TimedOut
	if err != nil || attempt.Node == "" {
		return attempt, err
	}
	// The real scheduler takes any of the best.
	best, isComplete := getBestNodes(attempt)
	if slices.ContainsFunc(best, func(name string) bool { return !isAllowed(c.getNode(name)) }) ||
		!isComplete && len(c.listFeasibleNodes(pod, func(node *v1.Node) bool { return !isAllowed(node) })) > 0 {
		return attempt, fmt.Errorf("pod %s may get a node that it must not use", pod.Name)
	}
	return attempt, nil
}

// getBestNodes returns the nodes that tie for the highest score, and whether the record lists them all.
func getBestNodes(attempt sandbox.Result) (best []string, isComplete bool) {
	cycle := attempt.Cycle
	var rows []schema.Row
	for _, ranked := range cycle.Top {
		rows = append(rows, schema.Row{Node: ranked.Node, Total: ranked.Score})
	}
	if cycle.Ranking != nil {
		rows = cycle.Ranking.Rows
	}
	best = []string{attempt.Node}
	for _, row := range rows {
		if row.Total != rows[0].Total {
			return best, true
		}
		best = append(best, row.Node)
	}
	return best, cycle.Nodes.Feasible <= max(1, len(rows))
}

// listFeasibleNodes returns the nodes that satisfy isCandidate and pass the filters for pod.
func (c *clusterState) listFeasibleNodes(pod *v1.Pod, isCandidate func(*v1.Node) bool) (feasible []string) {
	var names []string
	for _, node := range c.Nodes() {
		if isCandidate(node.Node()) {
			names = append(names, node.Node().Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	results, _ := c.Filter(pod, names...) // A plugin's error schedules no pod either.
	for _, result := range results {
		if result.Fits {
			feasible = append(feasible, result.Node)
		}
	}
	return feasible
}
