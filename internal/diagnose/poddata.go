package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// podData is the input of a pod's report. At least one of trace and live is set.
type podData struct {
	trace *schema.Trace
	// live is nil if the pod was deleted, or cannot be read. isDeleted is true only in the first case.
	live      *v1.Pod
	isDeleted bool
	// events are those of the pod and of its claims.
	events []*v1.Event
	claims []report.Claim
	// otherUIDs are those of other pods that had this name.
	otherUIDs []string
	notes     []string
}

// readPodData reads the optional data on live. Errors become notes.
func (d diagnoser) readPodData(ctx context.Context, live *v1.Pod) podData {
	data := podData{live: live}
	var traceErr error
	var request sync.WaitGroup
	if !d.ReplayOnly {
		request.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, optionalTraceTimeout)
			defer cancel()
			data.trace, traceErr = d.store.GetTrace(ctx, schema.TraceIDOf(string(live.UID)))
		})
	}
	d.addEvents(ctx, &data)
	request.Wait()
	data.notes = d.appendStoreNote(data.notes, traceErr)
	if !d.ReplayOnly && traceErr == nil {
		d.addEarlierPods(ctx, &data)
	}
	return data
}

// addEarlierPods searches for the traces of other pods that had the name of data.live.
func (d diagnoser) addEarlierPods(ctx context.Context, data *podData) {
	// These controllers never reuse a name.
	if owner := metav1.GetControllerOf(data.live); owner != nil && slices.Contains([]string{"ReplicaSet", "DaemonSet", "Job"}, owner.Kind) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, optionalTraceTimeout)
	defer cancel()
	traces, unfetchable, err := d.store.SearchByName(ctx, data.live.Namespace, data.live.Name, schema.TraceIDOf(string(data.live.UID)))
	data.addOtherPods(traces, unfetchable)
	if err != nil && !d.isStoreAbsent(err) {
		data.notes = append(data.notes, "the search for earlier pods of this name failed: "+err.Error())
	}
}

func (data *podData) addOtherPods(traces []*schema.Trace, unfetchable []schema.TraceID) {
	for _, trace := range traces {
		data.otherUIDs = append(data.otherUIDs, trace.Pod.UID)
	}
	if len(unfetchable) > 0 {
		data.notes = append(data.notes, fmt.Sprintf("more traces of this name were found, but cannot be fetched: %d, such as %s", len(unfetchable), unfetchable[0]))
	}
}

// addEvents sets data.events and data.claims.
func (d diagnoser) addEvents(ctx context.Context, data *podData) {
	var err error
	if live := data.live; live != nil {
		var claimEvents []*v1.Event
		data.claims, claimEvents = d.readClaims(ctx, live)
		data.events, err = d.listEventsByName(ctx, "Pod", live.Namespace, live.Name, live.UID)
		data.events = append(data.events, claimEvents...)
	} else {
		data.events, err = d.listEvents(ctx, data.trace.Pod.Namespace, fields.Set{"involvedObject.uid": data.trace.Pod.UID})
	}
	if err != nil {
		data.notes = append(data.notes, "the timeline has only the scheduler's Events: "+err.Error())
	}
}

var errNoCluster = errors.New("no cluster is at hand")

func (d diagnoser) listEvents(ctx context.Context, namespace string, selector fields.Set) ([]*v1.Event, error) {
	if _, hasNoCluster := d.source.(NoCluster); hasNoCluster {
		return nil, errNoCluster // The source's own error has advice that does not belong in a note.
	}
	return cluster.List[*v1.Event](ctx, d.source, cluster.Filter{Namespace: namespace, Fields: selector.String()})
}

// listEventsByName also finds Events that have no UID. If uid is not empty, it omits those of other UIDs.
func (d diagnoser) listEventsByName(ctx context.Context, kind, namespace, name string, uid types.UID) ([]*v1.Event, error) {
	events, err := d.listEvents(ctx, namespace, fields.Set{"involvedObject.kind": kind, "involvedObject.name": name})
	return slices.DeleteFunc(events, func(e *v1.Event) bool { return uid != "" && e.InvolvedObject.UID != "" && e.InvolvedObject.UID != uid }), err
}

const (
	pvcKind = "PersistentVolumeClaim"
	// maxClaims bounds the requests for one pod.
	maxClaims = 16
)

// readClaims returns the claims of pod with their Events, or nil if pod has started.
func (d diagnoser) readClaims(ctx context.Context, pod *v1.Pod) (claims []report.Claim, _ []*v1.Event) {
	if pod.Status.Phase != v1.PodPending {
		return nil, nil
	}
	for _, name := range kube.GetPVCNames(pod) {
		claims = append(claims, report.Claim{Kind: pvcKind, Name: name})
	}
	addResourceClaim := func(name *string) {
		if name != nil && !slices.Contains(claims, report.Claim{Kind: "ResourceClaim", Name: *name}) {
			claims = append(claims, report.Claim{Kind: "ResourceClaim", Name: *name})
		}
	}
	for _, claim := range pod.Spec.ResourceClaims {
		addResourceClaim(claim.ResourceClaimName)
	}
	for _, generated := range pod.Status.ResourceClaimStatuses {
		addResourceClaim(generated.ResourceClaimName)
	}
	events := make([][]*v1.Event, min(len(claims), maxClaims))
	var requests sync.WaitGroup
	for i := range events {
		requests.Go(func() { events[i] = d.readClaim(ctx, pod.Namespace, &claims[i]) })
	}
	requests.Wait()
	return claims, slices.Concat(events...)
}

// readClaim sets the Status and the LastEvent of claim if they can be read, and returns its Events.
func (d diagnoser) readClaim(ctx context.Context, namespace string, claim *report.Claim) []*v1.Event {
	var uid types.UID
	if claim.Kind == pvcKind {
		if pvc, err := cluster.Get[*v1.PersistentVolumeClaim](ctx, d.source, namespace, claim.Name); apierrors.IsNotFound(err) {
			claim.Status = "NotFound"
			return nil
		} else if err == nil {
			uid, claim.Status = pvc.UID, string(pvc.Status.Phase)
		}
	}
	events, _ := d.listEventsByName(ctx, claim.Kind, namespace, claim.Name, uid) // The pod's Events get the same error, and a note.
	if len(events) > 0 {
		claim.LastEvent = formatEvent(sortEvents(events)[len(events)-1])
	}
	return events
}

// nodeExistence is whether the scheduler had a node during an attempt.
type nodeExistence int

const (
	existenceUnknown nodeExistence = iota
	existed
	createdLater
	nodeNotFound
)

// nodePropagationDelay covers the one-second resolution of creation times, and the latency of the scheduler's watch.
const nodePropagationDelay = 5 * time.Second

// getNodeExistence returns whether the scheduler had d.Node during c.
func (d diagnoser) getNodeExistence(ctx context.Context, c *schema.Cycle) nodeExistence {
	node, err := cluster.Get[*v1.Node](ctx, d.source, "", d.Node)
	switch {
	case apierrors.IsNotFound(err):
		return nodeNotFound
	case err != nil:
		return existenceUnknown
	case node.CreationTimestamp.After(c.End):
		return createdLater
	case node.CreationTimestamp.Add(nodePropagationDelay).Before(c.Start):
		return existed
	}
	// The node was new. The scheduler had it if c counts all nodes that were created by then.
	nodes, err := cluster.List[*v1.Node](ctx, d.source, cluster.Filter{})
	if err == nil && len(slices.DeleteFunc(nodes, func(n *v1.Node) bool { return n.CreationTimestamp.After(c.End) })) == c.Nodes.Total {
		return existed
	}
	return existenceUnknown
}
