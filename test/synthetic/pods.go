package synthetic

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/test/cluster"
)

var firstStart = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

func ofApp(app string) *metav1.LabelSelector { return st.MakeLabelSelector().Label("app", app).Obj() }

func (g *generator) pod(name string, milliCPU int) *st.PodWrapper {
	app := pick(g, apps...)
	pod := cluster.Pod(name, fmt.Sprintf("cpu=%dm memory=%dMi", milliCPU, 64+g.IntN(1500))).Label("app", app).Priority(0)
	pod.Spec.Containers[0].Resources.Limits = nil
	pod.Spec.Containers[0].Env = []v1.EnvVar{{Name: "NAME", Value: name}}
	if app == "web" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: "web", Controller: new(true)}}
	}
	return pod
}

func withHostPort(container *v1.Container) {
	container.Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
}

func withAccelerators(pod *st.PodWrapper, count int) {
	resources := &pod.Spec.Containers[0].Resources
	resources.Limits = cluster.Resources(fmt.Sprint(Accelerator, "=", count))
	resources.Requests[Accelerator] = resources.Limits[Accelerator]
}

func (g *generator) addRunningPods(node *v1.Node) {
	count := 2 + g.IntN(4)
	share := int(node.Status.Allocatable.Cpu().MilliValue()) / count
	// Each has another trait, so no two want the same port.
	for i, trait := range g.Perm(len(runningTraits))[:count] {
		pod := g.pod(fmt.Sprintf("running-%s-%d", node.Name, i), share/3+g.IntN(share/2)).Node(node.Name).Priority(pick[int32](g, 0, 0, 10, 1000))
		g.started++
		since := metav1.NewTime(firstStart.Add(time.Duration(g.started) * time.Minute))
		pod.Status = v1.PodStatus{Phase: v1.PodRunning, StartTime: &since}
		for _, condition := range []v1.PodConditionType{v1.PodInitialized, v1.PodReady, v1.PodScheduled} {
			pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: condition, Status: v1.ConditionTrue, LastTransitionTime: since})
		}
		runningTraits[trait](g, pod, node)
		corev1.SetObjectDefaults_Pod(pod.Obj())
		g.Objects = append(g.Objects, pod.Obj())
	}
}

// runningTraits are the ways in which a placed pod matters to others.
var runningTraits = []func(g *generator, pod *st.PodWrapper, node *v1.Node){
	func(*generator, *st.PodWrapper, *v1.Node) {},
	func(g *generator, pod *st.PodWrapper, _ *v1.Node) {
		sidecar := v1.Container{Name: "sidecar", Image: cluster.Image, RestartPolicy: new(v1.ContainerRestartPolicyAlways)}
		sidecar.Resources.Requests = cluster.Resources("cpu=100m")
		withHostPort(pick(g, &sidecar, &pod.Spec.Containers[0]))
		pod.Spec.InitContainers = []v1.Container{sidecar}
	},
	func(_ *generator, pod *st.PodWrapper, _ *v1.Node) {
		pod.Spec.InitContainers = []v1.Container{{Name: "init", Image: cluster.Image, Resources: v1.ResourceRequirements{Requests: cluster.Resources("memory=2Gi")}}}
	},
	func(_ *generator, pod *st.PodWrapper, _ *v1.Node) {
		pod.Spec.Resources = &v1.ResourceRequirements{Requests: cluster.Resources("memory=2Gi")}
	},
	// It is being shrunk, and still has what it had.
	func(_ *generator, pod *st.PodWrapper, _ *v1.Node) {
		granted := pod.Spec.Containers[0].Resources.Requests
		pod.Spec.Containers[0].Resources.Requests = cluster.Resources("cpu=10m memory=10Mi")
		withGranted(pod, granted)
	},
	// It asked for more than the node has, and keeps what it had.
	func(_ *generator, pod *st.PodWrapper, _ *v1.Node) {
		granted := pod.Spec.Containers[0].Resources.Requests
		pod.Spec.Containers[0].Resources.Requests = cluster.Resources("cpu=100 memory=1Gi")
		withGranted(pod, granted)
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonInfeasible})
	},
	func(g *generator, pod *st.PodWrapper, node *v1.Node) {
		pod.PVC(g.addManifest("bound-volume", pod.GetName(), "$zone", node.Labels[v1.LabelTopologyZone], "$accessMode", "ReadWriteOncePod"))
	},
	func(g *generator, pod *st.PodWrapper, _ *v1.Node) {
		pod.PodAntiAffinity(v1.LabelHostname, ofApp(pick(g, apps...)), pick(g, st.PodAntiAffinityWithRequiredReq, st.PodAntiAffinityWithPreferredReq))
	},
	func(g *generator, pod *st.PodWrapper, _ *v1.Node) {
		pod.PodAffinity(v1.LabelTopologyZone, ofApp(pick(g, apps...)), st.PodAffinityWithPreferredReq)
	},
	func(_ *generator, pod *st.PodWrapper, node *v1.Node) {
		if _, has := node.Status.Allocatable[Accelerator]; has {
			withAccelerators(pod, 1)
		}
	},
}

