package main

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// workload is a round's worth of like pods.
type workload struct {
	name        string
	nodes, pods int
	// pod changes the plain pod with that number in its round. It may be nil.
	pod func(pod *st.PodWrapper, number int)
	// prepare runs once for a cluster that has its nodes, and takes at most how many pods a round has. It may be nil.
	prepare func(ctx context.Context, c *cluster.Cluster, nodes, pods int) error
	// filler gives the pod that each round must find on a node. It may be nil.
	filler func(node int) *st.PodWrapper
	config string
	// gangSize is 0 for pods that are in no PodGroup.
	gangSize int
	// pending pods are done once they are marked unschedulable.
	pending bool
	// observed runs the observer beside the one variant.
	observed bool
	variants []variant
}

var (
	atTop    = againstStock(top.bothBuilds(1.02, 0))
	byTenant = againstStock(anyPod(top).bothBuilds(1.3, 0), anyPod(annotated).bothBuilds(1.3, 0))
)

// anyPod is held to no throughput.
func anyPod(v variant) variant {
	v.throughputLimit = 0
	return v
}

var workloads = []workload{
	{name: "placed", nodes: 5000, pods: 1500, variants: againstStock(
		off.bothBuilds(0, 0),
		onePercent.bothBuilds(0, 0),
		top.withinBytes(2560).bothBuilds(1.00, 1.03),
		detail.withinBytes(10<<10).bothBuilds(1.06, 0),
		full.withinBytes(60<<10).bothBuilds(1.18, 0),
	)},
	{name: "small", nodes: 100, pods: 1500, variants: againstStock(off.bothBuilds(0, 0), onePercent.bothBuilds(0, 0), top.bothBuilds(1.04, 0))},
	{name: "verbose", nodes: 5000, pods: 1500, variants: []variant{baseline, verbose}},

	{name: "unschedulable", nodes: 5000, pods: 300, pod: tooLarge, pending: true, variants: atTop},
	{name: "spreading", nodes: 5000, pods: 500, pod: spreading, variants: atTop},
	{name: "anti-affinity", nodes: 5000, pods: 700, pod: aloneOnItsHost, variants: atTop},
	{name: "batched", nodes: 5000, pods: 1500, variants: atTop, config: "profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List}}]}]"},
	{name: "preempting", nodes: 5000, pods: 100, pod: preempting, filler: allButOneCPU, variants: atTop},
	{name: "gangs", nodes: 5000, pods: 800, pod: inGang, prepare: createGangs, gangSize: gangSize, variants: atTop},
	{name: "volumes", nodes: 5000, pods: 200, pod: withVolume, prepare: createVolumes, variants: atTop},

	{name: "pod-terms", nodes: 1000, pods: 15, pod: manyPodTerms, prepare: createNeighbours, variants: byTenant},
	{name: "node-terms", nodes: 50, pods: 300, pod: manyNodeTerms, variants: byTenant},
	{name: "hostnames", nodes: 50, pods: 300, pod: manyHostnames, variants: byTenant},
	{name: "resources", nodes: 50, pods: 100, pod: manyResources, pending: true, variants: byTenant},
	{name: "constraints", nodes: 50, pods: 150, pod: manyConstraints, pending: true, variants: byTenant},
	{name: "preferences", nodes: 5000, pods: 1000, pod: futilePreference, variants: byTenant},

	{name: "observed", nodes: 5000, pods: 3000, observed: true, variants: []variant{baseline}},
	{name: "observed-small", nodes: 100, pods: 1500, observed: true, variants: []variant{baseline}},
}

// nodeName has 40 characters.
func nodeName(i int) string {
	return fmt.Sprintf("ip-10-%03d-%03d-1.us-east-2.compute.bench0", i/250, i%250)
}

func nodeCPU(i int) int { return 16 + 4*(i%13) }

func zoneOf(i int) string { return fmt.Sprint("zone-", i%3) }

func node(i int) *st.NodeWrapper {
	return cluster.Node(nodeName(i), fmt.Sprintf("cpu=%d memory=%dGi", nodeCPU(i), 64+16*(i%7))).Label(v1.LabelTopologyZone, zoneOf(i))
}

// podOf looks like a Deployment's pod. Its ReplicaSet does not exist, so stock spends nothing on default spreading.
func (w workload) podOf(v variant, number int) *st.PodWrapper {
	pod := cluster.Pod(fmt.Sprintf("web-7d4b9c8f6d-%05x", number), "cpu=500m memory=512Mi").Label("app", "bench").Label("pod-template-hash", "7d4b9c8f6d")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-7d4b9c8f6d", UID: "0", Controller: new(true)}}
	if v.annotated {
		pod.Annotation(schema.LevelAnnotation, string(schema.Full))
	}
	if w.pod != nil {
		w.pod(pod, number)
	}
	return pod
}

// burstOf rounds a number of pods to at least one, and to whole gangs.
func (w workload) burstOf(pods float64) int {
	together := max(1, w.gangSize)
	return max(1, int(pods)/together) * together
}

func (w workload) startCluster(ctx context.Context, scale float64) (*cluster.Cluster, error) {
	args := []string{cluster.NoControllerAdmission + ",Priority"}
	if w.gangSize > 0 {
		args = append(args, gangGate, gangAPI)
	}
	c, err := cluster.Start(ctx, args...)
	if err != nil {
		return nil, err
	}
	err = c.CreateNodes(ctx, w.nodes, node)
	if err == nil && w.prepare != nil {
		err = w.prepare(ctx, c, w.nodes, (warmUpBursts+bursts)*w.burstOf(float64(w.pods)*scale*mostPods/bursts))
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}
