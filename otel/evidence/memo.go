package evidence

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// memo is what explainers work out once in a cycle, and need for several nodes.
type memo struct {
	taints          onceEach[taintKey, obstacle]
	writtenRequests once[v1.ResourceList]
	usages          onceEach[usageKey, *schema.Usage]

	nodeAffinityCost once[int]
	requirements     onceEach[requirementKey, bool]
	selectorKeys     once[[]string]
	unknownKeys      onceEach[string, bool]
	futileSpread     onceEach[v1.UnsatisfiableConstraintAction, []schema.Evidence]

	podTerms       onceEach[*fwk.AffinityTerm, schema.PodTerm]
	selectorCosts  onceEach[*fwk.AffinityTerm, int]
	irreconcilable once[*schema.Futile]
	podsInDomains  onceEach[domainSearch, *v1.Pod]
	// tooManyPods says that a search of a whole domain ran out of work. The next would have half as much.
	tooManyPods bool

	volumes    once[[]*v1.PersistentVolume]
	capacities once[[]*storagev1.CSIStorageCapacity]
	claimUsers once[[]schema.Evidence]
	devices    once[*deviceIndex]
}

// once keeps a result. It allocates nothing for a cycle that does not ask.
type once[V any] struct {
	value V
	known bool
}

func (o *once[V]) get(find func() V) V {
	if !o.known {
		o.value = find()
		o.known = true
	}
	return o.value
}

// onceEach keeps a result for each key.
type onceEach[K comparable, V any] map[K]V

func (o *onceEach[K, V]) get(key K, find func() V) V {
	value, known := (*o)[key]
	if !known {
		value = find()
		if *o == nil {
			*o = onceEach[K, V]{}
		}
		(*o)[key] = value
	}
	return value
}
