package fix

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var interPodAffinity = proposer{
	plugin:     names.InterPodAffinity,
	forNode:    proposePodTermFixes,
	nextStep:   describeMissingPod,
	lastResort: describeAntiAffinity,
	newNodeHelps: func(s proposalContext) bool {
		return !slices.ContainsFunc(getPodTerms(s), func(term *schema.PodTerm) bool {
			return term.Rule == schema.OwnAffinity || term.Key != v1.LabelHostname
		})
	},
}

func getPodTerms(s proposalContext) []*schema.PodTerm {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.PodTerm { return e.PodTerm })
}

// podRules points into a spec's pod affinity or anti-affinity.
type podRules struct {
	name      string
	required  *[]v1.PodAffinityTerm
	preferred *[]v1.WeightedPodAffinityTerm
}

func getAffinityRules(spec *v1.PodSpec) podRules {
	rules := &v1.PodAffinity{}
	if spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		rules = spec.Affinity.PodAffinity
	}
	return podRules{"affinity", &rules.RequiredDuringSchedulingIgnoredDuringExecution, &rules.PreferredDuringSchedulingIgnoredDuringExecution}
}

func getAntiAffinityRules(spec *v1.PodSpec) podRules {
	rules := &v1.PodAntiAffinity{}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
		rules = spec.Affinity.PodAntiAffinity
	}
	return podRules{"anti-affinity", &rules.RequiredDuringSchedulingIgnoredDuringExecution, &rules.PreferredDuringSchedulingIgnoredDuringExecution}
}

// proposePodTermFixes handles one kind of rule, since the plugin stops at the first that is violated.
func proposePodTermFixes(s proposalContext) (plans []plan) {
	evidence := getPodTerms(s)
	if len(evidence) == 0 {
		return nil
	}
	if evidence[0].Rule == schema.OwnAffinity {
		// Only a pod that matches all terms counts, so any one term may cause the rejection.
		var all plan
		for _, term := range *getAffinityRules(&s.pod.Spec).required {
			all = append(all, makeTermPreferred(getAffinityRules, term))
			plans = append(plans, plan{makeTermPreferred(getAffinityRules, term)})
		}
		return append(plans[:min(len(plans), 3)], all)
	}
	var blockers []*v1.Pod
	for _, item := range evidence {
		blockers = append(blockers, s.getPodByFullName(item.Pod))
	}
	plans = s.proposeDeletion(blockers...)
	if evidence[0].Rule == schema.OwnAntiAffinity {
		// The search drops those that are not needed.
		var violated plan
		for _, term := range *getAntiAffinityRules(&s.pod.Spec).required {
			if slices.ContainsFunc(evidence, func(item *schema.PodTerm) bool { return item.Key == term.TopologyKey }) {
				violated = append(violated, makeTermPreferred(getAntiAffinityRules, term))
			}
		}
		plans = append(plans, violated)
	}
	return plans
}

// makeTermPreferred turns a pod's required term into a preferred one.
func makeTermPreferred(getRules func(*v1.PodSpec) podRules, term v1.PodAffinityTerm) step {
	const weight = 100
	name, selector := getRules(&v1.PodSpec{}).name, metav1.FormatLabelSelector(term.LabelSelector)
	text := fmt.Sprintf("Make the %s to pods with %s, by %s, a preference.", name, selector, term.TopologyKey)
	return step{kind: advice.DropRule, target: fmt.Sprintln(name, term.TopologyKey, selector), text: text, cost: preferCost, editSpec: func(spec *v1.PodSpec) {
		rules := getRules(spec)
		*rules.required = slices.DeleteFunc(*rules.required, func(own v1.PodAffinityTerm) bool {
			if !isSourceOf(own, term) {
				return false
			}
			*rules.preferred = append(*rules.preferred, v1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: own})
			return true
		})
	}}
}

// isSourceOf reports whether merged is source, apart from the label keys that the API server appended.
func isSourceOf(source, merged v1.PodAffinityTerm) bool {
	merged = *merged.DeepCopy()
	if source.LabelSelector != nil && merged.LabelSelector != nil && len(source.MatchLabelKeys)+len(source.MismatchLabelKeys) > 0 {
		expressions := merged.LabelSelector.MatchExpressions
		merged.LabelSelector.MatchExpressions = expressions[:min(len(expressions), len(source.LabelSelector.MatchExpressions))]
	}
	return kube.IsEqual(source, merged)
}

// skipsRequeueOnNodeAdd reports whether upstream's queueing hint, which checks only the pod's own terms, ignores a new node.
func skipsRequeueOnNodeAdd(r rejection) bool {
	return len(*getAntiAffinityRules(&r.proposalContext.pod.Spec).required) == 0 &&
		slices.ContainsFunc(getPodTerms(r.proposalContext), func(term *schema.PodTerm) bool { return term.Rule == schema.TheirAntiAffinity })
}

func describeMissingPod(s proposalContext) string {
	var selectors []string
	for _, item := range getPodTerms(s) {
		if item.Rule == schema.OwnAffinity && item.Value != "" {
			selectors = append(selectors, item.Selector)
		}
	}
	if len(selectors) == 0 {
		return ""
	}
	return fmt.Sprintf("Run one pod that matches %s on or near %s.", joinWords(selectors), s.node.Name)
}

func describeAntiAffinity(s proposalContext) string {
	for _, item := range getPodTerms(s) {
		if other := s.getPodByFullName(item.Pod); other != nil && item.Rule == schema.TheirAntiAffinity {
			return fmt.Sprintf("Narrow the anti-affinity of %s, which keeps this pod out of its %s, or add a node in another one.", s.describeSource(other), item.Key)
		} else if item.Rule == schema.OwnAntiAffinity {
			return fmt.Sprintf("Add a node in another %s, or run fewer replicas: the anti-affinity allows one pod in each.", item.Key)
		}
	}
	return ""
}
