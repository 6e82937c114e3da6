package evidence

import (
	fwk "k8s.io/kube-scheduler/framework"
)

func (e explainer[P]) covers() (filter, score bool) { return e.rejected != nil, e.scored != nil }

// Covers says what the explainer of the plugin's name explains. That is nothing if the plugin lacks its accessors.
func Covers(plugin fwk.Plugin) (filter, score bool) {
	for _, e := range explainers {
		if _, fits := e.of(plugin); fits && e.pluginName() == plugin.Name() {
			return e.(interface{ covers() (bool, bool) }).covers()
		}
	}
	return false, false
}
