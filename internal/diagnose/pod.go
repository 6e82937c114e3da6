package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"uuid"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// ExplainPod explains the pod that has name as its name or its UID. It returns both a report and an error if the
// report has only the pod's status, because a replay failed.
func ExplainPod(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options, name string) (*report.Pod, error) {
	d := diagnoser{source, store, options}
	var traceErr error
	if _, err := uuid.Parse(name); err == nil {
		var trace *schema.Trace
		if trace, traceErr = d.getTraceByUID(ctx, name); traceErr == nil {
			return d.explainTrace(ctx, trace)
		}
	}
	// A pod's name may have the syntax of a UID.
	live, err := cluster.Get[*v1.Pod](ctx, source, d.Namespace, name)
	switch {
	case err == nil && d.requiresTrace():
		return d.explainFromTraceOnly(ctx, live)
	case err == nil:
		getData := sync.OnceValue(func() podData { return d.readPodData(ctx, live) })
		go getData()
		return d.explainLivePod(ctx, live, getData)
	case traceErr == nil && apierrors.IsNotFound(err):
		return d.explainDeletedPod(ctx, name)
	}
	return nil, cmp.Or(traceErr, err)
}

// ExplainEvent is ExplainPod for the involved object of the Event called name.
func ExplainEvent(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options, name string) (*report.Pod, error) {
	event, err := cluster.Get[*v1.Event](ctx, source, options.Namespace, name)
	if err != nil {
		return nil, err
	}
	object := event.InvolvedObject
	if object.Kind != "Pod" {
		return nil, fmt.Errorf("the Event is about %s %s, not about a pod", object.Kind, object.Name)
	}
	options.Namespace = cmp.Or(object.Namespace, options.Namespace)
	d := diagnoser{source, store, options}
	if object.UID == "" || d.findLivePod(ctx, schema.Pod{Namespace: d.Namespace, Name: object.Name, UID: string(object.UID)}) != nil {
		return ExplainPod(ctx, source, store, options, object.Name)
	}
	trace, err := d.getTraceByUID(ctx, string(object.UID))
	switch {
	case err == nil:
		return d.explainTrace(ctx, trace)
	case d.requiresTrace() || !d.ReplayOnly && !d.isStoreAbsent(err):
		if p := d.findDeletionReport(ctx, object.Name, object.UID, err); p != nil {
			return p, nil
		}
		return nil, err
	}
	return d.explainFromEvents(ctx, object.Name, object.UID, &Error{Kind: NotFound,
		Message: fmt.Sprintf("the Event's pod %s/%s is gone", d.Namespace, object.Name), NextStep: "only a trace explains a pod that is gone; --query-url names the backend"})
}

// findLivePod returns nil unless a pod with the name and the UID of pod can be read.
func (d diagnoser) findLivePod(ctx context.Context, pod schema.Pod) *v1.Pod {
	if live, err := cluster.Get[*v1.Pod](ctx, d.source, pod.Namespace, pod.Name); err == nil && string(live.UID) == pod.UID {
		return live
	}
	return nil
}

// explainTrace explains the pod of trace, which may still exist.
func (d diagnoser) explainTrace(ctx context.Context, trace *schema.Trace) (*report.Pod, error) {
	data := podData{trace: trace, live: d.findLivePod(ctx, trace.Pod)}
	d.addEvents(ctx, &data)
	if data.live == nil || d.requiresTrace() {
		return d.explainWithoutReplay(ctx, data)
	}
	return d.explainLivePod(ctx, data.live, func() podData { return data })
}

// explainFromTraceOnly returns an error with the reason if live has no trace.
func (d diagnoser) explainFromTraceOnly(ctx context.Context, live *v1.Pod) (*report.Pod, error) {
	trace, err := d.store.GetTrace(ctx, schema.TraceIDOf(string(live.UID)))
	if err != nil {
		return nil, err
	}
	data := podData{trace: trace, live: live}
	d.addEarlierPods(ctx, &data)
	d.addEvents(ctx, &data)
	if trace != nil {
		return d.explainWithoutReplay(ctx, data)
	}
	err = d.explainMissingTrace(ctx, live, data.events)
	if uids := data.otherUIDs; len(uids) > 0 {
		return nil, fmt.Errorf("%w; earlier pods of this name have traces, under the UIDs %s", err, strings.Join(uids[:min(len(uids), report.MaxListedUIDs)], " "))
	}
	return nil, err
}

func (d diagnoser) explainWithoutReplay(ctx context.Context, data podData) (*report.Pod, error) {
	p, err := d.newPodReport(ctx, data)
	if err != nil {
		return nil, err
	}
	if data.isDeleted && !d.requiresTrace() {
		p.State = newDeletedState()
	}
	if p.State != nil && d.Attempt == 0 {
		prependState(p, data.live)
	}
	return p, nil
}

