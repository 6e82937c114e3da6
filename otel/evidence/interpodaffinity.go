package evidence

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type podAffinityPlugin interface {
	fwk.Plugin
	TraceTerms(state fwk.CycleState) *hook.PodTerms
	// TraceHostFastPath says that Filter holds terms for the hostname against each pod of the node.
	TraceHostFastPath() bool
	// TraceDomainScores is by topology key, then value.
	TraceDomainScores(state fwk.CycleState) map[string]map[string]int64
}

var interPodAffinity = explainer[podAffinityPlugin]{
	name:           names.InterPodAffinity,
	pure:           true,
	rejected:       brokenTerms,
	scored:         domainScores,
	limitsReplicas: repelsItself,
	cost:           podTermCost,
	overall:        futilePodTerms,
	blamed:         hopelessAffinity,
}

func podTermCost(plugin podAffinityPlugin, v view) int {
	terms := plugin.TraceTerms(v.state)
	if terms == nil {
		return 0
	}
	units := len(terms.Affinity) + len(terms.AntiAffinity)
	if plugin.TraceHostFastPath() && v.node != nil {
		units *= 1 + len(v.node.GetPods())
	}
	return units
}

func brokenTerms(plugin podAffinityPlugin, v view) []schema.Evidence {
	terms := plugin.TraceTerms(v.state)
	if terms == nil {
		return nil
	}
	// The plugin stops at the first kind of term that is broken, and names it by one of its constants.
	switch v.status.Message() {
	case interpodaffinity.ErrReasonAffinityRulesNotMatch:
		return v.unmetAffinity(terms)
	case interpodaffinity.ErrReasonAntiAffinityRulesNotMatch:
		return v.brokenAntiAffinity(terms)
	default:
		return v.repelledBy(terms)
	}
}

// unmetAffinity relies on the plugin's counts, which are of the pods that match all terms at once. On the fast path
// they are empty, and rightly so: all terms are for the hostname, and the node has no such pod.
func (v view) unmetAffinity(terms *hook.PodTerms) (facts []schema.Evidence) {
	if !v.Work.spend(len(terms.Affinity)) {
		return nil
	}
	var unlabelled, unmatched []*fwk.AffinityTerm
	for i := range terms.Affinity {
		term := &terms.Affinity[i]
		if value, ok := v.node.Node().Labels[term.TopologyKey]; !ok {
			unlabelled = append(unlabelled, term)
		} else if terms.AffinityMatches(term.TopologyKey, value) <= 0 {
			unmatched = append(unmatched, term)
		}
	}
	broken := unmatched
	if len(unlabelled) > 0 {
		broken = unlabelled // The other terms may be waived, for the first of some pods that want each other.
	}
	for i, term := range broken {
		if i == maxFacts {
			return append(facts, cut(len(broken)-i))
		}
		search := domainSearch{term: term, anyNamespace: len(terms.Affinity) == 1}
		var nearMiss *v1.Pod
		if len(unlabelled) == 0 {
			nearMiss = v.findPod(search, term.TopologyKey != v1.LabelHostname)
		}
		if nearMiss != nil && matchesAll(terms.Affinity, nearMiss) {
			return nil // It is only nominated, so the node passed with it and failed without.
		}
		fact := v.podTerm(schema.OwnAffinity, term, nearMiss)
		if len(terms.Affinity) > 1 {
			fact.PodTerm.Terms = len(terms.Affinity)
		}
		facts = append(facts, fact)
	}
	return facts
}

func matchesAll(terms []fwk.AffinityTerm, pod *v1.Pod) bool {
	return !slices.ContainsFunc(terms, func(term fwk.AffinityTerm) bool { return !term.Matches(pod, nil) })
}

func (v view) brokenAntiAffinity(terms *hook.PodTerms) (facts []schema.Evidence) {
	for i := range terms.AntiAffinity {
		term := &terms.AntiAffinity[i]
		value, ok := v.node.Node().Labels[term.TopologyKey]
		if !ok {
			continue
		}
		// Terms with one key share a count, so only a search tells which of them is broken.
		blocker := v.findPod(domainSearch{term: term}, terms.AntiAffinityMatches(term.TopologyKey, value) > 0)
		if blocker != nil || len(terms.AntiAffinity) == 1 {
			facts = append(facts, v.podTerm(schema.OwnAntiAffinity, term, blocker))
		}
		if len(facts) > maxFacts || !v.Work.spend(1) {
			break
		}
	}
	return facts
}

// repelledBy finds a pod, on the node or in one of its domains, whose anti-affinity matches ours.
func (v view) repelledBy(terms *hook.PodTerms) []schema.Evidence {
	for _, nodes := range [][]fwk.NodeInfo{{v.node}, v.nodesWithAntiAffinity()} {
		for _, other := range nodes {
			for _, pod := range other.GetPodsWithRequiredAntiAffinity() {
				theirs := pod.GetRequiredAntiAffinityTerms()
				for i := range theirs {
					term := &theirs[i]
					if !v.Work.spend(1) {
						return nil
					}
					if shareDomain(v.node, other, term.TopologyKey) && term.Matches(v.Pod, terms.NamespaceLabels) {
						return []schema.Evidence{v.podTerm(schema.TheirAntiAffinity, term, pod.GetPod())}
					}
				}
			}
		}
	}
	return nil
}

func domainScores(plugin podAffinityPlugin, v view) (facts []schema.Evidence) {
	node := v.node.Node()
	scores := plugin.TraceDomainScores(v.state)
	if !v.Work.spend(len(scores)) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(scores)) {
		if value, ok := node.Labels[key]; ok && scores[key][value] != 0 {
			facts = append(facts, schema.Evidence{Preference: &schema.Preference{Term: "pods in " + label(node, key), Weight: scores[key][value], Matched: true}})
		}
	}
	return facts
}

func repelsItself(plugin podAffinityPlugin, v view) bool {
	if v.Pod.Spec.Affinity == nil || v.Pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	terms := plugin.TraceTerms(v.state)
	if terms == nil {
		return false
	}
	return !v.Work.spend(len(terms.AntiAffinity)) ||
		slices.ContainsFunc(terms.AntiAffinity, func(term fwk.AffinityTerm) bool { return term.Matches(v.Pod, terms.NamespaceLabels) })
}
