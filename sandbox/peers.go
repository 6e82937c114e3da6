package sandbox

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// ownLabels differ between the pods of one StatefulSet or Job.
var ownLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

// peers are the pods that spreading and pod affinity could count for a pod. For every replica those plugins walk all
// pods of the cluster, though no other pod can matter to them. In doubt, a pod is a peer.
type peers struct {
	// pod lacks ownLabels.
	pod *v1.Pod
	// spreading selects in the pod's namespace. The namespaces of terms are not looked at.
	spreading []labels.Selector
	terms     []labels.Selector
	// candidates has, for each selector, the nodes that have had a pod with a label that it requires. It is nil if
	// a selector requires none.
	candidates []sets.Set[string]
	// nodes follows the order of the snapshot.
	nodes []peersOnNode
}

type peersOnNode struct {
	// generation is unique to a node's state.
	generation int64
	peers, all podLists
}

// podLists are the lists of a NodeInfo that those plugins walk.
type podLists struct{ pods, withAffinity, withAntiAffinity []fwk.PodInfo }

func listsOf(node *framework.NodeInfo) podLists {
	return podLists{node.Pods, node.PodsWithAffinity, node.PodsWithRequiredAntiAffinity}
}

func (l podLists) putInto(node *framework.NodeInfo) {
	node.Pods = l.pods
	node.PodsWithAffinity = l.withAffinity
	node.PodsWithRequiredAntiAffinity = l.withAntiAffinity
}

func withoutOwnLabels(pod *v1.Pod) *v1.Pod {
	shared := *pod
	shared.Labels = maps.Clone(pod.Labels)
	for _, key := range ownLabels {
		delete(shared.Labels, key)
	}
	return &shared
}

func (s *Sandbox) peersOf(pod *v1.Pod) *peers {
	p := &peers{pod: withoutOwnLabels(pod)}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector); err == nil {
			p.spreading = append(p.spreading, selector)
		}
	}
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		// With fewer labels fewer Services match, and the selector is wider. Upstream does not spread by an empty one.
		if selector := s.defaultSelector(p.pod); !selector.Empty() || len(p.pod.Labels) < len(pod.Labels) {
			p.spreading = append(p.spreading, selector)
		}
	}
	anyTerm(podInfo(pod), func(term *fwk.AffinityTerm) bool {
		p.terms = append(p.terms, term.Selector)
		return false
	})
	p.candidates = []sets.Set[string]{}
	for _, selector := range slices.Concat(p.spreading, p.terms) {
		requirements, _ := selector.Requirements()
		index := slices.IndexFunc(requirements, func(r labels.Requirement) bool { return r.Operator() == selection.Equals })
		if index < 0 {
			p.candidates = nil
			break
		}
		p.candidates = append(p.candidates, s.getNodesWithLabel(requirements[index].Key(), requirements[index].ValuesUnsorted()[0]))
	}
	return p
}

// getNodesWithLabel returns a superset of the nodes that have a pod with the label key=value. It grows as pods are bound.
func (s *Sandbox) getNodesWithLabel(key, value string) sets.Set[string] {
	if s.nodesByLabel[key] == nil {
		byValue := map[string]sets.Set[string]{}
		add := func(_, object Object) {
			if pod, isPod := object.(*v1.Pod); isPod && pod.Spec.NodeName != "" {
				if value, hasLabel := pod.Labels[key]; hasLabel {
					getOrInsertSet(byValue, value).Insert(pod.Spec.NodeName)
				}
			}
		}
		for _, pod := range List[*v1.Pod](s) {
			add(nil, pod)
		}
		s.Watch(add)
		s.nodesByLabel[key] = byValue
	}
	return getOrInsertSet(s.nodesByLabel[key], value)
}

func getOrInsertSet(byValue map[string]sets.Set[string], value string) sets.Set[string] {
	if byValue[value] == nil {
		byValue[value] = sets.New[string]()
	}
	return byValue[value]
}

