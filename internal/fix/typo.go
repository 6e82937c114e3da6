package fix

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	v1 "k8s.io/api/core/v1"
)

type label struct{ key, value string }

func (l label) String() string { return l.key + "=" + l.value }

// findIntendedLabel returns the label of s.node that typed resembles. isTypo is false if some node has typed.
func (s proposalContext) findIntendedLabel(typed label) (intended label, isTypo bool) {
	for _, key := range slices.Sorted(maps.Keys(s.node.Labels)) {
		has := label{key, s.node.Labels[key]}
		// Zones, hosts, instance types and platforms have valid names that differ in one letter.
		isName := isZoneKey(key) || isPlatformKey(key) || key == v1.LabelHostname || key == v1.LabelInstanceTypeStable
		isValueTypo := key == typed.key && (normalizeWord(has.value) == normalizeWord(typed.value) || !isName && isTypoOf(typed.value, has.value))
		isKeyTypo := has.value == typed.value && isTypoOf(typed.key, key)
		if isValueTypo || isKeyTypo {
			return has, !slices.ContainsFunc(s.nodes, func(node *v1.Node) bool {
				value, labelled := node.Labels[typed.key]
				return labelled && (isKeyTypo || value == typed.value)
			})
		}
	}
	return label{}, false
}

// maxTypedLabels bounds the search of all nodes.
const maxTypedLabels = 8

// correctTypo scans all nodes, since the intended ones need not be among the nearest rejected nodes.
func correctTypo(s proposalContext) []plan {
	typed := getSelectedLabels(&s.pod.Spec)
	for _, entry := range typed[:min(len(typed), maxTypedLabels)] {
		for _, node := range s.nodes {
			s.node = node
			intended, isTypo := s.findIntendedLabel(entry)
			if isTypo {
				correction := correctLabel(entry, intended)
				correction.enablesFiltering = true
				return singlePlan(correction)
			}
			if intended != (label{}) {
				break // Some node has the label as it is typed.
			}
		}
	}
	return nil
}

func getSelectedLabels(spec *v1.PodSpec) (labels []label) {
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		labels = append(labels, label{key, spec.NodeSelector[key]})
	}
	for _, r := range getRequirements(spec) {
		for _, value := range r.Values {
			if r.Operator == v1.NodeSelectorOpIn {
				labels = append(labels, label{r.Key, value})
			}
		}
	}
	return labels
}

// normalizeWord removes case and punctuation.
func normalizeWord(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word)
}

// isTypoOf is true of words that differ by one letter that is missing, added, swapped or wrong. Another number, or
// another suffix as in pool-a and pool-b, names another thing. So do ssd and hdd.
func isTypoOf(typed, intended string) bool {
	const shortestWithWrongLetter = 5
	a := normalizeWord(typed)
	b := normalizeWord(intended)
	if a == b {
		return true
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	atEnd := len(a) <= 1 && len(b) <= 1
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	switch {
	case len(intended) < 3 || strings.ContainsFunc(a+b, unicode.IsDigit):
		return false
	case len(a) == 1 && len(b) == 1:
		return len(intended) >= shortestWithWrongLetter && !atEnd
	case len(a) == 2 && len(b) == 2:
		return a[0] == b[1] && a[1] == b[0]
	}
	return len(a)+len(b) == 1
}
