package evidence

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// Profile is a scheduling profile with the explainers of its plugins.
type Profile struct {
	hook.Profile
	// Weights lists the Score plugins in order. Plugins with the same Name() are one entry, as their scores are.
	Weights []fwk.PluginScore
	// filters are the Filter plugins in order.
	filters []*explained
	// scorers maps Name() to the Score plugin. A Filter plugin of that name may be another instance.
	scorers map[string]*explained
	// plugins maps Name() to the first plugin that filters or scores, and all lists those plugins in order.
	plugins map[string]*explained
	all     []*explained
}

// NewProfile finds the explainers. The result does not change, and is meant to be kept.
func NewProfile(profile hook.Profile) *Profile {
	p := &Profile{Profile: profile, plugins: map[string]*explained{}, scorers: map[string]*explained{}}
	for _, filter := range profile.TraceFilters() {
		p.filters = append(p.filters, p.addPlugin(filter))
	}
	for _, scorer := range profile.TraceScorers() {
		name := scorer.Plugin.Name()
		p.scorers[name] = p.addPlugin(scorer.Plugin)
		if index := slices.IndexFunc(p.Weights, func(weight fwk.PluginScore) bool { return weight.Name == name }); index >= 0 {
			p.Weights[index].Score += scorer.Weight
		} else {
			p.Weights = append(p.Weights, fwk.PluginScore{Name: name, Score: scorer.Weight})
		}
	}
	return p
}

func (p *Profile) addPlugin(plugin fwk.Plugin) *explained {
	added := explainerOf(plugin)
	if p.plugins[plugin.Name()] == nil {
		p.plugins[plugin.Name()] = added
		p.all = append(p.all, added)
	}
	return added
}

// getPlugin returns the Filter or Score plugin whose Name() is name, or nil.
func (p *Profile) getPlugin(name string) fwk.Plugin {
	if found := p.plugins[name]; found != nil {
		return found.Plugin
	}
	return nil
}
