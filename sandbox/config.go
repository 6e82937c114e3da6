package sandbox

import (
	"runtime"

	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
)

// configuration returns a copy that suits a sandbox.
func (o Options) configuration() (c *config.KubeSchedulerConfiguration, err error) {
	switch {
	case o.LoadConfig != nil:
		c, err = o.LoadConfig()
	case o.Config != nil:
		c = o.Config
	default:
		c, err = latest.Default()
	}
	if err != nil {
		return nil, err
	}
	c = c.DeepCopy()
	if o.Thorough {
		// No result depends on it then, and starting more goroutines than CPUs costs a third of a short cycle.
		c.Parallelism = min(c.Parallelism, int32(runtime.GOMAXPROCS(0))) //nolint:gosec // It is a count of CPUs.
	}
	for i := range c.Profiles {
		profile := &c.Profiles[i]
		// The work ends after Permit: PreBind waits for controllers that are not here.
		profile.Plugins.PreBind = config.PluginSet{Disabled: []config.Plugin{{Name: "*"}}}
		ignoreResourcesOf(c.Extenders, profile)
		if o.Thorough {
			seeAllNodes(profile)
		}
	}
	return c, nil
}

// ignoreResourcesOf keeps the one effect that extenders have without being called. As upstream's, their list
// replaces the profile's.
func ignoreResourcesOf(extenders []config.Extender, profile *config.KubeSchedulerProfile) {
	var ignored []string
	for _, extender := range extenders {
		for _, resource := range extender.ManagedResources {
			if resource.IgnoredByScheduler {
				ignored = append(ignored, resource.Name)
			}
		}
	}
	for _, plugin := range profile.PluginConfig {
		if args, ok := plugin.Args.(*config.NodeResourcesFitArgs); ok && len(ignored) > 0 {
			args.IgnoredResources = ignored
		}
	}
}

func seeAllNodes(profile *config.KubeSchedulerProfile) {
	all := int32(100)
	profile.PercentageOfNodesToScore = &all
	for _, plugin := range profile.PluginConfig {
		if args, ok := plugin.Args.(*config.DefaultPreemptionArgs); ok {
			args.MinCandidateNodesPercentage = all
		}
	}
}
