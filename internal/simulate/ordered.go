package simulate

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// minBatchSize is the number of missing pods from which a batch is cheaper than syncs.
const minBatchSize = 8

// orderedBatch has the missing pods of an OrderedReady StatefulSet. Its controller creates one pod in a sync, which
// walks all of them, so scaling up is quadratic. Instead, one sync with the policy Parallel yields all the requests,
// and they are sent in order, each once the last pod is Ready.
type orderedBatch struct {
	generation int64
	pods       []*v1.Pod
	claims     map[string]sandbox.Object
	// last is nil before the first pod is created.
	last *v1.Pod
}

// continueOrderedBatch reports whether it has stood in for the sync of item, which it then defers.
func (s *Simulation) continueOrderedBatch(item workItem) bool {
	set, isStatefulSet := s.get(item.getObjectKey()).(*appsv1.StatefulSet)
	if !isStatefulSet || set.Spec.PodManagementPolicy != appsv1.OrderedReadyPodManagement || set.Status.ObservedGeneration != set.Generation {
		return false
	}
	batch := s.orderedBatches[set.UID]
	if batch == nil || batch.generation != set.Generation {
		batch = s.newOrderedBatch(set, item)
		s.orderedBatches[set.UID] = batch
	}
	if batch == nil || len(batch.pods) == 0 {
		return false
	}
	item.queue.AddRateLimited(item.key)
	if batch.last != nil && !podutil.IsPodReady(cmp.Or(s.GetCurrentPod(batch.last), &v1.Pod{})) {
		return true
	}
	s.scope = set
	defer func() { s.scope = nil }()
	var err error
	for _, name := range kube.GetPVCNames(batch.pods[0]) {
		if claim := batch.claims[name]; claim != nil && err == nil {
			_, err = s.createForController(claim)
		}
	}
	var created sandbox.Object
	if err == nil {
		created, err = s.createForController(batch.pods[0])
	}
	if err != nil {
		batch.pods = nil // The controller takes over.
		return false
	}
	batch.last, batch.pods = created.(*v1.Pod), batch.pods[1:]
	return true
}

// newOrderedBatch returns nil unless all pods of set are Ready, and enough are missing.
func (s *Simulation) newOrderedBatch(set *appsv1.StatefulSet, item workItem) *orderedBatch {
	pods := s.ListPods(s.GetOwner(set))
	if int(*set.Spec.Replicas)-len(pods) < minBatchSize || slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return !podutil.IsPodReady(pod) || pod.DeletionTimestamp != nil }) {
		return nil
	}
	var requests []sandbox.Object
	_ = s.Try(func() error {
		parallel := set.DeepCopy()
		parallel.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		s.put(parallel)
		s.requestLog = &requests
		s.process(workItem{s.getControllers().queues["StatefulSet"], item.key})
		return nil
	})
	batch := &orderedBatch{generation: set.Generation, claims: map[string]sandbox.Object{}}
	for _, request := range requests {
		if pod, isPod := request.(*v1.Pod); isPod {
			batch.pods = append(batch.pods, pod)
		} else {
			batch.claims[request.GetName()] = request
		}
	}
	slices.SortFunc(batch.pods, func(a, b *v1.Pod) int { return kube.CompareNames(a.Name, b.Name) })
	return batch
}
