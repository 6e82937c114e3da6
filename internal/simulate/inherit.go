package simulate

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/apps"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/schedtrace/schedtrace/internal/kube"
)

// sample is an existing pod of a workload, with the template that it was created from. Webhooks cannot be run, so
// what the pod has beyond that template is given to the workload's new pods too.
type sample struct {
	pod      *v1.Pod
	template *v1.PodTemplateSpec
	// admitted is what upstream's admission plugins alone make of template. It is nil until the sample is first used.
	admitted     *v1.Pod
	hasAdditions bool
}

// recordSample must be called before the template of owner changes, and before its pods are deleted.
func (s *Simulation) recordSample(owner Owner) {
	if _, isRecorded := s.samples[owner.UID]; isRecorded || owner.Kind == "Pod" {
		return
	}
	s.samples[owner.UID] = nil
	var candidates []*v1.Pod
	for _, pod := range s.listPods(owner) {
		if !s.IsNew(pod) {
			candidates = append(candidates, pod.(*v1.Pod))
		}
	}
	// A pod of a later generation was edited or resized. A stripped pod takes a request.
	rank := func(pod *v1.Pod) int { return 2*toInt(pod.Generation > 1) + toInt(s.cluster.IsStripped(pod)) }
	slices.SortStableFunc(candidates, func(a, b *v1.Pod) int {
		return cmp.Or(rank(a)-rank(b), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	for _, pod := range candidates {
		if template := s.findSourceTemplate(pod); template != nil {
			s.samples[owner.UID] = &sample{pod: pod, template: template}
			return
		}
	}
}

func toInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// findSourceTemplate returns the template that pod was created from, or nil if that is not known.
func (s *Simulation) findSourceTemplate(pod *v1.Pod) *v1.PodTemplateSpec {
	controller := s.getController(pod)
	isCurrent := true
	switch controller := controller.(type) {
	case *appsv1.StatefulSet:
		isCurrent = pod.Labels[appsv1.ControllerRevisionHashLabelKey] == controller.Status.UpdateRevision && controller.Status.ObservedGeneration == controller.Generation
	case *appsv1.DaemonSet:
		isCurrent = pod.Labels[apps.DaemonSetTemplateGenerationKey] == controller.Annotations[appsv1.DeprecatedTemplateGeneration]
	case *appsv1.ReplicaSet, *v1.ReplicationController:
		// Without a Deployment, the template may have been edited since. Scaling raises the generation too.
		isCurrent = metav1.GetControllerOfNoCopy(controller) != nil || controller.GetGeneration() <= 1
	}
	if !isCurrent {
		return nil
	}
	return kube.GetPodTemplate(controller)
}

// inheritAdditions changes pod, which a controller is creating from its template.
func (s *Simulation) inheritAdditions(pod *v1.Pod) {
	owner := s.GetOwner(pod)
	s.recordSample(owner)
	recorded := s.samples[owner.UID]
	if recorded != nil && recorded.admitted == nil {
		s.completeSample(recorded)
	}
	if recorded != nil && recorded.hasAdditions {
		recorded.addTo(pod)
		s.caveats.Insert(Caveat{AdditionsInherited, owner.String()})
	}
}

func (s *Simulation) completeSample(recorded *sample) {
	plain := &v1.Pod{Namespace: recorded.pod.Namespace, Name: recorded.pod.Name, Labels: recorded.pod.Labels, Spec: *recorded.template.Spec.DeepCopy()}
	if kube.IsPerNodePod(recorded.pod) {
		daemonutil.AddOrUpdateDaemonPodTolerations(&plain.Spec)
	}
	recorded.admitted = plain
	if s.cluster.IsStripped(recorded.pod) {
		full, err := s.reader.get(s.getKey(recorded.pod))
		if s.recordForbidden(s.kinds.getByType(plain), err); full == nil {
			return
		}
		recorded.pod = full.(*v1.Pod)
	}
	if r, err := s.newRequest(nil, plain.DeepCopy()); err == nil {
		// If today's plugins refuse the old template, the comparison is with what they changed up to then.
		_ = s.runMutatingAdmission(r)
		if admitted, err := r.getResult(); err == nil {
			recorded.admitted = admitted.(*v1.Pod)
		}
	}
	changed := plain.DeepCopy()
	changed.Labels = maps.Clone(recorded.template.Labels)
	recorded.addTo(changed)
	recorded.hasAdditions = !kube.IsEqual(changed.Spec, plain.Spec) || slices.ContainsFunc(slices.Collect(maps.Keys(changed.Labels)), func(key string) bool {
		_, isInTemplate := recorded.template.Labels[key]
		return !isInTemplate
	})
}

// controllerLabels differ between the pods of one workload. Their controllers set them.
var controllerLabels = []string{
	appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, apps.DaemonSetTemplateGenerationKey,
	batchv1.JobCompletionIndexAnnotation, v1.LabelTopologyZone, v1.LabelTopologyRegion,
}

// addTo gives pod the differences between the sample's pod and its admitted template, in the fields that affect
// scheduling, quotas and Pod Security. A field that the new template changes stays as it is.
func (r *sample) addTo(pod *v1.Pod) {
	seen := r.pod.DeepCopy()
	spec, template, admitted := &pod.Spec, &r.template.Spec, &r.admitted.Spec
	for _, key := range controllerLabels {
		delete(seen.Labels, key)
	}
	pod.Labels = inheritEntries(pod.Labels, r.template.Labels, r.template.Labels, seen.Labels)
	spec.NodeSelector = inheritEntries(spec.NodeSelector, template.NodeSelector, admitted.NodeSelector, seen.Spec.NodeSelector)
	inheritField(&spec.SchedulerName, template.SchedulerName, admitted.SchedulerName, seen.Spec.SchedulerName)
	inheritField(&spec.PriorityClassName, template.PriorityClassName, admitted.PriorityClassName, seen.Spec.PriorityClassName)
	inheritField(&spec.RuntimeClassName, template.RuntimeClassName, admitted.RuntimeClassName, seen.Spec.RuntimeClassName)
	inheritField(&spec.SecurityContext, template.SecurityContext, admitted.SecurityContext, seen.Spec.SecurityContext)
	spec.SchedulingGates = inheritItems(spec.SchedulingGates, admitted.SchedulingGates, seen.Spec.SchedulingGates)
	if !kube.IsPerNodePod(seen) { // The DaemonSet controller sets the node affinity.
		r.addAffinityTo(spec, &seen.Spec)
	}
	spec.Tolerations = inheritItems(spec.Tolerations, admitted.Tolerations, slices.DeleteFunc(seen.Spec.Tolerations, func(t v1.Toleration) bool {
		return t.TolerationSeconds != nil // These only delay evictions, and their default is a flag of the API server.
	}))
	r.addContainersTo(spec, seen)
}

func (r *sample) addAffinityTo(spec, seen *v1.PodSpec) {
	template := cmp.Or(r.template.Spec.Affinity, &v1.Affinity{})
	added := cmp.Or(seen.Affinity, &v1.Affinity{})
	affinity := cmp.Or(spec.Affinity, &v1.Affinity{})
	inheritField(&affinity.NodeAffinity, template.NodeAffinity, template.NodeAffinity, added.NodeAffinity)
	// The API server merges matchLabelKeys into a template's own rules, so those always differ.
	if template.PodAffinity == nil && template.PodAntiAffinity == nil && affinity.PodAffinity == nil && affinity.PodAntiAffinity == nil {
		affinity.PodAffinity, affinity.PodAntiAffinity = added.PodAffinity, added.PodAntiAffinity
	}
	if *affinity != (v1.Affinity{}) {
		spec.Affinity = affinity
	}
	if len(r.template.Spec.TopologySpreadConstraints)+len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = seen.TopologySpreadConstraints
	}
}

func (r *sample) addContainersTo(spec *v1.PodSpec, seen *v1.Pod) {
	_, hasLimitRangeDefaults := seen.Annotations["kubernetes.io/limit-ranger"]
	for _, container := range kube.GetContainers(spec) {
		name := container.Name
		template, admitted, observed := kube.FindContainer(&r.template.Spec, name), kube.FindContainer(&r.admitted.Spec, name), kube.FindContainer(&seen.Spec, name)
		if template == nil || observed == nil {
			continue
		}
		inheritField(&container.SecurityContext, template.SecurityContext, admitted.SecurityContext, observed.SecurityContext)
		// A LimitRange may have changed since it gave the pod its defaults.
		if resources := &container.Resources; !hasLimitRangeDefaults {
			resources.Requests = inheritEntries(resources.Requests, template.Resources.Requests, admitted.Resources.Requests, observed.Resources.Requests)
			resources.Limits = inheritEntries(resources.Limits, template.Resources.Limits, admitted.Resources.Limits, observed.Resources.Limits)
		}
	}
	isOwn := func(container v1.Container) bool {
		return kube.FindContainer(&r.template.Spec, container.Name) != nil || kube.FindContainer(spec, container.Name) != nil
	}
	// A sidecar among the init containers counts for those after it.
	firstOwn := max(0, slices.IndexFunc(seen.Spec.InitContainers, isOwn))
	injectedInit, injected := slices.DeleteFunc(seen.Spec.InitContainers, isOwn), slices.DeleteFunc(seen.Spec.Containers, isOwn)
	if len(injectedInit)+len(injected) == 0 {
		return
	}
	spec.InitContainers = slices.Concat(injectedInit[:firstOwn], spec.InitContainers, injectedInit[firstOwn:])
	spec.Containers = append(spec.Containers, injected...)
	for _, volume := range seen.Spec.Volumes {
		hasName := func(other v1.Volume) bool { return other.Name == volume.Name }
		if !slices.ContainsFunc(spec.Volumes, hasName) && !slices.ContainsFunc(r.template.Spec.Volumes, hasName) {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
}

// inheritField sets *value to seen if admission changed the field, and the new template has the old value.
func inheritField[T any](value *T, template, admitted, seen T) {
	if !kube.IsEqual(admitted, seen) && kube.IsEqual(*value, template) {
		*value = seen
	}
}

// inheritEntries is inheritField for each key of seen.
func inheritEntries[M ~map[K]V, K comparable, V any](entries, template, admitted, seen M) M {
	for key, value := range seen {
		if !kube.IsEqual(admitted[key], value) && kube.IsEqual(entries[key], template[key]) {
			if entries == nil {
				entries = M{}
			}
			entries[key] = value
		}
	}
	return entries
}

// inheritItems appends the items of seen that are neither in admitted nor in items.
func inheritItems[T any](items, admitted, seen []T) []T {
	for _, item := range seen {
		if !slices.ContainsFunc(slices.Concat(items, admitted), func(other T) bool { return kube.IsEqual(item, other) }) {
			items = append(items, item)
		}
	}
	return items
}
