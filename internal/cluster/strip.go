package cluster

import (
	"errors"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/sandbox"
)

// A scheduled pod is made of parts that replicas have in common, and that are decoded once, and of a few fields of its
// own. The containers are a part by themselves, because the pods of a DaemonSet or a StatefulSet differ in the rest.
var (
	sharedMetadata = only[metav1.ObjectMeta]("GenerateName", "Namespace", "Labels", "OwnerReferences", "Finalizers").
			where("Annotations", func(entry []byte) bool { return keptAnnotations[string(keyOf(entry))] })
	ownMetadata = only[metav1.ObjectMeta]("Name", "UID", "Generation", "CreationTimestamp", "DeletionTimestamp", "DeletionGracePeriodSeconds")

	container = without[v1.Container]("Command", "Args", "WorkingDir", "EnvFrom", "Env", "VolumeMounts", "VolumeDevices",
		"LivenessProbe", "ReadinessProbe", "StartupProbe", "Lifecycle", "SecurityContext")
	sharedContainers = only[v1.PodSpec]().within("Containers", container).within("InitContainers", container)
	sharedSpec       = without[v1.PodSpec]("Containers", "InitContainers", "EphemeralContainers", "NodeName", "Hostname", "HostnameOverride").
				where("Volumes", affectsScheduling)

	// The remaining fields hold the resources that a resize has allocated.
	containerStatus = without[v1.ContainerStatus]("State", "LastTerminationState", "Ready", "RestartCount", "Image", "ImageID",
		"ContainerID", "Started", "VolumeMounts", "User", "AllocatedResourcesStatus")
	sharedStatus = without[v1.PodStatus]("Conditions", "StartTime", "HostIP", "HostIPs", "PodIP", "PodIPs", "EphemeralContainerStatuses").
			within("ContainerStatuses", containerStatus).within("InitContainerStatuses", containerStatus)
	ownStatus = only[v1.PodStatus]("StartTime").
			where("Conditions", func(condition []byte) bool { return keptConditions[v1.PodConditionType(keyOf(condition))] })
)

var keptAnnotations = map[string]bool{
	// CooldownPreemption reads these.
	"volcano.sh/cooldown-time":       true,
	"volcano.sh/preempt-stable-time": true,
	// The Job controller reads these.
	batchv1.JobCompletionIndexAnnotation:          true,
	batchv1.JobIndexFailureCountAnnotation:        true,
	batchv1.JobIndexIgnoredFailureCountAnnotation: true,
	// These decide whether a pod may be evicted.
	v1.MirrorPodAnnotationKey:                        true,
	v1.PodDeletionCost:                               true,
	"cluster-autoscaler.kubernetes.io/safe-to-evict": true,
	"karpenter.sh/do-not-disrupt":                    true,
	"karpenter.sh/do-not-evict":                      true,
}

var keptConditions = map[v1.PodConditionType]bool{
	v1.PodScheduled:        true,
	v1.PodReady:            true,
	v1.DisruptionTarget:    true,
	v1.PodResizePending:    true,
	v1.PodResizeInProgress: true,
}

var (
	metadataField = numberOf(reflect.TypeFor[v1.Pod](), "ObjectMeta")
	specField     = numberOf(reflect.TypeFor[v1.Pod](), "Spec")
	statusField   = numberOf(reflect.TypeFor[v1.Pod](), "Status")
	nodeNameField = numberOf(reflect.TypeFor[v1.PodSpec](), "NodeName")
	sourceField   = numberOf(reflect.TypeFor[v1.Volume](), "VolumeSource")
	// scheduledVolumeSources leaves out the sources that only project objects of the API into files.
	scheduledVolumeSources = without[v1.VolumeSource]("Secret", "ConfigMap", "DownwardAPI", "Projected")
)

func affectsScheduling(volume []byte) bool {
	source, _, _ := protowire.ConsumeTag(contentsOf(volume, sourceField))
	return scheduledVolumeSources.ruleFor(source).keep
}

type podDecoder struct {
	keepsAllFields func(*v1.Pod) bool
	stripped       sets.Set[types.UID]

	scratch  buffer
	metadata shared[metav1.ObjectMeta, *metav1.ObjectMeta]
	specs    shared[v1.PodSpec, *v1.PodSpec]
	statuses shared[v1.PodStatus, *v1.PodStatus]
}

func newPodDecoder(keepsAllFields func(*v1.Pod) bool, stripped sets.Set[types.UID]) *podDecoder {
	return &podDecoder{
		keepsAllFields: keepsAllFields,
		stripped:       stripped,
		metadata:       map[string]*metav1.ObjectMeta{},
		specs:          map[string]*v1.PodSpec{},
		statuses:       map[string]*v1.PodStatus{},
	}
}

func (d *podDecoder) decode(item []byte) (sandbox.Object, error) {
	if node := contentsOf(contentsOf(item, specField), nodeNameField); len(node) > 0 {
		pod, err := d.strip(item, string(node))
		if err != nil {
			return nil, err
		}
		if d.keepsAllFields == nil || !d.keepsAllFields(pod) {
			d.stripped.Insert(pod.UID)
			return pod, nil
		}
	}
	pod := &v1.Pod{}
	return pod, d.scratch.unmarshal(item, anyObject, pod)
}

func (d *podDecoder) strip(item []byte, node string) (*v1.Pod, error) {
	rawMetadata := contentsOf(item, metadataField)
	rawSpec := contentsOf(item, specField)
	rawStatus := contentsOf(item, statusField)
	metadata, metadataErr := d.metadata.decodePart(rawMetadata, sharedMetadata, &d.scratch)
	spec, specErr := d.specs.decodePart(rawSpec, sharedSpec, &d.scratch)
	containers, containersErr := d.specs.decodePart(rawSpec, sharedContainers, &d.scratch)
	status, statusErr := d.statuses.decodePart(rawStatus, sharedStatus, &d.scratch)
	if err := errors.Join(metadataErr, specErr, containersErr, statusErr); err != nil {
		return nil, err
	}
	pod := &v1.Pod{ObjectMeta: *metadata, Spec: *spec, Status: *status}
	pod.Spec.NodeName = node
	pod.Spec.Containers = containers.Containers
	pod.Spec.InitContainers = containers.InitContainers
	// The shared parts do not have these fields, so nothing shared is written to.
	return pod, errors.Join(d.scratch.unmarshal(rawMetadata, ownMetadata, &pod.ObjectMeta), d.scratch.unmarshal(rawStatus, ownStatus, &pod.Status))
}
