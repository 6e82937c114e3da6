package evidence

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type devicePlugin interface {
	fwk.Plugin
	TraceDeviceClaims(state fwk.CycleState) []*resourcev1.ResourceClaim
	// TraceClaimName is nil if no claim is needed, and fails if it has yet to be made.
	TraceClaimName(pod *v1.Pod, podClaim *v1.PodResourceClaim) (*string, error)
	// TraceExtendedRequests are those that the plugin makes of the pod's extended resources, for this node.
	TraceExtendedRequests(state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) ([]resourcev1.DeviceRequest, []v1.ContainerExtendedResourceRequest)
	// TraceAllocations are what Filter found on the node, one for each claim that is not allocated.
	TraceAllocations(state fwk.CycleState, node string) []resourcev1.AllocationResult
	// TraceAllocated tells which devices are taken.
	TraceAllocated() (func(driver, pool, device string) bool, error)
	// TraceSelector compiles an expression. The cost is CEL's.
	TraceSelector(ctx context.Context, expression string) func(driver string, device *resourcev1.Device) (matches bool, cost uint64, err error)
}

// It is not pure: it works on claims that the whole scheduler shares, and a second Filter call can make
// PostFilter deallocate one.
var dynamicResources = explainer[devicePlugin]{
	name:           names.DynamicResources,
	rejected:       unmetRequests,
	scored:         chosenOptions,
	blamed:         blamedDeviceClaims,
	limitsReplicas: unlessSkipped[devicePlugin],
}

// deviceRequest is a request, or one option of a prioritized list.
type deviceRequest struct {
	name, class string
	count       int64
	selectors   []resourcev1.DeviceSelector
}

func flatten(requests []resourcev1.DeviceRequest) (all []deviceRequest) {
	for _, request := range requests {
		if exact := request.Exactly; exact != nil {
			all = append(all, deviceRequest{request.Name, exact.DeviceClassName, exact.Count, exact.Selectors})
		}
		for _, option := range request.FirstAvailable {
			all = append(all, deviceRequest{request.Name + "/" + option.Name, option.DeviceClassName, option.Count, option.Selectors})
		}
	}
	return all
}

func expressions(selectors []resourcev1.DeviceSelector) (all []string) {
	for _, selector := range selectors {
		if selector.CEL != nil {
			all = append(all, selector.CEL.Expression)
		}
	}
	return all
}

func (r deviceRequest) describe(claim string) *schema.DeviceClaim {
	return &schema.DeviceClaim{Claim: claim, Request: r.name, Class: r.class, Count: r.count, Selectors: strings.Join(expressions(r.selectors), " && ")}
}

// unmetRequests lists the allocations that the node cannot reach, and the pending requests.
func unmetRequests(plugin devicePlugin, v view) (facts []schema.Evidence) {
	add := func(r deviceRequest, claim string) *schema.DeviceClaim {
		fact := r.describe(claim)
		fact.Devices = countDevices(plugin, v, r)
		facts = append(facts, schema.Evidence{DeviceClaim: fact})
		return fact
	}
	for _, claim := range plugin.TraceDeviceClaims(v.state) {
		if !v.Work.spend(len(claim.Spec.Devices.Requests)) {
			break
		}
		if allocation := claim.Status.Allocation; allocation == nil {
			for _, r := range flatten(claim.Spec.Devices.Requests) {
				add(r, Name(claim))
			}
		} else if on := allocation.NodeSelector; on != nil {
			if met, known := v.meetsAny(v.node.Node(), on.NodeSelectorTerms...); known && !met {
				facts = append(facts, schema.Evidence{DeviceClaim: &schema.DeviceClaim{Claim: Name(claim), AllocatedOn: describeTerms(on.NodeSelectorTerms...)}})
			}
		}
	}
	for _, r := range extendedRequests(plugin, v) {
		fact := add(r.deviceRequest, "")
		fact.Request = ""
		fact.Resource = r.resource
	}
	slices.SortStableFunc(facts, func(a, b schema.Evidence) int { return suspicion(b.DeviceClaim) - suspicion(a.DeviceClaim) })
	return facts
}

// suspicion is how surely a fact is why the node was rejected.
func suspicion(fact *schema.DeviceClaim) int {
	d := fact.Devices
	switch {
	case fact.AllocatedOn != "":
		return 2
	case d == nil:
		return 0
	case int64(d.Matching-d.Taken-d.Tainted) < max(1, fact.Count), fact.Count == 0 && d.Taken > 0:
		return 1
	}
	return 0
}

type extendedRequest struct {
	deviceRequest
	resource string
}

