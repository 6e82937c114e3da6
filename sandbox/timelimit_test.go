package sandbox_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func addDeviceNode(c *Cluster, name string, deviceCount int) {
	slice := &resourcev1.ResourceSlice{Name: name}
	slice.Spec = resourcev1.ResourceSliceSpec{Driver: "gpu.example.invalid", NodeName: &name, Pool: resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1}}
	for i := range deviceCount {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("gpu", i)})
	}
	c.Nodes(node(name, "cpu=3"))
	c.Apply(slice)
}

// addDevicePod has one request for each device, so that the allocator tries every permutation before it gives up.
func addDevicePod(c *Cluster, name string, deviceCount int) {
	claim := &resourcev1.ResourceClaim{Namespace: cluster.Namespace, Name: name}
	for i := range deviceCount {
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourcev1.DeviceRequest{
			Name:    fmt.Sprint("request", i),
			Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1},
		})
	}
	c.Apply(claim)
	c.Pods(pod(name, "").PodResourceClaims(v1.PodResourceClaim{Name: "gpu", ResourceClaimName: &name}))
}

func TestDeviceSearchReportsItsTimeLimit(t *testing.T) {
	for _, minor := range []*version.Version{sandbox.Version(), version.MajorMinor(1, 34)} {
		t.Run(minor.String(), func(t *testing.T) {
			if sandbox.Version().Minor() < 37 && minor != sandbox.Version() {
				t.Skip("emulation needs the newest minor")
			}
			options := thorough
			options.Features.Emulated = minor
			c := NewWith(t, options)
			c.Apply(&resourcev1.DeviceClass{Name: "gpu"})
			for i := range 50 {
				addDeviceNode(c, fmt.Sprintf("n%02d", i), 20)
			}
			addDevicePod(c, "unsatisfiable", 21)
			addDevicePod(c, "satisfiable", 20)
			Equal(t, "TimedOut before any search", c.TimedOut(), nil)

			rejected := c.Attempt("unsatisfiable")
			Equal(t, "the node and TimedOut", []any{rejected.Node, rejected.TimedOut}, []any{"", true})
			Equal(t, "the record's plugin", rejected.Cycle.TimedOutPlugin, "DynamicResources")
			Contains(t, rejected.Message, "50 the device search reached its time limit")
			Contains(t, rejected.Cycle.Summary, "DynamicResources reached its time limit")

			// The budget is exhausted by now, and a search without backtracking still succeeds.
			scheduled := c.Attempt("satisfiable")
			Equal(t, "the satisfiable pod's node and TimedOut", []any{scheduled.Node, scheduled.TimedOut}, []any{"n00", false})
			addDeviceNode(c, "large", 21)
			scheduled = c.Attempt("unsatisfiable")
			Equal(t, "the node and TimedOut with a larger node", []any{scheduled.Node, scheduled.TimedOut}, []any{"large", true})
			Contains(t, scheduled.Cycle.Summary, "DynamicResources reached its time limit")
			Equal(t, "TimedOut", c.TimedOut(), []string{"default/unsatisfiable"})
		})
	}
}
