package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/plugins/cooldown"
)

// wellKnownProfiles maps profile names that always belong to kube-scheduler to the caveat that applies if the
// configuration lacks them, and the default profile replaces them.
var wellKnownProfiles = map[string]string{
	v1.DefaultSchedulerName:                 "The configuration has no profile default-scheduler, so upstream's default was assumed for it.",
	"gke.io/optimize-utilization-scheduler": "GKE's profile packs nodes, and cannot be read. The default stood in: it accepts the same nodes, but scores them otherwise.",
}

var ownPlugins = frameworkruntime.Registry{cooldown.Name: newCooldown}

// newCooldown returns a plugin that searches all nodes for victims, as DefaultPreemption does in the sandbox.
func newCooldown(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	plugin, err := cooldown.New(ctx, args, handle)
	if err != nil {
		return nil, err
	}
	evaluator := plugin.(*cooldown.Plugin).Evaluator
	evaluator.Interface = onAllNodes{evaluator.Interface}
	return plugin, nil
}

type onAllNodes struct{ preemption.Interface }

func (onAllNodes) GetOffsetAndNumCandidates(nodes int32) (offset, candidates int32) { return 0, nodes }

// load returns the part of the configuration that the sandbox can run, and records the rest in assumed. An invalid file
// is an error. The default replaces an invalid configuration of the cluster.
func (p profileText) load(assumed *report.Assumptions, traced ...string) (*config.KubeSchedulerConfiguration, error) {
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	selected := defaults.DeepCopy()
	assumed.Profile = report.DefaultProfile
	if p.source != report.DefaultProfile {
		switch decoded, err := p.decode(); {
		case err == nil:
			selected = decoded
			assumed.Profile = p.source
			assumed.ProfileFrom = p.from
		case p.source == report.FileProfile:
			return nil, err
		default:
			assumed.ProfileError = fmt.Sprintf("%s could not be used: %v", p.from, err)
		}
	}

	for _, profile := range selected.Profiles {
		assumed.Profiles = append(assumed.Profiles, profile.SchedulerName)
	}
	for _, name := range sets.List(sets.KeySet(wellKnownProfiles).Insert(traced...)) {
		if !slices.Contains(assumed.Profiles, name) {
			substitute := defaults.Profiles[0].DeepCopy()
			substitute.SchedulerName = name
			selected.Profiles = append(selected.Profiles, *substitute)
		}
	}
	for _, extender := range selected.Extenders {
		assumed.Omitted.Extenders = append(assumed.Omitted.Extenders, removeCredentials(extender.URLPrefix))
	}
	assumed.Omitted.Plugins = dropUnknownPlugins(selected.Profiles)
	return selected, nil
}

func (p profileText) decode() (*config.KubeSchedulerConfiguration, error) {
	if p.readErr != nil {
		return nil, p.readErr
	}
	object, kind, err := scheme.Codecs.UniversalDecoder().Decode(p.text, nil, nil)
	decoded, ok := object.(*config.KubeSchedulerConfiguration)
	// Upstream's messages for these quote the entire file, or name a line of its source.
	if runtime.IsMissingKind(err) || runtime.IsMissingVersion(err) || runtime.IsNotRegisteredError(err) || err == nil && !ok {
		return nil, errors.New("it needs apiVersion: kubescheduler.config.k8s.io/v1 and kind: KubeSchedulerConfiguration")
	}
	if err != nil {
		return nil, err
	}
	decoded.APIVersion = kind.GroupVersion().String() // Decoding clears it, and validation reads it.
	if err := validation.ValidateKubeSchedulerConfiguration(decoded); err != nil {
		return nil, err
	}
	return decoded, nil
}

// wrapError adds the origin of the configuration to err, an error of creating a scheduler from it.
func (p profileText) wrapError(err error) error {
	if p.from == "" {
		return err
	}
	return fmt.Errorf("the scheduler's configuration %s: %w", p.from, err)
}

func removeCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return "one without a valid URL"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// dropUnknownPlugins removes from profiles the enabled plugins that this binary lacks, and returns their names.
func dropUnknownPlugins(profiles []config.KubeSchedulerProfile) []string {
	known := sets.KeySet(plugins.NewInTreeRegistry()).Union(sets.KeySet(ownPlugins))
	dropped := sets.New[string]()
	for _, profile := range profiles {
		// The extension points are its fields, and new minors add more.
		points := reflect.ValueOf(profile.Plugins).Elem()
		for i := range points.NumField() {
			point := points.Field(i).Addr().Interface().(*config.PluginSet)
			point.Enabled = slices.DeleteFunc(point.Enabled, func(plugin config.Plugin) bool {
				if !known.Has(plugin.Name) {
					dropped.Insert(plugin.Name)
				}
				return !known.Has(plugin.Name)
			})
		}
		// A profile must have one of each, and neither affects the selection of a node.
		profile.Plugins.QueueSort = newSinglePluginSet(names.PrioritySort)
		profile.Plugins.Bind = newSinglePluginSet(names.DefaultBinder)
	}
	return slices.Sorted(maps.Keys(dropped))
}

func newSinglePluginSet(name string) config.PluginSet {
	return config.PluginSet{Enabled: []config.Plugin{{Name: name}}, Disabled: []config.Plugin{{Name: "*"}}}
}
