package simulate

import (
	"cmp"
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// maxNarrowRequests is how many requests for one kind are sent before one wider request replaces them: gets by a list
// of a namespace, and those by a list of the cluster.
const maxNarrowRequests = 8

// objectKey has no name for a list, and no namespace for a list of the entire cluster.
type objectKey struct {
	kind            *kind
	namespace, name string
}

// reader reads each object from the Source at most once. The objects that it returns are read-only.
type reader struct {
	ctx    context.Context
	source cluster.Source
	// objects and lists have the replies by their request. A list of the cluster is also stored by namespace.
	objects               map[objectKey]sandbox.Object
	lists                 map[objectKey][]sandbox.Object
	errors                map[objectKey]error
	getCounts, listCounts map[*kind]int
	// err is the first error other than NotFound and Forbidden. No result is valid after it.
	err error
}

func newReader(ctx context.Context, source cluster.Source) *reader {
	return &reader{
		ctx: ctx, source: source,
		objects: map[objectKey]sandbox.Object{}, lists: map[objectKey][]sandbox.Object{}, errors: map[objectKey]error{},
		getCounts: map[*kind]int{}, listCounts: map[*kind]int{},
	}
}

// get returns nil and no error for an object that does not exist.
func (r *reader) get(key objectKey) (sandbox.Object, error) {
	if object, isCached := r.objects[key]; isCached || r.source == nil || key.kind.access == notRead {
		return object, r.errors[key]
	}
	_, isPod := key.kind.prototype.(*v1.Pod)
	if key.kind.access == readByList || r.getCounts[key.kind] >= maxNarrowRequests && !isPod {
		if _, err := r.list(key.kind, key.namespace); err == nil || key.kind.access == readByList {
			return r.objects[key], err
		}
	}
	r.getCounts[key.kind]++
	object, err := r.source.Get(r.ctx, key.kind.gvk, key.namespace, key.name)
	r.objects[key] = object
	r.recordError(key, err)
	return object, r.errors[key]
}

// list returns nothing for a kind that the server does not serve.
func (r *reader) list(k *kind, namespace string) ([]sandbox.Object, error) {
	if r.source == nil || k.access == notRead {
		return nil, nil
	}
	key, clusterKey := objectKey{kind: k, namespace: namespace}, objectKey{kind: k}
	if !r.isListed(key) && r.listCounts[k] >= maxNarrowRequests {
		r.prefetch(clusterKey)
	}
	if r.isListed(clusterKey) && r.errors[clusterKey] == nil {
		return r.lists[key], nil
	}
	r.prefetch(key)
	return r.lists[key], r.errors[key]
}

func (r *reader) isListed(key objectKey) bool {
	_, isListed := r.errors[key]
	return isListed
}

// prefetch sends the lists of keys that were not sent before, concurrently.
func (r *reader) prefetch(keys ...objectKey) {
	var requests sync.WaitGroup
	var mu sync.Mutex
	var missing []objectKey
	for _, key := range keys {
		if r.source != nil && !r.isListed(key) {
			missing = append(missing, key)
		}
	}
	for _, key := range missing {
		requests.Go(func() {
			objects, err := r.source.List(r.ctx, key.kind.gvk, cluster.Filter{Namespace: key.namespace})
			mu.Lock()
			defer mu.Unlock()
			r.listCounts[key.kind]++
			r.recordError(key, err)
			r.storeList(key, objects)
		})
	}
	requests.Wait()
}

func (r *reader) storeList(key objectKey, objects []sandbox.Object) {
	byNamespace := map[string][]sandbox.Object{metav1.NamespaceAll: objects}
	for _, object := range objects {
		r.objects[objectKey{key.kind, object.GetNamespace(), object.GetName()}] = object
		if namespace := object.GetNamespace(); namespace != metav1.NamespaceNone {
			byNamespace[namespace] = append(byNamespace[namespace], object)
		}
	}
	for namespace, items := range byNamespace {
		if namespace != metav1.NamespaceAll || key.namespace == metav1.NamespaceAll {
			r.lists[objectKey{kind: key.kind, namespace: namespace}] = items
		}
	}
}

func (r *reader) recordError(key objectKey, err error) {
	if apierrors.IsNotFound(err) {
		err = nil
	}
	r.errors[key] = err
	if !apierrors.IsForbidden(err) {
		r.err = cmp.Or(r.err, err)
	}
}
