package simulate

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/schedtrace/schedtrace/sandbox"
)

// event is one change of an object. Either version may be nil.
type event struct{ before, after sandbox.Object }

func (e event) getObject() sandbox.Object { return cmp.Or(e.after, e.before) }

func (s *Simulation) getKey(object sandbox.Object) objectKey {
	return objectKey{s.kinds.getByType(object), object.GetNamespace(), object.GetName()}
}

// getStored returns the sandbox's version of an object, or nil.
func getStored(key objectKey) sandbox.Object {
	if key.kind.store == nil {
		return nil
	}
	stored, _, _ := key.kind.store.GetByKey(cache.NewObjectName(key.namespace, key.name).String())
	object, _ := stored.(sandbox.Object)
	return object
}

// get returns the current version of an object, or nil. The result is read-only, and a pod may be stripped.
func (s *Simulation) get(key objectKey) sandbox.Object {
	stored := getStored(key)
	if !isStrippedReplicaSet(stored) && (stored != nil || key.kind.isLoaded || s.written[key]) {
		return stored
	}
	object, err := s.reader.get(key)
	s.recordForbidden(key.kind, err)
	return object
}

func isStrippedReplicaSet(object sandbox.Object) bool {
	set, isReplicaSet := object.(*appsv1.ReplicaSet)
	return isReplicaSet && len(set.Spec.Template.Spec.Containers) == 0
}

// list returns the current objects of a kind, in no order. They are read-only, and may be stripped.
func (s *Simulation) list(k *kind, namespace string) (objects []sandbox.Object) {
	var stored []any
	if namespace == metav1.NamespaceAll {
		stored = k.store.List()
	} else {
		stored, _ = k.store.ByIndex(cache.NamespaceIndex, namespace) // Every store has that index.
	}
	for _, object := range stored {
		objects = append(objects, object.(sandbox.Object))
	}
	if k.isLoaded {
		return objects
	}
	read, err := s.reader.list(k, namespace)
	s.recordForbidden(k, err)
	return slices.Concat(objects, slices.DeleteFunc(slices.Clone(read), func(object sandbox.Object) bool {
		key := s.getKey(object)
		return s.written[key] || getStored(key) != nil
	}))
}

// Get returns the current version of an object, or nil if it does not exist or may not be read.
// The result is read-only, and a pod that has a node may be stripped.
func Get[T sandbox.Object](s *Simulation, namespace, name string) T {
	var typed T
	typed, _ = s.get(objectKey{s.kinds.getByType(typed), namespace, name}).(T)
	return typed
}

