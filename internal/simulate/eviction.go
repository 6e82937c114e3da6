package simulate

import (
	"context"
	"net/http"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/policy"
	podstorage "k8s.io/kubernetes/pkg/registry/core/pod/storage"
)

// connectable is the accessor that the fork adds to upstream's eviction subresource.
type connectable interface {
	TraceConnect(pods rest.StandardStorage, budgets policyclient.PodDisruptionBudgetsGetter)
}

// Evict sends pod to upstream's eviction subresource. The error is that of a PDB that refuses, or NotFound.
// With dryRun, nothing changes.
func (s *Simulation) Evict(pod *v1.Pod, dryRun bool) error {
	current := s.GetCurrentPod(pod)
	if current == nil {
		return apierrors.NewNotFound(v1.Resource("pods"), pod.Name)
	}
	storage := &evictedPod{}
	if err := legacyscheme.Scheme.Convert(current, &storage.pod, nil); err != nil {
		return err
	}
	subresource := &podstorage.EvictionREST{}
	any(subresource).(connectable).TraceConnect(storage, s.client.PolicyV1())
	options := &metav1.CreateOptions{}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	s.scope = current
	reply, err := subresource.Create(s.ctx, pod.Name, &policy.Eviction{Name: pod.Name, Namespace: pod.Namespace}, nil, options)
	s.scope = nil
	s.client.ClearActions()
	if status, _ := reply.(*metav1.Status); err == nil && status.Code >= http.StatusBadRequest {
		err = &apierrors.StatusError{ErrStatus: *status}
	}
	if err == nil && !dryRun {
		s.disrupt(current, "EvictionByEvictionAPI")
	}
	return err
}

// disrupt deletes pod with the condition DisruptionTarget, which a Job's podFailurePolicy may match.
func (s *Simulation) disrupt(pod *v1.Pod, reason string) {
	if pod.DeletionTimestamp == nil {
		marked := *pod
		marked.Status.Conditions = append(slices.Clip(pod.Status.Conditions), v1.PodCondition{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: reason})
		s.put(&marked)
	}
	s.Delete(pod)
}

// FindPDBs returns the PDBs that select pod, which are read-only.
func (s *Simulation) FindPDBs(pod *v1.Pod) (pdbs []*policyv1.PodDisruptionBudget) {
	for _, object := range s.listCandidatePDBs(pod) {
		pdb := object.(*policyv1.PodDisruptionBudget)
		if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			pdbs = append(pdbs, pdb)
		}
	}
	return pdbs
}

// evictedPod is the storage that the subresource reads. It accepts the writes, which Evict then makes.
type evictedPod struct {
	rest.StandardStorage
	pod core.Pod
}

func (e *evictedPod) Get(context.Context, string, *metav1.GetOptions) (runtime.Object, error) {
	return &e.pod, nil
}

func (e *evictedPod) Update(context.Context, string, rest.UpdatedObjectInfo, rest.ValidateObjectFunc, rest.ValidateObjectUpdateFunc, bool, *metav1.UpdateOptions) (runtime.Object, bool, error) {
	return &e.pod, false, nil
}

func (e *evictedPod) Delete(context.Context, string, rest.ValidateObjectFunc, *metav1.DeleteOptions) (runtime.Object, bool, error) {
	return &e.pod, false, nil
}
