package fix

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
)

// minRemainingFraction bounds the reduction of a request. Insufficient CPU throttles a container, while insufficient
// memory or storage gets it killed. Other resources are never reduced.
var minRemainingFraction = map[v1.ResourceName]float64{v1.ResourceCPU: 0.5, v1.ResourceMemory: 0.75, v1.ResourceEphemeralStorage: 0.75}

// podLevel is the container name for pod-level resources.
const podLevel = ""

func getRequests(pod *v1.Pod) v1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

func getResources(spec *v1.PodSpec, container string) *v1.ResourceRequirements {
	if container == podLevel {
		return spec.Resources
	}
	if found := kube.FindContainer(spec, container); found != nil {
		return &found.Resources
	}
	return nil
}

// lowerRequest reduces the requests that count toward the pod's total, largest first, until deficit is covered.
func lowerRequest(s proposalContext, name v1.ResourceName, deficit int64) []plan {
	fraction, isReducible := minRemainingFraction[name]
	if !isReducible || deficit <= 0 {
		return nil
	}
	pod := s.pod.DeepCopy()
	total := func() int64 { return getQuantity(getRequests(pod), name) }
	target := total() - deficit
	unchanged := s.listTemplateContainers()
	var steps []step
	for total() > target {
		container, found := findLargestRequest(pod, name, unchanged)
		if !found {
			return nil
		}
		unchanged = slices.DeleteFunc(unchanged, func(other string) bool { return other == container })
		resources := getResources(&pod.Spec, container)
		requested := getQuantity(resources.Requests, name)
		minimum := int64(float64(requested) * fraction)
		lowered := roundDown(name, max(minimum, requested-(total()-target)), minimum)
		reduction := newLowerRequestStep(container, name, *resources.DeepCopy(), lowered)
		// A smaller reduction is preferred.
		reduction.cost = int(4 * (requested - getQuantity(v1.ResourceList{name: lowered}, name)) / requested)
		reduction.editSpec(&pod.Spec)
		steps = append(steps, reduction)
	}
	return singlePlan(steps...)
}

// listTemplateContainers omits the containers that admission injected, which no template has.
func (s proposalContext) listTemplateContainers() []string {
	spec := &s.pod.Spec
	if w := s.getWorkload(s.pods[0]); w.blocker == "" {
		spec = getPodSpec(w.object)
	}
	own := []string{podLevel}
	for _, container := range kube.GetContainers(spec) {
		own = append(own, container.Name)
	}
	return own
}

// findLargestRequest considers only the requests that raise upstream's total when they are incremented.
func findLargestRequest(pod *v1.Pod, name v1.ResourceName, containers []string) (largest string, found bool) {
	total := getQuantity(getRequests(pod), name)
	maximum := int64(0)
	for _, container := range containers {
		resources := getResources(&pod.Spec, container)
		if resources == nil || getQuantity(resources.Requests, name) <= maximum {
			continue
		}
		requested := resources.Requests[name]
		quantity := getQuantity(resources.Requests, name)
		resources.Requests[name] = newQuantity(name, quantity+1)
		counts := getQuantity(getRequests(pod), name) > total
		resources.Requests[name] = requested
		if counts {
			largest = container
			maximum = quantity
		}
	}
	return largest, maximum > 0
}

func newQuantity(name v1.ResourceName, quantity int64) resource.Quantity {
	if name == v1.ResourceCPU {
		return *resource.NewMilliQuantity(quantity, resource.DecimalSI)
	}
	return *resource.NewQuantity(quantity, resource.BinarySI)
}

// roundDown rounds quantity to the largest unit that lowers it by at most a tenth, and not below minimum.
func roundDown(name v1.ResourceName, quantity, minimum int64) resource.Quantity {
	units := []int64{1 << 30, 256 << 20, 64 << 20, 16 << 20, 1 << 20}
	if name == v1.ResourceCPU {
		units = []int64{1000, 500, 100, 50, 10}
	}
	for _, unit := range units {
		if round := quantity - quantity%unit; round >= max(minimum, quantity-quantity/10) {
			return newQuantity(name, round)
		}
	}
	return newQuantity(name, quantity)
}

// newLowerRequestStep also lowers a limit that equals the request, which keeps the pod's QoS class.
func newLowerRequestStep(container string, name v1.ResourceName, current v1.ResourceRequirements, lowered resource.Quantity) step {
	requested := current.Requests[name]
	fieldNames := "request"
	if requested.Equal(current.Limits[name]) {
		fieldNames = "request and limit"
	}
	subject := "container " + container
	if container == podLevel {
		subject = "the pod"
	}
	risk := "if the workload uses what it requests now, it may be evicted or killed"
	if name == v1.ResourceCPU {
		risk = "if the workload uses the CPU that it requests now, it gets slower"
	}
	return step{
		kind:   advice.LowerRequest,
		risk:   risk,
		target: fmt.Sprintf("resources %s/%s", container, name),
		value:  lowered.String(),
		text:   fmt.Sprintf("Lower the %s %s of %s from %s to %s.", name, fieldNames, subject, &requested, &lowered),
		editSpec: func(spec *v1.PodSpec) {
			resources := getResources(spec, container)
			if resources == nil {
				return
			}
			// A template may leave the request to its limit or a LimitRange. With another value it is another workload's.
			if request, set := resources.Requests[name]; set && !request.Equal(requested) {
				return
			} else if limit, limited := resources.Limits[name]; !set && limited && !limit.Equal(requested) {
				return
			}
			if resources.Requests == nil {
				resources.Requests = v1.ResourceList{}
			}
			resources.Requests[name] = lowered
			if requested.Equal(resources.Limits[name]) {
				resources.Limits[name] = lowered
			}
		},
	}
}
