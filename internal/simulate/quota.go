package simulate

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/tools/cache"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// newEvaluator returns upstream's quota evaluator for k, which counts the simulation's objects.
func (s *Simulation) newEvaluator(k *kind) quota.Evaluator {
	getLister := func(resource schema.GroupVersionResource) (cache.GenericLister, error) {
		return cache.NewGenericLister(s.newView(k), resource.GroupResource()), nil
	}
	switch k.prototype.(type) {
	case *v1.Pod:
		return evaluators.NewPodEvaluator(getLister, clock.RealClock{})
	case *v1.PersistentVolumeClaim:
		return evaluators.NewPersistentVolumeClaimEvaluator(getLister)
	case *v1.Service:
		return evaluators.NewServiceEvaluator(getLister)
	case *v1.ReplicationController:
		return generic.NewObjectCountEvaluator(k.resource.GroupResource(), generic.ListResourceUsingListerFunc(getLister, k.resource), v1.ResourceReplicationControllers)
	}
	return generic.NewObjectCountEvaluator(k.resource.GroupResource(), generic.ListResourceUsingListerFunc(getLister, k.resource), "")
}

// listQuotas returns the quotas of namespace. It computes the status of each that the quota controller has not seen.
func (s *Simulation) listQuotas(namespace string) (quotas []v1.ResourceQuota) {
	for _, current := range List[*v1.ResourceQuota](s, namespace) {
		if !quota.Equals(current.Spec.Hard, current.Status.Hard) {
			current = current.DeepCopy()
			current.Status = v1.ResourceQuotaStatus{Hard: current.Spec.Hard, Used: s.calculateUsage(current)}
			s.put(current)
		}
		quotas = append(quotas, *current)
	}
	return quotas
}

func (s *Simulation) calculateUsage(current *v1.ResourceQuota) v1.ResourceList {
	// Lists must cover the entire namespace.
	defer func(scope sandbox.Object) { s.scope = scope }(s.scope)
	s.scope = nil
	registry := generic.NewRegistry(nil)
	for _, k := range s.kinds.byType {
		if k.access != notRead {
			registry.Add(s.newEvaluator(k))
		}
	}
	// The only errors are those of listers, which the reader has recorded.
	used, _ := quota.CalculateUsage(current.Namespace, current.Spec.Scopes, current.Spec.Hard, registry, current.Spec.ScopeSelector)
	return used
}

// chargeQuota runs upstream's quota admission. A kind that is not read is not charged, since its object may exist.
func (s *Simulation) chargeQuota(k *kind, attributes admission.Attributes) error {
	if k.access == notRead || attributes == nil || attributes.GetNamespace() == "" || k.gvk.Kind == "ResourceQuota" {
		return nil
	}
	quotas := s.listQuotas(attributes.GetNamespace())
	if len(quotas) == 0 {
		return nil
	}
	charged, err := resourcequota.CheckRequest(quotas, attributes, s.newEvaluator(k), nil)
	for i := range charged {
		if err == nil && !quota.Equals(charged[i].Status.Used, quotas[i].Status.Used) {
			s.put(&charged[i])
		}
	}
	return err
}

// releaseQuota does the quota controller's part when object is about to be deleted, or is a pod about to terminate.
func (s *Simulation) releaseQuota(object sandbox.Object) {
	if pod, isPod := object.(*v1.Pod); object.GetNamespace() == "" || isPod && kube.IsTerminal(pod) {
		return
	}
	for _, current := range s.listQuotas(object.GetNamespace()) {
		// An evaluator fails only for an object of another kind.
		evaluator := s.newEvaluator(s.kinds.getByType(object))
		if matches, _ := evaluator.Matches(&current, object); matches {
			usage, _ := evaluator.Usage(object)
			current.Status.Used = quota.SubtractWithNonNegativeResult(current.Status.Used, quota.Mask(usage, quota.ResourceNames(current.Status.Hard)))
			s.put(&current)
		}
	}
}
