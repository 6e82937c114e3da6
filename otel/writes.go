package otel

import (
	"errors"
	"net/http"
	"sync/atomic"
)

var errExiting = errors.New("not sent, because this scheduler no longer leads and is exiting")

// writeGate stops a scheduler's writes to the API server when it stops leading. Stock exits at that point, but
// we first flush, and asynchronous preemption would go on deleting pods beside the next leader.
type writeGate struct{ closed atomic.Bool }

func (g *writeGate) close() { g.closed.Store(true) }

func (g *writeGate) wrap(next http.RoundTripper) http.RoundTripper {
	return gatedTransport{gate: g, next: next}
}

type gatedTransport struct {
	gate *writeGate
	next http.RoundTripper
}

func (t gatedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || !t.gate.closed.Load() {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close() // A RoundTripper must, also when it fails.
	}
	return nil, errExiting
}

// WrappedRoundTripper lets client-go reach the transport, to cancel requests and close connections.
func (t gatedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
