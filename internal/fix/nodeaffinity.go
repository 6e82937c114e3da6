package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
)

var nodeAffinity = proposer{plugin: names.NodeAffinity, forNode: selectNode, forPod: unpinPod, forUnselected: correctTypo}

func getNodeTerms(spec *v1.PodSpec) []v1.NodeSelectorTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// selectNode proposes a step for each requirement that the node does not meet.
func selectNode(s proposalContext) []plan {
	var steps []step
	for _, key := range slices.Sorted(maps.Keys(s.pod.Spec.NodeSelector)) {
		value := s.pod.Spec.NodeSelector[key]
		if has, labelled := s.node.Labels[key]; labelled && has == value {
			continue
		}
		if intended, isTypo := s.findIntendedLabel(label{key, value}); isTypo {
			steps = append(steps, correctLabel(label{key, value}, intended))
		} else if isPlatformKey(key) {
			return nil
		} else {
			steps = append(steps, dropSelector(label{key, value}))
		}
	}
	for _, unmet := range findUnmetRequirements(getNodeTerms(&s.pod.Spec), s.node) {
		if correction, isTypo := s.correctRequirement(unmet); isTypo {
			steps = append(steps, correction)
		} else if isPlatformKey(unmet.Key) {
			return nil
		} else {
			steps = append(steps, loosenRequirement(unmet, s.node))
		}
	}
	if len(steps) == 0 {
		return nil // The profile's own affinity rejects the node.
	}
	return singlePlan(steps...)
}

// findUnmetRequirements returns those of the term in which node fails the fewest.
func findUnmetRequirements(terms []v1.NodeSelectorTerm, node *v1.Node) (fewest []v1.NodeSelectorRequirement) {
	for i, term := range terms {
		unmet := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r v1.NodeSelectorRequirement) bool {
			alone := v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{r}}}}
			met, _ := corev1helpers.MatchNodeSelectorTerms(node, &alone)
			return met
		})
		if i == 0 || len(unmet) < len(fewest) {
			fewest = unmet
		}
	}
	return fewest
}

func (s proposalContext) correctRequirement(r v1.NodeSelectorRequirement) (step, bool) {
	for _, value := range r.Values {
		if intended, isTypo := s.findIntendedLabel(label{r.Key, value}); isTypo && r.Operator == v1.NodeSelectorOpIn {
			return correctLabel(label{r.Key, value}, intended), true
		}
	}
	return step{}, false
}

func correctLabel(typed, intended label) step {
	return step{
		kind:   advice.CorrectLabel,
		target: "label " + typed.key,
		value:  fmt.Sprintln(typed, intended),
		text:   fmt.Sprintf("Select %s in place of %s, which no node has.", intended, typed),
		editSpec: func(spec *v1.PodSpec) {
			if value, selected := spec.NodeSelector[typed.key]; selected && value == typed.value {
				delete(spec.NodeSelector, typed.key)
				spec.NodeSelector[intended.key] = intended.value
			}
			for _, r := range getRequirements(spec) {
				if index := slices.Index(r.Values, typed.value); r.Key == typed.key && r.Operator == v1.NodeSelectorOpIn && index >= 0 {
					r.Key = intended.key
					r.Values[index] = intended.value
				}
			}
		},
	}
}

func getRequirements(spec *v1.PodSpec) (all []*v1.NodeSelectorRequirement) {
	for _, term := range getNodeTerms(spec) {
		for i := range term.MatchExpressions {
			all = append(all, &term.MatchExpressions[i])
		}
	}
	return all
}

func dropSelector(selected label) step {
	return step{
		kind:   advice.DropRule,
		cost:   dropCost,
		target: "nodeSelector " + selected.key,
		text:   fmt.Sprintf("Drop %s from the nodeSelector.", selected),
		editSpec: func(spec *v1.PodSpec) {
			maps.DeleteFunc(spec.NodeSelector, func(key, value string) bool { return selected == label{key, value} })
		},
	}
}

// loosenRequirement allows the node's value too where it can, and otherwise drops the requirement.
func loosenRequirement(unmet v1.NodeSelectorRequirement, node *v1.Node) step {
	s := step{kind: advice.DropRule, target: "nodeAffinity " + unmet.Key + string(unmet.Operator), value: fmt.Sprint(unmet.Values)}
	if value, labelled := node.Labels[unmet.Key]; labelled && unmet.Operator == v1.NodeSelectorOpIn {
		s.value += "+" + value
		s.text = fmt.Sprintf("Allow %s too in the node affinity.", label{unmet.Key, value})
		s.editSpec = func(spec *v1.PodSpec) {
			for _, r := range getRequirements(spec) {
				if kube.IsEqual(*r, unmet) {
					r.Values = append(r.Values, value)
				}
			}
		}
		return s
	}
	s.text = fmt.Sprintf("Drop %q from the node affinity.", formatRequirement(unmet))
	s.cost = dropCost
	s.editSpec = editNodeTerms(func(term *v1.NodeSelectorTerm) {
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool { return kube.IsEqual(r, unmet) })
	})
	return s
}

// editNodeTerms drops the required affinity if a term becomes empty, since that would match no node.
func editNodeTerms(edit func(*v1.NodeSelectorTerm)) func(*v1.PodSpec) {
	return func(spec *v1.PodSpec) {
		terms := getNodeTerms(spec)
		for i := range terms {
			edit(&terms[i])
			if len(terms[i].MatchExpressions)+len(terms[i].MatchFields) == 0 {
				spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
			}
		}
	}
}

// unpinPod is for a pod that selects nodes by name. It proposes dropping the names, or else naming a feasible node.
func unpinPod(s proposalContext) []plan {
	if kube.IsPerNodePod(s.pod) {
		return nil
	}
	drop := step{
		kind:             advice.DropRule,
		cost:             dropCost,
		target:           "node names",
		text:             "Drop the names of nodes from the node affinity.",
		enablesFiltering: true,
		editSpec:         editNodeTerms(func(term *v1.NodeSelectorTerm) { term.MatchFields = nil }),
	}
	unpinned := s.pod.DeepCopy()
	drop.editSpec(&unpinned.Spec)
	feasible := s.listFeasibleNodes(unpinned, s.nodePolicy.allows)
	if len(feasible) == 0 {
		return singlePlan(drop)
	}
	move := drop
	move.value = feasible[0]
	move.text = fmt.Sprintf("Name node %s in the node affinity instead.", feasible[0])
	move.editSpec = editNodeTerms(func(term *v1.NodeSelectorTerm) {
		for i, r := range term.MatchFields {
			if r.Operator == v1.NodeSelectorOpIn {
				term.MatchFields[i].Values = feasible[:1]
			}
		}
	})
	return []plan{{drop}, {move}}
}

// formatNodeSelection lists what spec requires of a node. Of alternative terms it takes the first.
func formatNodeSelection(spec *v1.PodSpec) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		parts = append(parts, label{key, spec.NodeSelector[key]}.String())
	}
	if terms := getNodeTerms(spec); len(terms) > 0 {
		for _, r := range slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields) {
			parts = append(parts, formatRequirement(r))
		}
	}
	return joinWords(parts)
}

func formatRequirement(r v1.NodeSelectorRequirement) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ",")))
}
