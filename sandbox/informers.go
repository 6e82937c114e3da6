package sandbox

import (
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
)

// groups are the API groups that the scheduler, the workload controllers and admission read.
var groups = sets.New("", "admissionregistration.k8s.io", "apps", "autoscaling", "batch", "node.k8s.io", "policy",
	"resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io")

// informer never runs. Its handlers are called by the one who changes its store, so there is nothing to wait for.
type informer struct {
	cache.SharedIndexInformer
	kind     runtimeschema.GroupVersionKind
	handlers []cache.ResourceEventHandler
	// listed says that a plugin made a lister on it.
	listed atomic.Bool
}

// informerSet is by the type of pointer to an object.
type informerSet map[reflect.Type]*informer

// newInformers takes the place of those that the factory would make.
func newInformers(factory informers.SharedInformerFactory) informerSet {
	set := informerSet{}
	for kind, objectType := range scheme.Scheme.AllKnownTypes() {
		object, ok := reflect.New(objectType).Interface().(Object)
		if !ok || !groups.Has(kind.Group) {
			continue
		}
		factory.InformerFor(object, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
			created := &informer{kind: kind, SharedIndexInformer: cache.NewSharedIndexInformer(nil, object, 0, byNamespace)}
			set[reflect.TypeOf(object)] = created
			return created
		})
	}
	return set
}

// of is nil for a kind outside groups.
func (set informerSet) of(object runtime.Object) *informer { return set[reflect.TypeOf(object)] }

// Kinds lists what this scheduler reads, which follows from its plugins and feature gates.
func (s *Sandbox) Kinds() (kinds []runtimeschema.GroupVersionKind) {
	for _, informer := range s.informers {
		if informer.listed.Load() || len(informer.handlers) > 0 {
			kinds = append(kinds, informer.kind)
		}
	}
	slices.SortFunc(kinds, func(a, b runtimeschema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	return kinds
}

// Indexer returns the objects of the type of prototype, which may be a nil pointer, with a namespace index. It returns
// nil for a kind that the sandbox does not store. Change it only through the sandbox.
func (s *Sandbox) Indexer(prototype runtime.Object) cache.Indexer {
	if informer := s.informers.of(prototype); informer != nil {
		return informer.SharedIndexInformer.GetIndexer()
	}
	return nil
}

func (i *informer) GetIndexer() cache.Indexer {
	i.listed.Store(true)
	return i.SharedIndexInformer.GetIndexer()
}

func (i *informer) HasSynced() bool { return true }

func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return i.SharedIndexInformer.AddEventHandler(handler)
}

func (i *informer) AddEventHandlerWithResyncPeriod(handler cache.ResourceEventHandler, _ time.Duration) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

// get returns nil if there is no object of that name.
func (i *informer) get(name cache.ObjectName) Object {
	stored, _, _ := i.GetStore().GetByKey(name.String())
	object, _ := stored.(Object)
	return object
}

// notify tells the handlers of a change. Either object may be nil.
func (i *informer) notify(before, after Object) {
	for _, handler := range i.handlers {
		Notify(handler, before, after)
	}
}

// Notify calls the method of handler that suits a change. Either object may be nil.
func Notify(handler cache.ResourceEventHandler, before, after Object) {
	switch {
	case before != nil && after != nil:
		handler.OnUpdate(before, after)
	case after != nil:
		handler.OnAdd(after, false)
	case before != nil:
		handler.OnDelete(before)
	}
}
