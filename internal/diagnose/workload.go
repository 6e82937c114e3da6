package diagnose

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/controller"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/diagnose/placement"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// ExplainSelector explains the pods that match selector, a label selector.
func ExplainSelector(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options, selector string) (*report.Workload, error) {
	pods, err := cluster.List[*v1.Pod](ctx, source, cluster.Filter{Namespace: options.Namespace, Labels: selector})
	if err != nil {
		return nil, err
	}
	return diagnoser{source, store, options}.explainPods(ctx, "Selector "+selector, controller.Objects{Pods: pods})
}

// ExplainWorkload explains the object called name of resource, which is any type name that kubectl accepts. The object
// must have a selector, own its pods, or be a CronJob.
func ExplainWorkload(ctx context.Context, source cluster.Source, store *tracestore.Backend, options Options, resource, name string) (*report.Workload, error) {
	mapper, err := source.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	kind, err := mapper.KindFor(apischema.ParseGroupResource(resource).WithVersion(""))
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster has no resource type %q; a pod in another namespace is POD -n NAMESPACE", resource)
	} else if err != nil {
		return nil, err
	}
	workload, err := source.Get(ctx, kind, options.Namespace, name)
	if err != nil {
		return nil, err
	}
	d := diagnoser{source, store, options}
	objects := controller.Objects{Workload: workload}
	owners := sets.New(workload.GetUID())
	if _, isCronJob := workload.(*batchv1.CronJob); isCronJob {
		if objects.Jobs, err = listDependents[*batchv1.Job](ctx, source, workload); err != nil {
			return nil, err
		}
		for _, job := range objects.Jobs {
			owners.Insert(job.UID)
		}
	}
	selector := getSelector(workload)
	if objects.Pods, err = cluster.List[*v1.Pod](ctx, source, cluster.Filter{Namespace: d.Namespace, Labels: selector}); err != nil {
		return nil, err
	}
	objects.Pods = slices.DeleteFunc(objects.Pods, func(pod *v1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		return selector == "" && (owner == nil || !owners.Has(owner.UID))
	})
	return d.explainPods(ctx, kind.Kind+" "+d.Namespace+"/"+name, objects)
}

// listDependents returns the objects of type T whose controller is owner.
func listDependents[T sandbox.Object](ctx context.Context, source cluster.Source, owner sandbox.Object) ([]T, error) {
	objects, err := cluster.List[T](ctx, source, cluster.Filter{Namespace: owner.GetNamespace(), Labels: getSelector(owner)})
	return slices.DeleteFunc(objects, func(object T) bool { return !metav1.IsControlledBy(object, owner) }), err
}

// getSelector returns spec.selector of object, which is a map of labels or a LabelSelector, or else "".
func getSelector(object sandbox.Object) string {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // It was decoded from the API, so it converts.
	if plain, _, err := unstructured.NestedStringMap(content, "spec", "selector"); err == nil {
		return labels.Set(plain).String()
	}
	raw, _, _ := unstructured.NestedMap(content, "spec", "selector")
	var structured metav1.LabelSelector
	decodeErr := runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &structured)
	if selector, err := metav1.LabelSelectorAsSelector(&structured); decodeErr == nil && err == nil {
		return selector.String()
	}
	return ""
}

// explainPods completes objects, and returns their report. subject names them in the summary.
func (d diagnoser) explainPods(ctx context.Context, subject string, objects controller.Objects) (*report.Workload, error) {
	if len(objects.Pods) == 0 && (d.TracesOnly || objects.Workload == nil) {
		return nil, &Error{Kind: NotFound, Message: subject + " has no pods", NextStep: "check the namespace with -n; the controller's Events say why it creates none"}
	}
	if d.TracesOnly {
		return d.summarizeTraces(ctx, subject, objects.Pods)
	}
	notes, err := d.addControllerObjects(ctx, &objects)
	if err != nil {
		return nil, err
	}
	traces, err := d.getTraces(ctx, objects.Pods)
	diagnosis := &report.Diagnosis{Namespace: d.Namespace, Status: controller.GetStatus(objects), Groups: []report.Group{}, Notes: d.appendStoreNote(notes, err)}
	finder := d.newRootCauseFinder(nil)
	if diagnosis.RootCause = finder.ForTerminating(ctx, objects.Pods...); diagnosis.RootCause == nil && objects.Workload != nil {
		diagnosis.RootCause = finder.ForQueuedObject(ctx, objects.Workload)
	}
	if diagnosis.Status.Existing > 0 {
		if err := d.diagnosePods(ctx, diagnosis, objects, traces); err != nil {
			return nil, err
		}
	}
	return newDiagnosedWorkload(subject, objects.Pods, traces, diagnosis), nil
}

