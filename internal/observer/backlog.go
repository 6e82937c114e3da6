package observer

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	// settle is how long a change waits for earlier ones that come on other watches.
	settle = 500 * time.Millisecond
	// Past either of these, changes are applied and their outcomes skipped, which is far quicker.
	maxBacklog = 10_000
	maxLag     = 30 * time.Second
	// lookahead bounds the search among the changes that are not due yet.
	lookahead = 1024
)

type changeKind int

const (
	updated changeKind = iota
	deleted
	// relisted has all objects of its kind, of which each is then handled as inList or notInList.
	relisted
	inList
	notInList
)

// change is one event of a watch.
type change struct {
	feed   *feed
	kind   changeKind
	object sandbox.Object
	list   []sandbox.Object
	// version is the resource version, and seen the time of arrival.
	version uint64
	seen    time.Time
}

func (c *change) isGone() bool { return c.kind == deleted || c.kind == notInList }

// isWatched says that nothing happened to the object between its last change and this one.
func (c *change) isWatched() bool { return c.kind == updated || c.kind == deleted }

// backlog puts the changes of all kinds in one order. Only arrivals is for other goroutines than the observer's.
// It holds a little over twice maxBacklog at most.
type backlog struct {
	arrivals chan *change
	feeds    []*feed
	queued   int
}

func newBacklog() *backlog { return &backlog{arrivals: make(chan *change, maxBacklog)} }

func (b *backlog) newFeed(kind schema.GroupVersionKind) *feed {
	f := &feed{kind: kind, arrivals: b.arrivals, byObject: map[types.UID][]*change{}}
	b.feeds = append(b.feeds, f)
	return f
}

func (b *backlog) size() int { return b.queued + len(b.arrivals) }

func (b *backlog) add(c *change) {
	c.feed.queue = append(c.feed.queue, c)
	if c.object != nil {
		c.feed.byObject[c.object.GetUID()] = append(c.feed.byObject[c.object.GetUID()], c)
	}
	b.queued++
}

func (b *backlog) collect() {
	for b.queued <= maxBacklog && len(b.arrivals) > 0 {
		b.add(<-b.arrivals)
	}
}

// next returns the first change if one has settled. Otherwise it says how long that will take, or 0 if there is none.
//
// Each kind keeps the order of its watch. Between kinds the resource version decides, which is etcd's own order. A
// cluster may keep some kinds in another etcd, so it decides only among changes that came at about the same time.
func (b *backlog) next(now time.Time) (first *change, wait time.Duration) {
	b.collect()
	for _, f := range b.feeds {
		if len(f.queue) > 0 && (first == nil || f.queue[0].seen.Before(first.seen)) {
			first = f.queue[0]
		}
	}
	if first == nil {
		return nil, 0
	}
	due := first.seen.Add(settle)
	if due.After(now) && b.queued <= maxBacklog {
		return nil, due.Sub(now)
	}
	for _, f := range b.feeds {
		if len(f.queue) > 0 && f.queue[0].seen.Before(due) && f.queue[0].version < first.version {
			first = f.queue[0]
		}
	}
	b.remove(first)
	return first, 0
}

// remove is quick near the front of a feed.
func (b *backlog) remove(c *change) {
	queue := c.feed.queue
	at := slices.Index(queue, c)
	copy(queue[1:], queue[:at])
	queue[0] = nil
	c.feed.queue = queue[1:]
	if c.object != nil {
		removeFrom(c.feed.byObject, c.object.GetUID(), func(other *change) bool { return other == c })
	}
	b.queued--
}

// removeFrom leaves no empty list behind.
func removeFrom[K comparable, T any](lists map[K][]T, key K, remove func(T) bool) {
	lists[key] = slices.DeleteFunc(lists[key], remove)
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// await returns an object's next change, or nil if none has come by the deadline or the backlog is full.
func (b *backlog) await(f *feed, uid types.UID, deadline time.Time) *change {
	b.collect()
	for len(f.byObject[uid]) == 0 {
		if b.queued > maxBacklog {
			return nil
		}
		select {
		case c := <-b.arrivals:
			b.add(c)
		case <-time.After(time.Until(deadline)):
			return nil
		}
	}
	return f.byObject[uid][0]
}

// following returns the next changes of the same watch. They hold until the backlog changes.
func (c *change) following() []*change {
	queue := c.feed.queue[:min(lookahead, len(c.feed.queue))]
	if end := slices.IndexFunc(queue, func(later *change) bool { return later.kind == relisted }); end >= 0 {
		return queue[:end]
	}
	return queue
}

// wholeAt says that no kind is known to have had a gap around that time, or since.
func (b *backlog) wholeAt(at time.Time) bool {
	return !slices.ContainsFunc(b.feeds, func(f *feed) bool { return !f.wholeAt(at) })
}

// reasonToSkip is empty if the outcome that a change shows can be explained.
func (b *backlog) reasonToSkip(c *change) skip {
	switch {
	case !c.isWatched() || !b.wholeAt(c.seen):
		return gap
	case b.size() > maxBacklog || time.Since(c.seen) > maxLag:
		return behind
	}
	return ""
}
