package whatif

import (
	"context"
	"errors"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Apply simulates kubectl apply. It returns an error for an object that the API server finds invalid.
func Apply(ctx context.Context, options Options, input Input) (*report.Fit, error) {
	documents, err := readDocuments(input, options.Source)
	if err != nil {
		return nil, err
	}
	named := sets.New[kube.Workload]()
	for _, d := range documents {
		named.Insert(d.getWorkload())
	}
	// An export has the pods and ReplicaSets of its workloads too. Their controllers decide what becomes of them.
	documents = slices.DeleteFunc(documents, func(d document) bool {
		ref := metav1.GetControllerOf(d.written)
		return ref != nil && named.Has(kube.Workload{Kind: ref.Kind, Namespace: d.written.GetNamespace(), Name: ref.Name})
	})
	slices.SortStableFunc(documents, func(a, b document) int { return getInstallOrder(a.object) - getInstallOrder(b.object) })
	return run(ctx, options, func(pod *v1.Pod) bool { return named.Has(kube.GetWorkload(pod)) }, func(s *session) (*report.Fit, error) {
		fit := &report.Fit{}
		var workloads trackedWorkloads
		for _, d := range documents {
			if err := s.applyDocument(d, &workloads, fit); err != nil {
				return nil, d.wrapError(err)
			}
		}
		if fit.Unchecked, err = s.checkCustomResources(documents); err != nil {
			return nil, err
		}
		autoscalers, err := s.applyAutoscalers(documents, &workloads)
		if err != nil {
			return nil, err
		}
		if err := s.completeFit(fit, workloads.list); err != nil {
			return nil, err
		}
		fit.Autoscalers, err = s.checkMaxReplicas(autoscalers)
		return fit, err
	})
}

// getInstallOrder puts what admission reads before what it admits, as Helm does.
func getInstallOrder(object sandbox.Object) int {
	switch object.(type) {
	case *v1.Namespace:
		return 0
	case *v1.PersistentVolumeClaim:
		return 2
	}
	if createsPods(object) {
		return 3
	}
	return 1
}

func createsPods(object sandbox.Object) bool {
	_, isPod := object.(*v1.Pod)
	return isPod || kube.GetPodTemplate(object) != nil
}

// applyDocument adds a denial by admission to fit, and returns any other error.
func (s *session) applyDocument(d document, workloads *trackedWorkloads, fit *report.Fit) error {
	if d.object == nil || s.hasTerminated(d) {
		return nil
	}
	applied, err := s.createOrUpdate(d)
	if _, isInvalid := errors.AsType[*simulate.ValidationError](err); isInvalid || err != nil && !isRefusal(err) {
		return err
	}
	if err != nil {
		fit.Refusals = append(fit.Refusals, report.Refusal{Workload: d.getWorkload(), Message: simulate.FormatRefusal(err)})
		applied = s.GetCurrent(d.object)
	}
	if s.finder.Files[d.getWorkload()] = d.file; !createsPods(d.object) {
		return nil
	}
	if cronJob, isCronJob := applied.(*batchv1.CronJob); isCronJob {
		applied, err = s.startJob(cronJob)
	}
	if applied == nil {
		workloads.list = append(workloads.list, &trackedWorkload{name: d.getWorkload(), refusal: err, refusedCount: countDesiredPods(d.object)})
		return nil
	}
	tracked := s.track(workloads, applied)
	if _, isCronJob := d.object.(*batchv1.CronJob); isCronJob {
		tracked.name = d.getWorkload()
	}
	return nil
}

// hasTerminated reports whether d is a pod that exists and has ended. The sandbox has no such pod, and applying it creates none.
func (s *session) hasTerminated(d document) bool {
	pod, isPod := d.object.(*v1.Pod)
	if !isPod || pod.Name == "" || metav1.HasAnnotation(pod.ObjectMeta, helmHookAnnotation) || s.GetCurrent(pod) != nil {
		return false
	}
	original, err := s.GetOriginal(pod)
	if err != nil || !kube.IsTerminal(original.(*v1.Pod)) {
		return false
	}
	s.notes = append(s.notes, d.getWorkload().String()+" has ended, and applying it does not run it again.")
	return true
}

// isRefusal reports whether err comes from admission or a kubelet. A policy's denial may have any reason.
func isRefusal(err error) bool {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	_, isKubelet := errors.AsType[*simulate.KubeletRejection](err)
	return isKubelet || isStatus && !apierrors.IsNotFound(err)
}

func (s *session) createOrUpdate(d document) (sandbox.Object, error) {
	var current sandbox.Object
	if d.object.GetName() != "" {
		current = s.GetCurrent(d.object)
	}
	_, isHook := d.written.GetAnnotations()[helmHookAnnotation]
	switch d.object.(type) {
	case *batchv1.Job, *v1.Pod:
		if isHook {
			// Helm deletes the hook of the last release first, whose pods have ended.
			d.object.SetGenerateName(d.object.GetName() + "-")
			d.object.SetName("")
			current = nil
		}
	}
	if current == nil {
		return s.Create(d.object)
	}
	merged, err := merge(d, current)
	if err != nil {
		return nil, err
	}
	return s.Update(merged)
}

// startJob creates the next run of cronJob, as kubectl create job --from does. Unless runs may overlap, it ends the
// active ones first.
func (s *session) startJob(cronJob *batchv1.CronJob) (sandbox.Object, error) {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{
		Namespace: cronJob.Namespace, GenerateName: cronJob.Name + "-", Labels: template.Labels, Annotations: template.Annotations, Spec: template.Spec,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}
	if *cronJob.Spec.Suspend {
		job.Spec.Suspend = cronJob.Spec.Suspend
	} else if cronJob.Spec.ConcurrencyPolicy != batchv1.AllowConcurrent {
		for _, active := range cronJob.Status.Active {
			// A Job that has been deleted since has no pods either.
			_, _ = s.Patch(&batchv1.Job{Namespace: cronJob.Namespace, Name: active.Name}, types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))
		}
	}
	return s.Create(job)
}
