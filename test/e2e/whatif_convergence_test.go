package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const (
	// etcd is idle after idlePollCount consecutive polls with the same revision. Each poll is a request from the
	// controllers' process to the API server, so the period grows with the machine's load.
	idlePollCount    = 6
	idlePollInterval = 40 * time.Millisecond
	// convergenceTimeout exceeds the 2 minutes for which a PDB may count a recreated StatefulSet pod as disrupted.
	convergenceTimeout = 3 * time.Minute
)

// clusterState has the objects of all namespaces.
type clusterState struct {
	pods                   []v1.Pod
	deployments            []appsv1.Deployment
	replicaSets            []appsv1.ReplicaSet
	statefulSets           []appsv1.StatefulSet
	daemonSets             []appsv1.DaemonSet
	replicationControllers []v1.ReplicationController
	jobs                   []batchv1.Job
	pdbs                   []policyv1.PodDisruptionBudget
	quotas                 []v1.ResourceQuota
}

func (p *controlPlane) getState() *clusterState {
	p.Helper()
	core, apps, all := p.Client.CoreV1(), p.Client.AppsV1(), metav1.ListOptions{}
	return &clusterState{
		pods:                   must(core.Pods("").List(p.ctx, all))(p).Items,
		deployments:            must(apps.Deployments("").List(p.ctx, all))(p).Items,
		replicaSets:            must(apps.ReplicaSets("").List(p.ctx, all))(p).Items,
		statefulSets:           must(apps.StatefulSets("").List(p.ctx, all))(p).Items,
		daemonSets:             must(apps.DaemonSets("").List(p.ctx, all))(p).Items,
		replicationControllers: must(core.ReplicationControllers("").List(p.ctx, all))(p).Items,
		jobs:                   must(p.Client.BatchV1().Jobs("").List(p.ctx, all))(p).Items,
		pdbs:                   must(p.Client.PolicyV1().PodDisruptionBudgets("").List(p.ctx, all))(p).Items,
		quotas:                 must(core.ResourceQuotas("").List(p.ctx, all))(p).Items,
	}
}

// waitUntilConverged returns the state in which etcd is idle, every status is current, the scheduler has no work,
// and a retry of the pod creations that admission denied changes nothing.
func (p *controlPlane) waitUntilConverged() *clusterState {
	p.Helper()
	deadline := time.Now().Add(convergenceTimeout)
	var podVersionsAtRetry map[types.UID]string
	for {
		revision := p.waitUntilEtcdIdle(deadline)
		state := p.getState()
		reason := state.findPendingWork()
		if reason == "" && !p.isSchedulerIdle(state) {
			reason = "the scheduler has queued or binding pods"
		}
		if reason == "" && p.getEtcdRevision() == revision {
			podVersions := state.getPodVersions()
			if len(state.quotas) == 0 || podVersionsAtRetry != nil && maps.Equal(podVersions, podVersionsAtRetry) {
				return state
			}
			podVersionsAtRetry = podVersions
			p.requeueWorkloads(state)
		}
		if time.Now().After(deadline) {
			p.Fatalf("the cluster did not converge in %s: %s\n%s", convergenceTimeout, reason, state.formatPods())
		}
	}
}

// getEtcdRevision relies on a consistent List returning etcd's latest revision, whatever the resource.
func (p *controlPlane) getEtcdRevision() string {
	p.Helper()
	return must(p.Client.CoreV1().PodTemplates(metav1.NamespaceDefault).List(p.ctx, metav1.ListOptions{}))(p).ResourceVersion
}

func (p *controlPlane) waitUntilEtcdIdle(deadline time.Time) (revision string) {
	p.Helper()
	for unchangedCount := 0; unchangedCount < idlePollCount && time.Now().Before(deadline); unchangedCount++ {
		time.Sleep(idlePollInterval)
		if current := p.getEtcdRevision(); current != revision {
			revision, unchangedCount = current, 0
		}
	}
	return revision
}

// isSchedulerIdle reports whether every unbound pod is in the scheduler's unschedulable queue. Its PodScheduled
// condition does not show that, since the condition stays while the pod is retried.
func (p *controlPlane) isSchedulerIdle(state *clusterState) bool {
	p.Helper()
	unboundCount := countPods(state.pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "" })
	return unboundCount == 0 || int(p.metrics(p.scheduler)[`scheduler_pending_pods{queue="unschedulable"}`]) == unboundCount
}

// requeueWorkloads ends the controllers' exponential backoff after a denied pod creation: no event tells them that a
// quota's usage has decreased.
func (p *controlPlane) requeueWorkloads(state *clusterState) {
	p.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/requeued": %q}}}`, time.Now().Format(time.RFC3339Nano))
	clients := map[string]rest.Interface{"replicationcontrollers": p.Client.CoreV1().RESTClient(), "jobs": p.Client.BatchV1().RESTClient()}
	for _, owner := range state.listPodOwners() {
		if slices.ContainsFunc(state.quotas, func(quota v1.ResourceQuota) bool { return quota.Namespace == owner.Namespace }) {
			client := cmp.Or(clients[owner.resource], p.Client.AppsV1().RESTClient())
			check(p, client.Patch(types.MergePatchType).Namespace(owner.Namespace).Resource(owner.resource).Name(owner.Name).Body(patch).Do(p.ctx).Error())
		}
	}
}

