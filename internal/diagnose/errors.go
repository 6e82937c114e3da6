package diagnose

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// ErrorKind classifies why there is no report.
type ErrorKind int

// The kinds of error. Each value is also an exit code, which docs/kubectl-why.md lists.
const (
	Other ErrorKind = iota + 1
	NotFound
	OtherScheduler
	NoTrace
	Unreachable
	Denied
	Unreadable
)

// Error is a failure with a known cause.
type Error struct {
	Kind              ErrorKind
	Message, NextStep string
	// Command has the arguments of a kubectl command that completes NextStep, or is nil.
	Command []string
}

func (e *Error) Error() string { return e.Message }

// The values of Error.Command that several errors have.
var (
	CheckClusterCommand = []string{"get", "pods"}
	ListNodesCommand    = []string{"get", "nodes"}
)

// Classify returns the kind of any err, with its next step. The Message is empty unless err wraps an *Error.
func Classify(err error) Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return *known
	}
	compressed, isCompressed := errors.AsType[*tracestore.CompressedError](err)
	_, isForbidden := errors.AsType[*cluster.PermissionError](err)
	_, isOtherScheduler := errors.AsType[*cluster.NotCoveredError](err)
	_, isClusterUnreachable := errors.AsType[*url.Error](err)
	switch {
	case isCompressed:
		return Error{Kind: Unreadable, NextStep: "unpack it: " + compressed.Command + " FILE | kubectl why --file -"}
	case isForbidden:
		return Error{Kind: Denied, NextStep: report.PermissionsHint}
	case isOtherScheduler:
		return Error{Kind: OtherScheduler, NextStep: "if it is one, give its KubeSchedulerConfiguration with --scheduler-config; otherwise only that scheduler can say why"}
	case errors.Is(err, sandbox.ErrUnpatched):
		return Error{Kind: Other, NextStep: "a kubectl-why from a bare `go install` only reads traces; for replays and fixes, build it with `make install-plugin` or `schedtrace-build why`"}
	case errors.Is(err, tracestore.ErrUnreachable):
		return Error{Kind: Unreachable, NextStep: "check --query-url and --backend, or forward Jaeger's port",
			Command: []string{"-n", "schedtrace", "port-forward", "service/jaeger", "16686"}}
	case errors.Is(err, tracestore.ErrDenied):
		return Error{Kind: Denied, NextStep: "give the backend's credentials in SCHEDTRACE_QUERY_TOKEN or --query-header, and its tenant with --tenant"}
	case errors.Is(err, tracestore.ErrUnreadable):
		return Error{Kind: Unreadable, NextStep: "open the trace in the backend's own UI, or save it again as JSON"}
	case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
		return Error{Kind: Denied, NextStep: "ask for access to read it in the cluster, or name the pod by its UID, which needs only the backend"}
	case apierrors.IsNotFound(err):
		return Error{Kind: NotFound, NextStep: "check the name, and the namespace with -n"}
	case isClusterUnreachable:
		return Error{Kind: Unreachable, NextStep: "name the pod by its UID, which needs only the backend, or check the cluster", Command: CheckClusterCommand}
	}
	return Error{Kind: Other}
}

// newUnfetchableError is for a trace that a search returns, and a request by its id does not.
func (d diagnoser) newUnfetchableError(pod string, id schema.TraceID) error {
	nextStep := "ask again in a few seconds; it may be just arriving, or expiring"
	if d.store.Kind == tracestore.Jaeger {
		nextStep += ". On Elasticsearch or OpenSearch, raise Jaeger's max_span_age (72h by default): a lookup by ID goes back no further"
	}
	return &Error{Kind: NoTrace, Message: fmt.Sprintf("the trace %s of pod %s was found, but cannot be fetched from %s", id, pod, d.store.Address()), NextStep: nextStep}
}

// explainMissingTrace returns an error with the reason why pod, which exists and has events, has no trace.
func (d diagnoser) explainMissingTrace(ctx context.Context, pod *v1.Pod, events []*v1.Event) error {
	name, scheduler := kube.FormatName(pod), pod.Spec.SchedulerName
	if bypassedScheduler(pod) {
		return &Error{Kind: OtherScheduler, Message: fmt.Sprintf("pod %s was created on %s, so no scheduler saw it", name, pod.Spec.NodeName),
			NextStep: "leave spec.nodeName out to have a pod scheduled"}
	}
	// An error of this search is ignored: the Events may suffice, and otherwise the next search returns it too.
	podTraces, _ := d.store.Search(ctx, 1, tracestore.Match{Key: tracestore.PodUIDKey, Value: string(pod.UID)})
	if id := schema.TraceIDOf(string(pod.UID)); slices.Contains(podTraces, id) {
		return d.newUnfetchableError(name, id)
	}
	if slices.ContainsFunc(events, func(e *v1.Event) bool { return e.Annotations[schema.TraceIDAnnotation] != "" }) {
		return &Error{Kind: NoTrace, Message: fmt.Sprintf("pod %s was traced, but %s does not have the trace: it is not exported yet, was dropped, or has expired", name, d.store.Address()),
			NextStep: "ask again in a few seconds; then check that this is the scheduler's backend, and its schedtrace_spans_dropped_total"}
	}
	profileTraces, err := d.store.Search(ctx, 1, tracestore.Match{Key: schema.ProfileKey, Value: scheduler})
	if err != nil {
		return err
	}
	if len(profileTraces) > 0 {
		return &Error{Kind: NoTrace, Message: fmt.Sprintf("pod %s has no trace, though %s traces other pods: it was not sampled, or its trace is not exported yet or has expired", name, scheduler),
			NextStep: "ask again in a few seconds; or annotate the pod, or its template, with " + schema.LevelAnnotation + "=top and let it be scheduled again"}
	}
	anyTraces, err := d.store.Search(ctx, 1)
	if err != nil {
		return err
	}
	if len(anyTraces) > 0 {
		return &Error{Kind: OtherScheduler, Message: fmt.Sprintf("pod %s belongs to the scheduler %q, and the backend has traces only from others", name, scheduler),
			NextStep: "set the pod's spec.schedulerName to that of schedtrace, or replace that scheduler with schedtrace"}
	}
	return &Error{Kind: NoTrace, Message: fmt.Sprintf("pod %s has no trace, and %s has none at all from the service %q", name, d.store.Address(), d.store.Service),
		NextStep: fmt.Sprintf("check that the scheduler %q is schedtrace and logs \"Tracing is on\", and check --query-url and --service", scheduler)}
}
