package replaybench

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/test/cluster"
)

const (
	daemonSets    = 3
	namespaces    = 40
	imagesPerNode = 30
	maxReplicas   = 60
)

// generator writes the objects of a cluster with nodeCount nodes to its etcd.
type generator struct {
	*storage
	random *rand.Rand
	// pod and node are the prototypes of all pods and nodes.
	pod                      *v1.Pod
	node                     *v1.Node
	nodeCount, boundPodCount int
}

// startCluster returns a cluster with namespaces and nodeCount nodes, and a generator for its other objects.
func startCluster(t testing.TB, nodeCount int, apiServerArgs ...string) (*cluster.Cluster, *generator) {
	if os.Getenv(cluster.BinVariable) == "" {
		t.Skip("needs the binaries that `make test` builds")
	}
	c, err := cluster.Start(t.Context(), apiServerArgs...)
	checkError(t, err)
	t.Cleanup(c.Stop)
	g := &generator{storage: openStorage(t, c), random: rand.New(rand.NewPCG(1, 1)), pod: newPrototypePod(t, c), node: newPrototypeNode(t, c), nodeCount: nodeCount}
	for i := range namespaces {
		g.put("namespaces", &v1.Namespace{Name: fmt.Sprint("team-", i)})
	}
	for i := range nodeCount {
		g.addNode(i)
	}
	return c, g
}

// addRunningPods adds DaemonSets, and then ReplicaSets and StatefulSets of random sizes until each node has countPerNode pods.
func (g *generator) addRunningPods(countPerNode int) {
	for i := range min(daemonSets, countPerNode) {
		g.addDaemonSet(fmt.Sprint("agent-", i))
	}
	total := g.nodeCount * countPerNode
	for i := 0; g.boundPodCount < total; i++ {
		g.addWorkload(i, min(1+g.random.IntN(maxReplicas), total-g.boundPodCount))
	}
}

func formatNodeName(i int) string { return fmt.Sprintf("pool-%d-standard-16-node-%05d", i%4, i) }

func formatImage(workload string) string { return "registry.example.invalid/" + workload + ":1" }

func formatDigest(image string) string {
	return fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image)))
}

func (g *generator) addNode(i int) {
	node := g.node.DeepCopy()
	node.Name = formatNodeName(i)
	node.Labels[v1.LabelHostname] = node.Name
	node.Labels[v1.LabelTopologyZone] = fmt.Sprint("zone-", i%3)
	node.Labels["pool"] = fmt.Sprint("pool-", i%4)
	if i%4 == 3 {
		node.Spec.Taints = []v1.Taint{{Key: "dedicated", Value: "batch", Effect: v1.TaintEffectNoSchedule}}
	}
	for n := range imagesPerNode {
		image := formatImage(fmt.Sprint("service-", (i+37*n)%1000))
		node.Status.Images = append(node.Status.Images, v1.ContainerImage{Names: []string{formatDigest(image), image}, SizeBytes: 200 << 20})
	}
	g.put("minions", node)
}

// newPodTemplate returns a pod of a new workload.
func (g *generator) newPodTemplate(kind, namespace, name string) *v1.Pod {
	pod := g.pod.DeepCopy()
	pod.Namespace = namespace
	pod.GenerateName = name + "-"
	pod.Labels["app"] = name
	pod.Labels["team"] = namespace
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: g.pod.UID, Controller: new(true)}}
	app := &pod.Spec.Containers[0]
	app.Image = formatImage(name)
	app.Resources.Requests = cluster.Resources(fmt.Sprintf("cpu=%dm memory=%dMi", 50*(1+g.random.IntN(12)), 128*(1+g.random.IntN(8))))
	pod.Status.ContainerStatuses[0].AllocatedResources = app.Resources.Requests
	pod.Status.ContainerStatuses[0].Resources = &app.Resources
	return pod
}

// newReplica returns a copy of template with its own name, IP and container IDs, bound to the next node.
func (g *generator) newReplica(template *v1.Pod) *v1.Pod {
	pod := template.DeepCopy()
	pod.Name = fmt.Sprintf("%s%05x", pod.GenerateName, g.boundPodCount)
	pod.Spec.NodeName = formatNodeName(g.boundPodCount % g.nodeCount)
	pod.Spec.Volumes[0].Name = fmt.Sprintf("kube-api-access-%05x", g.boundPodCount)
	pod.Status.PodIP = fmt.Sprintf("2001:db8::%x:%x", 1+g.boundPodCount>>12, 1+g.boundPodCount&0xfff)
	pod.Status.PodIPs = []v1.PodIP{{IP: pod.Status.PodIP}}
	for i := range pod.Spec.Containers {
		pod.Spec.Containers[i].VolumeMounts[0].Name = pod.Spec.Volumes[0].Name
		pod.Status.ContainerStatuses[i].ContainerID += fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, pod.Name, i)))
	}
	g.boundPodCount++
	return pod
}

