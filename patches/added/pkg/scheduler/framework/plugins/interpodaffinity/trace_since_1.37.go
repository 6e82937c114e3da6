package interpodaffinity

func (s *preFilterState) traceCounts() (affinity, antiAffinity topologyToMatchedTermCount) {
	return s.clusterWideAffinityCounts, s.clusterWideAntiAffinityCounts
}

func (pl *InterPodAffinity) TraceHostFastPath() bool {
	return pl.enableInterPodAffinityHostnameFastPath
}
