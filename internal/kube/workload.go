// Package kube has the helpers for Kubernetes objects that several packages share. It imports only API types.
package kube

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is a pod's controller, or the pod itself if it has none.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// GetWorkload returns the workload of pod. It derives a Deployment from the name of its ReplicaSet, without a request.
func GetWorkload(pod *v1.Pod) Workload {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil || ref.Kind == "Node" {
		return Workload{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	deployment, hasHash := strings.CutSuffix(ref.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if ref.Kind == "ReplicaSet" && hasHash {
		return Workload{Kind: "Deployment", Namespace: pod.Namespace, Name: deployment}
	}
	return Workload{Kind: ref.Kind, Namespace: pod.Namespace, Name: ref.Name}
}

// String returns TYPE/NAME as kubectl takes it, without the namespace.
func (w Workload) String() string { return strings.ToLower(w.Kind) + "/" + w.Name }

// Compare orders workloads by namespace, name and kind.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(cmp.Compare(w.Namespace, other.Namespace), cmp.Compare(w.Name, other.Name), cmp.Compare(w.Kind, other.Kind))
}

// WorkloadPods is some pods of one workload.
type WorkloadPods struct {
	Workload
	Count int       `json:"count"`
	Pods  []*v1.Pod `json:"-"`
}

// GroupByWorkload returns the largest group first, and keeps the order of pods within each.
func GroupByWorkload(pods []*v1.Pod) (groups []WorkloadPods) {
	for _, pods := range GroupBy(pods, GetWorkload) {
		groups = append(groups, WorkloadPods{Workload: GetWorkload(pods[0]), Count: len(pods), Pods: pods})
	}
	slices.SortFunc(groups, func(a, b WorkloadPods) int { return cmp.Or(b.Count-a.Count, a.Compare(b.Workload)) })
	return groups
}

// GroupBy partitions items by getKey. Groups are in the order of their first items, and keep the order of items.
func GroupBy[T any, K comparable](items []T, getKey func(T) K) (groups [][]T) {
	indexes := map[K]int{}
	for _, item := range items {
		key := getKey(item)
		if _, found := indexes[key]; !found {
			indexes[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], item)
	}
	return groups
}

// GetControllerKind returns the apiVersion and kind of the controller of object, such as "apps/v1 ReplicaSet", or "".
func GetControllerKind(object metav1.Object) string {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		return ref.APIVersion + " " + ref.Kind
	}
	return ""
}

// FormatName returns namespace/name.
func FormatName(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// CompareNames puts db-9 before db-10.
func CompareNames(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// IsEqual compares API values, in which 1000m equals 1 and an empty list equals none.
func IsEqual[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }
