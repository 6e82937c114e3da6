// Package observer follows a cluster's scheduler through the API, and explains each of its outcomes by a run of the
// sandbox on the state just before.
//
// Watches (watch.go) fill a backlog, which puts their changes in one order (backlog.go). One goroutine takes them
// from there, finds the outcome that each shows (pods.go), explains it (explain.go), and only then applies it.
package observer

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/sandbox"
)

// tidyEvery is how often what has waited in vain is given up.
const tidyEvery = 250 * time.Millisecond

type observer struct {
	follower *sandbox.Follower
	records  *recorder.Tracer
	backlog  *backlog
	// schedulerNames are those of the configuration. Pods of others only take room.
	schedulerNames sets.Set[string]
	// caveats hold for every record.
	caveats []string
	// ready is set once the cluster has been read.
	ready    atomic.Bool
	errorLog rate.Sometimes

	waiting map[types.UID]*waitingPod
	// turns has the waiting pods in the order in which they entered the scheduler's queue. Patience is maxOvertake.
	turns    []*waitingPod
	patience time.Duration
	// unexplained are the waiting pods whose failure was skipped.
	unexplained sets.Set[types.UID]
	preemptions preemptions
	claims      claimHistory
}

func newObserver(follower *sandbox.Follower, records *recorder.Tracer, assumed report.Assumptions) *observer {
	return &observer{
		follower:       follower,
		records:        records,
		backlog:        newBacklog(),
		schedulerNames: sets.New(assumed.Profiles...),
		caveats:        assumed.FormatCaveats(),
		errorLog:       rate.Sometimes{Interval: time.Minute},
		waiting:        map[types.UID]*waitingPod{},
		patience:       maxOvertake,
		unexplained:    sets.New[types.UID](),
		preemptions:    newPreemptions(),
		claims:         claimHistory{},
	}
}

func (o *observer) run(ctx context.Context) {
	var tidied time.Time
	for ctx.Err() == nil {
		now := time.Now()
		c, wait := o.backlog.next(now)
		if now.Sub(tidied) >= tidyEvery {
			tidied = now
			o.tidy(c, now)
		}
		if c != nil {
			o.handle(c)
		} else if !o.catchUp(now) {
			o.sleep(ctx, wait)
		}
	}
}

// sleep takes how long the first change has to settle, or 0 if there is none.
func (o *observer) sleep(ctx context.Context, wait time.Duration) {
	if wait > 0 {
		time.Sleep(min(wait, tidyEvery))
		return
	}
	select {
	case c := <-o.backlog.arrivals:
		o.backlog.add(c)
	case <-time.After(tidyEvery):
	case <-ctx.Done():
	}
}

// tidy takes the change that is next, or nil.
func (o *observer) tidy(next *change, now time.Time) {
	defer o.records.RecoverPanic()
	reached, lag := now.Add(-settle), time.Duration(0)
	if next != nil {
		reached, lag = next.seen, now.Sub(next.seen)
	}
	backlogChanges.Set(float64(o.backlog.size()))
	lagSeconds.Set(lag.Seconds())
	if o.backlog.wholeAt(now) {
		o.ready.Store(true)
	}
	o.forgetTurns()
	o.giveUpOnPreemptors(reached)
	o.claims.expire(reached)
}

// catchUp explains one failure that was skipped, if the sandbox is up to date.
func (o *observer) catchUp(now time.Time) (didSomething bool) {
	if len(o.unexplained) == 0 || !o.backlog.wholeAt(now.Add(-settle)) {
		return false
	}
	defer o.records.RecoverPanic()
	uid, _ := o.unexplained.PopAny()
	o.explainLate(o.waiting[uid], now.Add(-settle))
	return true
}

func (o *observer) handle(c *change) {
	defer o.records.RecoverPanic()
	if c.kind == relisted {
		o.replace(c)
		return
	}
	if pod, ok := c.object.(*v1.Pod); ok {
		o.podChanged(c, pod)
		return
	}
	if c.isGone() {
		o.follower.Delete(c.object)
		return
	}
	if c.isWatched() {
		o.claims.note(o.follower.Stored(c.object), c.object, c.seen)
	}
	o.follower.Apply(c.object)
}

// replace makes the sandbox's objects of one kind those of a list.
func (o *observer) replace(c *change) {
	listed := make(map[cache.ObjectName]types.UID, len(c.list))
	for _, object := range c.list {
		listed[cache.MetaObjectToName(object)] = object.GetUID()
	}
	for _, stored := range o.follower.OfKind(c.feed.kind) {
		if listed[cache.MetaObjectToName(stored)] != stored.GetUID() {
			o.handle(&change{feed: c.feed, kind: notInList, object: stored, seen: c.seen})
		}
	}
	for _, object := range c.list {
		o.handle(&change{feed: c.feed, kind: inList, object: object, seen: c.seen})
	}
	c.feed.listed = true
}