// List is Get for all objects in namespace, sorted by name.
func List[T sandbox.Object](s *Simulation, namespace string) (typed []T) {
	for _, object := range s.list(s.kinds.getByType(*new(T)), namespace) {
		typed = append(typed, object.(T))
	}
	slices.SortFunc(typed, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return typed
}

// GetOriginal returns the unstripped object that has the type, namespace and name of prototype, as the cluster has
// it. For an object that the simulation created, it returns the current version. The result is read-only.
func (s *Simulation) GetOriginal(prototype sandbox.Object) (sandbox.Object, error) {
	key := s.getKey(prototype)
	stored := getStored(key)
	if stored != nil && (s.IsNew(stored) || s.cluster.Source == nil) {
		return stored, nil
	}
	original, err := s.reader.get(key)
	if original == nil && err == nil {
		return nil, apierrors.NewNotFound(key.kind.resource.GroupResource(), key.name)
	}
	return original, err
}

// GetCurrent returns the unstripped current version of the object that has the type, namespace and name of
// prototype, or nil. The result is read-only.
func (s *Simulation) GetCurrent(prototype sandbox.Object) sandbox.Object {
	key := s.getKey(prototype)
	if current := s.get(key); current == nil || s.written[key] || !key.kind.isLoaded {
		return current
	}
	original, _ := s.reader.get(key)
	return cmp.Or(original, s.get(key))
}

// IsNew reports whether the simulation created object.
func (s *Simulation) IsNew(object sandbox.Object) bool { return s.createdUIDs[object.GetUID()] }

// put stores object without any check, and queues the event. The simulation owns object from then on.
func (s *Simulation) put(object sandbox.Object) {
	key := s.getKey(object)
	before := s.get(key)
	setUndoably(s, s.written, key, true)
	s.cluster.Put(object)
	if before != nil && before.GetResourceVersion() == object.GetResourceVersion() {
		s.cluster.Put(object.DeepCopyObject().(sandbox.Object)) // Handlers take an equal version for a resync.
	}
	s.events = append(s.events, event{before, cmp.Or(getStored(key), object)})
}

// remove deletes object at once, and queues the event.
func (s *Simulation) remove(object sandbox.Object) {
	s.releaseQuota(object)
	setUndoably(s, s.createdUIDs, object.GetUID(), s.IsNew(object))
	setUndoably(s, s.written, s.getKey(object), true)
	s.cluster.Delete(object)
	s.events = append(s.events, event{before: object})
}

// handleChange is called for every change to the sandbox, whoever makes it.
func (s *Simulation) handleChange(before, after sandbox.Object) {
	if s.isObserving {
		s.events = append(s.events, event{before, after})
	}
	if after == nil {
		return
	}
	for _, index := range s.indexes[objectKey{kind: s.kinds.getByType(after), namespace: after.GetNamespace()}] {
		if before == nil || index.getValue(before) != index.getValue(after) {
			index.add(after)
		}
	}
}

// index has the names of one kind's objects in one namespace, by a value of each. Names are never removed, so an undo
// needs no work here, and a lookup checks each object.
type index struct {
	getValue func(sandbox.Object) string
	buckets  map[string]*bucket
}

type bucket struct {
	names    []string
	isSorted bool
}

func (i *index) add(object sandbox.Object) {
	value := i.getValue(object)
	if i.buckets[value] == nil {
		i.buckets[value] = &bucket{}
	}
	b := i.buckets[value]
	b.names = append(b.names, object.GetName())
	b.isSorted = false
}

// lookUp returns the objects in namespace for which getValue returns one of values, by name within each value.
// indexName identifies getValue. ReplicaSets may be stripped.
func (s *Simulation) lookUp(k *kind, namespace, indexName string, getValue func(sandbox.Object) string, values ...string) (objects []sandbox.Object) {
	listKey := objectKey{kind: k, namespace: namespace}
	if s.indexes[listKey] == nil {
		s.indexes[listKey] = map[string]*index{}
	}
	if s.indexes[listKey][indexName] == nil {
		built := &index{getValue: getValue, buckets: map[string]*bucket{}}
		for _, object := range s.list(k, namespace) {
			built.add(object)
		}
		s.indexes[listKey][indexName] = built
	}
	for _, value := range values {
		b := s.indexes[listKey][indexName].buckets[value]
		if b == nil {
			continue
		}
		if !b.isSorted {
			slices.Sort(b.names)
			b.names, b.isSorted = slices.Compact(b.names), true
		}
		for _, name := range b.names {
			key := objectKey{k, namespace, name}
			object := getStored(key)
			if object == nil && !k.isLoaded {
				object = s.get(key)
			}
			if object != nil && getValue(object) == value {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// listControlled returns the objects in namespace whose controller has one of uids. The UID "" selects orphans.
func (s *Simulation) listControlled(k *kind, namespace string, uids ...string) []sandbox.Object {
	return s.lookUp(k, namespace, "controller", func(object sandbox.Object) string {
		if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
			return string(ref.UID)
		}
		return ""
	}, uids...)
}

func (s *Simulation) listPodsOnNode(name string) (pods []sandbox.Object) {
	if node, found := s.cluster.Node(name); found {
		for _, info := range node.GetPods() {
			pods = append(pods, info.GetPod())
		}
	}
	return pods
}

// GetCurrentPod returns the current version of pod, or nil if it was deleted or replaced.
func (s *Simulation) GetCurrentPod(pod *v1.Pod) *v1.Pod {
	if current, _ := getStored(s.getKey(pod)).(*v1.Pod); current != nil && current.UID == pod.UID {
		return current
	}
	return nil
}