// podOwner is a workload that creates pods directly, with its status.
type podOwner struct {
	*metav1.ObjectMeta
	resource   string
	isObserved bool
	readyCount int32
}

func (s *clusterState) listPodOwners() (owners []podOwner) {
	add := func(resource string, metadata *metav1.ObjectMeta, observedGeneration int64, readyCount int32) {
		owners = append(owners, podOwner{ObjectMeta: metadata, resource: resource, isObserved: observedGeneration == metadata.Generation, readyCount: readyCount})
	}
	for _, o := range s.replicaSets {
		add("replicasets", &o.ObjectMeta, o.Status.ObservedGeneration, o.Status.ReadyReplicas)
	}
	for _, o := range s.replicationControllers {
		add("replicationcontrollers", &o.ObjectMeta, o.Status.ObservedGeneration, o.Status.ReadyReplicas)
	}
	for _, o := range s.statefulSets {
		add("statefulsets", &o.ObjectMeta, o.Status.ObservedGeneration, o.Status.ReadyReplicas)
	}
	for _, o := range s.daemonSets {
		add("daemonsets", &o.ObjectMeta, o.Status.ObservedGeneration, o.Status.NumberReady)
	}
	for _, o := range s.jobs {
		// A Job has no observedGeneration. Its ready count is nil until its first sync.
		add("jobs", &o.ObjectMeta, o.Generation, ptr.Deref(o.Status.Ready, -1))
	}
	return owners
}

// findPendingWork describes an object that a controller, the scheduler or the kubelet stub has yet to process.
// It returns "" if there is none.
func (s *clusterState) findPendingWork() string {
	for _, pod := range s.pods {
		isNominated := pod.Spec.NodeName == "" && pod.Status.NominatedNodeName != ""
		if pod.DeletionTimestamp != nil || isNominated || !isPodSettled(&pod) {
			return "pod " + pod.Name + " is terminating, nominated or new"
		}
	}
	for _, owner := range s.listPodOwners() {
		readyCount := countPods(s.pods, func(pod *v1.Pod) bool { return metav1.IsControlledBy(pod, owner) && podutil.IsPodReady(pod) })
		if !owner.isObserved || int(owner.readyCount) != readyCount {
			return fmt.Sprintf("the status of %s/%s is stale", owner.resource, owner.Name)
		}
	}
	for _, deployment := range s.deployments {
		if deployment.Status.ObservedGeneration != deployment.Generation || int(deployment.Status.ReadyReplicas) != s.countReadyPods(deployment.Namespace, deployment.Spec.Selector) {
			return "the status of deployments/" + deployment.Name + " is stale"
		}
	}
	for _, pdb := range s.pdbs {
		if pdb.Status.ObservedGeneration != pdb.Generation || int(pdb.Status.CurrentHealthy) != s.countReadyPods(pdb.Namespace, pdb.Spec.Selector) {
			return "the status of PDB " + pdb.Name + " is stale"
		}
	}
	for _, quota := range s.quotas {
		used, hasPodLimit := quota.Status.Used[v1.ResourcePods]
		podCount := countPods(s.pods, func(pod *v1.Pod) bool { return pod.Namespace == quota.Namespace })
		// A usage that is too low blocks no pod, and may last until the quota controller's resync.
		if len(quota.Status.Used) == 0 || hasPodLimit && int(used.Value()) > podCount {
			return "the status of ResourceQuota " + quota.Name + " is stale"
		}
	}
	return ""
}

// countReadyPods ignores selector.MatchExpressions.
func (s *clusterState) countReadyPods(namespace string, selector *metav1.LabelSelector) int {
	return countPods(s.pods, func(pod *v1.Pod) bool {
		return pod.Namespace == namespace && podutil.IsPodReady(pod) && labels.SelectorFromSet(selector.MatchLabels).Matches(labels.Set(pod.Labels))
	})
}

func countPods(pods []v1.Pod, matches func(*v1.Pod) bool) (count int) {
	for i := range pods {
		if matches(&pods[i]) {
			count++
		}
	}
	return count
}

// getPodVersions maps each pod's UID to its resourceVersion.
func (s *clusterState) getPodVersions() map[types.UID]string {
	versions := map[types.UID]string{}
	for _, pod := range s.pods {
		versions[pod.UID] = pod.ResourceVersion
	}
	return versions
}

// formatPods returns a line for each pod, with the scheduler's message if it is unbound.
func (s *clusterState) formatPods() string {
	var text strings.Builder
	for _, pod := range s.pods {
		location := pod.Spec.NodeName
		if _, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); location == "" && condition != nil {
			location = condition.Message
		}
		fmt.Fprintf(&text, "%-44s uid=%.8s %-6s %-8s %s\n", pod.Namespace+"/"+pod.Name, pod.UID, pod.Spec.Containers[0].Image, pod.Status.Phase, location)
	}
	return text.String()
}
