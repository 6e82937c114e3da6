package simulate

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schedtrace/schedtrace/internal/kube"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// workItem is one key of one controller.
type workItem struct {
	queue *controllerQueue
	key   string
}

func (i workItem) getObjectKey() objectKey {
	// The ResourceClaim controller puts a type and a colon before its keys.
	name, _ := cache.ParseObjectName(i.key[strings.IndexByte(i.key, ':')+1:])
	return objectKey{i.queue.kind, name.Namespace, name.Name}
}

// workQueue has the items of all controllers, first in, first out. Deployments wait for all others: their syncs are
// the most expensive, and each write of a ReplicaSet queues one.
type workQueue struct {
	// mu guards against the goroutines that a controller starts within one sync.
	mu                 sync.Mutex
	items, deployments []workItem
	queued             sets.Set[workItem]
	// deferred items wait until nothing else changes: their sync failed, or only their own status changed.
	deferred []workItem
	// deferredKind, if set, is the kind whose items are being deferred.
	deferredKind *kind
	// current is the key that is being processed.
	current string
}

func (q *workQueue) add(item workItem) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.queued.Has(item):
		return
	case item.queue.kind == q.deferredKind:
		q.deferred = append(q.deferred, item)
		return
	case item.queue.kind.gvk.Kind == "Deployment":
		q.deployments = append(q.deployments, item)
	default:
		q.items = append(q.items, item)
	}
	q.queued.Insert(item)
}

// pop removes the first item that is not of skippedKinds.
func (q *workQueue) pop(skippedKinds []string) (item workItem, found bool) {
	for _, items := range []*[]workItem{&q.items, &q.deployments} {
		if index := slices.IndexFunc(*items, func(item workItem) bool { return !slices.Contains(skippedKinds, item.queue.kind.gvk.Kind) }); index >= 0 {
			item = (*items)[index]
			copy((*items)[1:], (*items)[:index])
			*items = (*items)[1:]
			q.queued.Delete(item)
			return item, true
		}
	}
	return item, false
}

func (q *workQueue) retry() {
	deferred := q.deferred
	q.deferred = nil
	for _, item := range deferred {
		q.add(item)
	}
}

// controllerQueue is the work queue that one of upstream's controllers sees. Time passes at once in it.
type controllerQueue struct {
	// The controllers call none of the other methods.
	workqueue.TypedRateLimitingInterface[string]
	work *workQueue
	kind *kind
	// process has the controller call Get, and sync that key.
	process func()
}

func (q *controllerQueue) Add(key string)       { q.work.add(workItem{q, key}) }
func (q *controllerQueue) Get() (string, bool)  { return q.work.current, false }
func (*controllerQueue) Done(string)            {}
func (*controllerQueue) Forget(string)          {}
func (*controllerQueue) NumRequeues(string) int { return 0 }

// AddAfter drops a key that a sync adds for itself: that waits for a deadline, which never expires in a simulation.
func (q *controllerQueue) AddAfter(key string, _ time.Duration) {
	if q.work.current != key {
		q.Add(key)
	}
}

func (q *controllerQueue) AddRateLimited(key string) {
	q.work.deferred = append(q.work.deferred, workItem{q, key})
}

// sortEvents removes the order in which the goroutines of one sync ran. It keeps the order of each object's events.
func sortEvents(events []event) {
	slices.SortStableFunc(events, func(a, b event) int { return kube.CompareNames(a.getObject().GetName(), b.getObject().GetName()) })
}
