package evidence

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// tooFewDomains blames minDomains where it alone keeps the minimum at 0, and a key that no node has.
func tooFewDomains(plugin spreadPlugin, v view) (facts []schema.Evidence) {
	if v.node == nil || v.defaultConstraints() {
		return nil
	}
	required := plugin.TraceRequired(v.state)
	for _, fact := range futileSpread(plugin, v, v1.DoNotSchedule) {
		at := slices.IndexFunc(required, func(c hook.SpreadConstraint) bool { return c.Key == fact.Futile.Key })
		switch flaw := fact.Futile.Flaw; {
		case at < 0 || v.skew(required[at]) == nil:
		case flaw == schema.UnknownKey, flaw == schema.TooFewDomains && v.noDomainIsEmpty(required[at]):
			facts = append(facts, fact)
		}
	}
	return facts
}

func (in *Inspector) noDomainIsEmpty(c hook.SpreadConstraint) bool {
	return in.Work.spend(len(c.Domains)) && !slices.Contains(slices.Collect(maps.Values(c.Domains)), 0)
}

// spreadCheck examines the pod's own constraints that have one action.
type spreadCheck struct {
	view
	plugin spreadPlugin
	action v1.UnsatisfiableConstraintAction
	// includes is parsed only if it is needed.
	includes func(constraint int, node *v1.Node) (keys, affinity, taints bool)
}

func futileSpread(plugin spreadPlugin, v view, action v1.UnsatisfiableConstraintAction) []schema.Evidence {
	return v.memo.futileSpread.get(action, func() (facts []schema.Evidence) {
		check := spreadCheck{view: v, plugin: plugin, action: action}
		for i, c := range check.constraints() {
			if len(facts) > maxFacts {
				break
			}
			for _, fact := range []*schema.Futile{check.ofSelector(c), check.ofDomains(i, c)} {
				if fact != nil {
					fact.Rule = schema.SpreadRule
					fact.Preferred = action == v1.ScheduleAnyway
					fact.Key = c.Key
					facts = append(facts, schema.Evidence{Futile: fact})
				}
			}
		}
		return facts
	})
}

// constraints parses the preferred ones, since the plugin does that only if there are nodes to choose from.
func (s *spreadCheck) constraints() []hook.SpreadConstraint {
	if s.action == v1.DoNotSchedule {
		return s.plugin.TraceRequired(s.state)
	}
	if !s.Work.spend(s.parseCost()) {
		return nil
	}
	return s.plugin.TraceWritten(s.Pod, s.action)
}

func (s *spreadCheck) parseCost() (units int) {
	for _, c := range s.Pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == s.action && c.LabelSelector != nil {
			units += 2 * parseWork * (len(c.LabelSelector.MatchLabels) + len(c.MatchLabelKeys))
			for _, r := range c.LabelSelector.MatchExpressions {
				units += parseWork * (1 + len(r.Values))
			}
		}
	}
	return units
}

func (s *spreadCheck) ofSelector(c hook.SpreadConstraint) *schema.Futile {
	switch {
	case c.Selector.Empty() || selectsNothing(c.Selector): // The plugin counts no pod for either.
		return &schema.Futile{Flaw: schema.SelectsNothing}
	case !c.Selector.Matches(labels.Set(s.Pod.Labels)):
		return &schema.Futile{Flaw: schema.SelectsOthers, Term: c.Selector.String()}
	}
	return nil
}

func (s *spreadCheck) ofDomains(index int, c hook.SpreadConstraint) *schema.Futile {
	enough := max(2, int(c.MinDomains))
	if len(c.Domains) >= enough {
		return nil
	}
	if len(c.Domains) == 0 && s.noNodeHas(c.Key) {
		return &schema.Futile{Flaw: schema.UnknownKey}
	}
	fact, whole := s.survey(index, c, enough)
	if !whole {
		fact = schema.Futile{}
	}
	if s.action == v1.DoNotSchedule {
		fact.Domains = len(c.Domains) // The plugin's own count holds even if the survey stopped short.
	}
	switch {
	case fact.Domains == 0:
		return nil
	case fact.Domains < int(c.MinDomains):
		fact.Flaw = schema.TooFewDomains
		fact.MinDomains = c.MinDomains
	default:
		fact.Flaw = schema.OneDomain
	}
	return &fact
}

// exclusion is why the nodes of a domain do not count.
type exclusion struct{ byAffinity, byTaints, byOtherKeys bool }

// survey counts the domains, and finds what rules some out. It is not whole once enough are eligible.
func (s *spreadCheck) survey(index int, c hook.SpreadConstraint, enough int) (fact schema.Futile, whole bool) {
	if s.includes == nil {
		if !s.Work.spend(s.parseCost() + parseCost(requiredTerms(s.ownNodeAffinity())...) + len(s.Pod.Spec.NodeSelector)) {
			return fact, false
		}
		s.includes = s.plugin.TraceInclusion(s.Pod, s.action)
	}
	cost := 1 + len(s.Pod.Spec.TopologySpreadConstraints) + s.nodeAffinityCost() + len(s.Pod.Spec.Tolerations)/tolerationsPerUnit
	eligible := sets.New[string]()
	excluded := map[string]exclusion{}
	nodes := s.allNodes()
	for i, node := range nodes {
		if !s.spendOnNode(i, len(nodes), labelsWork) {
			return fact, false
		}
		domain, labelled := node.Node().Labels[c.Key]
		// Where the plugin has counted, one node tells why a domain is left out.
		why, seen := excluded[domain]
		_, counted := c.Domains[domain]
		if !labelled || eligible.Has(domain) || seen && !counted && s.action == v1.DoNotSchedule {
			continue
		}
		if !s.Work.spend(cost) {
			return fact, false
		}
		switch keys, affinity, taints := s.includes(index, node.Node()); {
		case !affinity:
			why.byAffinity = true
		case !taints:
			why.byTaints = true
		case !keys:
			why.byOtherKeys = true
		default:
			eligible.Insert(domain)
			delete(excluded, domain)
			if len(eligible) == enough {
				return fact, false
			}
			continue
		}
		excluded[domain] = why
	}
	fact.Domains = len(eligible)
	fact.OfDomains = len(eligible) + len(excluded)
	for _, why := range excluded {
		fact.ByAffinity = fact.ByAffinity || why.byAffinity
		fact.ByTaints = fact.ByTaints || why.byTaints
		fact.ByOtherKeys = fact.ByOtherKeys || why.byOtherKeys
	}
	return fact, true
}
