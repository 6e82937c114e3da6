package simulate

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/schedtrace/schedtrace/sandbox"
)

// informer never runs. Its handlers are called by dispatchEvents.
type informer struct {
	cache.SharedIndexInformer
	indexer  cache.Indexer
	handlers []cache.ResourceEventHandler
}

// addInformer makes factory return an informer on indexer for the type of prototype.
func addInformer(factory informers.SharedInformerFactory, prototype sandbox.Object, indexer cache.Indexer) *informer {
	added := &informer{SharedIndexInformer: cache.NewSharedIndexInformer(nil, prototype, 0, nil), indexer: indexer}
	factory.InformerFor(prototype, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return added })
	return added
}

// newInformers returns a factory whose listers read the simulation's objects.
func (s *Simulation) newInformers() (informers.SharedInformerFactory, map[*kind]*informer) {
	factory := informers.NewSharedInformerFactory(s.readClient, 0)
	byKind := map[*kind]*informer{}
	for _, k := range s.kinds.byType {
		if k.access != notRead {
			byKind[k] = addInformer(factory, k.prototype, s.newView(k))
		}
	}
	return factory, byKind
}

func (i *informer) GetIndexer() cache.Indexer              { return i.indexer }
func (i *informer) GetStore() cache.Store                  { return i.indexer }
func (i *informer) AddIndexers(added cache.Indexers) error { return i.indexer.AddIndexers(added) }
func (i *informer) HasSynced() bool                        { return true }
func (i *informer) RunWithContext(context.Context)         {}

func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return i.SharedIndexInformer.AddEventHandler(cache.ResourceEventHandlerFuncs{})
}

func (i *informer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

// view is a read-only cache.Indexer of the objects in the simulation's scope. The embedded one only keeps the index
// functions: they run on those few objects, and never on the entire cluster.
type view struct {
	cache.Indexer
	simulation *Simulation
	kind       *kind
}

func (s *Simulation) newView(k *kind) *view {
	return &view{Indexer: cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}), simulation: s, kind: k}
}

// LastStoreSyncResourceVersion reports to the StaleControllerConsistency features that the view has every write.
func (*view) LastStoreSyncResourceVersion() string { return strconv.Itoa(math.MaxInt32) }

func (v *view) GetByKey(key string) (any, bool, error) {
	name, err := cache.ParseObjectName(key)
	object := v.simulation.get(objectKey{v.kind, name.Namespace, name.Name})
	return object, object != nil, err
}

func (v *view) Get(object any) (any, bool, error) {
	return v.GetByKey(cache.MetaObjectToName(object.(metav1.Object)).String())
}

func (v *view) List() []any { return v.listMatching(metav1.NamespaceAll, nil) }

// Index is called only by listers, for a namespace.
func (v *view) Index(_ string, object any) ([]any, error) {
	return v.listMatching(object.(metav1.Object).GetNamespace(), nil), nil
}

func (v *view) ByIndex(indexName, value string) ([]any, error) {
	if v.simulation.scope == nil {
		return nil, nil
	}
	getValues := v.GetIndexers()[indexName]
	return v.listMatching(v.simulation.scope.GetNamespace(), func(object sandbox.Object) bool {
		values, _ := getValues(object) // Upstream's fail only for another type.
		return slices.Contains(values, value)
	}), nil
}

func (v *view) listMatching(namespace string, matches func(sandbox.Object) bool) (objects []any) {
	for _, object := range v.simulation.listInScope(v.kind, namespace) {
		if matches == nil || matches(object) {
			objects = append(objects, object)
		}
	}
	return objects
}
