package export

import (
	"context"
	"runtime/debug"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/schedtrace/schedtrace/otel/narrate"
)

// batch is the spans of one request.
type batch struct {
	parts []part
	spans []sdktrace.ReadOnlySpan
	// bytes is an upper bound.
	bytes int
}

// part is so many of an entry's spans, from the first that is not settled.
type part struct {
	*entry
	spans int
}

// sendLoop empties the queue once every delay, when much is waiting, and at the end.
func (p *Pipeline) sendLoop(ctx context.Context, delay time.Duration) {
	defer close(p.stopped)
	defer p.sender.close()
	ticker := time.NewTicker(delay)
	defer ticker.Stop()
	pace := newPacer(p.closing)
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-p.wakeSender:
		case <-p.closing:
			if p.Stats().Queued == 0 {
				return
			}
		}
		for more := true; more && ctx.Err() == nil; {
			more = p.sendBatch(ctx, pace)
		}
	}
}

// sendBatch reports whether spans that were due are left. Those that came meanwhile wait for their turn,
// or else a steady trickle of pods would cost a request each.
func (p *Pipeline) sendBatch(ctx context.Context, pace *pacer) (more bool) {
	p.mu.Lock()
	taken := p.queue.take(pace.limit)
	more = !p.queue.empty()
	p.mu.Unlock()

	b := p.makeBatch(taken, pace.limit)
	if len(b.spans) == 0 {
		return more
	}
	var r reply
	if !p.guard(func() { r = p.sender.send(ctx, b.spans) }) {
		for _, part := range b.parts {
			p.dropAfterPanic(part.entry)
		}
		return more
	}
	returned := p.settle(b, r)
	pace.follow(ctx, r, b.bytes)
	return more || returned
}

func (p *Pipeline) makeBatch(taken []*entry, limit int) batch {
	b := batch{parts: make([]part, 0, len(taken)), spans: make([]sdktrace.ReadOnlySpan, 0, len(taken))}
	for _, e := range taken {
		ok := p.guard(func() {
			if !e.narrated {
				narrate.Finish(e.record)
				e.narrated = true
			}
			spans, bytes := e.nextSpans(limit)
			b.spans = p.maker.Append(b.spans, &e.record, e.settled, e.settled+spans)
			b.parts = append(b.parts, part{entry: e, spans: spans})
			b.bytes += bytes
		})
		if !ok {
			p.dropAfterPanic(e)
		}
	}
	return b
}

// nextSpans counts the unsettled spans that fit in limit. The first always does.
func (e *entry) nextSpans(limit int) (spans, bytes int) {
	if e.settled == 0 && e.record.Size() <= limit {
		return e.unsettled(), e.record.Size()
	}
	for spans < e.unsettled() {
		size := e.record.SpanSize(e.settled + spans)
		if spans > 0 && bytes+size > limit {
			break
		}
		spans++
		bytes += size
	}
	return spans, bytes
}

// settle counts what came of a batch, and reports whether any of it went back to the queue.
func (p *Pipeline) settle(b batch, r reply) (returned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.err != nil {
		p.stats.FailedRequests++
	}
	if !r.retry {
		p.stats.Queued -= len(b.spans)
		p.stats.Exported += r.accepted
		p.stats.Dropped.Refused += len(b.spans) - r.accepted
		p.stats.ExportedBytes += r.acceptedBytes
	}
	var unfinished []*entry
	for _, part := range b.parts {
		if !r.retry {
			part.settled += part.spans
		}
		// If its size is the cause after all, this span must not hold up the others for ever.
		part.yields = r.size == maybeTooLarge && len(b.spans) == 1
		if part.unsettled() > 0 {
			unfinished = append(unfinished, part.entry)
		} else {
			p.queue.release(part.entry)
		}
	}
	p.queue.putBack(unfinished)
	return len(unfinished) > 0
}

// guard reports whether work returned. A panic must not end the scheduler.
func (p *Pipeline) guard(work func()) (ok bool) {
	defer func() {
		if value := recover(); value != nil {
			p.panicked(value, debug.Stack())
		}
	}()
	work()
	return true
}

func (p *Pipeline) dropAfterPanic(e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Queued -= e.unsettled()
	p.stats.Dropped.Panic += e.unsettled()
	p.queue.release(e)
}
