package sandbox

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"uuid"

	"github.com/schedtrace/schedtrace/internal/kube"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// Object is one of client-go's typed objects.
type Object interface {
	metav1.Object
	runtime.Object
}

// Apply is Put for each of objects, except that it deletes a pod that has terminated.
func (s *Sandbox) Apply(objects ...Object) {
	for _, object := range objects {
		if pod, ok := object.(*v1.Pod); ok && kube.IsTerminal(pod) {
			s.Delete(pod)
		} else {
			s.Put(object)
		}
	}
}

// Put adds object, or replaces the one of its name. The sandbox owns it from then on, and it must have the API
// server's defaults. The scheduler does not see a pod that has terminated.
func (s *Sandbox) Put(object Object) {
	s.change(s.informers.of(object), cache.MetaObjectToName(object), object)
}

// Watch has watcher called after every change, and after every undo of one. Either object may be nil.
func (s *Sandbox) Watch(watcher func(before, after Object)) { s.watchers = append(s.watchers, watcher) }

// Delete removes the object of that kind and name at once, if there is one.
func (s *Sandbox) Delete(object Object) {
	s.change(s.informers.of(object), cache.MetaObjectToName(object), nil)
}

// Get returns an object, which must not be changed.
func Get[T Object](s *Sandbox, namespace, name string) (object T, found bool) {
	if informer := s.informers.of(object); informer != nil {
		object, found = informer.get(cache.NewObjectName(namespace, name)).(T)
	}
	return object, found
}

// List returns the objects of a kind, in no order. They must not be changed.
func List[T Object](s *Sandbox) (objects []T) {
	var kind T
	if informer := s.informers.of(kind); informer != nil {
		for _, object := range informer.GetStore().List() {
			objects = append(objects, object.(T))
		}
	}
	return objects
}

// Objects returns all, by kind and name, to be applied to another sandbox once this one is closed.
func (s *Sandbox) Objects() (objects []Object) {
	informers := slices.SortedFunc(maps.Values(s.informers), func(a, b *informer) int { return strings.Compare(a.kind.String(), b.kind.String()) })
	for _, informer := range informers {
		for _, key := range slices.Sorted(slices.Values(informer.GetStore().ListKeys())) {
			object, _, _ := informer.GetStore().GetByKey(key)
			objects = append(objects, object.(Object))
		}
	}
	return objects
}

// change deletes if the object is nil.
func (s *Sandbox) change(informer *informer, name cache.ObjectName, after Object) {
	if informer == nil {
		return
	}
	before := informer.get(name)
	if before == nil && after == nil {
		return
	}
	if after != nil {
		s.stamp(before, after)
	}
	s.replace(informer, before, after)
	s.OnUndo(func() { s.replace(informer, informer.get(name), s.restored(before)) })
}

// restored gives an earlier object a new version, where a cache would ignore an old one.
func (s *Sandbox) restored(object Object) Object {
	switch object.(type) {
	case nil, *v1.Pod, *v1.Node:
		return object
	}
	object = object.DeepCopyObject().(Object)
	s.stamp(nil, object)
	return object
}

// replace takes nil for either object.
func (s *Sandbox) replace(informer *informer, before, after Object) {
	// The store fails only on an object without metadata.
	if after != nil {
		_ = informer.GetStore().Update(after)
	} else if before != nil {
		_ = informer.GetStore().Delete(before)
	}
	oldPod, _ := before.(*v1.Pod)
	newPod, _ := after.(*v1.Pod)
	oldNode, _ := before.(*v1.Node)
	newNode, _ := after.(*v1.Node)
	switch {
	case oldPod != nil || newPod != nil:
		s.podChanged(oldPod, newPod)
	case oldNode != nil || newNode != nil:
		s.nodeChanged(informer, oldNode, newNode)
	default:
		informer.notify(before, after)
	}
	for _, watcher := range s.watchers {
		watcher(before, after)
	}
}

// stamp does the API server's part. Upstream's caches of claims and volumes want versions that rise.
func (s *Sandbox) stamp(before, after Object) {
	s.resourceVersion++
	after.SetResourceVersion(strconv.Itoa(s.resourceVersion))
	if after.GetUID() == "" && before != nil {
		after.SetUID(before.GetUID())
	} else if after.GetUID() == "" {
		s.created++
		after.SetUID(DeriveUID(strconv.Itoa(s.created)))
	}
	// For a pod that has not started, preemption reads the clock at each comparison, and ties fall at random.
	if pod, ok := after.(*v1.Pod); ok && pod.Spec.NodeName != "" && pod.Status.StartTime == nil {
		pod.Status.StartTime = &s.opened
	}
}

// DeriveUID returns a UID that depends only on seed, so that results are the same in every run.
func DeriveUID(seed string) types.UID {
	digest := sha256.Sum256([]byte(seed))
	return types.UID(uuid.UUID(digest[:]).String())
}
