package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// explainLivePod replays live if it is unscheduled, or if its trace does not have the requested result. It calls
// getData as late as possible, so that a slow trace store and a large cluster are read concurrently.
func (d diagnoser) explainLivePod(ctx context.Context, live *v1.Pod, getData func() podData) (*report.Pod, error) {
	var replay *cluster.Cluster
	openReplay := sync.OnceValue(func() (err error) {
		options := cluster.Options{SchedulerConfig: d.SchedulerConfig}
		if name := live.Spec.SchedulerName; name != v1.DefaultSchedulerName && isRecordedByScheduler(getData().trace) {
			options.TracedProfiles = []string{name}
		}
		replay, err = d.source.Open(ctx, options)
		return err
	})
	isUnscheduled := getState(live).IsUnscheduled()
	if isUnscheduled {
		_ = openReplay() // The second call returns the same error.
	}
	p, err := d.newPodReport(ctx, getData())
	if err != nil {
		return nil, err
	}
	var replayErr error
	if isUnscheduled || needsReplay(p, live) {
		if replayErr = openReplay(); replayErr == nil {
			defer replay.Close()
			replayErr = d.addReplay(ctx, p, replay)
		}
	} else if d.SchedulerConfig != "" {
		p.Notes = append(p.Notes, "--scheduler-config was not used, since the trace has the answer; add --now to replay with it")
	}
	deferredErr, fatalErr := d.handleReplayError(replayErr, p)
	if fatalErr != nil {
		return nil, fatalErr
	}
	prependState(p, live)
	if p.Cause == "" {
		d.addRootCauseWithoutReplay(ctx, p, live, getData().trace)
	}
	return p, deferredErr
}

// isRecordedByScheduler reports whether trace, which may be nil, shows that the pod's scheduler is schedtrace. That is
// kube-scheduler under any profile name.
func isRecordedByScheduler(trace *schema.Trace) bool {
	return trace != nil && (slices.ContainsFunc(trace.Cycles, func(c schema.Cycle) bool { return c.Source == "" }) ||
		slices.ContainsFunc(trace.Holds, func(h schema.Hold) bool { return h.Source == "" }))
}

// needsReplay reports whether live has a node, and the trace in p explains neither its binding nor its eviction, or
// lacks the requested node.
func needsReplay(p *report.Pod, live *v1.Pod) bool {
	isExplained := len(p.Evictions) > 0 || p.Attempt != nil && p.Attempt.SelectedNode == p.State.Node
	return !kube.IsMirrorPod(live) && p.State.Node != "" && (!isExplained || isNodeResultMissing(p))
}

// isNodeResultMissing reports whether a node was requested, and the trace has no filter result for it.
func isNodeResultMissing(p *report.Pod) bool {
	return p.Node != nil && slices.Contains([]report.NodeStatus{report.NodeUnknown, report.NodeNotConsidered, report.NodeAbsent}, p.Node.Status)
}

var errNodeNotFound = &Error{Kind: NotFound, Message: "the cluster has no such node", NextStep: "check --node against the cluster's nodes", Command: ListNodesCommand}

// addReplay replaces the summary of p with that of a replay, and adds fixes. The data of the trace stays as history.
func (d diagnoser) addReplay(ctx context.Context, p *report.Pod, replay *cluster.Cluster) error {
	if _, found := replay.Node(d.Node); d.Node != "" && !found {
		return fmt.Errorf("%s: %w", d.Node, errNodeNotFound)
	}
	if p.State.Stage == report.Preempted && p.Preemptor != nil && d.Node == "" {
		return d.addPreemptorReplay(ctx, p, replay)
	}
	e, err := replay.Explain(ctx, p.Pod.Namespace, p.Pod.Name, d.Node)
	if err != nil {
		return err
	}
	if p.State.IsUnscheduled() {
		p.State = getState(e.Pod) // The pod may have been bound while the cluster was read.
	}
	// The trace's summary is kept if it is about the same node, or if the replay finds a node for a Pending pod.
	if p.Source != report.StatusOnly && (e.AsIfNew && p.Node != nil && p.Node.Status != report.NodeUnknown || !e.AsIfNew && e.Node != "") {
		p.RecordedSummary = p.Summary
	}
	p.Source, p.Assumed = report.Replayed, report.NewAssumed(replay.Assumed, e.Caveats...)
	p.Replay, p.AsIfNew = e.Cycle, e.AsIfNew
	p.ReplayGate, p.ActiveGate = e.Hold, e.Hold
	if e.Check.Agreement != "" {
		p.Check = &e.Check
	}
	if e.Hold != nil {
		p.Summary = e.Hold.Summary
	} else {
		p.Summary = e.Cycle.Summary
	}
	if d.Node != "" {
		setNodeResult(p, d.Node, func(*schema.Cycle) nodeExistence { return existed })
	}
	if e.AsIfNew {
		p.Summary = "If it arrived now, " + strings.ToLower(p.Summary[:1]) + p.Summary[1:]
	}
	if !p.State.IsUnscheduled() {
		return nil
	}
	return d.addPendingDiagnosis(ctx, p, replay, e)
}

