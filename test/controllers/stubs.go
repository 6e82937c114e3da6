package controllers

import (
	"context"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/util/taints"
)

// IgnoreAnnotation marks a pod that the kubelet stub neither starts nor terminates.
const IgnoreAnnotation = "stub/ignore"

// addChangeHandler calls sync with each object that informer adds or updates.
func addChangeHandler[T any](informer cache.SharedIndexInformer, sync func(T)) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { sync(object.(T)) },
		UpdateFunc: func(_, object any) { sync(object.(T)) },
	})
	return err
}

// addKubeletStub marks bound pods Running. It marks a terminating pod Failed, and then deletes it. It runs no container.
// A write that fails has met a newer version of the pod, which brings another try.
func addKubeletStub(ctx context.Context, client kubernetes.Interface, pods cache.SharedIndexInformer) error {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.CoreV1().Events("")})
	recorder := broadcaster.NewRecorder(scheme.Scheme, v1.EventSource{Component: "kubelet"})
	return addChangeHandler(pods, func(pod *v1.Pod) {
		switch {
		case pod.Spec.NodeName == "" || metav1.HasAnnotation(pod.ObjectMeta, IgnoreAnnotation):
		case pod.DeletionTimestamp != nil && !podutil.IsPodTerminal(pod):
			pod = pod.DeepCopy()
			pod.Status.Phase = v1.PodFailed
			podutil.UpdatePodCondition(&pod.Status, &v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionFalse})
			_, _ = client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		case pod.DeletionTimestamp != nil:
			_ = client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		case pod.Status.Phase == v1.PodPending:
			if _, err := client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, copyAsRunning(pod), metav1.UpdateOptions{}); err == nil {
				recorder.Event(pod, v1.EventTypeNormal, "Started", "Container started (a stand-in: nothing runs)")
			}
		}
	})
}

func copyAsRunning(pod *v1.Pod) *v1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = v1.PodRunning, &now
	for _, condition := range []v1.PodConditionType{v1.PodInitialized, v1.ContainersReady, v1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: condition, Status: v1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true), State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return pod
}

// addProvisionerStub makes a volume, which every node reaches, for each claim that the volume controller hands
// to an external provisioner. The name is the claim's own, so a second try creates nothing.
// A provisioner with "broken" in its name never provisions.
func addProvisionerStub(ctx context.Context, client kubernetes.Interface, claims cache.SharedIndexInformer) error {
	return addChangeHandler(claims, func(claim *v1.PersistentVolumeClaim) {
		driver := claim.Annotations[volume.AnnStorageProvisioner]
		if driver == "" || strings.Contains(driver, "broken") || claim.Spec.VolumeName != "" {
			return
		}
		name := "pvc-" + string(claim.UID)
		_, _ = client.CoreV1().PersistentVolumes().Create(ctx, &v1.PersistentVolume{
			Name: name,
			Spec: v1.PersistentVolumeSpec{
				Capacity:               claim.Spec.Resources.Requests,
				AccessModes:            claim.Spec.AccessModes,
				VolumeMode:             claim.Spec.VolumeMode,
				StorageClassName:       volume.GetPersistentVolumeClaimClass(claim),
				ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
				PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
			},
		}, metav1.CreateOptions{})
	})
}

// addNodeLifecycleStub keeps a cordon's taint in step with the cordon. Upstream's controller would also mark
// every node as unreachable, since no kubelet reports.
func addNodeLifecycleStub(ctx context.Context, client kubernetes.Interface, nodes cache.SharedIndexInformer) error {
	cordon := &v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}
	return addChangeHandler(nodes, func(node *v1.Node) {
		switch tainted := taints.TaintExists(node.Spec.Taints, cordon); {
		case node.Spec.Unschedulable && !tainted:
			_ = controller.AddOrUpdateTaintOnNode(ctx, client, node.Name, cordon)
		case !node.Spec.Unschedulable && tainted:
			_ = controller.RemoveTaintOffNode(ctx, client, node.Name, node, cordon)
		}
	})
}
