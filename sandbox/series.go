package sandbox

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	// ShortlistSize is about the least number of nodes that upstream scores.
	ShortlistSize = 96
	// rankEvery is how many pods go by one ranking of all nodes. Even if they all go to one of three zones, a node
	// of its list is still as it was ranked.
	rankEvery = ShortlistSize / 3
)

// Series places many replicas of one pod in a fraction of the time of Place. Most are tried only on the best nodes
// of each zone, as they were last ranked. A pod that fits none of those is tried on all, so it gets a node whenever
// Place would give it one; but that may not be the best.
type Series struct {
	sandbox *Sandbox
	peers   *peers
	// shortlists are by domain. One that no node fits at the moment keeps its last, since spreading opens it again.
	shortlists map[string][]string
	sinceRank  int
	// cleared is the node that preemption last chose, as long as no node has room without it.
	cleared string
}

// NewSeries starts with no ranking.
func (s *Sandbox) NewSeries() *Series { return &Series{sandbox: s, shortlists: map[string][]string{}} }

// ForgetPreemption must be called after pods were deleted, other than the victims of this Series.
func (x *Series) ForgetPreemption() { x.cleared = "" }

// Place is the sandbox's. The pod must select and prefer the same nodes as the earlier ones.
func (x *Series) Place(namespace, name string) (Outcome, error) {
	s := x.sandbox
	pod, found := Get[*v1.Pod](s, namespace, name)
	if !found || groupOf(pod) != "" || pod.Status.NominatedNodeName != "" {
		return s.Place(namespace, name)
	}
	if x.peers == nil || !x.peers.suit(pod) {
		x.peers, x.cleared = s.peersOf(pod), ""
	}
	s.peers = x.peers
	defer func() { s.peers = nil }()

	if shortlist := x.shortlist(); len(shortlist) > 0 {
		outcome, err := s.Place(namespace, name, shortlist...)
		if err != nil || outcome.Node != "" || x.cleared != "" && outcome.Nominated != "" {
			x.sinceRank++
			x.cleared = cmp.Or(outcome.Nominated, x.cleared)
			return outcome, err
		}
	}

	s.ranking = nil
	outcome, err := s.Place(namespace, name)
	x.rank(pod, s.ranking)
	x.cleared = ""
	// With such rules, one more replica can make room on another node.
	if len(pod.Spec.TopologySpreadConstraints) == 0 && (pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil) {
		x.cleared = outcome.Nominated
	}
	return outcome, err
}

// shortlist is empty when it is time to look at all nodes.
func (x *Series) shortlist() (names []string) {
	if x.cleared != "" {
		// Upstream, too, looks for victims on a stretch of nodes that starts anywhere.
		nodes := x.sandbox.Nodes()
		for i := range ShortlistSize {
			names = append(names, nodes[(x.sinceRank*ShortlistSize+i)%len(nodes)].Node().Name)
		}
		return append(names, x.cleared)
	}
	if x.sinceRank >= rankEvery {
		return nil
	}
	each := 1 + (ShortlistSize-1)/max(1, len(x.shortlists))
	for _, best := range x.shortlists {
		names = append(names, best[:min(each, len(best))]...)
	}
	return names
}

func (x *Series) rank(pod *v1.Pod, ranking []fwk.NodePluginScores) {
	x.sinceRank = 0
	keys := []string{v1.LabelTopologyZone}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.TopologyKey != v1.LabelHostname && !slices.Contains(keys, constraint.TopologyKey) {
			keys = append(keys, constraint.TopologyKey)
		}
	}
	slices.SortFunc(ranking, func(a, b fwk.NodePluginScores) int {
		if a.TotalScore != b.TotalScore {
			return cmp.Compare(b.TotalScore, a.TotalScore)
		}
		return strings.Compare(a.Name, b.Name)
	})
	fresh := map[string][]string{}
	for _, scored := range ranking {
		node, err := x.sandbox.cache.snapshot.Get(scored.Name)
		if err != nil {
			continue
		}
		domain := ""
		for _, key := range keys {
			domain += node.Node().Labels[key] + "/"
		}
		if len(fresh[domain]) < ShortlistSize {
			fresh[domain] = append(fresh[domain], scored.Name)
			x.shortlists[domain] = fresh[domain]
		}
	}
}
