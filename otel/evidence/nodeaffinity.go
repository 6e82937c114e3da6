package evidence

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	affinityplugin "k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type nodeAffinityPlugin interface {
	fwk.Plugin
	TraceAddedAffinity() *v1.NodeAffinity
}

var nodeAffinity = explainer[nodeAffinityPlugin]{
	name:     names.NodeAffinity,
	pure:     true,
	selects:  true,
	rejected: unmetTerms,
	scored:   preferredTerms,
	overall:  futileNodeTerms,
	blamed: func(_ nodeAffinityPlugin, v view) []schema.Evidence {
		return v.contradictedTerms(requiredTerms(v.ownNodeAffinity()))
	},
	cost: func(_ nodeAffinityPlugin, v view) int { return v.nodeAffinityCost() },
}

func (in *Inspector) ownNodeAffinity() *v1.NodeAffinity {
	if in.Pod.Spec.Affinity == nil {
		return nil
	}
	return in.Pod.Spec.Affinity.NodeAffinity
}

func requiredTerms(affinity *v1.NodeAffinity) []v1.NodeSelectorTerm {
	if affinity == nil || affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// nodeAffinityCost is the Work of holding a node against the pod's required terms, once they are parsed.
func (in *Inspector) nodeAffinityCost() int {
	return in.memo.nodeAffinityCost.get(func() int {
		return len(in.Pod.Spec.NodeSelector)/2 + matchCost(requiredTerms(in.ownNodeAffinity())...)
	})
}

func unmetTerms(plugin nodeAffinityPlugin, v view) (facts []schema.Evidence) {
	// The plugin looks at the pod's own terms only if the node meets the profile's.
	if v.status.Message() != affinityplugin.ErrReasonPod {
		facts = v.unmetAlternatives("addedAffinity", requiredTerms(plugin.TraceAddedAffinity()))
	}
	facts = append(facts, v.unmetSelector()...)
	own := requiredTerms(v.ownNodeAffinity())
	if len(facts) > 0 {
		if met, known := v.meetsAny(v.node.Node(), own...); met || !known {
			return facts
		}
	}
	return append(facts, v.unmetAlternatives("nodeAffinity", own)...)
}

func (v view) unmetSelector() []schema.Evidence {
	node, selector := v.node.Node(), v.Pod.Spec.NodeSelector
	if !v.Work.spend(len(selector)) {
		return []schema.Evidence{cut(1)}
	}
	var unmet []string
	for _, key := range v.memo.selectorKeys.get(func() []string { return slices.Sorted(maps.Keys(selector)) }) {
		if value, ok := node.Labels[key]; !ok || value != selector[key] {
			unmet = append(unmet, key)
		}
	}
	return factsOf(unmet, func(key string) schema.Evidence {
		return schema.Evidence{NodeTerm: &schema.NodeTerm{Source: "nodeSelector", Requires: key + "=" + selector[key], NodeHas: label(node, key)}}
	})
}

// unmetAlternatives gives what the node lacks for each term. It must be known to meet none.
func (v view) unmetAlternatives(source string, terms []v1.NodeSelectorTerm) (facts []schema.Evidence) {
	node := v.node.Node()
	for i, term := range terms {
		missed, known := v.unmet(node, term)
		if !known {
			return append(facts, cut(len(terms)-i))
		}
		for j, alone := range missed {
			if len(facts) == maxFacts {
				return append(facts, cut(len(missed)-j+len(terms)-i-1))
			}
			fact := &schema.NodeTerm{Source: source, Requires: describeTerm(alone), NodeHas: labelsFor(node, alone)}
			if len(terms) > 1 {
				fact.Term = i + 1
			}
			facts = append(facts, schema.Evidence{NodeTerm: fact})
		}
	}
	return facts
}

func preferences(affinity *v1.NodeAffinity) []v1.PreferredSchedulingTerm {
	if affinity == nil {
		return nil
	}
	return affinity.PreferredDuringSchedulingIgnoredDuringExecution
}

func preferredTerms(plugin nodeAffinityPlugin, v view) (facts []schema.Evidence) {
	added, own := preferences(plugin.TraceAddedAffinity()), preferences(v.ownNodeAffinity())
	for _, terms := range [][]v1.PreferredSchedulingTerm{added, own} {
		for _, term := range terms {
			met, known := v.meetsAny(v.node.Node(), term.Preference)
			if !known || len(facts) == maxFacts {
				return append(facts, cut(len(added)+len(own)-len(facts)))
			}
			facts = append(facts, schema.Evidence{Preference: &schema.Preference{Term: describeTerm(term.Preference), Weight: int64(term.Weight), Matched: met}})
		}
	}
	return facts
}

func futileNodeTerms(_ nodeAffinityPlugin, v view) [][]schema.Evidence {
	affinity := v.ownNodeAffinity()
	if affinity == nil {
		return nil
	}
	facts := v.contradictedTerms(requiredTerms(affinity))
	for _, term := range preferences(affinity) {
		if len(facts) > maxFacts || !v.Work.spend(parseCost(term.Preference)) {
			break
		}
		if v.noNodeMeets(term.Preference) {
			facts = append(facts, schema.Evidence{Futile: &schema.Futile{
				Rule: schema.NodeAffinityRule, Preferred: true, Flaw: schema.NoNodeMeets, Term: describeTerm(term.Preference),
			}})
		}
	}
	return [][]schema.Evidence{facts}
}

// contradictedTerms gives nothing if any alternative could be met: a nodeSelector may well narrow a wider affinity.
func (in *Inspector) contradictedTerms(terms []v1.NodeSelectorTerm) (facts []schema.Evidence) {
	for _, term := range terms {
		fact := in.contradiction(term.MatchExpressions)
		if fact == nil {
			return nil
		}
		facts = append(facts, schema.Evidence{Futile: fact})
	}
	return facts
}

// contradiction finds a requirement that rules out every value that the nodeSelector, or another requirement, allows.
func (in *Inspector) contradiction(requirements []v1.NodeSelectorRequirement) *schema.Futile {
	if !in.Work.spend(len(requirements) * len(requirements) / valuesPerUnit) {
		return nil
	}
	for i := range requirements {
		r := &requirements[i]
		found := func(against string) *schema.Futile {
			return &schema.Futile{Rule: schema.NodeAffinityRule, Flaw: schema.Contradiction, Term: describeRequirement(*r), Against: against}
		}
		if value, selected := in.Pod.Spec.NodeSelector[r.Key]; selected && in.rulesOut(r, value) {
			return found("nodeSelector " + r.Key + "=" + value)
		}
		for j, other := range requirements {
			if j != i && other.Key == r.Key && other.Operator == v1.NodeSelectorOpIn && in.rulesOut(r, other.Values...) {
				return found(describeRequirement(other))
			}
		}
	}
	return nil
}

func (in *Inspector) rulesOut(r *v1.NodeSelectorRequirement, values ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		met, known := in.meets(map[string]string{r.Key: value}, r)
		return met || !known
	})
}
