package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// ExplainPending groups the unscheduled pods in options.Namespace by cause.
func ExplainPending(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options) (*report.Groups, error) {
	d := diagnoser{source, store, options}
	r := &report.Groups{APIVersion: report.APIVersion, Kind: "PendingExplanation", Namespace: d.Namespace, Groups: []report.Group{}}
	scope := "in namespace " + d.Namespace
	if d.Namespace == "" {
		scope = "in the cluster"
	}
	// If no pod is Pending, the cluster need not be loaded.
	sample, err := cluster.List[*v1.Pod](ctx, source, cluster.Filter{Namespace: d.Namespace, Fields: unscheduledPods, Limit: 1})
	if err == nil && len(sample) > 0 {
		err = d.addGroups(ctx, r)
	} else if err == nil && d.Namespace != "" {
		// A typo in the namespace must not look like success. Other errors are ignored: not every user may get namespaces.
		if _, getErr := cluster.Get[*v1.Namespace](ctx, source, "", d.Namespace); apierrors.IsNotFound(getErr) {
			err = getErr
		}
	}
	if err != nil {
		return nil, err
	}
	r.Summary = "No pod is Pending for want of a node " + scope + "."
	if len(r.Groups) > 0 {
		r.Summary = fmt.Sprintf("%s Pending %s, for %s.", report.FormatPodsAre(r.CountPods()), scope, narrate.Count(len(r.Groups), "cause"))
	}
	return r, nil
}

const unscheduledPods = "spec.nodeName=,status.phase=Pending"

func (d diagnoser) addGroups(ctx context.Context, r *report.Groups) error {
	replay, notes, err := d.openOptionalReplay(ctx)
	if err != nil {
		return err
	}
	if replay == nil {
		pods, err := cluster.List[*v1.Pod](ctx, d.source, cluster.Filter{Namespace: d.Namespace, Fields: unscheduledPods})
		if err != nil {
			return err
		}
		traces, err := d.getTraces(ctx, pods)
		if err != nil && d.TracesOnly {
			return err
		}
		r.PendingPods, r.Notes = pending.GroupWithoutReplay(pods, traces, d.newPendingFinder(ctx, nil)), d.appendStoreNote(notes, err)
		return nil
	}
	defer replay.Close()
	if r.PendingPods, err = d.replayPending(ctx, simulate.New(ctx, replay), func(pod *v1.Pod) bool { return d.Namespace == "" || pod.Namespace == d.Namespace }); err != nil {
		return err
	}
	var examples, all []*v1.Pod
	for _, group := range r.Groups {
		examples = append(examples, group.Members[0])
		all = append(all, group.Members...)
	}
	traces, err := d.getTraces(ctx, examples)
	d.addHistory(r.Groups, traces)
	r.Assumed, r.Notes = getAssumed(replay, all), d.appendStoreNote(nil, err)
	return nil
}

func (d diagnoser) replayPending(ctx context.Context, simulation *simulate.Simulation, filter func(*v1.Pod) bool) (report.PendingPods, error) {
	replayed := simulation.Cluster().Sandbox
	return pending.Replay(ctx, replayed, pending.Options{
		Filter: filter, FindFixes: d.newFinder(simulation).ForGroups, FindRootCause: d.newPendingFinder(ctx, replayed), Now: time.Now(),
	})
}

// addHistory sets the History and the Link of each group's example from its trace.
func (d diagnoser) addHistory(groups []report.Group, traces tracesByUID) {
	for i, group := range groups {
		trace := traces[group.Members[0].UID]
		if trace == nil || len(trace.Cycles) == 0 {
			continue
		}
		first, last, example := &trace.Cycles[0], &trace.Cycles[len(trace.Cycles)-1], &groups[i].Example
		example.Link = d.formatLink(trace.ID, last.ID)
		example.History = fmt.Sprintf("%s %s, the last %s ago",
			narrate.Count(last.Attempt, "attempt"), cmp.Or(last.Source, "recorded"), duration.HumanDuration(max(0, time.Since(last.Start))))
		if firstCause := cause.GetForCycle(first, nil).String(); first.Result == schema.Unschedulable && firstCause != group.Cause {
			example.History += "; at first it was " + firstCause
		}
	}
}