func (g *generator) addDaemonSet(name string) {
	template := g.newPodTemplate("DaemonSet", metav1.NamespaceSystem, name)
	template.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	for range g.nodeCount {
		pod := g.newReplica(template)
		own := st.MakeNodeSelector().In(metav1.ObjectNameField, []string{pod.Spec.NodeName}, st.NodeSelectorTypeMatchFields).Obj()
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: own}}
		g.put("pods", pod)
	}
}

// addWorkload makes one in twenty a StatefulSet, and gives one in ten required pod anti-affinity.
func (g *generator) addWorkload(number, replicas int) {
	name := fmt.Sprint("service-", number)
	metadata := metav1.ObjectMeta{Namespace: fmt.Sprint("team-", number%namespaces), Name: name}
	selector := st.MakeLabelSelector().Label("app", name).Obj()
	stateful := number%20 == 0
	template := g.newPodTemplate("ReplicaSet", metadata.Namespace, name)
	if number%10 == 0 {
		template.Spec.Affinity = st.MakePod().PodAntiAffinity(v1.LabelHostname, selector, st.PodAntiAffinityWithRequiredReq).Spec.Affinity
	}
	spec := v1.PodTemplateSpec{Labels: template.Labels, Spec: template.Spec}
	spec.Spec.NodeName = ""
	if stateful {
		template.OwnerReferences[0].Kind = "StatefulSet"
		g.put("statefulsets", &appsv1.StatefulSet{ObjectMeta: metadata, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: spec}})
	} else {
		g.put("replicasets", &appsv1.ReplicaSet{ObjectMeta: metadata, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: spec}})
	}
	g.put("services/specs", &v1.Service{ObjectMeta: metadata, Spec: v1.ServiceSpec{Selector: selector.MatchLabels, ClusterIP: v1.ClusterIPNone}})
	for range replicas {
		pod := g.newReplica(template)
		if stateful {
			pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
			g.addVolume(pod)
		}
		g.put("pods", pod)
	}
}

func (g *generator) addVolume(pod *v1.Pod) {
	name := "data-" + pod.Name
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "data", PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
	g.put("persistentvolumeclaims", st.MakePersistentVolumeClaim().Namespace(pod.Namespace).Name(name).VolumeName(name).Obj())
	source := v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: "disk.example.invalid", VolumeHandle: name}}
	g.put("persistentvolumes", st.MakePersistentVolume().Name(name).Capacity(cluster.Resources("storage=10Gi")).PersistentVolumeSource(source).Obj())
}

// addPendingPods adds pods that would fit an empty node, and fit none that they tolerate.
func (g *generator) addPendingPods(podCount, workloadCount int) {
	for w := range min(workloadCount, podCount) {
		pod := g.newPodTemplate("ReplicaSet", cluster.Namespace, fmt.Sprint("large-", w))
		pod.Spec.NodeName = ""
		pod.Spec.Containers[0].Resources.Requests = cluster.Resources(fmt.Sprintf("cpu=%dm memory=1Gi", 14000+1000*w/workloadCount))
		pod.Status = v1.PodStatus{Phase: v1.PodPending}
		owner := &appsv1.ReplicaSet{Namespace: pod.Namespace, Name: pod.Labels["app"]}
		owner.Spec.Replicas = new(int32((podCount - w + workloadCount - 1) / workloadCount))
		owner.Spec.Selector = &metav1.LabelSelector{MatchLabels: pod.Labels}
		owner.Spec.Template = v1.PodTemplateSpec{Labels: pod.Labels, Spec: pod.Spec}
		g.put("replicasets", owner)
		pod.OwnerReferences[0].UID = owner.UID
		for i := w; i < podCount; i += workloadCount {
			pod.Name = fmt.Sprint("pending-", i)
			g.put("pods", pod)
		}
	}
}

// addEmptyDeployments adds Deployments with no replicas, for what-if to scale. The first has only the default spreading.
func (g *generator) addEmptyDeployments() {
	for _, name := range []string{"plain", "spread", "apart"} {
		pod := g.newPodTemplate("ReplicaSet", cluster.Namespace, name)
		pod.Spec.NodeName = ""
		pod.Spec.Containers[0].Resources = pod.Spec.Containers[1].Resources
		selector := st.MakeLabelSelector().Label("app", name).Obj()
		switch name {
		case "spread":
			pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: v1.LabelTopologyZone, WhenUnsatisfiable: v1.DoNotSchedule, LabelSelector: selector},
			}
		case "apart":
			pod.Spec.Affinity = st.MakePod().PodAntiAffinity(v1.LabelHostname, selector, st.PodAntiAffinityWithRequiredReq).Spec.Affinity
		}
		g.put("deployments", &appsv1.Deployment{
			Namespace: pod.Namespace, Name: name,
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32),
				Selector: selector,
				Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
			},
		})
	}
}
