package export

import (
	"container/list"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
)

func entriesOf(l *list.List) (entries []*entry) {
	for element := l.Front(); element != nil; element = element.Next() {
		entries = append(entries, element.Value.(*entry))
	}
	return entries
}

// spansByWorth counts the waiting spans, in the order in which they are to be shed.
func spansByWorth(entries []*entry) (spans [4]int) {
	for _, e := range entries {
		if e.record.Requested {
			spans[0] += e.record.Spans() - 1
		} else {
			spans[1] += e.record.Spans() - 1
		}
		if e.record.Failure {
			spans[3]++
		} else {
			spans[2]++
		}
	}
	return spans
}

func TestQueueShedsWhatIsWorthLeast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	q := queue{limit: 40_000}
	waiting := func() []*entry { return slices.Concat(entriesOf(&q.failures), entriesOf(&q.successes)) }
	var everShed [4]int
	for i := range 5000 {
		e := &entry{record: withPhases(random.IntN(4), random.IntN(600))}
		e.record.Cycle.Attempt = i
		e.record.Failure = random.IntN(2) == 0
		e.record.Requested = random.IntN(2) == 0
		before := spansByWorth(append(waiting(), e))
		shed := q.add(e)

		cheaperLeft := false
		for worth, kept := range spansByWorth(waiting()) {
			if cheaperLeft && kept < before[worth] {
				t.Fatalf("spans of worth %d were shed while cheaper ones are left", worth)
			}
			cheaperLeft = cheaperLeft || kept > 0
			everShed[worth] += before[worth] - kept
			shed -= before[worth] - kept
		}
		bytes := 0
		for _, e := range waiting() {
			bytes += e.bytes()
		}
		if shed != 0 || bytes != q.bytes || bytes > q.limit {
			t.Fatalf("the queue holds %d bytes and counts %d, and its count of shed spans is off by %d", bytes, q.bytes, shed)
		}

		all := waiting()
		taken := q.take(random.IntN(4000))
		if len(taken) == 0 || !slices.Equal(taken, all[:len(taken)]) {
			t.Fatal("a batch does not start with the oldest failures")
		}
		if random.IntN(2+i/100%2*20) == 0 {
			for _, e := range taken {
				q.release(e)
			}
		} else {
			q.putBack(taken)
		}
		for _, records := range []*list.List{&q.successes, &q.failures} {
			if !slices.IsSortedFunc(entriesOf(records), func(a, b *entry) int { return a.record.Cycle.Attempt - b.record.Cycle.Attempt }) {
				t.Fatal("the records are out of order")
			}
		}
	}
	if slices.Contains(everShed[:], 0) {
		t.Errorf("some kind of span was never shed: %v", everShed)
	}
}

func TestQueueShedsTheRestOfARecordThatIsPartlySent(t *testing.T) {
	started := &entry{record: withPhases(3, 1000), settled: 2}
	q := queue{limit: started.bytes()}
	q.add(started)
	next := &entry{record: hold(10)}
	if shed := q.add(next); shed != 2 || q.bytes != next.bytes() {
		t.Errorf("%d spans were shed, and %d bytes are left", shed, q.bytes)
	}
}

func TestQueueHoldsTwoMinutesOfPlacedPods(t *testing.T) {
	q := queue{limit: QueueBytes}
	for pods := range 120 * 100 {
		for _, record := range placedPod(schema.Top) {
			if q.add(&entry{record: record}) > 0 {
				t.Fatalf("the queue is full after %d pods", pods)
			}
		}
	}
}

func liveHeap() int {
	// A sync.Pool is emptied by the second collection.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestQueueCapHoldsForTheRealHeap(t *testing.T) {
	for name, records := range map[string]func() []schema.Record{
		"top":    func() []schema.Record { return placedPod(schema.Top) },
		"detail": func() []schema.Record { return placedPod(schema.Detail) },
		"full":   func() []schema.Record { return placedPod(schema.Full) },
		"small tables in large ones' memory": func() []schema.Record {
			record := withPhases(0, 0)
			record.Cycle.Ranking = &schema.Ranking{Plugins: plugins, Rows: []schema.Row{{Node: "a"}}}
			record.Table = record.Cycle.Ranking.Grow(5000)
			return []schema.Record{record}
		},
	} {
		before := liveHeap()
		q := &queue{limit: QueueBytes / 4}
		for shed := 0; shed == 0; {
			for _, record := range records() {
				shed += q.add(&entry{record: record})
			}
		}
		heap := liveHeap() - before
		t.Logf("%s: %d records are charged %d bytes, and take %d", name, q.successes.Len(), q.bytes, heap)
		if heap > q.limit+q.limit/10 {
			t.Errorf("%s: the heap grew by %d bytes, and the cap is %d", name, heap, q.limit)
		}
	}
}