func withGranted(pod *st.PodWrapper, granted v1.ResourceList) {
	pod.Status.ContainerStatuses = []v1.ContainerStatus{{
		Name: "app", Image: cluster.Image, AllocatedResources: granted, Resources: &v1.ResourceRequirements{Requests: granted},
	}}
}

// pendingPod takes the traits in turn, and sometimes a second one.
func (g *generator) pendingPod(name string, number int) *v1.Pod {
	pod := g.pod(name, pick(g, 100, 500, 2000, 5000, 9000)+g.IntN(100))
	if g.oneIn(4) {
		pod.Priority(100)
	}
	first := number % len(pendingTraits)
	pendingTraits[first](g, pod)
	if second := g.IntN(2 * len(pendingTraits)); second < len(pendingTraits) && second != first {
		pendingTraits[second](g, pod)
	}
	return pod.Obj()
}

var pendingTraits = []func(g *generator, pod *st.PodWrapper){
	func(g *generator, pod *st.PodWrapper) {
		pod.NodeSelector(map[string]string{"disk": pick(g, "ssd", "hdd", "nvme")})
	},
	func(g *generator, pod *st.PodWrapper) {
		pod.NodeAffinityIn(metav1.ObjectNameField, []string{pick(g, g.nodes...).Name}, st.NodeSelectorTypeMatchFields)
	},
	func(g *generator, pod *st.PodWrapper) {
		zone := st.MakeNodeSelector().In(v1.LabelTopologyZone, []string{pick(g, zones...)}, st.NodeSelectorTypeMatchExpressions).Obj()
		pod.NodeAffinity(&v1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{Weight: 30, Preference: zone.NodeSelectorTerms[0]}}})
	},
	func(_ *generator, pod *st.PodWrapper) { pod.Toleration(DedicatedTaint) },
	func(g *generator, pod *st.PodWrapper) {
		pod.SpreadConstraint(1, pick(g, v1.LabelTopologyZone, v1.LabelHostname), pick(g, v1.DoNotSchedule, v1.ScheduleAnyway), ofApp(pod.GetLabels()["app"]), nil, nil, nil, nil)
	},
	func(g *generator, pod *st.PodWrapper) {
		pod.PodAntiAffinity(pick(g, v1.LabelTopologyZone, v1.LabelHostname), ofApp(pick(g, apps...)), st.PodAntiAffinityWithRequiredReq)
	},
	func(g *generator, pod *st.PodWrapper) {
		pod.PodAffinity(v1.LabelHostname, ofApp(pick(g, apps...)), pick(g, st.PodAffinityWithRequiredReq, st.PodAffinityWithPreferredReq))
	},
	func(_ *generator, pod *st.PodWrapper) { withHostPort(&pod.Spec.Containers[0]) },
	func(g *generator, pod *st.PodWrapper) {
		pod.PVC(g.addManifest("bound-volume", pod.GetName()+"-bound", "$zone", pick(g, zones...), "$accessMode", "ReadWriteOnce"))
	},
	func(g *generator, pod *st.PodWrapper) {
		pod.PVC(g.addManifest("waiting-volume", pod.GetName()+"-waiting", "$disk", pick(g, "ssd", "hdd")))
	},
	func(g *generator, pod *st.PodWrapper) {
		pod.PodResourceClaims(v1.PodResourceClaim{Name: "gpu", ResourceClaimName: new(g.addManifest("device-claim", pod.GetName(), "$model", pick(g, "A", "B")))})
	},
	func(g *generator, pod *st.PodWrapper) { withAccelerators(pod, 1+g.IntN(2)) },
	func(_ *generator, pod *st.PodWrapper) {
		pod.Priority(100).Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = cluster.Resources("cpu=11")[v1.ResourceCPU]
	},
}