// summarizeTraces returns a report that uses only the traces of pods.
func (d diagnoser) summarizeTraces(ctx context.Context, subject string, pods []*v1.Pod) (*report.Workload, error) {
	members := make([]report.Member, len(pods))
	err := d.store.VisitTraces(ctx, getTraceIDs(pods), func(index int, trace *schema.Trace, readErr error) {
		members[index] = newMember(pods[index], trace)
		if readErr != nil {
			members[index].Cause, members[index].Summary = "unreadable trace", readErr.Error()
		}
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(members, func(m report.Member) bool { return m.Traced || m.Summary != "" }) {
		events, _ := d.listEvents(ctx, pods[0].Namespace, fields.Set{"involvedObject.uid": string(pods[0].UID)}) // They only improve the message.
		return nil, fmt.Errorf("no pod of %s has a trace; for example, %w", subject, d.explainMissingTrace(ctx, pods[0], events))
	}
	return newWorkloadReport(subject, members), nil
}

// addControllerObjects reads the ReplicaSets and the FailedCreate Events of objects. It returns a note for each list
// that is forbidden.
func (d diagnoser) addControllerObjects(ctx context.Context, objects *controller.Objects) (notes []string, err error) {
	if objects.Workload == nil {
		return nil, nil
	}
	if deployment, ok := objects.Workload.(*appsv1.Deployment); ok {
		// The pods of another Deployment may match the selector too.
		objects.Pods = slices.DeleteFunc(objects.Pods, func(pod *v1.Pod) bool {
			workload := kube.GetWorkload(pod)
			return workload.Kind == "Deployment" && workload.Name != deployment.Name
		})
		if objects.ReplicaSets, err = listDependents[*appsv1.ReplicaSet](ctx, d.source, deployment); apierrors.IsForbidden(err) {
			notes = append(notes, "revisions may be missing: "+err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	if objects.FailedCreates, err = d.listEvents(ctx, d.Namespace, fields.Set{"reason": "FailedCreate"}); apierrors.IsForbidden(err) {
		return append(notes, "the controller's failures may be missing: "+err.Error()), nil
	}
	return notes, err
}

// diagnosePods adds to diagnosis the groups of the unscheduled pods of objects, and the placement of the others.
func (d diagnoser) diagnosePods(ctx context.Context, diagnosis *report.Diagnosis, objects controller.Objects, traces tracesByUID) error {
	var unscheduled, scheduled []*v1.Pod
	var nodeNames []string
	unscheduledUIDs := sets.New[types.UID]()
	for _, pod := range objects.Pods {
		switch {
		case kube.IsTerminal(pod) || pod.DeletionTimestamp != nil:
		case pod.Spec.NodeName == "":
			unscheduled = append(unscheduled, pod)
			unscheduledUIDs.Insert(pod.UID)
		default:
			scheduled = append(scheduled, pod)
			nodeNames = append(nodeNames, pod.Spec.NodeName)
		}
	}
	replay, notes, err := d.openOptionalReplay(ctx)
	if replay == nil {
		diagnosis.PendingPods, diagnosis.Notes = pending.GroupWithoutReplay(unscheduled, traces, d.newPendingFinder(ctx, nil)), append(diagnosis.Notes, notes...)
		return err
	}
	defer replay.Close()
	simulation := simulate.New(ctx, replay)
	if diagnosis.PendingPods, err = d.replayPending(ctx, simulation, func(pod *v1.Pod) bool { return unscheduledUIDs.Has(pod.UID) }); err != nil {
		return err
	}
	d.addHistory(diagnosis.Groups, traces)
	diagnosis.Assumed = getAssumed(replay, objects.Pods)
	if err := controller.FindBlockage(ctx, simulation, objects.Workload, diagnosis.Status, diagnosis.Groups); err != nil {
		return err
	}
	diagnosis.Placement = placement.CountByDomain(replay.Sandbox, nodeNames)
	// One pod cannot represent several workloads, and the placement of a DaemonSet is that of the nodes.
	if workloads := kube.GroupByWorkload(scheduled); len(workloads) == 1 && workloads[0].Kind != "DaemonSet" {
		slices.SortStableFunc(scheduled, kube.CompareCreationTime)
		diagnosis.Placement.Imbalance, err = placement.ExplainImbalance(replay.Sandbox, diagnosis.Placement.Zones, scheduled, traces)
		// During a rollout the placement is not final.
		if diagnosis.RootCause == nil && len(unscheduled) == 0 && len(diagnosis.Status.Revisions) == 0 {
			diagnosis.RootCause = d.newRootCauseFinder(replay.Sandbox).ForSkew(objects.Workload, scheduled)
		}
	}
	return err
}
