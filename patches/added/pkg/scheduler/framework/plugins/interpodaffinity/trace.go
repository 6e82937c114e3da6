package interpodaffinity

import (
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

func (pl *InterPodAffinity) TraceTerms(state fwk.CycleState) *hook.PodTerms {
	s, err := getPreFilterState(state)
	if err != nil {
		return nil
	}
	affinityCounts, antiAffinityCounts := s.traceCounts()
	return &hook.PodTerms{
		Affinity:            s.podInfo.GetRequiredAffinityTerms(),
		AntiAffinity:        s.podInfo.GetRequiredAntiAffinityTerms(),
		NamespaceLabels:     s.namespaceLabels,
		AffinityMatches:     affinityCounts.traceCount,
		AntiAffinityMatches: antiAffinityCounts.traceCount,
	}
}

func (m topologyToMatchedTermCount) traceCount(key, value string) int64 {
	return m[topologyPair{key: key, value: value}]
}

func (pl *InterPodAffinity) TraceDomainScores(state fwk.CycleState) map[string]map[string]int64 {
	s, err := getPreScoreState(state)
	if err != nil {
		return nil
	}
	return s.topologyScore
}
