package simulate

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The kubelet stub assumes that a pod that gets a node starts and becomes Ready, and never ends by itself; and that
// a deleted pod terminates, and its finalizers are removed. On a node that is not Ready, neither happens. Pods that
// were bound before the simulation keep their state.

// maxJobBackoff is more than the Job controller waits after a failure. The stub dates each failure that far back.
const maxJobBackoff = time.Hour

// KubeletRejection is the error for a new pod with spec.nodeName that its kubelet would not run.
type KubeletRejection struct{ Node, Reason string }

func (r *KubeletRejection) Error() string {
	return fmt.Sprintf("bound by nodeName to %s, whose kubelet would refuse: %s", r.Node, r.Reason)
}

// checkKubeletAdmission refuses the pod at creation. A real controller would replace the failed pod without end.
func (s *Simulation) checkKubeletAdmission(pod *v1.Pod) error {
	node, found := s.cluster.Node(pod.Spec.NodeName)
	if !found {
		return &KubeletRejection{pod.Spec.NodeName, "there is no such node"}
	}
	switch failures := scheduler.AdmissionCheck(pod, node.(*framework.NodeInfo), false); {
	case len(failures) == 0:
		return nil
	case failures[0].InsufficientResource != nil:
		return &KubeletRejection{pod.Spec.NodeName, failures[0].InsufficientResource.Reason}
	default:
		return &KubeletRejection{pod.Spec.NodeName, failures[0].Reason}
	}
}

func (s *Simulation) notifyKubelet(e event) {
	before, _ := e.before.(*v1.Pod)
	if pod, isPod := e.after.(*v1.Pod); isPod && (pod.DeletionTimestamp != nil || pod.Spec.NodeName != "" && (before == nil || before.Spec.NodeName == "")) {
		s.kubeletQueue = append(s.kubeletQueue, pod)
	}
}

// runKubelets takes one step for each queued pod, and reports whether any changed.
func (s *Simulation) runKubelets() bool {
	var pods []*v1.Pod
	for _, queued := range s.kubeletQueue {
		if pod := s.GetCurrentPod(queued); pod != nil {
			pods = append(pods, pod)
		}
	}
	s.kubeletQueue = nil
	for _, pod := range pods {
		switch {
		case s.GetCurrentPod(pod) != pod:
		case pod.DeletionTimestamp != nil:
			s.terminate(pod)
		case pod.Status.Phase == v1.PodPending:
			s.StartPod(pod)
		}
	}
	return len(s.events) > 0
}

// StartPod has pod, which has a node, become Ready. It reports whether a kubelet could do that.
func (s *Simulation) StartPod(pod *v1.Pod) bool {
	canStart := pod.DeletionTimestamp == nil && s.hasKubelet(pod)
	if canStart {
		s.put(withPhase(pod, v1.PodRunning, v1.ConditionTrue, s.startTime))
	}
	return canStart
}

// hasKubelet is true for a pod without an existing node too: the pod garbage collector ends it.
func (s *Simulation) hasKubelet(pod *v1.Pod) bool {
	node := Get[*v1.Node](s, "", pod.Spec.NodeName)
	return node == nil || kube.IsNodeReady(node)
}

func withPhase(pod *v1.Pod, phase v1.PodPhase, ready v1.ConditionStatus, since time.Time) *v1.Pod {
	changed := *pod
	changed.Status.Phase = phase
	changed.Status.Conditions = append(slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c v1.PodCondition) bool { return c.Type == v1.PodReady }),
		v1.PodCondition{Type: v1.PodReady, Status: ready, LastTransitionTime: metav1.NewTime(since)})
	return &changed
}

// terminate ends a deleted pod. One with a finalizer first fails, so that its controller can count it.
func (s *Simulation) terminate(pod *v1.Pod) {
	switch {
	case !s.hasKubelet(pod):
	case len(pod.Finalizers) > 0 && !kube.IsTerminal(pod):
		s.releaseQuota(pod)
		s.put(withPhase(pod, v1.PodFailed, v1.ConditionFalse, s.startTime.Add(-maxJobBackoff)))
	default:
		for _, finalizer := range pod.Finalizers {
			if finalizer != batchv1.JobTrackingFinalizer {
				s.caveats.Insert(Caveat{FinalizerAssumed, finalizer})
			}
		}
		s.remove(pod)
		s.collectClaims(pod)
		s.recreateForOperator(pod)
	}
}

// collectClaims stands in for the garbage collector, for the claims that a deleted pod controls.
func (s *Simulation) collectClaims(pod *v1.Pod) {
	hasPVC := len(kube.GetPVCNames(pod)) > 0
	hasResourceClaim := len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil
	for prototype, mayControl := range map[sandbox.Object]bool{&v1.PersistentVolumeClaim{}: hasPVC, &resourcev1.ResourceClaim{}: hasResourceClaim} {
		if mayControl {
			for _, claim := range s.listControlled(s.kinds.getByType(prototype), pod.Namespace, string(pod.UID)) {
				s.remove(claim)
			}
		}
	}
}
