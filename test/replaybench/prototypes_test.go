package replaybench

import (
	_ "embed"
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/test/cluster"
)

//go:embed testdata/pod.yaml
var podManifest []byte

// newPrototypePod passes a running pod through the API server, which adds defaults and managed fields.
func newPrototypePod(t testing.TB, c *cluster.Cluster) *v1.Pod {
	ctx, pod := t.Context(), &v1.Pod{}
	checkError(t, yaml.UnmarshalStrict(podManifest, pod))
	for i := range pod.Spec.Containers {
		for n := range 12 {
			variable := v1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", n), Value: fmt.Sprint("the-value-of-setting-", n)}
			pod.Spec.Containers[i].Env = append(pod.Spec.Containers[i].Env, variable)
		}
	}
	pods := c.Client.CoreV1().Pods(cluster.Namespace)
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
	checkError(t, err)
	now := metav1.Now()
	pod.Status.Phase = v1.PodRunning
	pod.Status.StartTime = &now
	pod.Status.HostIP = "192.0.2.1"
	pod.Status.PodIP = "192.0.2.2"
	for _, condition := range []v1.PodConditionType{v1.PodReadyToStartContainers, v1.PodInitialized, v1.PodReady, v1.ContainersReady, v1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: condition, Status: v1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{
			Name: container.Name, Ready: true, Started: new(true), Image: container.Image, ImageID: formatDigest(container.Image),
			ContainerID: "containerd://", State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: now}},
			AllocatedResources: container.Resources.Requests, Resources: &container.Resources,
		})
	}
	pod, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
	checkError(t, err)
	checkError(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
	return pod
}

// newPrototypeNode does the same for a node.
func newPrototypeNode(t testing.TB, c *cluster.Cluster) *v1.Node {
	ctx := t.Context()
	node := cluster.Node("prototype", "cpu=16 memory=64Gi ephemeral-storage=200Gi").Label(v1.LabelTopologyZone, "a").Label("pool", "a").
		Label(v1.LabelOSStable, "linux").Label(v1.LabelArchStable, "amd64").Label(v1.LabelInstanceTypeStable, "standard-16").Obj()
	node.Status.Addresses = []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "192.0.2.1"}, {Type: v1.NodeHostName, Address: node.Name}}
	for _, condition := range []v1.NodeConditionType{v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, v1.NodeCondition{Type: condition, Status: v1.ConditionFalse, Reason: "KubeletHasEnough", LastHeartbeatTime: metav1.Now()})
	}
	node, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{FieldManager: "kubelet"})
	checkError(t, err)
	checkError(t, c.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{}))
	return node
}
