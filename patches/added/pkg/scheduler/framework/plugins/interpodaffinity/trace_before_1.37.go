package interpodaffinity

func (s *preFilterState) traceCounts() (affinity, antiAffinity topologyToMatchedTermCount) {
	return s.affinityCounts, s.antiAffinityCounts
}

func (pl *InterPodAffinity) TraceHostFastPath() bool { return false }
