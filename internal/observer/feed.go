package observer

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// feed is the changes of one kind, and whether they are known to be complete.
type feed struct {
	kind     schema.GroupVersionKind
	arrivals chan<- *change

	// These belong to the observer's goroutine.
	queue []*change
	// byObject has the same changes, but for lists.
	byObject map[types.UID][]*change
	// listed says that the sandbox has had a first list.
	listed bool

	mu sync.Mutex
	// wholeSince is when the last gap ended. It is zero before the first list.
	wholeSince time.Time
	// brokenAt is zero while a watch is open.
	brokenAt time.Time
}

// broke notes the end of a watch.
func (f *feed) broke() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.brokenAt.IsZero() {
		f.brokenAt = time.Now()
	}
}

// resumed notes a new watch. The server ends each after some minutes, and one that follows at once leaves no gap.
func (f *feed) resumed() {
	f.mu.Lock()
	brokenAt := f.brokenAt
	f.mu.Unlock()
	f.mend(!brokenAt.IsZero() && time.Since(brokenAt) > settle)
}

func (f *feed) mend(afterGap bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.brokenAt = time.Time{}
	if !afterGap {
		return
	}
	if !f.wholeSince.IsZero() {
		gaps.WithLabelValues(f.kind.Kind).Inc()
	}
	f.wholeSince = time.Now()
}

// wholeAt says that nothing from before that time is known to be missing. A watch needs a moment to catch up.
func (f *feed) wholeAt(at time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.listed && at.Sub(f.wholeSince) >= settle && (f.brokenAt.IsZero() || f.brokenAt.After(at))
}
