package observer

import (
	"context"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// watchSource fills a feed until ctx ends. It has no informer, whose handlers would not tell a list from a watch.
func watchSource(ctx context.Context, source *cluster.ListWatch, f *feed) {
	listWatch := &cache.ListWatch{
		ListWithContextFunc: source.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			opened, err := source.WatchWithContext(ctx, options)
			if err != nil {
				f.broke()
				return nil, err
			}
			if options.SendInitialEvents == nil { // Otherwise it is a list, and Replace follows.
				f.resumed()
			}
			return reportingWatch{opened, sync.OnceFunc(f.broke)}, nil
		},
	}
	store := &feedStore{feed: f, strip: source.Strip, done: ctx.Done()}
	cache.NewReflectorWithOptions(listWatch, nil, store, cache.ReflectorOptions{Name: source.Kind.Kind}).RunWithContext(ctx)
}

// reportingWatch tells when a reflector is done with it.
type reportingWatch struct {
	watch.Interface
	ended func()
}

func (w reportingWatch) Stop() {
	w.ended()
	w.Interface.Stop()
}

// feedStore is a cache.TransformingStore that keeps nothing.
type feedStore struct {
	feed  *feed
	strip func(runtime.Object) (sandbox.Object, error)
	done  <-chan struct{}
}

func (s *feedStore) Add(object any) error    { return s.watched(object, false) }
func (s *feedStore) Update(object any) error { return s.watched(object, false) }
func (s *feedStore) Delete(object any) error { return s.watched(object, true) }
func (s *feedStore) Resync() error           { return nil }

// Transformer keeps a list that is streamed from being held whole.
func (s *feedStore) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.strip(object.(runtime.Object)) }
}

func (s *feedStore) Replace(objects []any, _ string) error {
	list := &change{kind: relisted, list: make([]sandbox.Object, len(objects))}
	for i, object := range objects {
		stripped, err := s.strip(object.(runtime.Object))
		if err != nil {
			return err
		}
		list.list[i] = stripped
		objects[i] = nil // It may be freed.
	}
	s.send(list)
	s.feed.mend(true)
	return nil
}

func (s *feedStore) watched(object any, isGone bool) (err error) {
	c := &change{kind: updated}
	if isGone {
		c.kind = deleted
	}
	// One that is no number gives 0, and so goes first among those that came with it.
	c.version, _ = strconv.ParseUint(object.(metav1.Object).GetResourceVersion(), 10, 64)
	if c.object, err = s.strip(object.(runtime.Object)); err == nil {
		s.send(c)
	}
	return err
}

// send waits if the backlog is full. What the server holds back meanwhile seems new when it comes, so that is a gap.
func (s *feedStore) send(c *change) {
	c.feed = s.feed
	c.seen = time.Now()
	select {
	case s.feed.arrivals <- c:
		return
	default:
	}
	s.feed.broke()
	select {
	case s.feed.arrivals <- c:
		s.feed.mend(true)
	case <-s.done:
	}
}
