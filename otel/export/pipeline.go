// Package export takes records without waiting, and keeps them in a queue that is capped in bytes. In the
// background, it makes a batch at a time into spans and sends them, through OpenTelemetry's SDK.
package export

import (
	"context"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// QueueBytes caps the records, in OTLP and in memory. It holds two minutes of 100 pods a second at level top.
	QueueBytes = 32 << 20
	// wakeBytes is how much must be waiting to be worth a request before its time.
	wakeBytes = 512 << 10
	// logEvery spaces out repeats of an error.
	logEvery = 30 * time.Second
)

// Stats is a snapshot in which Created = Exported + Queued + all Dropped.
type Stats struct {
	Created, Exported, Queued int
	Dropped                   Drops
	ExportedBytes, QueueBytes int
	FailedRequests            int
}

// Drops counts lost spans by cause.
type Drops struct{ QueueFull, Refused, Panic int }

// Pipeline is safe for concurrent use.
type Pipeline struct {
	// These belong to sendLoop.
	maker    *SpanMaker
	sender   *sender
	panicked func(value any, stack []byte)

	// mu is never held while encoding, sending or logging.
	mu    sync.Mutex
	queue queue
	stats Stats

	wakeSender, wakeShedLog chan struct{}
	// closing asks sendLoop to send what is left, abort to give up, and stopped says that it has returned.
	closing, stopped chan struct{}
	abort            context.CancelFunc
	closeOnce        sync.Once
}

// New starts a pipeline, which does not connect yet. Panics in the background go to panicked.
func New(config Config, source schema.Source, panicked func(value any, stack []byte)) (*Pipeline, error) {
	maker := NewSpanMaker(source, config.Resource)
	sender, err := newSender(config, source.Schedtrace)
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancel(context.Background())
	p := &Pipeline{
		maker: maker, sender: sender, panicked: panicked,
		queue:      queue{limit: QueueBytes},
		wakeSender: make(chan struct{}, 1), wakeShedLog: make(chan struct{}, 1),
		closing: make(chan struct{}), stopped: make(chan struct{}), abort: abort,
	}
	go p.sendLoop(ctx, config.Delay)
	go p.logShedding(ctx)
	return p, nil
}

// Submit never waits. With no room, the spans that are worth least are dropped and counted.
func (p *Pipeline) Submit(record schema.Record) {
	e := &entry{record: record}
	spans := e.unsettled()
	e.record.Measure() // Before the lock is taken.

	p.mu.Lock()
	defer p.mu.Unlock()
	shed := p.queue.add(e)
	p.stats.Created += spans
	p.stats.Queued += spans - shed
	p.stats.Dropped.QueueFull += shed
	if shed > 0 {
		wake(p.wakeShedLog)
	}
	if p.queue.bytes > wakeBytes {
		wake(p.wakeSender)
	}
}

// Stats returns the counters.
func (p *Pipeline) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.QueueBytes = p.queue.bytes
	return stats
}

// Pressured reports that the queue is half full, and that records should be small.
func (p *Pipeline) Pressured() bool { return p.Stats().QueueBytes > QueueBytes/2 }

// Close sends what is queued, until ctx ends. It logs what is left.
func (p *Pipeline) Close(ctx context.Context) {
	p.closeOnce.Do(func() {
		defer p.abort()
		close(p.closing)
		select {
		case <-p.stopped:
		case <-ctx.Done():
		}
		if lost := p.Stats().Queued; lost > 0 {
			klog.ErrorS(nil, "Exiting with spans that could not be exported in time", "spans", lost)
		}
	})
}

func wake(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// logShedding has its own goroutine, since Submit must not wait for the log, and a request may hang.
func (p *Pipeline) logShedding(ctx context.Context) {
	reported := 0
	for {
		select {
		case <-p.wakeShedLog:
		case <-ctx.Done():
			return
		}
		if dropped := p.Stats().Dropped.QueueFull; dropped > reported {
			klog.ErrorS(nil, "The trace queue is full, so spans are being dropped, details first", "spans", dropped-reported)
			reported = dropped
		}
		select {
		case <-time.After(logEvery):
		case <-ctx.Done():
			return
		}
	}
}
