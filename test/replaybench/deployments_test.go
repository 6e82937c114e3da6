package replaybench

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	"k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
)

const (
	podsPerNode       = 10
	localStorageClass = "local"
)

// deploymentCluster has nodeCount nodes, each with podsPerNode pods of Deployments and an available local PV.
type deploymentCluster struct {
	*cluster.Cluster
	generator *generator
	nodeCount int
	// large is the manifest of a Deployment with nodeCount replicas. small has the others, with podsPerNode each.
	large *appsv1.Deployment
	small []*appsv1.Deployment
}

func checkError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startDeploymentCluster requires nodeCount to be a multiple of podsPerNode.
func startDeploymentCluster(t testing.TB, nodeCount int) *deploymentCluster {
	t.Helper()
	if nodeCount <= 0 || nodeCount%podsPerNode != 0 {
		t.Fatalf("the node count %d is not a positive multiple of %d", nodeCount, podsPerNode)
	}
	server, g := startCluster(t, nodeCount)
	// addNode taints every fourth node.
	g.pod.Spec.Tolerations = append([]v1.Toleration{{Key: "dedicated", Operator: v1.TolerationOpExists}}, g.pod.Spec.Tolerations...)
	c := &deploymentCluster{Cluster: server, generator: g, nodeCount: nodeCount}

	g.put("storageclasses", &storagev1.StorageClass{
		Name: localStorageClass, Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	for i := range nodeCount {
		g.put("persistentvolumes", newLocalVolume(formatNodeName(i)))
	}
	c.large = g.addDeployment(t, cluster.Namespace, "large", nodeCount)
	for i := range nodeCount - nodeCount/podsPerNode {
		c.small = append(c.small, g.addDeployment(t, fmt.Sprint("team-", i%namespaces), fmt.Sprint("service-", i), podsPerNode))
	}
	g.flush()
	return c
}

func newLocalVolume(node string) *v1.PersistentVolume {
	return &v1.PersistentVolume{
		Name: "local-" + node,
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: localStorageClass,
			Capacity:         cluster.Resources("storage=100Gi"),
			AccessModes:      []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
			Local:            &v1.LocalVolumeSource{Path: "/mnt/disk"},
			NodeAffinity:     &v1.VolumeNodeAffinity{Required: st.MakeNodeSelector().In(v1.LabelHostname, []string{node}, st.NodeSelectorTypeMatchExpressions).Obj()},
		},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeAvailable},
	}
}

// newDeployment returns the manifest of a Deployment whose pods are like pod. The template omits what admission adds.
func newDeployment(pod *v1.Pod, replicas int) *appsv1.Deployment {
	name := pod.Labels["app"]
	template := v1.PodTemplateSpec{Labels: map[string]string{"app": name, "team": pod.Namespace}, Annotations: pod.Annotations}
	template.Spec.TerminationGracePeriodSeconds = pod.Spec.TerminationGracePeriodSeconds
	template.Spec.Tolerations = pod.Spec.Tolerations[:1]
	for _, container := range pod.Spec.Containers {
		container.VolumeMounts = nil
		template.Spec.Containers = append(template.Spec.Containers, container)
	}
	return &appsv1.Deployment{
		APIVersion: "apps/v1", Kind: "Deployment", Namespace: pod.Namespace, Name: name,
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: st.MakeLabelSelector().Label("app", name).Obj(), Template: template},
	}
}

