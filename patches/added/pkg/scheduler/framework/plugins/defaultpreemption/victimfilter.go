package defaultpreemption

import "github.com/schedtrace/schedtrace/plugins/victimfilter"

var _ victimfilter.Preemption = &DefaultPreemption{}

func (pl *DefaultPreemption) SetVictimFilter(mayEvict victimfilter.MayEvict, done victimfilter.Done) {
	pl.filterDone = done
	pl.filterPodVictims(mayEvict)
	pl.filterPodGroupVictims(mayEvict)
}
