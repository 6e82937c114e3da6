package evidence

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func futilePodTerms(plugin podAffinityPlugin, v view) [][]schema.Evidence {
	affinity := v.Pod.Spec.Affinity
	if affinity == nil {
		return nil
	}
	var facts []schema.Evidence
	if a := affinity.PodAffinity; a != nil {
		facts = append(hopelessAffinity(plugin, v), v.futileOf(schema.PodAffinityRule, nil, a.PreferredDuringSchedulingIgnoredDuringExecution)...)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		facts = append(facts, v.futileOf(schema.PodAntiAffinityRule, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)...)
	}
	return [][]schema.Evidence{facts}
}

// hopelessAffinity gives the flaws of required affinity, each of which keeps the pod off every node.
func hopelessAffinity(plugin podAffinityPlugin, v view) []schema.Evidence {
	if v.Pod.Spec.Affinity == nil || v.Pod.Spec.Affinity.PodAffinity == nil {
		return nil
	}
	facts := v.futileOf(schema.PodAffinityRule, v.Pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, nil)
	if fact := v.memo.irreconcilable.get(func() *schema.Futile { return v.irreconcilable(plugin.TraceTerms(v.state)) }); fact != nil {
		facts = append(facts, schema.Evidence{Futile: fact})
	}
	return facts
}

func (in *Inspector) futileOf(rule schema.RuleKind, required []v1.PodAffinityTerm, preferred []v1.WeightedPodAffinityTerm) (facts []schema.Evidence) {
	check := func(term *v1.PodAffinityTerm, isPreferred bool) {
		fact := schema.Futile{Rule: rule, Preferred: isPreferred, Key: term.TopologyKey}
		if term.LabelSelector == nil {
			fact.Flaw = schema.SelectsNothing
		} else if in.noNodeHas(term.TopologyKey) {
			fact.Flaw = schema.UnknownKey
		}
		if fact.Flaw != "" && len(facts) <= maxFacts && !slices.ContainsFunc(facts, func(e schema.Evidence) bool { return *e.Futile == fact }) {
			facts = append(facts, schema.Evidence{Futile: new(fact)})
		}
	}
	for i := range required {
		check(&required[i], false)
	}
	for i := range preferred {
		check(&preferred[i].PodAffinityTerm, true)
	}
	return facts
}

// irreconcilable finds two required affinity terms that no one pod can match, as it must.
func (in *Inspector) irreconcilable(terms *hook.PodTerms) *schema.Futile {
	if terms == nil {
		return nil
	}
	for i := range terms.Affinity {
		for j := range i {
			a, b := &terms.Affinity[j], &terms.Affinity[i]
			if !in.Work.spend(1 + len(a.Namespaces)) {
				return nil
			}
			fact := schema.Futile{Rule: schema.PodAffinityRule, Flaw: schema.Contradiction}
			if in.excludes(a.Selector, b.Selector) || in.excludes(b.Selector, a.Selector) {
				fact.Term = a.Selector.String()
				fact.Against = b.Selector.String()
				return &fact
			}
			if inOtherNamespaces(a, b) {
				fact.Term = "namespace " + describeNamespaces(a)
				fact.Against = "namespace " + describeNamespaces(b)
				return &fact
			}
		}
	}
	return nil
}

func inOtherNamespaces(a, b *fwk.AffinityTerm) bool {
	named := func(term *fwk.AffinityTerm) bool { return !term.NamespaceSelector.Empty() && len(term.Namespaces) > 0 }
	return named(a) && named(b) && len(a.Namespaces.Intersection(b.Namespaces)) == 0
}

// excludes says that a requirement of one selector rules out every value that the other allows for a label.
func (in *Inspector) excludes(one, other labels.Selector) bool {
	ours, _ := one.Requirements()
	theirs, _ := other.Requirements()
	cost := selectorCost(one)
	if !in.Work.spend(cost + len(ours)*len(theirs)) {
		return false
	}
	for _, listing := range theirs {
		if op := listing.Operator(); op != selection.In && op != selection.Equals {
			continue
		}
		for _, r := range ours {
			allows := func(value string) bool {
				return !in.Work.spend(cost) || r.Matches(labels.Set{r.Key(): value})
			}
			if r.Key() == listing.Key() && !slices.ContainsFunc(listing.ValuesUnsorted(), allows) {
				return true
			}
		}
	}
	return false
}
