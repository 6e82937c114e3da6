package simulate

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/schedtrace/schedtrace/sandbox"
)

// listInScope returns a superset of the objects that a controller needs for s.scope. Controllers list entire
// namespaces, which would make a change to many workloads quadratic.
func (s *Simulation) listInScope(k *kind, namespace string) []sandbox.Object {
	if s.scope == nil {
		return s.list(k, namespace)
	}
	switch k.prototype.(type) {
	case *v1.Pod:
		return s.listPodsInScope(k, namespace)
	case *appsv1.ReplicaSet:
		return s.listRevisions(namespace, string(s.GetOwner(s.scope).UID), "")
	case *appsv1.ControllerRevision, *resourcev1.ResourceClaim:
		return s.listControlled(k, namespace, string(s.scope.GetUID()), "")
	case *policyv1.PodDisruptionBudget:
		return s.listCandidatePDBs(s.scope)
	case *v1.Node:
		if s.changedDaemonSets.Has(s.scope.GetUID()) {
			return s.list(k, namespace)
		}
		var nodes []sandbox.Object
		for _, name := range sets.List(s.touchedNodes) {
			if node := getStored(objectKey{kind: k, name: name}); node != nil {
				nodes = append(nodes, node)
			}
		}
		return nodes
	}
	return s.list(k, namespace)
}

func (s *Simulation) listPodsInScope(k *kind, namespace string) []sandbox.Object {
	switch scope := s.scope.(type) {
	case *v1.Node:
		return s.listPodsOnNode(scope.Name)
	case *policyv1.PodDisruptionBudget:
		key, value := getFirstLabel(scope.Spec.Selector)
		return s.lookUp(k, namespace, "label "+key, func(pod sandbox.Object) string { return pod.GetLabels()[key] }, value)
	case *appsv1.DaemonSet:
		return slices.DeleteFunc(s.listControlled(k, namespace, string(scope.UID), ""), func(pod sandbox.Object) bool {
			node, _ := daemonutil.GetTargetNodeName(pod.(*v1.Pod)) // The controller skips a pod without one too.
			return !s.changedDaemonSets.Has(scope.UID) && !s.touchedNodes.Has(node)
		})
	}
	pods := s.listPods(s.GetOwner(s.scope))
	if s.syncedUIDs.Has(s.scope.GetUID()) {
		return pods // Its first sync has adopted the orphans that it selects.
	}
	return append(pods, s.listControlled(k, namespace, "")...)
}

// listPods returns the pods that owner controls, directly or through ReplicaSets.
func (s *Simulation) listPods(owner Owner) []sandbox.Object {
	uids := []string{string(owner.UID)}
	if owner.Kind == "Deployment" {
		for _, set := range s.listControlled(s.kinds.getByType(&appsv1.ReplicaSet{}), owner.Namespace, uids[0]) {
			uids = append(uids, string(set.GetUID()))
		}
	}
	return s.listControlled(s.kinds.getByType((*v1.Pod)(nil)), owner.Namespace, uids...)
}

// listRevisions returns the ReplicaSets of the controllers with uids that have pods, or are the newest revision.
// The others were loaded without their template, and only a rollback would use them.
func (s *Simulation) listRevisions(namespace string, uids ...string) (revisions []sandbox.Object) {
	all := s.listControlled(s.kinds.getByType((*appsv1.ReplicaSet)(nil)), namespace, uids...)
	var newest int64
	for _, set := range all {
		revision, _ := deploymentutil.Revision(set) // One that does not parse counts as 0.
		newest = max(newest, revision)
	}
	for _, set := range all {
		if !isStrippedReplicaSet(set) {
			revisions = append(revisions, set)
		} else if revision, _ := deploymentutil.Revision(set); revision == newest && revision > 0 {
			if full := s.get(s.getKey(set)); full != nil {
				revisions = append(revisions, full)
			}
		}
	}
	return revisions
}

// listCandidatePDBs returns a superset of the PDBs that select pod.
func (s *Simulation) listCandidatePDBs(pod metav1.Object) []sandbox.Object {
	labels := []string{"="}
	for _, key := range slices.Sorted(maps.Keys(pod.GetLabels())) {
		labels = append(labels, key+"="+pod.GetLabels()[key])
	}
	return s.lookUp(s.kinds.getByType((*policyv1.PodDisruptionBudget)(nil)), pod.GetNamespace(), "selector", func(pdb sandbox.Object) string {
		key, value := getFirstLabel(pdb.(*policyv1.PodDisruptionBudget).Spec.Selector)
		return key + "=" + value
	}, labels...)
}

// getFirstLabel returns one label that selector requires, or empty strings.
func getFirstLabel(selector *metav1.LabelSelector) (key, value string) {
	if selector == nil || len(selector.MatchLabels) == 0 {
		return "", ""
	}
	key = slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
	return key, selector.MatchLabels[key]
}
