package recorder

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/evidence"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/internal/best"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// maxVerdicts bounds the distinct answers, of which a plugin that names the node has one for each.
	maxVerdicts  = 48
	otherReasons = "(other reasons)"
	noReason     = "(no reason given)"
)

// search captures the nodes from PreFilter to the decision. It borrows upstream's slices until release.
type search struct {
	// buffer holds the rejections of one cycle after another.
	buffer *[]rejection
	// namesOfNarrowing is how many of the nodes that a PreFilter plugin leaves are named.
	namesOfNarrowing int

	all, candidates, feasible []fwk.NodeInfo
	narrowings                []schema.Narrowing
	rejections                []rejection
	// earlier is the rejection of a nominated or hinted node, which the main search may not reach again.
	earlier []rejection
	scores  []fwk.NodePluginScores
	hint    hook.Hint

	started, shortcut, ended bool
	// extended says that feasible came from an extender, and may hold other NodeInfos than the snapshot.
	extended bool
}

type rejection struct {
	name   string
	status *fwk.Status
	// candidate is the node's index, or -1 if that is not at hand. verdict is an index too.
	candidate, verdict int32

	// These are set while the nearest nodes are searched.
	group    *group
	examined bool
}

// verdict is one plugin's answer, shared by the nodes that got it.
type verdict struct {
	plugin   string
	reasons  []string
	anyOrder digest
	nodes    int

	// These are set while the rejections are recorded.
	groups     []*group
	classifier evidence.Classifier
	resources  []hook.Shortfall
	// beforeFit says that the cycle did not get as far as the nodes' resources.
	beforeFit bool
	names     []string
}

// Narrowed implements hook.Observer.
func (s *search) Narrowed(plugin string, nodes sets.Set[string]) {
	first := best.List[string]{Limit: s.namesOfNarrowing, Compare: cmp.Compare[string]}
	for name := range nodes {
		first.Offer(schema.Clip(name, 253)) // The names come from the pod, and need not be nodes.
	}
	s.narrowings = append(s.narrowings, schema.Narrowing{Plugin: plugin, Count: len(nodes), Nodes: first.Items})
}

func (s *search) narrowers() string {
	var plugins []string
	for _, narrowing := range s.narrowings {
		plugins = append(plugins, narrowing.Plugin)
	}
	return strings.Join(plugins, ",")
}

// Hinted implements hook.Observer.
func (s *search) Hinted(hint hook.Hint) { s.hint = hint }

func (s *search) start(candidates []fwk.NodeInfo) {
	s.earlier = slices.Clone(s.rejections)
	s.started = true
	s.extended = false
	s.candidates = candidates
	s.feasible = nil
	s.rejections = (*s.buffer)[:0]
}

// Rejected implements hook.Observer.
func (s *search) Rejected(candidate int, name string, status *fwk.Status) {
	s.rejections = append(s.rejections, rejection{name: name, status: status, candidate: int32(candidate)})
}

// Searched implements hook.Observer.
func (s *search) Searched(feasible []fwk.NodeInfo) { s.feasible = feasible }

// ExtenderFiltered implements hook.Observer. A node counts as rejected if it is gone, whatever the reasons say.
func (s *search) ExtenderFiltered(extender string, feasible []fwk.NodeInfo, failed, unresolvable map[string]string) {
	kept := make(sets.Set[string], len(feasible))
	for _, node := range feasible {
		kept.Insert(node.Node().Name)
	}
	extender = scrub(extender)
	for _, node := range s.feasible {
		if name := node.Node().Name; !kept.Has(name) {
			s.Rejected(-1, name, fwk.NewStatus(fwk.Unschedulable, cmp.Or(unresolvable[name], failed[name], noReason)).WithPlugin(extender))
		}
	}
	s.feasible = feasible
	s.extended = true
}

// Shortcut implements hook.Observer.
func (s *search) Shortcut() { s.shortcut = true }

// Ranked implements hook.Observer.
func (s *search) Ranked(scores []fwk.NodePluginScores) { s.scores = scores }

func (s *search) finish() {
	for _, r := range s.earlier {
		if !slices.ContainsFunc(s.rejections, func(again rejection) bool { return again.name == r.name }) && s.feasibleNode(r.name) == nil {
			s.rejections = append(s.rejections, rejection{name: r.name, status: r.status, candidate: -1})
		}
	}
}

func (s *search) feasibleNode(name string) fwk.NodeInfo {
	if at := slices.IndexFunc(s.feasible, func(node fwk.NodeInfo) bool { return node.Node().Name == name }); at >= 0 {
		return s.feasible[at]
	}
	return nil
}

func (s *search) counts() schema.NodeCounts {
	n := schema.NodeCounts{Total: len(s.all), Feasible: len(s.feasible), Evaluated: len(s.feasible) + len(s.rejections)}
	if !s.shortcut {
		n.Excluded = n.Total - max(len(s.candidates), n.Evaluated)
	}
	return n
}

// verdicts sorts the rejections into their distinct answers.
func (s *search) verdicts() (verdicts []*verdict) {
	find := func(plugin string, reasons []string) int32 {
		for i, v := range verdicts {
			if v.plugin == plugin && slices.Equal(v.reasons, reasons) {
				return int32(i)
			}
		}
		// NodeResourcesFit gives extended resources in another order each time.
		anyOrder := digestOf(plugin, reasons)
		return int32(slices.IndexFunc(verdicts, func(v *verdict) bool { return v.anyOrder == anyOrder }))
	}
	for i := range s.rejections {
		r := &s.rejections[i]
		plugin, reasons := r.status.Plugin(), r.status.Reasons()
		if len(reasons) == 0 {
			reasons = []string{noReason}
		}
		r.verdict = find(plugin, reasons)
		if r.verdict < 0 && len(verdicts) >= maxVerdicts {
			reasons = []string{otherReasons}
			r.verdict = find(plugin, reasons)
		}
		if r.verdict < 0 {
			r.verdict = int32(len(verdicts))
			verdicts = append(verdicts, &verdict{plugin: plugin, reasons: slices.Clone(reasons), anyOrder: digestOf(plugin, reasons)})
		}
		verdicts[r.verdict].nodes++
	}
	return verdicts
}

// release hands the buffer back, and lets go of what upstream lent: a binding can wait for minutes.
func (s *search) release() {
	if s.started {
		clear(s.rejections)
		*s.buffer = s.rejections[:0]
	}
	*s = search{started: s.started, ended: true}
}
