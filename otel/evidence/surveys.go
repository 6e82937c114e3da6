package evidence

import (
	"hash/maphash"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/internal/resources"
)

// A survey looks at every node, to say that none has something. That can cost several times the cycle of a pod that
// is tried on few nodes. So answers are kept, and all cycles share an allowance for what their own Work cannot pay.
const (
	// surveyRate is in units of Work a second, about a thousandth of a core. surveyBurst pays for four surveys of 5,000 nodes.
	surveyRate, surveyBurst = 10_000, 100_000
	// firstNodes settle most surveys, so the allowance is asked only after them.
	firstNodes = 32
	// labelsWork is for a node's labels, which are seldom in the processor's cache.
	labelsWork = 4

	maxAnswers, maxChangedNodes = 256, 1024
)

// Surveys is what cycles share. It belongs to the scheduling goroutine.
type Surveys struct {
	allowance *rate.Limiter
	seed      maphash.Seed
	// answers are by the hash of their question, which a tenant can make long.
	answers map[uint64]answer
	changed []fwk.NodeInfo
}

// answer is what a survey found. Only Surveys.changed, from the index since on, can make it another.
type answer struct {
	// node passed the test, or has the largest amount. It is empty if none passed.
	node   string
	amount int64
	since  int
}

// NewSurveys has its whole allowance.
func NewSurveys() *Surveys {
	return &Surveys{allowance: rate.NewLimiter(surveyRate, surveyBurst), seed: maphash.MakeSeed(), answers: map[uint64]answer{}}
}

// Changed notes that a node of the snapshot is new, or has new contents.
func (s *Surveys) Changed(node fwk.NodeInfo) {
	if len(s.changed) == maxChangedNodes {
		clear(s.answers)
		s.changed = s.changed[:0]
	}
	s.changed = append(s.changed, node)
}

func (s *Surveys) keep(question uint64, a answer) {
	if len(s.answers) == maxAnswers {
		clear(s.answers)
	}
	a.since = len(s.changed)
	s.answers[question] = a
}

// allNodes are the cluster's, whichever of them the pod was tried on.
func (in *Inspector) allNodes() []fwk.NodeInfo {
	nodes, _ := in.Profile.SnapshotSharedLister().NodeInfos().List()
	return nodes
}

// spendOnNode pays for one of so many nodes of a survey. It gives up early on one that it could not finish.
func (in *Inspector) spendOnNode(index, nodes, cost int) bool {
	if rest := cost * (nodes - index); index == firstNodes && rest > in.Work.Left {
		if !in.Surveys.allowance.AllowN(time.Now(), rest) {
			in.Work.Exhausted = true
			return false
		}
		in.Work.Left += rest
	}
	return in.Work.spend(cost)
}

// firstToPass is not known if the work ran out.
func (in *Inspector) firstToPass(nodes []fwk.NodeInfo, cost int, passes func(fwk.NodeInfo) bool) (first fwk.NodeInfo, known bool) {
	for i, node := range nodes {
		if !in.spendOnNode(i, len(nodes), cost) {
			return nil, false
		}
		if passes(node) {
			return node, true
		}
	}
	return nil, true
}

// noNode is true only if there are nodes, and each was seen to fail a test that takes so much Work.
func (in *Inspector) noNode(cost int, passes func(fwk.NodeInfo) bool) bool {
	nodes := in.allNodes()
	first, known := in.firstToPass(nodes, cost, passes)
	return known && first == nil && len(nodes) > 0
}

// noNodeObject is noNode for a test that reads only the Node, and that the question names. Later cycles reuse the answer.
func (in *Inspector) noNodeObject(question string, cost int, test func(*v1.Node) bool) bool {
	s, nodes := in.Surveys, in.allNodes()
	key := maphash.String(s.seed, question)
	passes := func(node fwk.NodeInfo) bool { return test(node.Node()) }
	cost += labelsWork

	switch earlier, asked := s.answers[key]; {
	case !asked:
	case earlier.node != "":
		if node := in.Snapshot(earlier.node); node != nil && (!in.Work.spend(cost) || passes(node)) {
			return false
		}
	case in.noChangedNode(earlier, cost, passes):
		s.keep(key, earlier)
		return true
	}

	first, known := in.firstToPass(nodes, cost, passes)
	switch {
	case !known:
		return false
	case first != nil:
		s.keep(key, answer{node: first.Node().Name})
		return false
	}
	s.keep(key, answer{})
	return len(nodes) > 0
}

// noChangedNode is false if it would be no quicker than a new survey. A node that passes may be gone again.
func (in *Inspector) noChangedNode(after answer, cost int, passes func(fwk.NodeInfo) bool) bool {
	changed := in.Surveys.changed[after.since:]
	if len(changed) >= len(in.allNodes()) {
		return false
	}
	first, known := in.firstToPass(changed, cost, passes)
	return known && first == nil
}

// largestNode has the most of a resource, and of equals the first name. It is not known if the work ran out.
func (in *Inspector) largestNode(resource v1.ResourceName) (largest answer, known bool) {
	s := in.Surveys
	key := maphash.String(s.seed, "largest "+string(resource))
	amountOf := func(node fwk.NodeInfo) int64 { return resources.Amount(node.GetAllocatable(), resource) }
	isLarger := func(node fwk.NodeInfo) bool {
		has := amountOf(node)
		return has > largest.amount || has == largest.amount && has > 0 && node.Node().Name < largest.node
	}

	largest, known = s.answers[key]
	if known && largest.node != "" {
		node := in.Snapshot(largest.node)
		known = node != nil && amountOf(node) == largest.amount
	}
	if !known || !in.noChangedNode(largest, 1, isLarger) {
		largest = answer{}
		known = in.noNode(1, func(node fwk.NodeInfo) bool {
			if isLarger(node) {
				largest = answer{node: node.Node().Name, amount: amountOf(node)}
			}
			return false
		})
	}
	if known {
		s.keep(key, largest)
	}
	return largest, known
}

func (in *Inspector) noNodeHas(key string) bool {
	return in.memo.unknownKeys.get(key, func() bool {
		return in.noNodeObject("label "+key, 0, func(node *v1.Node) bool {
			_, has := node.Labels[key]
			return has
		})
	})
}

func (in *Inspector) noNodeMeets(term v1.NodeSelectorTerm) bool {
	encoded, _ := term.Marshal() // It cannot fail.
	return in.noNodeObject("term "+string(encoded), matchCost(term), parse(term))
}
