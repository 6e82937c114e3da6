package tracestore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Kind is a backend's product.
type Kind string

// The backends.
const (
	Jaeger Kind = "jaeger"
	Tempo  Kind = "tempo"
)

const maxConcurrentRequests = 8

// Config is the address and the credentials of a backend. It has none of the cluster's credentials.
type Config struct {
	Kind    Kind
	URL     url.URL
	Headers http.Header
	TLS     *tls.Config
	Timeout time.Duration
	// Service and Since narrow searches.
	Service string
	Since   time.Duration
}

// Backend is a client of Jaeger or Tempo.
type Backend struct {
	Config
	client *http.Client
	// usesLegacySearch is set once only Jaeger's older search has answered.
	usesLegacySearch atomic.Bool
}

// New makes no request.
func New(config Config) *Backend {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.MaxIdleConnsPerHost = config.TLS, maxConcurrentRequests
	return &Backend{Config: config, client: &http.Client{
		Transport: transport, Timeout: config.Timeout,
		// A redirect would send the headers to another URL, which is usually a login page.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Address is the URL without credentials.
func (b *Backend) Address() *url.URL {
	address := b.URL
	address.User, address.RawQuery = nil, ""
	return &address
}

// Link returns the URL of the trace id, opened on span. Tempo has no UI, so for it this is the URL of the API.
func (b *Backend) Link(id schema.TraceID, span schema.SpanID) string {
	if b.Kind == Tempo {
		return b.Address().JoinPath(b.getTracePath(id)).String()
	}
	return b.Address().JoinPath("trace", id.String()).String() + "?uiFind=" + span.String()
}

func (b *Backend) getTracePath(id schema.TraceID) string {
	if b.Kind == Tempo {
		return "api/v2/traces/" + id.String()
	}
	return "api/v3/traces/" + id.String()
}

// GetTrace returns nil if the backend has no spans of the scheduler under id.
func (b *Backend) GetTrace(ctx context.Context, id schema.TraceID) (*schema.Trace, error) {
	var query url.Values
	if b.Kind != Tempo {
		// Else Jaeger adjusts the trace for its UI, and its memory store does that to the stored spans, with no lock.
		query = url.Values{"raw_traces": {"true"}}
	}
	text, err := b.get(ctx, b.getTracePath(id), query, "result", "trace", "metrics", "resourceSpans", "batches", "data")
	if text == nil {
		return nil, err
	}
	traces, err := Parse(bytes.NewReader(text))
	if index := slices.IndexFunc(traces, func(t *schema.Trace) bool { return t.ID == id }); index >= 0 {
		return traces[index], nil
	}
	return nil, err
}

// VisitTraces fetches ids concurrently, and calls visit for one at a time. trace is nil if there is none, or if readErr,
// which wraps ErrUnreadable, is set. Any other error ends the call.
func (b *Backend) VisitTraces(ctx context.Context, ids []schema.TraceID, visit func(index int, trace *schema.Trace, readErr error)) error {
	var mutex sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentRequests)
	for i := 0; i < len(ids) && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			trace, err := b.GetTrace(groupCtx, ids[i])
			if err != nil && !errors.Is(err, ErrUnreadable) {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			visit(i, trace, err)
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// errOtherAPI is a response that is not from the requested API, but from a gateway, a UI or another version.
var errOtherAPI = errors.New("does not answer")

// get returns nil if the backend has no such trace. The response must have one of fields, or be an empty object.
func (b *Backend) get(ctx context.Context, path string, query url.Values, fields ...string) ([]byte, error) {
	target := b.URL.JoinPath(path)
	target.RawQuery = strings.Trim(b.URL.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, b.Headers)
	request.Header.Set("Accept", "application/json")
	response, err := b.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, b.Address(), failed.Err) // The url.Error would repeat the URL.
	}
	defer response.Body.Close()
	otherAPI := fmt.Errorf("%w: %s %w as %s's API does", ErrUnreachable, b.Address(), errOtherAPI, b.Kind)
	isHTML := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
	if response.StatusCode == http.StatusOK && !isHTML {
		text, err := readLimited(response.Body)
		if err == nil && hasUnexpectedShape(text, fields) {
			return nil, otherAPI
		}
		return text, err
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("%w at %s: %s", ErrDenied, b.Address(), response.Status)
	case code/100 == 3:
		return nil, fmt.Errorf("%w at %s: it redirects, perhaps to a login or to https", ErrDenied, b.Address())
	case code == http.StatusNotFound && b.Kind == Jaeger && isJaegerNotFound(body):
		return nil, nil // Tempo returns an empty trace instead.
	case code == http.StatusOK:
		return nil, otherAPI
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed || code == http.StatusNotImplemented:
		return nil, fmt.Errorf("%w: %s for %s", otherAPI, response.Status, "/"+path)
	case isHTML:
		return nil, fmt.Errorf("%w at %s: %s", ErrUnreachable, b.Address(), response.Status)
	default:
		return nil, fmt.Errorf("%w at %s: %s: %s", ErrUnreachable, b.Address(), response.Status, strings.TrimSpace(string(body)))
	}
}

// isJaegerNotFound distinguishes Jaeger's own 404 from that of a gateway, which is often JSON too.
func isJaegerNotFound(body []byte) bool {
	var reply struct{ Error struct{ HTTPCode int } }
	return json.Unmarshal(body, &reply) == nil && reply.Error.HTTPCode == http.StatusNotFound
}

// hasUnexpectedShape reports whether text is not a JSON object, or has only keys that are not in fields. Malformed JSON
// inside an object is left for the decoder to report.
func hasUnexpectedShape(text []byte, fields []string) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if start, _ := decoder.ReadToken(); start.Kind() != jsontext.KindBeginObject {
		return true
	}
	hasOthers := false
	for decoder.PeekKind() != jsontext.KindEndObject {
		name, err := decoder.ReadToken()
		if err != nil || slices.Contains(fields, name.String()) || decoder.SkipValue() != nil {
			return false
		}
		hasOthers = true
	}
	return hasOthers
}