func (s *Sandbox) defaultSelector(pod *v1.Pod) labels.Selector {
	return helper.DefaultSelector(pod,
		corelisters.NewServiceLister(s.informers.of(&v1.Service{}).SharedIndexInformer.GetIndexer()),
		corelisters.NewReplicationControllerLister(s.informers.of(&v1.ReplicationController{}).SharedIndexInformer.GetIndexer()),
		appslisters.NewReplicaSetLister(s.informers.of(&appsv1.ReplicaSet{}).SharedIndexInformer.GetIndexer()),
		appslisters.NewStatefulSetLister(s.informers.of(&appsv1.StatefulSet{}).SharedIndexInformer.GetIndexer()))
}

func anyTerm(pod fwk.PodInfo, holds func(*fwk.AffinityTerm) bool) bool {
	required := func(term fwk.AffinityTerm) bool { return holds(&term) }
	preferred := func(term fwk.WeightedAffinityTerm) bool { return holds(&term.AffinityTerm) }
	return slices.ContainsFunc(pod.GetRequiredAffinityTerms(), required) || slices.ContainsFunc(pod.GetRequiredAntiAffinityTerms(), required) ||
		slices.ContainsFunc(pod.GetPreferredAffinityTerms(), preferred) || slices.ContainsFunc(pod.GetPreferredAntiAffinityTerms(), preferred)
}

// suit is true of a pod that has the same peers.
func (p *peers) suit(pod *v1.Pod) bool {
	return pod.Namespace == p.pod.Namespace &&
		maps.Equal(withoutOwnLabels(pod).Labels, p.pod.Labels) &&
		reflect.DeepEqual(pod.OwnerReferences, p.pod.OwnerReferences) &&
		reflect.DeepEqual(pod.Spec.Affinity, p.pod.Spec.Affinity) &&
		reflect.DeepEqual(pod.Spec.TopologySpreadConstraints, p.pod.Spec.TopologySpreadConstraints)
}

func (p *peers) has(other fwk.PodInfo) bool {
	pod := other.GetPod()
	selects := func(selector labels.Selector) bool { return selector.Matches(labels.Set(pod.Labels)) }
	return pod.Namespace == p.pod.Namespace && slices.ContainsFunc(p.spreading, selects) ||
		slices.ContainsFunc(p.terms, selects) ||
		pod.Spec.Affinity != nil && anyTerm(other, p.maySelect)
}

func (p *peers) maySelect(term *fwk.AffinityTerm) bool {
	requirements, _ := term.Selector.Requirements()
	return term.Selector.Matches(labels.Set(p.pod.Labels)) ||
		slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return slices.Contains(ownLabels, r.Key()) })
}

func (p *peers) among(pods []fwk.PodInfo) (found []fwk.PodInfo) {
	for _, pod := range pods {
		if p.has(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// hideOthers leaves only the peers on the nodes of the snapshot, if a Series is placing a pod. It is for PreFilter and
// for scoring, where only those plugins walk pods. Filters and preemption must see all.
func (s *Sandbox) hideOthers() (restore func()) {
	p := s.peers
	if p == nil {
		return func() {}
	}
	nodes, _ := s.cache.snapshot.List() // It never fails.
	if len(p.nodes) != len(nodes) {
		p.nodes = make([]peersOnNode, len(nodes))
	}
	for i, view := range nodes {
		node := view.(*framework.NodeInfo)
		known := &p.nodes[i]
		known.all = listsOf(node)
		if known.generation != node.Generation {
			known.generation = node.Generation
			pods := known.all.pods
			if p.candidates != nil && !slices.ContainsFunc(p.candidates, func(nodes sets.Set[string]) bool { return nodes.Has(node.Node().Name) }) {
				pods = known.all.withAffinity // Only their own terms can make them peers.
			}
			known.peers = podLists{p.among(pods), p.among(known.all.withAffinity), p.among(known.all.withAntiAffinity)}
		}
		known.peers.putInto(node)
	}
	return func() {
		for i, view := range nodes {
			p.nodes[i].all.putInto(view.(*framework.NodeInfo))
		}
	}
}