// addDeployment writes a Deployment, its ReplicaSet and its pods as they are after kubectl apply and a complete
// rollout. It returns the manifest.
func (g *generator) addDeployment(t testing.TB, namespace, name string, replicas int) *appsv1.Deployment {
	pod := g.newPodTemplate("ReplicaSet", namespace, name)
	manifest := newDeployment(pod, replicas)
	applied, err := json.Marshal(manifest)
	checkError(t, err)
	count := int32(replicas)

	deployment := manifest.DeepCopy()
	appsdefaults.SetObjectDefaults_Deployment(deployment)
	deployment.Generation = 1
	deployment.Annotations = map[string]string{v1.LastAppliedConfigAnnotation: string(applied), deploymentutil.RevisionAnnotation: "1"}
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: 1, Replicas: count, UpdatedReplicas: count, ReadyReplicas: count, AvailableReplicas: count,
		Conditions: []appsv1.DeploymentCondition{
			*deploymentutil.NewDeploymentCondition(appsv1.DeploymentAvailable, v1.ConditionTrue, deploymentutil.MinimumReplicasAvailable, ""),
			*deploymentutil.NewDeploymentCondition(appsv1.DeploymentProgressing, v1.ConditionTrue, deploymentutil.NewRSAvailableReason, ""),
		},
	}
	g.put("deployments", deployment)

	hash := controller.ComputeHash(&deployment.Spec.Template, nil)
	template := deployment.Spec.Template.DeepCopy()
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	replicaSet := &appsv1.ReplicaSet{
		Namespace: namespace, Name: name + "-" + hash, Generation: 1, Labels: template.Labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(deployment, deployment.GroupVersionKind())},
		Annotations: map[string]string{
			deploymentutil.RevisionAnnotation:        "1",
			deploymentutil.DesiredReplicasAnnotation: strconv.Itoa(replicas),
			deploymentutil.MaxReplicasAnnotation:     fmt.Sprint(count + deploymentutil.MaxSurge(*deployment)),
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &count, Template: *template,
			Selector: st.MakeLabelSelector().Label("app", name).Label(appsv1.DefaultDeploymentUniqueLabelKey, hash).Obj(),
		},
		Status: appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: count, FullyLabeledReplicas: count, ReadyReplicas: count, AvailableReplicas: count},
	}
	g.put("replicasets", replicaSet)

	pod.Labels, pod.GenerateName = maps.Clone(template.Labels), replicaSet.Name+"-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(replicaSet, replicaSet.GroupVersionKind())}
	for range replicas {
		g.put("pods", g.newReplica(pod))
	}
	return manifest
}

// TestDeploymentClusterIsConverged checks that upstream's controllers create and delete nothing in the cluster.
func TestDeploymentClusterIsConverged(t *testing.T) {
	c := startDeploymentCluster(t, podsPerNode)
	ctx, all := klog.NewContext(t.Context(), logr.Discard()), metav1.ListOptions{}
	// The generator writes to etcd, and the API server's cache may lag behind it.
	var pods *v1.PodList
	checkError(t, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (_ bool, err error) {
		pods, err = c.Client.CoreV1().Pods("").List(ctx, all)
		return err == nil && len(pods.Items) >= c.nodeCount*podsPerNode, err
	}))
	checkError(t, controllers.Start(ctx, c.Cluster))
	// The controllers set status.terminatingReplicas, which addDeployment omits, on the ReplicaSet and then on the Deployment.
	checkError(t, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		deployments, err := c.Client.AppsV1().Deployments("").List(ctx, all)
		return !slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.Status.TerminatingReplicas == nil }), err
	}))
	replicaSets, err := c.Client.AppsV1().ReplicaSets("").List(ctx, all)
	checkError(t, err)
	if count, expected := len(replicaSets.Items), 1+len(c.small); count != expected {
		t.Errorf("there are %d ReplicaSets, expected %d", count, expected)
	}
	podsAfter, err := c.Client.CoreV1().Pods("").List(ctx, all)
	checkError(t, err)
	isUnchanged := slices.EqualFunc(pods.Items, podsAfter.Items, func(a, b v1.Pod) bool { return a.ResourceVersion == b.ResourceVersion })
	if !isUnchanged || len(pods.Items) != c.nodeCount*podsPerNode {
		t.Errorf("%d pods before and %d after the controllers ran, expected the same %d", len(pods.Items), len(podsAfter.Items), c.nodeCount*podsPerNode)
	}
}
