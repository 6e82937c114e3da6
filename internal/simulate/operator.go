package simulate

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	scalefake "k8s.io/client-go/scale/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/schedtrace/schedtrace/internal/kube"
)

// The operator stub stands in for a pod's controller that is not one of upstream's, or that may not be read. It
// assumes that the controller creates an equal pod when one is deleted, and that its scale is its number of pods.

func (s *Simulation) recreateForOperator(deleted *v1.Pod) {
	ref := metav1.GetControllerOfNoCopy(deleted)
	if ref == nil || kube.IsMirrorPod(deleted) || s.scheduler.runsAlone {
		return
	}
	if k := s.kinds.getByName(ref.APIVersion, ref.Kind); k != nil {
		key := objectKey{k, deleted.Namespace, ref.Name}
		if s.get(key) != nil || s.reader.errors[key] == nil {
			return
		}
	}
	pod := deleted.DeepCopy()
	pod.UID = s.generateUID(s.getKey(pod))
	pod.CreationTimestamp, pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = metav1.NewTime(s.startTime), nil, nil
	pod.Spec.NodeName = ""
	pod.Status = v1.PodStatus{Phase: v1.PodPending}
	r, err := s.newRequest(nil, pod.DeepCopy())
	if err == nil {
		err = s.chargeQuota(r.kind, r.Attributes)
	}
	s.caveats.Insert(Caveat{OperatorAssumed, s.GetOwner(pod).String()})
	if err != nil {
		s.createFailures[s.GetOwner(pod).Workload] = &CreateFailure{Err: err, Object: pod}
		return
	}
	setUndoably(s, s.createdUIDs, pod.UID, true)
	s.put(pod)
}

// newScaleClient serves the disruption controller, while a PDB is in scope.
func (s *Simulation) newScaleClient() *scalefake.FakeScaleClient {
	client := &scalefake.FakeScaleClient{}
	client.AddReactor("get", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		scale := &autoscalingv1.Scale{}
		pdb := s.scope.(*policyv1.PodDisruptionBudget)
		// The real controller found no scale subresource. Without a UID, ours fails likewise.
		if condition := meta.FindStatusCondition(pdb.Status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil && condition.Reason == policyv1.SyncFailedReason {
			return true, scale, nil
		}
		name := action.(clienttesting.GetAction).GetName()
		for _, pod := range s.listInScope(s.kinds.getByType(&v1.Pod{}), pdb.Namespace) {
			if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && ref.Name == name {
				scale.UID = ref.UID
				scale.Spec.Replicas++
			}
		}
		return true, scale, nil
	})
	return client
}

// guessingMapper gives the disruption controller a resource for any kind. The scale client ignores it.
type guessingMapper struct{ meta.RESTMapper }

func (guessingMapper) RESTMapping(schema.GroupKind, ...string) (*meta.RESTMapping, error) {
	return &meta.RESTMapping{}, nil
}
