package defaultpreemption

import "github.com/schedtrace/schedtrace/plugins/victimfilter"

func (pl *DefaultPreemption) filterPodGroupVictims(mayEvict victimfilter.MayEvict) {
	if pl.podGroupEvaluator != nil {
		pl.podGroupEvaluator.MayEvict = mayEvict.All
	}
}
