package fix

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/sandbox"
)

// step is one change. Its edits select fields by name and value, never by index, so that they apply to a template
// as well as to a pod, in any combination with other steps.
type step struct {
	kind advice.Kind
	// target is what the step changes. A plan has one step for each, so that no limit is exceeded incrementally.
	target string
	// value distinguishes the steps that have the same kind and target.
	value string
	text  string
	// risk is a clause that states how the step can harm the workload.
	risk string
	// blocker, if set, is a sentence that states why a plan with this step is only a next step.
	blocker string
	// node is the one that the step adds or uncordons.
	node string
	// cost orders the steps of a kind.
	cost int
	// enablesFiltering is true if the step removes a rejection that precedes the filters, which may then reject the pod.
	enablesFiltering bool
	// needsRollout is true if no single scheduling cycle shows the effect of the step, so that its plan is not probed.
	needsRollout bool

	// These change the pod's workload.
	editSpec     func(*v1.PodSpec)
	editWorkload func(sandbox.Object)

	// These change other objects.
	edits      []edit
	creates    []sandbox.Object
	victims    []*v1.Pod
	deletedPod *v1.Pod
	newNode    *newNode
}

// The costs of relaxing a rule. Allowing one more value has none.
const (
	preferCost = 1
	dropCost   = 2
)

// edit changes one existing object.
type edit struct {
	// prototype names the object. change gets a copy of its unstripped version.
	prototype sandbox.Object
	change    func(sandbox.Object)
}

func newEdits[T sandbox.Object](prototype T, change func(T)) []edit {
	return []edit{{prototype, func(object sandbox.Object) { change(object.(T)) }}}
}

// plan is a list of steps that are executed together.
type plan []step

func getRank(kind advice.Kind) int { return slices.Index(advice.Kinds, kind) }

// getKind returns that of the most drastic step.
func (p plan) getKind() advice.Kind {
	return slices.MaxFunc(p, func(a, b step) int { return getRank(a.kind) - getRank(b.kind) }).kind
}

func (p plan) has(kind advice.Kind) bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.kind == kind })
}

func (p plan) getCost() (sum int) {
	for _, s := range p {
		sum += 1 + s.cost
	}
	return sum
}

// stepKey is equal for steps that make the same change, whatever their texts.
type stepKey struct {
	kind          advice.Kind
	target, value string
}

func (s step) getKey() stepKey { return stepKey{s.kind, s.target, s.value} }

type planKey [maxSteps]stepKey

// getKey requires that p has at most maxSteps steps.
func (p plan) getKey() (key planKey) {
	for i, s := range p {
		key[i] = s.getKey()
	}
	return key
}

func (p plan) hasDuplicateTarget() bool {
	for i, s := range p {
		if slices.ContainsFunc(p[:i], func(earlier step) bool { return earlier.target == s.target }) {
			return true
		}
	}
	return false
}

func (p plan) changesWorkload() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.editSpec != nil || s.editWorkload != nil })
}

func (p plan) needsRollout() bool {
	return slices.ContainsFunc(p, func(s step) bool { return s.needsRollout })
}

func (p plan) addsCapacity() bool { return p.has(advice.AddNode) || p.has(advice.Uncordon) }

// maxCombinations bounds the plans for one node.
const maxCombinations = 12

// combinePlans returns the concatenations of each of some with each of others, up to maxCombinations.
func combinePlans(some, others []plan) (all []plan) {
	for _, a := range some {
		for _, b := range others {
			all = append(all, slices.Concat(a, b))
		}
	}
	return all[:min(len(all), maxCombinations)]
}

// singlePlan returns one alternative, which has all of steps and may be empty.
func singlePlan(steps ...step) []plan { return []plan{steps} }
