package cluster

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/schedtrace/schedtrace/sandbox"
)

// Source supplies all objects that a command reads. It cannot write.
type Source interface {
	// Get returns an unstripped object with its kind set: typed if client-go has the kind, and unstructured otherwise.
	// Its errors are those of the API server, such as NotFound and Forbidden.
	Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (sandbox.Object, error)
	// List is Get for the objects that pass filter.
	List(ctx context.Context, kind schema.GroupVersionKind, filter Filter) ([]sandbox.Object, error)
	// ToRESTMapper returns the kinds that the cluster serves.
	ToRESTMapper() (meta.RESTMapper, error)
	// Open loads what the scheduler reads into a sandbox. It fails with a *PermissionError if a kind is forbidden, and with
	// sandbox.ErrUnpatched, before any request, in a binary that was built on stock Kubernetes.
	// The Cluster is usable until ctx ends.
	Open(ctx context.Context, options Options) (*Cluster, error)
}

// Filter selects objects of one kind. Its zero value selects all.
type Filter struct {
	Namespace string
	// Labels and Fields are selectors in kubectl's syntax.
	Labels, Fields string
	// Limit, if positive, is the largest number of objects to return.
	Limit int
}

// GetKind returns the kind of an unstructured object, or of one of client-go's types, which may be a nil pointer.
func GetKind(object runtime.Object) schema.GroupVersionKind {
	if kind, isTyped := typedKinds()[reflect.TypeOf(object)]; isTyped {
		return kind
	}
	return object.GetObjectKind().GroupVersionKind()
}

var typedKinds = sync.OnceValue(func() map[reflect.Type]schema.GroupVersionKind {
	kinds := map[reflect.Type]schema.GroupVersionKind{}
	for kind, objectType := range scheme.Scheme.AllKnownTypes() {
		kinds[reflect.PointerTo(objectType)] = kind
	}
	return kinds
})

// Get is Source.Get for one of client-go's types.
func Get[T sandbox.Object](ctx context.Context, source Source, namespace, name string) (typed T, err error) {
	object, err := source.Get(ctx, GetKind(typed), namespace, name)
	typed, _ = object.(T)
	return typed, err
}

// List is Source.List for one of client-go's types.
func List[T sandbox.Object](ctx context.Context, source Source, filter Filter) (typed []T, err error) {
	objects, err := source.List(ctx, GetKind(*new(T)), filter)
	for _, object := range objects {
		typed = append(typed, object.(T))
	}
	return typed, err
}
