package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/test/cluster"
)

// This file has the pods of the workloads, each with what it needs in the cluster.

var (
	//go:embed manifests/gang.yaml
	gangManifest string
	//go:embed manifests/csi-node.yaml
	csiNodeManifest string
	//go:embed manifests/volume.yaml
	volumeManifests string
)

func request(pod *st.PodWrapper, amounts string) {
	pod.Spec.Containers[0].Resources = v1.ResourceRequirements{Requests: cluster.Resources(amounts)}
}

func ofApp(app string) *metav1.LabelSelector { return st.MakeLabelSelector().Label("app", app).Obj() }

func tooLarge(pod *st.PodWrapper, _ int) { request(pod, "cpu=100 memory=1Gi") }

func spreading(pod *st.PodWrapper, _ int) {
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelHostname} {
		pod.SpreadConstraint(1, key, v1.DoNotSchedule, ofApp("bench"), nil, nil, nil, nil)
	}
}

func aloneOnItsHost(pod *st.PodWrapper, _ int) {
	pod.PodAntiAffinityIn("app", v1.LabelHostname, []string{"bench"}, st.PodAntiAffinityWithRequiredReq)
}

func preempting(pod *st.PodWrapper, _ int) { request(pod.Priority(100), "cpu=12 memory=1Gi") }

func allButOneCPU(node int) *st.PodWrapper {
	return cluster.Pod(fmt.Sprint("filler-", node), fmt.Sprintf("cpu=%d", nodeCPU(node)-1)).Priority(int32(node % 5))
}

const (
	gangSize = 8
	gangGate = "--feature-gates=GenericWorkload=true"
	gangAPI  = "--runtime-config=scheduling.k8s.io/v1beta1=true"
)

func gangName(i int) string { return fmt.Sprint("gang-", i) }

func inGang(pod *st.PodWrapper, number int) {
	pod.Priority(0).Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: new(gangName(number / gangSize))}
}

func createGangs(ctx context.Context, c *cluster.Cluster, _, pods int) error {
	return cluster.Each(pods/gangSize, func(i int) error {
		return c.CreateManifests(ctx, gangManifest, "$name", gangName(i), "$size", strconv.Itoa(gangSize))
	})
}

func volumeName(i int) string { return fmt.Sprint("data-", i) }

func withVolume(pod *st.PodWrapper, number int) { pod.PVC(volumeName(number)) }

// createVolumes gives each node a limit of attachments, and each pod a bound disk in one of the zones.
func createVolumes(ctx context.Context, c *cluster.Cluster, nodes, pods int) error {
	return errors.Join(
		cluster.Each(nodes, func(i int) error { return c.CreateManifests(ctx, csiNodeManifest, "$name", nodeName(i)) }),
		cluster.Each(pods, func(i int) error {
			return c.CreateManifests(ctx, volumeManifests, "$name", volumeName(i), "$zone", zoneOf(i))
		}))
}

// manyPodTerms has 100 terms of anti-affinity that match nothing, and then one that rules out a zone.
func manyPodTerms(pod *st.PodWrapper, _ int) {
	for i := range 100 {
		pod.PodAntiAffinity(v1.LabelTopologyZone, ofApp(fmt.Sprint("absent-", i)), st.PodAntiAffinityWithRequiredReq)
	}
	pod.PodAntiAffinity(v1.LabelTopologyZone, ofApp("neighbour-0"), st.PodAntiAffinityWithRequiredReq)
}

// createNeighbours puts 30 pods on each node. Each is an app of its own.
func createNeighbours(ctx context.Context, c *cluster.Cluster, nodes, _ int) error {
	_, err := c.CreatePods(ctx, 30*nodes, func(i int) *st.PodWrapper {
		name := fmt.Sprint("neighbour-", i)
		return cluster.Pod(name, "cpu=100m").Label("app", name).Node(nodeName(i % nodes))
	})
	return err
}

// manyNodeTerms has 300 alternatives, of which nodes meet only the last.
func manyNodeTerms(pod *st.PodWrapper, _ int) {
	selector := st.MakeNodeSelector()
	for i := range 299 {
		selector.In("pool", []string{fmt.Sprint("absent-", i)}, st.NodeSelectorTypeMatchExpressions)
	}
	selector.In(v1.LabelTopologyZone, []string{zoneOf(0)}, st.NodeSelectorTypeMatchExpressions)
	pod.NodeAffinity(&v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector.Obj()})
}

// manyHostnames lists 1,000 names: those of every other node, and of nodes that do not exist.
func manyHostnames(pod *st.PodWrapper, _ int) {
	names := make([]string, 1000)
	for i := range names {
		names[i] = nodeName(2 * i)
	}
	pod.NodeAffinityIn(v1.LabelHostname, names, st.NodeSelectorTypeMatchExpressions)
}

// manyResources asks for 200 extended resources that no node has.
func manyResources(pod *st.PodWrapper, _ int) {
	amounts := ""
	for i := range 200 {
		amounts += fmt.Sprintf("example.invalid/device-%d=1 ", i)
	}
	pod.Spec.Containers[0].Resources = v1.ResourceRequirements{Limits: cluster.Resources(amounts)}
}

// manyConstraints spreads over 200 keys that no node has.
func manyConstraints(pod *st.PodWrapper, _ int) {
	for i := range 200 {
		pod.SpreadConstraint(1, fmt.Sprint("absent-", i), v1.DoNotSchedule, ofApp("bench"), nil, nil, nil, nil)
	}
}

// futilePreference costs stock little, since it names its node. That no node is preferred takes a look at each,
// and no two pods prefer the same.
func futilePreference(pod *st.PodWrapper, number int) {
	pod.NodeAffinityIn(metav1.ObjectNameField, []string{nodeName(number)}, st.NodeSelectorTypeMatchFields)
	term := st.MakeNodeSelector().In("pool", []string{fmt.Sprint("absent-", number)}, st.NodeSelectorTypeMatchExpressions).NodeSelectorTerms[0]
	pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []v1.PreferredSchedulingTerm{{Weight: 1, Preference: term}}
}
