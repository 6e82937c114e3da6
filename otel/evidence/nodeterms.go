package evidence

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const (
	// valuesPerUnit are compared with a label in one unit of Work.
	valuesPerUnit = 32
	// parseWork is for one key or value of a selector, which upstream validates with a regular expression.
	parseWork = 5
)

// matchCost is the Work of holding a node against terms that are parsed.
func matchCost(terms ...v1.NodeSelectorTerm) (units int) {
	for _, term := range terms {
		units += len(term.MatchFields)
		for _, r := range term.MatchExpressions {
			units += 1 + len(r.Values)/valuesPerUnit
		}
	}
	return units
}

func parseCost(terms ...v1.NodeSelectorTerm) (units int) {
	for _, term := range terms {
		units += parseWork * len(term.MatchFields)
		for _, r := range term.MatchExpressions {
			units += parseWork * (1 + len(r.Values))
		}
	}
	return units
}

// parse gives the plugin's own test, from the library that it uses.
func parse(terms ...v1.NodeSelectorTerm) func(*v1.Node) bool {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: terms})
	return func(node *v1.Node) bool {
		match, _ := selector.Match(node)
		return match
	}
}

// requirementKey has all that decides whether a node meets a requirement.
type requirementKey struct {
	requirement      *v1.NodeSelectorRequirement
	labelled, listed bool
	// number is the node's value, for Gt and Lt.
	number string
}

// meets asks upstream about a copy of the requirement with only the value that matters, since a long list takes
// long to parse. The answer is not known if the work ran out.
func (in *Inspector) meets(nodeLabels map[string]string, r *v1.NodeSelectorRequirement) (met, known bool) {
	if !in.Work.spend(1 + len(r.Values)/valuesPerUnit) {
		return false, false
	}
	value, labelled := nodeLabels[r.Key]
	at := slices.Index(r.Values, value)
	key := requirementKey{requirement: r, labelled: labelled, listed: at >= 0}
	if r.Operator == v1.NodeSelectorOpGt || r.Operator == v1.NodeSelectorOpLt {
		key.number = value
	}
	if _, asked := in.memo.requirements[key]; !asked && !in.Work.spend(2*parseWork) {
		return false, false
	}
	return in.memo.requirements.get(key, func() bool {
		short := *r
		if len(r.Values) > 1 {
			short.Values = []string{r.Values[max(at, 0)]}
		}
		return parse(expression(short))(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: nodeLabels}})
	}), true
}

// unmet gives the requirements of a term that a node misses.
func (in *Inspector) unmet(node *v1.Node, term v1.NodeSelectorTerm) (missed []v1.NodeSelectorTerm, known bool) {
	for i := range term.MatchExpressions {
		met, known := in.meets(node.Labels, &term.MatchExpressions[i])
		if !known {
			return nil, false
		}
		if !met {
			missed = append(missed, v1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]})
		}
	}
	for i := range term.MatchFields {
		if !in.Work.spend(parseWork) {
			return nil, false
		}
		if alone := (v1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]}); !parse(alone)(node) {
			missed = append(missed, alone)
		}
	}
	if isEmpty(term) {
		missed = append(missed, term)
	}
	return missed, true
}

// meetsAny takes alternatives.
func (in *Inspector) meetsAny(node *v1.Node, terms ...v1.NodeSelectorTerm) (met, known bool) {
	for _, term := range terms {
		if missed, known := in.unmet(node, term); len(missed) == 0 {
			return known, known
		}
	}
	return false, true
}

// isEmpty says that the term matches no node.
func isEmpty(term v1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions)+len(term.MatchFields) == 0
}

func expression(r v1.NodeSelectorRequirement) v1.NodeSelectorTerm {
	return v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{r}}
}

// onlyNode is the term that a node of that name meets.
func onlyNode(name string) v1.NodeSelectorTerm {
	return v1.NodeSelectorTerm{MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{name}}}}
}

// label is key=value, or empty if the node lacks it.
func label(node *v1.Node, key string) string {
	if value, ok := node.Labels[key]; ok {
		return key + "=" + value
	}
	return ""
}

// labelsFor gives the node's labels and fields that the listed terms ask about.
func labelsFor(node *v1.Node, terms ...v1.NodeSelectorTerm) string {
	var found []string
	for _, term := range terms[:min(len(terms), maxListed)] {
		for _, r := range term.MatchExpressions[:min(len(term.MatchExpressions), maxListed)] {
			if has := label(node, r.Key); has != "" && !slices.Contains(found, has) {
				found = append(found, has)
			}
		}
		if has := metav1.ObjectNameField + "=" + node.Name; len(term.MatchFields) > 0 && !slices.Contains(found, has) {
			found = append(found, has)
		}
	}
	return strings.Join(found, ",")
}

func describeTerms(terms ...v1.NodeSelectorTerm) string { return listOf(terms, " or ", describeTerm) }

func describeTerm(term v1.NodeSelectorTerm) string {
	expressions := listOf(term.MatchExpressions, " and ", describeRequirement)
	fields := listOf(term.MatchFields, " and ", describeRequirement)
	if expressions != "" && fields != "" {
		return expressions + " and " + fields
	}
	return expressions + fields
}

func describeRequirement(r v1.NodeSelectorRequirement) string {
	text := r.Key + " " + string(r.Operator)
	if len(r.Values) > 0 {
		text += " (" + list(r.Values) + ")"
	}
	return text
}
