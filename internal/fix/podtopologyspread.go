package fix

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var podTopologySpread = proposer{
	plugin:     names.PodTopologySpread,
	forNode:    loosenSpread,
	nextStep:   describeMissingLabel,
	lastResort: describeSkew,
	newNodeHelps: func(s proposalContext) bool {
		return !slices.ContainsFunc(getSkews(s), func(skew *schema.Skew) bool { return skew.Key != v1.LabelHostname })
	},
}

func getSkews(s proposalContext) []*schema.Skew {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.Skew { return e.Skew })
}

func loosenSpread(s proposalContext) []plan {
	plans := singlePlan()
	for _, skew := range getSkews(s) {
		if skew.Default {
			return nil // It is the scheduler's constraint.
		}
		options := matchRevision(s, skew)
		if c := findUnmetMinDomains(s, skew); c != nil {
			options = append(options, plan{lowerMinDomains(c)})
		}
		// More than twice the skew is no longer the same rule.
		if !skew.MissingLabel && skew.Skew <= 2*int(skew.MaxSkew) {
			options = append(options, plan{raiseMaxSkew(skew)})
		}
		plans = combinePlans(plans, append(options, plan{makeSpreadPreferred(skew.Key)}))
	}
	return plans
}

// findUnmetMinDomains returns the constraint of skew if the pod can use fewer domains than that requires, or nil.
func findUnmetMinDomains(s proposalContext, skew *schema.Skew) *schema.Constraint {
	for _, c := range filterEvidence(s.cycle.Evidence, func(e schema.Evidence) *schema.Constraint { return e.Constraint }) {
		if c.Key == skew.Key && c.Required && !skew.MissingLabel && c.Domains > 0 && c.Domains < int(c.MinDomains) {
			return c
		}
	}
	return nil
}

// editConstraint changes the required constraint on a key, of which a pod has one at most.
func editConstraint(kind advice.Kind, key, value, text string, edit func(*v1.TopologySpreadConstraint)) step {
	return step{kind: kind, target: "spread " + key, value: value, text: text, editSpec: func(spec *v1.PodSpec) {
		for i := range spec.TopologySpreadConstraints {
			if c := &spec.TopologySpreadConstraints[i]; c.TopologyKey == key && c.WhenUnsatisfiable == v1.DoNotSchedule {
				edit(c)
			}
		}
	}}
}

// matchRevision is for a Deployment whose constraint also counts the pods of its old revisions.
func matchRevision(s proposalContext, skew *schema.Skew) []plan {
	const key = appsv1.DefaultDeploymentUniqueLabelKey
	isOld := func(pod *v1.Pod) bool { return !isUnscheduled(pod) && pod.Labels[key] != s.pod.Labels[key] }
	if skew.MissingLabel || !slices.ContainsFunc(s.Simulation.ListPods(s.Simulation.GetOwner(s.pod)), isOld) {
		return nil
	}
	text := fmt.Sprintf("Add %s to matchLabelKeys of the spreading over %s, so that it does not count the old revision's pods.", key, skew.Key)
	match := editConstraint(advice.MatchRevision, skew.Key, key, text, func(c *v1.TopologySpreadConstraint) {
		if !slices.Contains(c.MatchLabelKeys, key) {
			c.MatchLabelKeys = append(c.MatchLabelKeys, key)
		}
	})
	match.needsRollout = true
	return singlePlan(match)
}

func lowerMinDomains(item *schema.Constraint) step {
	domains := int32(item.Domains)
	text := fmt.Sprintf("Lower minDomains of the spreading over %s from %d to %d, which is how many the pod can use.", item.Key, item.MinDomains, domains)
	return editConstraint(advice.LoosenSpread, item.Key, fmt.Sprint("minDomains=", domains), text, func(c *v1.TopologySpreadConstraint) {
		if c.MinDomains != nil {
			c.MinDomains = new(min(*c.MinDomains, domains))
		}
	})
}

func raiseMaxSkew(skew *schema.Skew) step {
	text := fmt.Sprintf("Raise maxSkew of the spreading over %s from %d to %d.", skew.Key, skew.MaxSkew, skew.Skew)
	s := editConstraint(advice.LoosenSpread, skew.Key, fmt.Sprint("maxSkew=", skew.Skew), text, func(c *v1.TopologySpreadConstraint) { c.MaxSkew = max(c.MaxSkew, int32(skew.Skew)) })
	s.cost = 1
	return s
}

// makeSpreadPreferred removes the required constraint where the pod has a preferred one on that key already.
func makeSpreadPreferred(key string) step {
	text := fmt.Sprintf("Make the spreading over %s a preference (ScheduleAnyway).", key)
	s := editConstraint(advice.DropRule, key, string(v1.ScheduleAnyway), text, func(c *v1.TopologySpreadConstraint) {
		c.WhenUnsatisfiable = v1.ScheduleAnyway
		c.MinDomains = nil
	})
	s.cost = preferCost
	setScheduleAnyway := s.editSpec
	is := func(action v1.UnsatisfiableConstraintAction) func(v1.TopologySpreadConstraint) bool {
		return func(c v1.TopologySpreadConstraint) bool { return c.TopologyKey == key && c.WhenUnsatisfiable == action }
	}
	s.editSpec = func(spec *v1.PodSpec) {
		if slices.ContainsFunc(spec.TopologySpreadConstraints, is(v1.ScheduleAnyway)) {
			spec.TopologySpreadConstraints = slices.DeleteFunc(spec.TopologySpreadConstraints, is(v1.DoNotSchedule))
		}
		setScheduleAnyway(spec)
	}
	return s
}

func describeMissingLabel(s proposalContext) string {
	for _, skew := range getSkews(s) {
		if skew.MissingLabel {
			return fmt.Sprintf("Give node %s its %s label, over which the pod is spread.", s.node.Name, skew.Key)
		}
	}
	return ""
}

func describeSkew(s proposalContext) string {
	skew := cmp.Or(getSkews(s)...)
	if skew == nil {
		return ""
	}
	if c := findUnmetMinDomains(s, skew); c != nil {
		return fmt.Sprintf("Let the pod use nodes in another %s: minDomains is %d, and it can use %d.", c.Key, c.MinDomains, c.Domains)
	}
	return fmt.Sprintf("Add capacity in the %s that has the fewest of these pods: on %s the skew would be %d, and maxSkew is %d.", skew.Key, s.node.Name, skew.Skew, skew.MaxSkew)
}
