package narrate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func constraint(c *schema.Constraint) string {
	text := fmt.Sprintf("%s spread of %s over %s, maxSkew %d%s", cmp.Or(when(c.Required, "required"), "preferred"),
		cmp.Or(c.Selector, "no pods"), c.Key, c.MaxSkew, when(c.Default, ", a default of the scheduler"))
	if c.Required && c.Domains < int(c.MinDomains) {
		return text + fmt.Sprintf(": %s but minDomains is %d, so the minimum counts as 0", Count(c.Domains, "domain"), c.MinDomains)
	}
	return text + when(c.Required, ": %d of %s at the minimum of %d", c.AtMinimum, Count(c.Domains, "domain"), c.Minimum)
}

func skew(s *schema.Skew) string {
	if s.MissingLabel {
		return "the node lacks the label " + s.Key + " that spreading needs"
	}
	return fmt.Sprintf("%s=%s has %s against a minimum of %d, so skew %d would exceed maxSkew %d", s.Key, s.Value, Count(s.Pods, "matching pod"), s.Minimum, s.Skew, s.MaxSkew)
}

func podTerm(t *schema.PodTerm) string {
	domain := t.Key + "=" + t.Value
	switch t.Rule {
	case schema.OwnAffinity:
		return podAffinity(t)
	case schema.OwnAntiAffinity:
		return fmt.Sprintf("this pod's anti-affinity to %s%s meets %s in %s", cmp.Or(t.Selector, "any pod"), namespaces(t), cmp.Or(t.Pod, "a pod"), domain)
	default:
		return fmt.Sprintf("the anti-affinity of %s keeps %s%s out of %s", t.Pod, cmp.Or(when(t.Selector != "", "pods matching %s", t.Selector), "all pods"), namespaces(t), domain)
	}
}

func podAffinity(t *schema.PodTerm) string {
	wanted := cmp.Or(when(t.Selector != "", "a pod matching %s", t.Selector), "any pod") + namespaces(t)
	text := fmt.Sprintf("this pod's affinity wants %s in the same %s", wanted, t.Key)
	switch {
	case t.Selector == schema.NoSelector:
		return "a term of this pod's affinity has no labelSelector, so no pod matches it"
	case t.Value == "":
		return text + ", and the node lacks that label"
	case t.Terms > 1:
		return fmt.Sprintf("%s, but only a pod that matches all %d terms counts, and %s has none", text, t.Terms, t.Value) +
			when(t.Pod != "", ": %s matches this term, but not all", t.Pod)
	}
	return fmt.Sprintf("%s, and %s has none", text, t.Value) + when(t.Pod != "", ": %s is in another namespace", t.Pod)
}

// namespaces is empty for a trace that was recorded without them.
func namespaces(t *schema.PodTerm) string {
	switch t.Namespaces {
	case "":
		return ""
	case schema.AllNamespaces:
		return " (any namespace)"
	case schema.NoSelector:
		return " (its namespaceSelector matches no namespace)"
	}
	return " (namespace " + t.Namespaces + ")"
}

func futileRule(f *schema.Futile) string {
	rule := ruleName(f)
	switch f.Flaw {
	case schema.SelectsNothing:
		if f.Rule == schema.SpreadRule {
			return rule + " counts no pods, since its labelSelector is absent or empty"
		}
		return rule + " matches no pod, since it has no labelSelector"
	case schema.SelectsOthers:
		return fmt.Sprintf("%s counts pods matching %s, which this pod does not, so its replicas are not spread", rule, f.Term)
	case schema.UnknownKey:
		needsLabel := !f.Preferred && f.Rule != schema.PodAntiAffinityRule
		return rule + cmp.Or(when(needsLabel, " cannot be met"), " has no effect") + ", since no node has that label"
	case schema.OneDomain:
		return rule + " has nothing to spread over: " + eligibleDomains(f)
	case schema.TooFewDomains:
		return fmt.Sprintf("%s has minDomains %d, but %s, so none may hold more than maxSkew pods", rule, f.MinDomains, eligibleDomains(f))
	case schema.Contradiction:
		if f.Rule == schema.PodAffinityRule {
			return fmt.Sprintf("%s needs one pod that matches all its terms, and none can match both %s and %s", rule, f.Term, f.Against)
		}
		return fmt.Sprintf("%s wants %s, which contradicts %s", rule, f.Term, f.Against)
	case schema.NoNodeMeets:
		return fmt.Sprintf("%s for %s has no effect, since no node meets it", rule, cmp.Or(f.Term, "an empty term"))
	}
	return rule + " cannot do what it is meant to"
}

func ruleName(f *schema.Futile) string {
	name := string(f.Rule)
	switch f.Rule {
	case schema.NodeAffinityRule:
		name = "node affinity"
	case schema.PodAffinityRule:
		name = "pod affinity"
	case schema.PodAntiAffinityRule:
		name = "anti-affinity"
	}
	return "the " + cmp.Or(when(f.Preferred, "preferred "), "required ") + name + when(f.Key != "", " over %s", f.Key)
}

func eligibleDomains(f *schema.Futile) string {
	var causes []string
	if f.ByAffinity {
		causes = append(causes, "the pod's node affinity or nodeSelector")
	}
	if f.ByTaints {
		causes = append(causes, "taints that it does not tolerate")
	}
	if f.ByOtherKeys {
		causes = append(causes, "the lack of another constraint's label")
	}
	switch {
	case len(causes) > 0:
		verb := cmp.Or(when(len(causes) > 1 || f.ByTaints, "leave"), "leaves")
		return fmt.Sprintf("%s %s %d of %s", strings.Join(causes, " and "), verb, f.Domains, Count(f.OfDomains, "domain"))
	case f.OfDomains > 0:
		return "the cluster has only " + Count(f.Domains, "domain")
	}
	return "the pod may use only " + Count(f.Domains, "domain")
}