// extendedRequests sums, for each resource, the requests that the plugin makes for the containers.
func extendedRequests(plugin devicePlugin, v view) (sums []extendedRequest) {
	if !v.Work.spend(lookupWork * (len(v.Pod.Spec.InitContainers) + len(v.Pod.Spec.Containers))) {
		return nil
	}
	requests, mappings := plugin.TraceExtendedRequests(v.state, v.Pod, v.node)
	resourceOf := map[string]string{}
	for _, mapping := range mappings {
		resourceOf[mapping.RequestName] = mapping.ResourceName
	}
	byResource := map[string]deviceRequest{}
	for _, r := range flatten(requests) {
		name := resourceOf[r.name]
		r.count += byResource[name].count
		byResource[name] = r
	}
	for _, name := range slices.Sorted(maps.Keys(byResource)) {
		sums = append(sums, extendedRequest{byResource[name], name})
	}
	return sums
}

func blamedDeviceClaims(plugin devicePlugin, v view) (facts []schema.Evidence) {
	switch v.phase {
	case schema.PreFilter:
		return unusableDeviceClaims(plugin, v)
	case schema.Filter:
		return nil
	}
	for _, claim := range plugin.TraceDeviceClaims(v.state) {
		if claim.Status.Allocation == nil && v.Work.spend(len(claim.Spec.Devices.Requests)) {
			for _, r := range flatten(claim.Spec.Devices.Requests) {
				facts = append(facts, schema.Evidence{DeviceClaim: r.describe(Name(claim))})
			}
		}
	}
	return facts
}

// unusableDeviceClaims looks the claims up, since a PreFilter that fails keeps none.
func unusableDeviceClaims(plugin devicePlugin, v view) (facts []schema.Evidence) {
	manager := v.Profile.SharedDRAManager()
	add := func(claim string, problem schema.ClaimProblem) {
		facts = append(facts, schema.Evidence{DeviceClaim: &schema.DeviceClaim{Claim: v.Pod.Namespace + "/" + claim, Problem: problem}})
	}
	for i := range v.Pod.Spec.ResourceClaims {
		if !v.Work.spend(lookupWork) {
			break
		}
		podClaim := &v.Pod.Spec.ResourceClaims[i]
		name, err := plugin.TraceClaimName(v.Pod, podClaim)
		if err != nil {
			facts = append(facts, schema.Evidence{DeviceClaim: &schema.DeviceClaim{Claim: podClaim.Name, Problem: schema.ClaimNotCreated}})
		}
		if name == nil {
			continue
		}
		switch claim, err := manager.ResourceClaims().Get(v.Pod.Namespace, *name); {
		case err != nil:
			add(*name, schema.ClaimMissing)
		case claim.DeletionTimestamp != nil:
			add(*name, schema.ClaimDeleting)
		case claim.Status.Allocation == nil:
			facts = append(facts, v.missingClasses(claim)...)
		}
	}
	return facts
}

func (in *Inspector) missingClasses(claim *resourcev1.ResourceClaim) (facts []schema.Evidence) {
	for _, r := range flatten(claim.Spec.Devices.Requests) {
		if !in.Work.spend(1) {
			break
		}
		if _, err := in.Profile.SharedDRAManager().DeviceClasses().Get(r.class); err != nil {
			fact := r.describe(Name(claim))
			fact.Problem = schema.ClassMissing
			facts = append(facts, schema.Evidence{DeviceClaim: fact})
		}
	}
	return facts
}

// chosenOptions gives what the node offers of each prioritized list, with the points that Score gives for it.
func chosenOptions(plugin devicePlugin, v view) (facts []schema.Evidence) {
	if len(v.Pod.Spec.ResourceClaims) == 0 {
		return nil
	}
	found := plugin.TraceAllocations(v.state, v.node.Node().Name)
	if len(found) == 0 {
		return nil
	}
	for _, claim := range plugin.TraceDeviceClaims(v.state) {
		allocation := claim.Status.Allocation
		if allocation == nil && len(found) > 0 {
			allocation = &found[0]
			found = found[1:]
		}
		if allocation == nil || !v.Work.spend(len(claim.Spec.Devices.Requests)*len(allocation.Devices.Results)) {
			break
		}
		for _, request := range claim.Spec.Devices.Requests {
			for i, option := range request.FirstAvailable {
				name := request.Name + "/" + option.Name
				if slices.ContainsFunc(allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == name }) {
					facts = append(facts, schema.Evidence{Preference: &schema.Preference{
						Term:    fmt.Sprintf("%s of claim %s, choice %d of %d", name, Name(claim), i+1, len(request.FirstAvailable)),
						Weight:  int64(resourcev1.FirstAvailableDeviceRequestMaxSize - i),
						Matched: true,
					}})
				}
			}
		}
	}
	return facts
}
