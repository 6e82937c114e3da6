package defaultpreemption

import "github.com/schedtrace/schedtrace/plugins/victimfilter"

// PodGroups do not preempt yet.
func (pl *DefaultPreemption) filterPodGroupVictims(victimfilter.MayEvict) {}
