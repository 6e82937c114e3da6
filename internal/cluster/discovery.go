package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// optionalAPI is one that a server has only if a feature gate was turned on.
type optionalAPI struct {
	resource schema.GroupVersionResource
	// gate is empty if the replay cannot use the API. Otherwise, on the wire, its objects are those that the
	// scheduler's code reads.
	gate featuregate.Feature
}

var optionalAPIs = []optionalAPI{
	{newResource("scheduling.k8s.io", "v1beta1", "podgroups"), features.GenericWorkload},
	{newResource("scheduling.k8s.io", "v1alpha3", "compositepodgroups"), ""},
	{newResource("scheduling.k8s.io", "v1alpha2", "podgroups"), ""},
	{newResource("scheduling.k8s.io", "v1alpha1", "workloads"), ""},
	{newResource("resource.k8s.io", "v1alpha3", "devicetaintrules"), features.DRADeviceTaintRules},
	{newResource("resource.k8s.io", "v1beta2", "devicetaintrules"), features.DRADeviceTaintRules},
}

func newResource(group, version, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
}

// differences are changes in upstream's code that are behind no gate, by the first minor that has them.
var differences = []struct {
	since uint
	report.Difference
}{
	{36, report.Difference{Plugin: names.NodeResourcesBalancedAllocation, Text: "Before 1.36, NodeResourcesBalancedAllocation scores a node's balance with the pod, not the change in it, so the best node may differ."}},
	{37, report.Difference{Plugin: names.ImageLocality, Text: "Before 1.37, ImageLocality scores a pod with image volumes otherwise."}},
}

const (
	// supportedMinors is the number of tested minors, the last of which this binary was built on.
	supportedMinors = 3
	// emulatedMinors is how many minors back upstream's feature gates can emulate.
	emulatedMinors = 3
)

// discovery is the data on a cluster that is needed to create its scheduler.
type discovery struct {
	gitVersion string
	minor      *utilversion.Version
	served     []optionalAPI
	profile    profileText
}

func (s *server) discover(ctx context.Context, configPath string) (*discovery, error) {
	found := &discovery{}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.readVersion(ctx, found) })
	group.Go(func() (err error) {
		found.profile, err = s.findProfile(ctx, configPath)
		return err
	})
	served := make([]bool, len(optionalAPIs))
	for i, api := range optionalAPIs {
		group.Go(func() (err error) {
			served[i], err = s.isServed(ctx, api.resource)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, api := range optionalAPIs {
		if served[i] {
			found.served = append(found.served, api)
		}
	}
	return found, nil
}

func (s *server) readVersion(ctx context.Context, found *discovery) error {
	info, err := readJSON[version.Info](ctx, s.client.Get().AbsPath("/version"))
	if err != nil {
		return fmt.Errorf("reading the server's version: %w", err)
	}
	found.gitVersion = info.GitVersion
	// A server may emulate an earlier minor during an upgrade. Vendors put a + after the number.
	minor := cmp.Or(info.EmulationMajor, info.Major) + "." + strings.TrimSuffix(cmp.Or(info.EmulationMinor, info.Minor), "+")
	if found.minor, err = utilversion.ParseMajorMinor(minor); err != nil {
		found.minor, err = utilversion.ParseMajorMinor(info.GitVersion)
	}
	if err != nil {
		return fmt.Errorf("reading the server's version: %w", err)
	}
	return nil
}

// selectFeatures returns the feature gates for the server, and records them in assumed.
func (s *discovery) selectFeatures(assumed *report.Assumptions) sandbox.Features {
	builtOn := sandbox.Version()
	selected := sandbox.Features{Emulated: s.minor}
	assumed.Support = report.Supported
	switch {
	case s.minor.GreaterThan(builtOn):
		assumed.Support = report.Newer
		selected.Emulated = builtOn
	case s.minor.LessThan(builtOn.SubtractMinor(supportedMinors - 1)):
		assumed.Support = report.Older
		selected.Emulated = builtOn.SubtractMinor(emulatedMinors)
	}
	assumed.ServerVersion = s.gitVersion
	assumed.Version = selected.Emulated.String()
	assumed.BuiltOn = builtOn.String()
	for _, difference := range differences {
		if s.minor.Minor() < difference.since && builtOn.Minor() >= difference.since {
			assumed.Differences = append(assumed.Differences, difference.Difference)
		}
	}

	for _, api := range s.served {
		switch {
		case api.gate == "":
			assumed.Omitted.APIs = append(assumed.Omitted.APIs, api.resource.Resource+"."+api.resource.Version+"."+api.resource.Group)
		case assumed.Support != report.Older && !slices.Contains(selected.Enabled, api.gate):
			selected.Enabled = append(selected.Enabled, api.gate)
			assumed.Gates = append(assumed.Gates, string(api.gate))
		}
	}
	if slices.Contains(selected.Enabled, features.DRADeviceTaintRules) {
		selected.Enabled = append(selected.Enabled, features.DRADeviceTaints) // Upstream requires it of the other.
	}
	return selected
}

// getServedVersion returns resource in the version that the server serves.
func (s *discovery) getServedVersion(resource schema.GroupVersionResource) schema.GroupVersionResource {
	for _, api := range s.served {
		if api.gate != "" && api.resource.GroupResource() == resource.GroupResource() {
			return api.resource
		}
	}
	return resource
}
