package evidence_test

import (
	"fmt"
	"testing"

	"k8s.io/component-base/featuregate"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

const (
	usesWish = "resourceClaims: [{name: gpu, resourceClaimName: wish}]"
	wantsB   = `claim default/wish is pending: request card wants 1 device of class gpu where device.attributes["gpu.example.test"].model == "B"`
)

func gpuClass(more string) string {
	return object("resource.k8s.io/v1", "DeviceClass", "gpu", "", "spec: "+fields(`selectors: [{cel: {expression: 'device.driver == "gpu.example.test"'}}]`, more))
}

func model(name string) string {
	return `selectors: [{cel: {expression: 'device.attributes["gpu.example.test"].model == "` + name + `"'}}]`
}

func gpus(node string, models ...string) string {
	devices := sequence(len(models), func(i int) string {
		return fmt.Sprintf("{name: gpu%d, attributes: {model: {string: %s}}}", i, models[i])
	})
	return object("resource.k8s.io/v1", "ResourceSlice", node, "",
		"spec: {driver: gpu.example.test, nodeName: "+node+", pool: {name: "+node+", resourceSliceCount: 1}, devices: ["+devices+"]}")
}

func deviceClaim(name, requests, status string) string {
	return object("resource.k8s.io/v1", "ResourceClaim", name, "", "spec: {devices: {requests: ["+requests+"]}}, status: {"+status+"}")
}

func holdsGPU(node, device string) string {
	return deviceClaim("holder", "", "allocation: {devices: {results: [{request: card, driver: gpu.example.test, pool: "+node+", device: "+device+"}]}}")
}

func TestDynamicResources(t *testing.T) {
	run(t, "DynamicResources", []example{{
		name: "devices that are taken, of another model, or not there",
		cluster: []string{gpuClass(""), node("n1", ""), node("n2", ""), node("n3", ""), gpus("n1", "A", "B"), gpus("n2", "A"), holdsGPU("n1", "gpu1"),
			deviceClaim("wish", "{name: card, exactly: {deviceClassName: gpu, "+model("B")+"}}", "")},
		pod: usesWish,
		rejected: byNode{
			"n1": {wantsB + ", and the node has 1 such, with 1 taken"},
			"n2": {wantsB + ", but the node has no such among its 1 of that class"},
			"n3": {wantsB + ", but the node has none of that class"},
		},
	}, {
		name: "the request that lacks devices comes first",
		cluster: []string{gpuClass(""), node("n1", ""), gpus("n1", "A", "A"),
			deviceClaim("wish", "{name: one, exactly: {deviceClassName: gpu}}, {name: many, exactly: {deviceClassName: gpu, count: 3}}", "")},
		pod: usesWish,
		rejected: byNode{"n1": {
			"claim default/wish is pending: request many wants 3 devices of class gpu, and the node has 2 such, with 0 taken",
			"claim default/wish is pending: request one wants 1 device of class gpu, and the node has 2 such, with 0 taken",
		}},
	}, {
		name: "a claim that is allocated elsewhere",
		cluster: []string{gpuClass(""), node("n1", ""), node("n2", ""), deviceClaim("wish", "",
			"allocation: {nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]}}")},
		pod:      usesWish,
		placed:   true,
		rejected: byNode{"n1": {"claim default/wish is allocated where metadata.name In (n2)"}},
	}, {
		name:     "an extended resource",
		gates:    []featuregate.Feature{"DRAExtendedResource"},
		cluster:  []string{gpuClass("extendedResourceName: example.test/gpu"), node("n1", ""), gpus("n1", "A", "A"), holdsGPU("n1", "gpu0")},
		pod:      "containers: [{name: a, resources: {limits: {example.test/gpu: 1}}}, {name: b, resources: {limits: {example.test/gpu: 1}}}]",
		rejected: byNode{"n1": {"the request for example.test/gpu wants 2 devices of class gpu, and the node has 2 such, with 1 taken"}},
	}, {
		name:        "a class that does not exist",
		cluster:     []string{node("n1", ""), deviceClaim("wish", "{name: card, exactly: {deviceClassName: gpu}}", "")},
		pod:         usesWish,
		atPreFilter: []string{"request card of claim default/wish names DeviceClass gpu, which does not exist"},
	}, {
		name: "the score of a prioritized list",
		cluster: []string{gpuClass(""), node("n1", ""), node("n2", ""), gpus("n1", "A"), gpus("n2", "B"),
			deviceClaim("wish", "{name: card, firstAvailable: [{name: best, deviceClassName: gpu, "+model("B")+"}, {name: any, deviceClassName: gpu}]}", "")},
		pod: usesWish,
		scored: byNode{
			"n1": {"meets the preference for card/any of claim default/wish, choice 2 of 2 (weight 7)"},
			"n2": {"meets the preference for card/best of claim default/wish, choice 1 of 2 (weight 8)"},
		},
	}})
}

// The queue holds such a pod, so only a claim that goes after that reaches PreFilter.
func TestResourceClaimsThatDoNotExist(t *testing.T) {
	c, profile := profileWith(t, nil)
	load(c, pod("subject", "", "resourceClaims: [{name: a, resourceClaimName: wish}, {name: b, resourceClaimTemplateName: template}]"))
	sandboxtest.Contains(t, c.Attempt("subject").Hold.Summary, "wish")
	sandboxtest.Equal(t, "facts", words(inspect(c, profile).Blamed(schema.PreFilter, "DynamicResources"), nil),
		[]string{"ResourceClaim default/wish does not exist", "ResourceClaim b has yet to be created from the pod's template"})
}