// addPendingDiagnosis adds to p the cause that the pod has in the reports on its workload and on the cluster, and
// fixes. That cause counts the pods ahead in the queue, which e does not.
func (d diagnoser) addPendingDiagnosis(ctx context.Context, p *report.Pod, replay *cluster.Cluster, e cluster.Explanation) error {
	finder := d.newFinder(simulate.New(ctx, replay))
	options := pending.Options{Filter: func(pod *v1.Pod) bool { return pod.UID == e.Pod.UID }, FindRootCause: d.newPendingFinder(ctx, replay.Sandbox), Now: time.Now()}
	if e.Node != "" {
		options.FindFixes = finder.ForGroups
	}
	result, err := pending.Replay(ctx, replay.Sandbox, options)
	if err != nil || len(result.Groups) == 0 {
		return err
	}
	group := result.Groups[0]
	p.Cause, p.CauseKind, p.RootCause, p.Advice = group.Cause, group.CauseKind, group.RootCause, group.Advice
	p.Notes = append(p.Notes, result.Truncations...)
	switch {
	case e.Node == "":
		p.Summary = p.RootCause.AppendTo(p.Summary)
		p.Advice, err = finder.For(ctx, e.Pod, e.Result)
		p.Advice = p.RootCause.RefineAdvice(p.Advice)
	case group.CauseKind == cause.Fits || group.CauseKind == cause.FitsUnreported:
		p.Summary = p.RootCause.AppendTo("Pending, though it fits now.") + " " + p.Summary
	case group.State == report.GroupFits:
		p.Summary = p.RootCause.AppendTo("Pending: "+group.Cause+".") + includeIf(d.Node != "", " "+p.Summary)
	default:
		p.Summary = p.RootCause.AppendTo("Pending: "+group.Cause+", after the pods ahead of it in the queue.") + " Without them: " + p.Summary
	}
	return err
}

// addPreemptorReplay adds to p, the report on a victim, why its preemptor does not fit the node. That is possible only
// while the preemptor is Pending.
func (d diagnoser) addPreemptorReplay(ctx context.Context, p *report.Pod, replay *cluster.Cluster) error {
	if !setPreemptorName(p.Preemptor, replay.Pending()) {
		d.resolvePreemptorName(ctx, p.Preemptor)
		return nil
	}
	e, err := replay.Explain(ctx, p.Preemptor.Namespace, p.Preemptor.Name, p.Preemptor.Node)
	if err != nil || e.AsIfNew || e.Cycle == nil {
		return err
	}
	if node := narrate.RejectedNode(e.Cycle, p.State.Node); node != nil {
		p.Source, p.Assumed = report.Replayed, report.NewAssumed(replay.Assumed, e.Caveats...)
		p.Summary = endSentence("For that pod, " + narrate.Obstacles(node))
	}
	return nil
}

// handleReplayError records replayErr in p. deferredErr is set if p is incomplete without a replay, and is returned
// with it. fatalErr is set if p is to be discarded.
func (d diagnoser) handleReplayError(replayErr error, p *report.Pod) (deferredErr, fatalErr error) {
	hasTrace := p.Source != report.StatusOnly
	denied, isDenied := errors.AsType[*cluster.PermissionError](replayErr)
	_, isOtherScheduler := errors.AsType[*cluster.NotCoveredError](replayErr)
	isNodeNotFound := errors.Is(replayErr, errNodeNotFound)
	switch {
	case replayErr == nil, isNodeNotFound && isNodeResultMissing(p) && !p.State.IsUnscheduled(): // The summary reports that.
	case isDenied:
		p.MissingPermissions = denied.Missing
		if d.ReplayOnly {
			deferredErr = &Error{Kind: Denied, Message: "no replay: you lack rights that it needs"}
		}
	case isNodeNotFound && !hasTrace, d.SchedulerConfig != "" && !isNodeNotFound && !isOtherScheduler && !errors.Is(replayErr, sandbox.ErrUnpatched):
		fatalErr = replayErr
	case !hasTrace:
		deferredErr = fmt.Errorf("no replay: %w", replayErr)
	default:
		nextStep := Classify(replayErr).NextStep
		p.Notes = append(p.Notes, "no replay: "+replayErr.Error()+includeIf(nextStep != "", "; "+nextStep))
	}
	return deferredErr, fatalErr
}
