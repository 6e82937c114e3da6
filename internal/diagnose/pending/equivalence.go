package pending

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Equivalence identifies pods for which every filter has the same result. It starts from the full spec and removes
// the fields that no filter reads, so an unknown field can only make pods differ.
type Equivalence struct {
	cluster *sandbox.Sandbox
	// selectedKeys are the label keys in the selectors of required affinity terms and of spread constraints.
	selectedKeys sets.Set[string]
	// preBound has the namespace/name of each PVC that is in the claimRef of a PV.
	preBound sets.Set[string]
}

// NewEquivalence returns an Equivalence that is valid for pods in cluster.
func NewEquivalence(cluster *sandbox.Sandbox, pods []*v1.Pod) Equivalence {
	e := Equivalence{cluster: cluster, selectedKeys: sets.New[string](), preBound: sets.New[string]()}
	for _, node := range cluster.Nodes() {
		for _, pod := range node.GetPodsWithRequiredAntiAffinity() {
			e.addSelectorKeys(pod.GetPod())
		}
	}
	for _, pod := range pods {
		e.addSelectorKeys(pod)
	}
	for _, volume := range sandbox.List[*v1.PersistentVolume](cluster) {
		if claim := volume.Spec.ClaimRef; claim != nil {
			e.preBound.Insert(claim.Namespace + "/" + claim.Name)
		}
	}
	return e
}

func (e Equivalence) addSelectorKeys(pod *v1.Pod) {
	var terms []v1.PodAffinityTerm
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		terms = append(terms, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		terms = append(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	for _, term := range terms {
		e.addSelector(term.LabelSelector)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		e.addSelector(constraint.LabelSelector)
		e.selectedKeys.Insert(constraint.MatchLabelKeys...)
	}
}

func (e Equivalence) addSelector(selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	for key := range selector.MatchLabels {
		e.selectedKeys.Insert(key)
	}
	for _, expression := range selector.MatchExpressions {
		e.selectedKeys.Insert(expression.Key)
	}
}

// GetKey returns a key that is equal for equivalent pods.
func (e Equivalence) GetKey(pod *v1.Pod) string {
	stripped := &v1.Pod{Spec: pod.Spec}
	stripped.Namespace = pod.Namespace
	stripped.Labels = maps.Clone(pod.Labels)
	maps.DeleteFunc(stripped.Labels, func(key, _ string) bool { return !e.selectedKeys.Has(key) })
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		stripped.OwnerReferences = []metav1.OwnerReference{*controller} // The default spread constraints depend on it.
	}
	stripped.Status.NominatedNodeName = pod.Status.NominatedNodeName
	stripped.Spec.Hostname = ""
	stripped.Spec.HostnameOverride = nil
	stripped.Spec.InitContainers = stripContainers(pod.Spec.InitContainers)
	stripped.Spec.Containers = stripContainers(pod.Spec.Containers)
	stripped.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v v1.Volume) bool {
		return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.Projected != nil || v.Secret != nil || v.ConfigMap != nil
	})

	var claims []string
	for _, name := range kube.GetPVCNames(pod) {
		claims = append(claims, e.getPVCKey(pod, name))
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.ResourceClaimName != nil {
			claims = append(claims, e.getResourceClaimKey(pod.Namespace, *status.ResourceClaimName))
		}
	}
	encoded, _ := stripped.Marshal() // It sorts maps, and cannot fail.
	return string(encoded) + strings.Join(claims, "\n")
}

func stripContainers(containers []v1.Container) []v1.Container {
	stripped := slices.Clone(containers)
	for i := range stripped {
		stripped[i].Command = nil
		stripped[i].Args = nil
		stripped[i].Env = nil
		stripped[i].EnvFrom = nil
		stripped[i].VolumeMounts = nil
	}
	return stripped
}

// getPVCKey returns name, unless the PVC is interchangeable with others.
func (e Equivalence) getPVCKey(pod *v1.Pod, name string) string {
	claim, found := sandbox.Get[*v1.PersistentVolumeClaim](e.cluster, pod.Namespace, name)
	if !found || claim.DeletionTimestamp != nil || slices.Contains(claim.Spec.AccessModes, v1.ReadWriteOncePod) {
		return name
	}
	state := fmt.Sprint(claim.Annotations, claim.Status.Phase, metav1.IsControlledBy(claim, pod))
	if claim.Spec.VolumeName == "" {
		if e.preBound.Has(pod.Namespace + "/" + name) {
			return name
		}
		return state + claim.Spec.String()
	}
	volume, found := sandbox.Get[*v1.PersistentVolume](e.cluster, "", claim.Spec.VolumeName)
	if !found || volume.Spec.CSI == nil || claim.Status.Phase != v1.ClaimBound {
		return name
	}
	return fmt.Sprint(state, volume.Labels, volume.Spec.CSI.Driver, volume.Spec.NodeAffinity)
}

// getResourceClaimKey is getPVCKey for a ResourceClaim that was generated from a template.
func (e Equivalence) getResourceClaimKey(namespace, name string) string {
	claim, found := sandbox.Get[*resourcev1.ResourceClaim](e.cluster, namespace, name)
	if !found || claim.DeletionTimestamp != nil || claim.Status.Allocation != nil {
		return name
	}
	return claim.Spec.String()
}