// explainDeletedPod explains a name that no pod in the cluster has.
func (d diagnoser) explainDeletedPod(ctx context.Context, name string) (*report.Pod, error) {
	pod := d.Namespace + "/" + name
	notFound := &Error{Kind: NotFound, Message: fmt.Sprintf("no such pod: %s is not in the cluster", pod), NextStep: "check the name, and the namespace with -n"}
	if d.ReplayOnly {
		return d.explainFromEvents(ctx, name, "", notFound)
	}
	traces, unfetchable, err := d.store.SearchByName(ctx, d.Namespace, name, schema.TraceID{})
	switch {
	case err != nil && (d.requiresTrace() || !d.isStoreAbsent(err)):
		if p := d.findDeletionReport(ctx, name, "", err); p != nil {
			return p, nil
		}
		return nil, fmt.Errorf("pod %s does not exist, and the search for its trace failed: %w", pod, err)
	case err != nil:
		notFound.NextStep += "; for a pod that is gone, name a trace backend with --query-url"
	case len(traces) > 0:
		data := podData{trace: traces[0], isDeleted: true, notes: []string{"the pod is gone"}}
		data.addOtherPods(traces[1:], unfetchable)
		d.addEvents(ctx, &data)
		return d.explainWithoutReplay(ctx, data)
	case len(unfetchable) > 0:
		return nil, d.newUnfetchableError(pod, unfetchable[0])
	default:
		notFound.Message = fmt.Sprintf("no such pod: %s is neither in the cluster nor in the traces of the last %s", pod, duration.HumanDuration(d.store.Since))
		notFound.NextStep += "; for a pod that is long gone, try --since or its UID" +
			includeIf(d.store.Kind == tracestore.Tempo, ". Tempo's search may not show the last 30 seconds")
	}
	return d.explainFromEvents(ctx, name, "", notFound)
}

// explainFromEvents explains a deleted pod that has no trace. It returns notFound if no Event explains the deletion.
func (d diagnoser) explainFromEvents(ctx context.Context, name string, uid types.UID, notFound *Error) (*report.Pod, error) {
	if p := d.findDeletionReport(ctx, name, uid, nil); p != nil {
		return p, nil
	}
	if kind := d.findOtherKind(ctx, name); kind != "" {
		notFound.NextStep, notFound.Command = "did you mean", []string{"why", kind + "/" + name, "-n", d.Namespace}
	}
	return nil, notFound
}

// findDeletionReport returns nil if a trace is required, or if no readable Event explains the deletion of the pod.
// storeErr, which may be nil, becomes a note.
func (d diagnoser) findDeletionReport(ctx context.Context, name string, uid types.UID, storeErr error) *report.Pod {
	if d.requiresTrace() {
		return nil
	}
	events, _ := d.listEventsByName(ctx, "Pod", d.Namespace, name, uid)
	p := newDeletedPodReport(events)
	if p != nil {
		d.resolvePreemptorName(ctx, p.Preemptor)
		prependState(p, nil)
		p.RootCause = d.explainPreemptor(ctx, p.Preemptor)
		p.Summary, p.Notes = p.RootCause.AppendTo(p.Summary), d.appendStoreNote(p.Notes, storeErr)
	}
	return p
}

// resolvePreemptorName searches the victim's node, to which preemptor is usually bound by now. preemptor may be nil.
func (d diagnoser) resolvePreemptorName(ctx context.Context, preemptor *report.Preemptor) {
	if preemptor == nil {
		return
	}
	// On an error, the report has only the UID.
	pods, _ := cluster.List[*v1.Pod](ctx, d.source, cluster.Filter{Fields: fields.Set{"spec.nodeName": preemptor.Node}.String()})
	setPreemptorName(preemptor, pods)
}

// setPreemptorName reports whether one of pods has the UID of preemptor, and copies its name.
func setPreemptorName(preemptor *report.Preemptor, pods []*v1.Pod) bool {
	index := slices.IndexFunc(pods, func(pod *v1.Pod) bool { return string(pod.UID) == preemptor.UID })
	if index >= 0 {
		preemptor.Pod = getPodReference(pods[index])
	}
	return index >= 0
}

func getPodReference(pod *v1.Pod) schema.Pod {
	return schema.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}
}

// findOtherKind returns the short name of a kind that has an object called name, or "". It ignores errors, since it
// only improves a message.
func (d diagnoser) findOtherKind(ctx context.Context, name string) string {
	// These are the kinds whose names users give without the type, the most likely first.
	kinds := []struct {
		shortName, namespace string
		object               sandbox.Object
	}{
		{"deploy", d.Namespace, &appsv1.Deployment{}},
		{"sts", d.Namespace, &appsv1.StatefulSet{}},
		{"ds", d.Namespace, &appsv1.DaemonSet{}},
		{"cronjob", d.Namespace, &batchv1.CronJob{}},
		{"job", d.Namespace, &batchv1.Job{}},
		{"rs", d.Namespace, &appsv1.ReplicaSet{}},
		{"node", "", &v1.Node{}},
	}
	found := make([]string, len(kinds))
	var requests sync.WaitGroup
	for i, kind := range kinds {
		requests.Go(func() {
			if _, err := d.source.Get(ctx, cluster.GetKind(kind.object), kind.namespace, name); err == nil {
				found[i] = kind.shortName
			}
		})
	}
	requests.Wait()
	return cmp.Or(found...)
}
