package recorder

import (
	"math"
	"math/bits"
	"time"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// A pod's budget. Failures stay within failureBytes, and the attempt that succeeds takes at most tableBytes and
// one span with evidence, so a trace stays below the 5 MB at which Tempo cuts it.
const (
	// Past either of these, failures are paced.
	freeRecords, freeBytes = 200, 640 << 10
	failureBytes           = 2_900_000
	// tableBytes holds 5,000 names of 253 bytes with ten scores each.
	tableBytes = 1_520_000

	// horizon is how long what is left must last, at the least.
	horizon = 7 * 24 * time.Hour
	// earlyRecordsPerStep is how many records may come before their time until the wait for one doubles.
	earlyRecordsPerStep = 16
	// maxEvidenceAge keeps a repeat from pointing at a span that a backend no longer has.
	maxEvidenceAge = time.Hour
)

// history is what a pod's trace holds so far. The tracer's lock guards it.
type history struct {
	// failed says that an attempt has.
	failed bool
	// records and bytes count what was submitted, and skipped the attempts since that were not.
	records, bytes, skipped int
	// first and last are when failures were submitted. The last one had this cause and this content.
	first, last    time.Time
	cause, content digest

	// repeats counts the failures in a row that had the cause repeated.
	repeated digest
	repeats  int
	// saidNew says that the last failed cycle differed from the record before it.
	saidNew bool
	// evidence is the last attempt that was submitted whole.
	evidence   int
	evidenceAt time.Time

	// early counts the paced records that came before their time.
	early int
	// deferred is the newest failure, if it waits for its time.
	deferred *failure
}

// failure is an attempt or a hold that asks for room in the trace.
type failure struct {
	records        []schema.Record
	cause, content digest
	// urgent ones may come before their time, even if their cause is the last one's.
	urgent bool
	timer  *time.Timer
}

func (h *history) paced() bool { return h.records >= freeRecords || h.bytes > freeBytes }

// countRepeat is true of the 3rd, 7th, 15th ... failure in a row with one cause, which is recorded whole.
func (h *history) countRepeat(cause digest) (milestone bool) {
	if cause != h.repeated {
		h.repeated = cause
		h.repeats = 0
	}
	h.repeats++
	return h.repeats > 1 && bits.OnesCount(uint(h.repeats+1)) == 1
}

// hasEvidenceFor says that a recent span says all that a cycle would.
func (h *history) hasEvidenceFor(content digest, now time.Time) bool {
	return content == h.content && h.evidence > 0 && now.Sub(h.evidenceAt) < maxEvidenceAge
}

const never = time.Duration(math.MaxInt64)

// spacing is how long a paced failure must follow the last. At that pace what is left would last a week, or as
// long again as the pod has waited, so it never runs out. A new cause may come early.
func (h *history) spacing(f *failure, now time.Time) (wait time.Duration, early bool) {
	size := 0
	for i := range f.records {
		size += f.records[i].Size()
	}
	share := float64(size) / float64(max(1, failureBytes-h.bytes))
	if share > 0.5 {
		return never, false
	}
	wait = time.Duration(share * float64(max(horizon, now.Sub(h.first))))
	earlyWait := (1<<min(h.early/earlyRecordsPerStep, 30) - 1) * time.Second
	if (f.urgent || f.cause != h.cause) && earlyWait < wait && now.Sub(h.last) < wait {
		return earlyWait, true
	}
	return wait, false
}
