package fixcases

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	deviceClass = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: card}, spec: {}}"
	deviceClaim = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: card},
  spec: {devices: {requests: [{name: card, exactly: {deviceClassName: card}}]}}}`
)

func deviceOn(node string) string {
	return manifest("resource.k8s.io/v1", "ResourceSlice", node,
		"spec: {nodeName: %[1]s, driver: card.example.invalid, pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [{name: card}]}", node)
}

// resourceCases are about requests, ports, devices, and the pods that hold them.
func resourceCases() []Case {
	card := v1.PodResourceClaim{Name: "card", ResourceClaimName: new("card")}
	port := []v1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	withPort := func(spec *v1.PodSpec) { spec.Containers[0].Ports = port }
	surging := daemonSet(with(subject(""), withPort))
	surging.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	surgingUpdate := surging.DeepCopy()
	newImage(&surgingUpdate.Spec.Template.Spec)
	return []Case{{
		Name: "an init container makes the total",
		Objects: objects(node("n1", "cpu=1"), node("n2", "cpu=1"),
			with(subject("cpu=250m"), func(spec *v1.PodSpec) { spec.InitContainers = []v1.Container{container("prepare", "cpu=2")} })),
		Fixes: []string{"n1-new-1: Add a node like n1, 2 times as large", "n1: Lower the cpu request of container prepare from 2 to 1."},
	}, {
		Name: "two containers share the cut",
		Objects: objects(node("n1", "cpu=2"),
			subject("").Containers([]v1.Container{container("a", "cpu=2"), container("b", "cpu=1500m")})),
		Fixes: []string{"n1-new-1: Add", "n1: Lower the cpu request of container a from 2 to 1. Lower the cpu request of container b from 1500m to 1."},
	}, {
		Name:    "a round figure of memory",
		Objects: objects(node("n1", "memory=8300Mi"), subject("memory=9Gi")),
		Fixes:   []string{"n1-new-1: Add", "n1: Lower the memory request and limit of container app from 9Gi to 8Gi."},
	}, {
		Name: "the request of the whole pod",
		Objects: objects(node("n1", "cpu=4"),
			with(subject(""), func(spec *v1.PodSpec) { spec.Resources = new(container("", "cpu=5").Resources) })),
		Fixes: []string{"n1-new-1: Add", "n1: Lower the cpu request of the pod from 5 to 4."},
	}, {
		Name:      "an absurd request",
		Objects:   objects(node("n1", "cpu=4"), subject("cpu=500")),
		NextSteps: []string{"Check the request of 500 cpu: the largest node has 4."},
	}, {
		Name: "a LimitRange's minimum",
		Objects: objects(node("n1", "cpu=4"),
			manifest("v1", "LimitRange", "least", "spec: {limits: [{type: Container, min: {cpu: 4500m}}]}"), subject("cpu=5")),
		Fixes: []string{"n1-new-1: Add"},
	}, {
		Name:    "a new node's DaemonSet pods",
		Objects: objects(node("n1", "cpu=4 memory=4Gi"), daemonSet(app("agent", "memory=2Gi")), subject("memory=3Gi")),
		Fixes:   []string{"n1-new-1: Add a node like n1, 2 times as large (8 CPU and 8Gi of memory)."},
	}, {
		Name:      "a host port",
		Objects:   objects(node("n1", "cpu=4"), with(app("holder", "").Node("n1"), withPort), with(subject(""), withPort)),
		Fixes:     []string{"n1-new-1: Add"},
		NextSteps: []string{"Give Deployment default/subject other host ports than 8080, or remove Pod default/holder"},
	}, {
		Name: "a host port that a replica can give up",
		Objects: objects(node("n1", "cpu=4"), node("n2", "cpu=4"), deployment(2, with(app("holder", ""), withPort)), node("n3", "cpu=64"),
			with(subject("").NodeSelector(selecting(hostname, "n1")), withPort)),
		Fixes:     []string{"n1: Delete pod default/holder-", "n3: Drop kubernetes.io/hostname=n1"},
		NextSteps: []string{"Give Deployment default/subject other host ports than 8080, or remove Deployment default/holder"},
	}, {
		Name:      "more replicas than nodes for a host port",
		Objects:   objects(node("n1", "cpu=4"), deployment(3, with(subject(""), withPort))),
		Fixes:     []string{"n1-new-1: Add 2 nodes like n1."},
		NextSteps: []string{"Each replica needs a node of its own for hostPort 8080."},
	}, {
		Name:    "a DaemonSet that surges on its own host port",
		Objects: objects(node("n1", "cpu=4"), surging, surgingUpdate),
		Fixes:   []string{"n1: Set maxSurge of the strategy to 0 and maxUnavailable to 1"},
	}, {
		Name:    "the pod limit of a small machine",
		Objects: objects(node("n1", "cpu=1 pods=2"), daemonSet(app("agent", "")), deployment(6, subject(""))),
		Fixes:   []string{"n1-new-1: Add a node like n1, 4 times as large (4 CPU and a limit of 8 pods in place of 2)."},
	}, {
		Name:      "a DaemonSet on a node that is full of pods that must stay",
		Objects:   objects(node("n1", "cpu=4"), app("db", "cpu=4").Node("n1"), daemonSet(subject("cpu=1"))),
		NextSteps: []string{"Give the DaemonSet a PriorityClass above 0"},
	}, {
		Name: "the cordoned node that has the device",
		Objects: objects(cordoned(node("n1", "cpu=4")), cordoned(node("n2", "cpu=4")), deviceClass, deviceOn("n2"), deviceClaim,
			subject("").PodResourceClaims(card)),
		Fixes: []string{"n2: Uncordon n2", "n2-new-1: Add a node like n2."},
	}, {
		Name:      "a device with no driver",
		Objects:   objects(node("n1", "cpu=4"), deviceClass, deviceClaim, subject("").PodResourceClaims(card)),
		NextSteps: []string{"Install the devices' driver"},
	}}
}
