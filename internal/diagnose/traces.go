package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// optionalTraceTimeout limits how long the trace store may delay a report that can be made without it.
const optionalTraceTimeout = 2 * time.Second

// tracesByUID omit the lists of all nodes, so that memory does not grow with the trace level.
type tracesByUID = map[types.UID]*schema.Trace

// getTraces returns the traces of pods that it has read, even with an error. It skips unreadable ones.
func (d diagnoser) getTraces(ctx context.Context, pods []*v1.Pod) (tracesByUID, error) {
	traces := tracesByUID{}
	if d.ReplayOnly {
		return traces, nil
	}
	if !d.TracesOnly {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, optionalTraceTimeout)
		defer cancel()
	}
	err := d.store.VisitTraces(ctx, getTraceIDs(pods), func(index int, trace *schema.Trace, _ error) {
		if trace == nil {
			return
		}
		for i := range trace.Cycles {
			trace.Cycles[i].Ranking, trace.Cycles[i].AllRejected = nil, nil
		}
		traces[pods[index].UID] = trace
	})
	return traces, err
}

func getTraceIDs(pods []*v1.Pod) (ids []schema.TraceID) {
	for _, pod := range pods {
		ids = append(ids, schema.TraceIDOf(string(pod.UID)))
	}
	return ids
}

// getTraceByUID returns an error if there is no trace.
func (d diagnoser) getTraceByUID(ctx context.Context, uid string) (*schema.Trace, error) {
	if d.ReplayOnly {
		return nil, errors.New("only a trace is found by a UID; with --now, name the pod")
	}
	trace, err := d.store.GetTrace(ctx, schema.TraceIDOf(uid))
	if err == nil && trace == nil {
		return nil, &Error{Kind: NotFound, Message: fmt.Sprintf("%s has no trace for the UID %s", d.store.Address(), uid), NextStep: "check the UID, or name the pod: that needs no trace"}
	}
	return trace, err
}

// appendStoreNote appends a note on err, an error of the trace store, unless that is nil or the store is absent.
func (d diagnoser) appendStoreNote(notes []string, err error) []string {
	if err == nil || d.isStoreAbsent(err) {
		return notes
	}
	return append(notes, "traces were left out: "+err.Error())
}

// isStoreAbsent reports whether err only means that no trace store runs at the default address.
func (d diagnoser) isStoreAbsent(err error) bool {
	return d.IsStoreOptional && errors.Is(err, tracestore.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded)
}

func (d diagnoser) formatLink(trace schema.TraceID, span schema.SpanID) string {
	if d.Link != "" || d.store == nil {
		return d.Link.To(trace, span)
	}
	return d.store.Link(trace, span)
}

// ExplainFile explains the pod called name in input, a saved trace or a scheduler's log. name may be empty if input
// has one pod. fileName is only for error messages.
func ExplainFile(ctx context.Context, input io.Reader, fileName string, options Options, name string) (*report.Pod, error) {
	file, err := tracestore.ReadFile(input, tracestore.Selector{Namespace: options.Namespace, Name: name})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	readErrors := strings.Join(file.ReadErrors, "; ")
	switch {
	case file.Trace != nil:
		d := diagnoser{source: NoCluster{errNoCluster}, Options: options}
		return d.newPodReport(ctx, podData{trace: file.Trace, otherUIDs: file.OtherUIDs})
	case len(file.Selected) > 1:
		count := strconv.Itoa(len(file.Selected))
		if len(file.Selected) > tracestore.MaxListedPods {
			count = fmt.Sprint("more than ", tracestore.MaxListedPods)
		}
		message := fmt.Sprintf("%s has the traces of %s pods", fileName, count) + includeIf(readErrors != "", ", and "+readErrors)
		return nil, &Error{Kind: Other, Message: message, NextStep: "name one, with -n for its namespace: " + formatPodNames(file.Selected)}
	case len(file.Sample) == 0:
		return nil, fmt.Errorf("%s: %w: %s", fileName, tracestore.ErrUnreadable, cmp.Or(readErrors, "it has no spans of the scheduler"))
	case readErrors != "":
		return nil, &Error{Kind: Unreadable, Message: fmt.Sprintf("that pod is not in what can be read of %s, but may be in the rest: %s", fileName, readErrors),
			NextStep: "save the log again, with any rotated files before it; or name one of: " + formatPodNames(file.Sample)}
	}
	return nil, &Error{Kind: NotFound, Message: fileName + " has no trace of that pod", NextStep: "name one of: " + formatPodNames(file.Sample)}
}

func formatPodNames(pods []types.NamespacedName) string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name+" (in "+pod.Namespace+")")
	}
	slices.Sort(names)
	if len(names) > tracestore.MaxListedPods {
		names = append(names[:tracestore.MaxListedPods], "...")
	}
	return strings.Join(names, ", ")
}
