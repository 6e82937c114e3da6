package export

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	// batchBytes is far below the 4 MiB that gRPC receivers take.
	batchBytes = 1 << 20
	minBackoff = 250 * time.Millisecond
	maxBackoff = 5 * time.Second
	// maxRetryAfter bounds how long a collector can tell us to stay away.
	maxRetryAfter = time.Minute
)

// pacer decides how large the next request may be, and when it may go.
type pacer struct {
	// limit recovers quickly, up to ceiling. That falls only when a receiver says "too large", and recovers slowly.
	limit, ceiling int
	backoff        time.Duration
	// closing cuts one wait short, for a last try. It is nil afterwards.
	closing <-chan struct{}
}

func newPacer(closing <-chan struct{}) *pacer {
	return &pacer{limit: batchBytes, ceiling: batchBytes, backoff: minBackoff, closing: closing}
}

// follow learns from the reply to a request of so many bytes. It waits after every request of which nothing
// was accepted, retried or not, so that no reply can cause a burst.
func (p *pacer) follow(ctx context.Context, r reply, bytes int) {
	if r.accepted > 0 {
		p.ceiling = min(batchBytes, p.ceiling+p.ceiling/16+1024)
		p.limit = min(p.ceiling, 2*max(p.limit, bytes))
		p.backoff = max(minBackoff, p.backoff/2)
		return
	}
	if r.size != notTooLarge {
		p.limit = min(p.limit, bytes/2)
	}
	if r.size == tooLarge {
		p.ceiling = p.limit
	}
	jittered := p.backoff/2 + rand.N(p.backoff/2)
	select {
	case <-time.After(max(jittered, min(r.after, maxRetryAfter))):
		p.backoff = min(2*p.backoff, maxBackoff)
	case <-p.closing:
		p.closing = nil
		p.backoff = minBackoff
	case <-ctx.Done():
	}
}
