package evidence

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/best"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type spreadPlugin interface {
	fwk.Plugin
	TraceRequired(state fwk.CycleState) []hook.SpreadConstraint
	// TracePreferred sets Pods for the node's own domain, and leaves Domains and Minimum unset.
	TracePreferred(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) []hook.SpreadConstraint
	// TraceWritten parses the pod's own constraints with that action. They have no counts.
	TraceWritten(pod *v1.Pod, action v1.UnsatisfiableConstraintAction) []hook.SpreadConstraint
	// TraceInclusion gives the tests that a node must pass to count for one of them: it has the keys of all, and
	// meets that one's policies for node affinity and for taints.
	TraceInclusion(pod *v1.Pod, action v1.UnsatisfiableConstraintAction) func(constraint int, node *v1.Node) (keys, affinity, taints bool)
}

var podTopologySpread = explainer[spreadPlugin]{
	name:           names.PodTopologySpread,
	pure:           true,
	rejected:       skews,
	scored:         preferredDomains,
	overall:        constraints,
	blamed:         tooFewDomains,
	cost:           func(_ spreadPlugin, v view) int { return len(v.Pod.Spec.TopologySpreadConstraints) },
	limitsReplicas: unlessSkipped[spreadPlugin],
}

// maxDomains leaves room within maxFacts for the constraint and the count of the rest.
const maxDomains = maxFacts - 2

// defaultConstraints is the plugin's own rule: it uses the defaults for a pod that has none at all.
func (in *Inspector) defaultConstraints() bool {
	return len(in.Pod.Spec.TopologySpreadConstraints) == 0
}

// constraints gives each required constraint with its emptiest domains, the preferred ones if it is given a scored
// node, and those of the pod's own that are futile.
func constraints(plugin spreadPlugin, v view) (groups [][]schema.Evidence) {
	required := plugin.TraceRequired(v.state)
	for i, c := range required {
		if i == maxFacts {
			groups = append(groups, []schema.Evidence{cut(len(required) - i)})
			break
		}
		groups = append(groups, v.required(c))
	}
	if v.node != nil {
		groups = append(groups, factsOf(plugin.TracePreferred(v.state, v.Pod, v.node), func(c hook.SpreadConstraint) schema.Evidence {
			return schema.Evidence{Constraint: v.constraint(c)}
		}))
	}
	if !v.defaultConstraints() {
		groups = append(groups, futileSpread(plugin, v, v1.DoNotSchedule), futileSpread(plugin, v, v1.ScheduleAnyway))
	}
	return groups
}

func (in *Inspector) constraint(c hook.SpreadConstraint) *schema.Constraint {
	return &schema.Constraint{Key: c.Key, Selector: c.Selector.String(), MaxSkew: c.MaxSkew, Default: in.defaultConstraints()}
}

func (in *Inspector) required(c hook.SpreadConstraint) []schema.Evidence {
	// The plugin has visited each of these domains, whatever the pod is tried on, so they cost no Work.
	constraint := in.constraint(c)
	constraint.Required = true
	constraint.Minimum = c.Minimum
	constraint.Domains = len(c.Domains)
	if c.MinDomains > 1 {
		constraint.MinDomains = c.MinDomains
	}
	byName := in.Repeatable || schema.TiesByName(len(c.Domains))
	emptiest := best.List[schema.Domain]{Limit: maxDomains, Compare: func(a, b schema.Domain) int {
		if a.Pods != b.Pods || !byName {
			return a.Pods - b.Pods
		}
		return cmp.Compare(a.Value, b.Value)
	}}
	for value, pods := range c.Domains {
		if pods == c.Minimum {
			constraint.AtMinimum++
		}
		if byName || len(emptiest.Items) < maxDomains || pods < emptiest.Items[maxDomains-1].Pods {
			emptiest.Offer(schema.Domain{Key: c.Key, Value: value, Pods: pods})
		}
	}
	facts := []schema.Evidence{{Constraint: constraint}}
	for i := range emptiest.Items {
		facts = append(facts, schema.Evidence{Domain: &emptiest.Items[i]})
	}
	if more := len(c.Domains) - len(emptiest.Items); more > 0 {
		facts = append(facts, cut(more))
	}
	return facts
}

func skews(plugin spreadPlugin, v view) []schema.Evidence {
	// Each of a pod's first few constraints is worth telling, whatever is left.
	if !v.Work.spend(6 * max(0, len(v.Pod.Spec.TopologySpreadConstraints)-maxFacts)) {
		return []schema.Evidence{cut(1)}
	}
	var broken []*schema.Skew
	for _, c := range plugin.TraceRequired(v.state) {
		if fact := v.skew(c); fact != nil {
			broken = append(broken, fact)
		}
	}
	return factsOf(broken, func(fact *schema.Skew) schema.Evidence { return schema.Evidence{Skew: fact} })
}

// skew is nil if the node keeps the constraint.
func (v view) skew(c hook.SpreadConstraint) *schema.Skew {
	fact := &schema.Skew{Key: c.Key, Minimum: c.Minimum, MaxSkew: c.MaxSkew, Default: v.defaultConstraints()}
	value, ok := v.node.Node().Labels[c.Key]
	if !ok {
		fact.MissingLabel = true
		return fact
	}
	fact.Value = value
	fact.Pods = c.Domains[value]
	fact.Skew = fact.Pods - c.Minimum
	if c.Selector.Matches(labels.Set(v.Pod.Labels)) {
		fact.Skew++
	}
	if fact.Skew <= int(c.MaxSkew) {
		return nil
	}
	return fact
}

func preferredDomains(plugin spreadPlugin, v view) (facts []schema.Evidence) {
	if !v.Work.spend(len(v.node.GetPods()) + len(v.Pod.Spec.TopologySpreadConstraints)) {
		return nil
	}
	for _, c := range plugin.TracePreferred(v.state, v.Pod, v.node) {
		if value, ok := v.node.Node().Labels[c.Key]; ok {
			facts = append(facts, schema.Evidence{Domain: &schema.Domain{Key: c.Key, Value: value, Pods: c.Pods}})
		}
	}
	return facts
}
