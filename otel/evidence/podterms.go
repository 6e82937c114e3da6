package evidence

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// podTerm takes a nil pod if none was found.
func (v view) podTerm(rule schema.PodRule, term *fwk.AffinityTerm, pod *v1.Pod) schema.Evidence {
	fact := v.memo.podTerms.get(term, func() schema.PodTerm {
		return schema.PodTerm{Rule: rule, Selector: describeSelector(term.Selector), Namespaces: describeNamespaces(term), Key: term.TopologyKey}
	})
	fact.Value = v.node.Node().Labels[term.TopologyKey]
	if pod != nil {
		fact.Pod = Name(pod)
		fact.Node = pod.Spec.NodeName
	}
	return schema.Evidence{PodTerm: &fact}
}

func selectsNothing(selector labels.Selector) bool {
	_, selectable := selector.Requirements()
	return !selectable
}

func describeSelector(selector labels.Selector) string {
	if selectsNothing(selector) {
		return schema.NoSelector
	}
	return selector.String()
}

// describeNamespaces has a selector to show only for another pod's term. The plugin has resolved those of ours.
func describeNamespaces(term *fwk.AffinityTerm) string {
	named := list(sets.List(term.Namespaces))
	switch {
	case term.NamespaceSelector.Empty():
		return schema.AllNamespaces
	case selectsNothing(term.NamespaceSelector):
		return cmp.Or(named, schema.NoSelector)
	case named == "":
		return "labelled " + term.NamespaceSelector.String()
	}
	return named + " or labelled " + term.NamespaceSelector.String()
}

// domainSearch is a search for a pod, which the listed nodes often share. The term stands for its selector, its
// namespaces and its key.
type domainSearch struct {
	term         *fwk.AffinityTerm
	anyNamespace bool
	domain       string
}

// findPod looks on the node, which may have nominated pods, and then, if asked to, in the rest of its domain.
// It gives nil if there is none, or if the work ran out.
func (v view) findPod(search domainSearch, inDomain bool) *v1.Pod {
	if pod, _ := v.firstMatch(search, v.node.GetPods()); pod != nil || !inDomain {
		return pod
	}
	search.domain = v.node.Node().Labels[search.term.TopologyKey]
	return v.memo.podsInDomains.get(search, func() (pod *v1.Pod) {
		// A search in vain must leave work for the other terms and nodes.
		v.Work.Share(2, func() {
			// Most blockers are the pod's siblings, which are among the few with anti-affinity of their own.
			pod, _ = v.searchDomain(search, v.nodesWithAntiAffinity(), fwk.NodeInfo.GetPodsWithRequiredAntiAffinity)
			if pod == nil && !v.memo.tooManyPods {
				var whole bool
				pod, whole = v.searchDomain(search, v.allNodes(), fwk.NodeInfo.GetPods)
				v.memo.tooManyPods = !whole
			}
		})
		return pod
	})
}

func (v view) searchDomain(search domainSearch, nodes []fwk.NodeInfo, podsOf func(fwk.NodeInfo) []fwk.PodInfo) (match *v1.Pod, whole bool) {
	for _, node := range nodes {
		if !v.Work.spend(labelsWork / 2) { // Filter has just read many of them.
			return nil, false
		}
		if domain, ok := node.Node().Labels[search.term.TopologyKey]; ok && domain == search.domain {
			if pod, seen := v.firstMatch(search, podsOf(node)); pod != nil || !seen {
				return pod, seen
			}
		}
	}
	return nil, true
}

func (v view) firstMatch(search domainSearch, pods []fwk.PodInfo) (match *v1.Pod, seen bool) {
	cost := v.memo.selectorCosts.get(search.term, func() int { return selectorCost(search.term.Selector) })
	if !v.Work.spend(len(pods) * cost) {
		return nil, false
	}
	for _, info := range pods {
		pod := info.GetPod()
		if search.term.Matches(pod, nil) || search.anyNamespace && search.term.Selector.Matches(labels.Set(pod.Labels)) {
			return pod, true
		}
	}
	return nil, true
}

// selectorCost is the Work of holding one pod against a selector.
func selectorCost(selector labels.Selector) int {
	requirements, _ := selector.Requirements()
	values := 0
	for i := range requirements {
		values += len(requirements[i].ValuesUnsorted())
	}
	return 1 + len(requirements)/4 + values/valuesPerUnit
}

func shareDomain(a, b fwk.NodeInfo, key string) bool {
	here, inA := a.Node().Labels[key]
	there, inB := b.Node().Labels[key]
	return inA && inB && here == there
}

func (in *Inspector) nodesWithAntiAffinity() []fwk.NodeInfo {
	nodes, _ := in.Profile.SnapshotSharedLister().NodeInfos().HavePodsWithRequiredAntiAffinityList()
	return nodes
}
