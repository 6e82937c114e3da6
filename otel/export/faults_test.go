package export

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/schedtrace/schedtrace/test/collector"
)

// scripted is a receiver without a network, for tests in which time is simulated.
type scripted struct {
	otlptrace.Client
	answer   func(bytes int) error
	requests []time.Time
}

func (s *scripted) UploadTraces(_ context.Context, resources []*tracepb.ResourceSpans) error {
	s.requests = append(s.requests, time.Now())
	return s.answer(proto.Size(&tracepb.TracesData{ResourceSpans: resources}))
}

// startScripted runs within a synctest bubble.
func startScripted(t *testing.T, answer func(bytes int) error) (*testPipeline, *scripted) {
	t.Helper()
	config := configFor(HTTP, "127.0.0.1:1")
	config.Delay = time.Second
	p := start(t, config)
	receiver := &scripted{answer: answer}
	synctest.Wait()
	p.sender.exporter = otlptrace.NewUnstarted(receiver)
	return p, receiver
}

// trickle submits 100 records a second, every other one a failure.
func (p *testPipeline) trickle(seconds int) (spans int) {
	for i := range 100 * seconds {
		record := hold(200)
		record.Failure = i%2 == 0
		p.Submit(record)
		time.Sleep(10 * time.Millisecond)
	}
	return 100 * seconds
}

func TestNoReplyCausesABurst(t *testing.T) {
	for name, test := range map[string]struct {
		answer   error
		lossless bool
	}{
		"exhausted":           {status.Error(codes.ResourceExhausted, "RATE_LIMITED: ingestion rate limit exceeded while adding 900 bytes"), true},
		"unavailable":         {status.Error(codes.Unavailable, "down"), true},
		"too many requests":   {&httpError{status: http.StatusTooManyRequests}, true},
		"a date that is past": {&httpError{status: http.StatusServiceUnavailable, retryAfter: -time.Hour}, true},
		"no answer":           {errors.New("connection reset"), true},
		"always too large":    {&httpError{status: http.StatusRequestEntityTooLarge}, false},
		"wrong credentials":   {status.Error(codes.Unauthenticated, "no"), false},
		"all spans rejected":  {&partialSuccess{rejected: 1e9}, false},
		"a web page":          {&httpError{status: http.StatusOK}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				recovery := time.Now().Add(time.Minute)
				failed := 0
				p, _ := startScripted(t, func(int) error {
					if time.Now().Before(recovery) {
						failed++
						return test.answer
					}
					return nil
				})
				spans := p.trickle(60)
				got := p.finish()
				// Five waits grow to the longest, which is at least 2.5 s.
				if failed > 5+24 || got.Exported+got.Dropped.Refused != spans || test.lossless != (got.Exported == spans) {
					t.Errorf("%d requests failed in a minute, and the counts are %+v", failed, got)
				}
			})
		})
	}
}

func TestTrickleCostsOneRequestEachDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, receiver := startScripted(t, func(int) error {
			time.Sleep(50 * time.Millisecond) // Five records arrive meanwhile.
			return nil
		})
		spans := p.trickle(10)
		if got := p.finish(); got.Exported != spans || len(receiver.requests) < 10 || len(receiver.requests) > 11 {
			t.Errorf("%d requests gave %+v", len(receiver.requests), got)
		}
	})
}

func TestReceiverSetsTheWaitWithinALimit(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{20 * time.Second: 20 * time.Second, time.Hour: maxRetryAfter} {
		synctest.Test(t, func(t *testing.T) {
			p, receiver := startScripted(t, func(int) error { return &httpError{status: http.StatusTooManyRequests, retryAfter: asked} })
			p.trickle(70)
			p.finish()
			if got := receiver.requests[1].Sub(receiver.requests[0]); got != want {
				t.Errorf("asked for %s, the sender waits %s", asked, got)
			}
		})
	}
}

func TestSizeLimitInUnknownWordsHoldsUpOnlyTheLargeSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := startScripted(t, func(bytes int) error {
			if bytes > 3000 {
				return status.Error(codes.ResourceExhausted, "no")
			}
			return nil
		})
		large := hold(2000)
		large.Failure = true
		p.Submit(large)
		for range 20 {
			p.Submit(hold(10))
		}
		if got := p.finish(); got.Exported != 20 || got.Queued != 1 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestSizeLimitsAreToldFromThrottling(t *testing.T) {
	for message, want := range map[string]sizeVerdict{
		"grpc: received message larger than max (8356 vs. 2000)":                      tooLarge,
		"grpc: received message after decompression larger than max (5 vs. 4)":        tooLarge,
		"gRPC message exceeds maximum size 4194304: 5000000":                          tooLarge,
		"Error, decoded message length too large: found 5 bytes":                      tooLarge,
		"RATE_LIMITED: batch size (966953 bytes) exceeds ingestion limit (local: 5)":  tooLarge,
		"RATE_LIMITED: ingestion rate limit (local: 5) exceeded while adding 9 bytes": maybeTooLarge,
		"data refused due to high memory usage":                                       maybeTooLarge,
		"the queue is too large":                                                      maybeTooLarge,
	} {
		if r := classify(status.Error(codes.ResourceExhausted, message), 1); r.size != want || r.retry != (want == maybeTooLarge) {
			t.Errorf("%q gives %+v", message, r)
		}
	}
	if r := classify(&httpError{status: http.StatusBadRequest, text: "http: request body too large"}, 2); r.size != tooLarge || !r.retry {
		t.Errorf("the Collector's limit over HTTP gives %+v", r)
	}
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	const now = "Sat, 02 Jan 2027 12:00:00 GMT"
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Sat, 02 Jan 2027 12:00:30 GMT": 30 * time.Second, "Saturday, 02-Jan-27 12:00:30 GMT": 30 * time.Second, "": 0, "-1": 0, "soon": 0,
	} {
		answer := check(&http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {value}, "Date": {now}}}, nil)
		if r := classify(answer, 1); r.after != want || !r.retry {
			t.Errorf("%q gives %+v", value, r)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		if got := retryAfter(http.Header{"Retry-After": {time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}}); got != time.Minute {
			t.Errorf("without the server's date, a minute from now gives %s", got)
		}
	})
}

// captureLog is for tests that do not run in parallel.
func captureLog(t *testing.T) ktesting.Buffer {
	logger := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true)))
	klog.SetLogger(logger)
	t.Cleanup(klog.ClearLogger)
	return logger.GetSink().(ktesting.Underlier).GetBuffer()
}

func TestOnlyOTLPsReplyIsASuccess(t *testing.T) {
	const page = "<!doctype html><title>Sign in</title>"
	for name, test := range map[string]struct {
		status            int
		contentType, body string
		exported          int
		logged            string
	}{
		"a page":                  {200, "text/html; charset=utf-8", page, 0, "not an OTLP receiver"},
		"an empty page":           {200, "text/html", "", 0, "not an OTLP receiver"},
		"a page without a type":   {200, "", page, 0, "not an OTLP receiver"},
		"a page as protobuf":      {200, protobufType, page, 0, "not an OTLP receiver"},
		"a health check":          {200, "application/json", `{"status": "up"}`, 0, "not an OTLP receiver"},
		"a redirect":              {302, "text/html", page, 0, "login page"},
		"a wrong path":            {404, "text/plain", "not found", 0, "wrong port or path"},
		"an error in protobuf":    {400, protobufType, "\x12\x03bad", 0, "HTTP status 400: bad"},
		"a partial success":       {200, protobufType + "; charset=utf-8", "\x0a\x02\x08\x01", 1, "rejected 1 spans"},
		"a partial one in JSON":   {200, "application/json", `{"partialSuccess": {"rejectedSpans": "1"}}`, 1, "rejected 1 spans"},
		"a success":               {200, protobufType, "", 2, ""},
		"a success in JSON":       {200, "application/json", `{"partialSuccess": {}}`, 2, ""},
		"a success without reply": {204, "", "", 2, ""},
	} {
		t.Run(name, func(t *testing.T) {
			log := captureLog(t)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/login" {
					t.Error("a redirect was followed")
				}
				w.Header().Set("Location", "/login")
				w.Header()["Content-Type"] = []string{test.contentType}
				w.WriteHeader(test.status)
				_, _ = w.Write([]byte(test.body))
			}))
			defer server.Close()
			got := start(t, configFor(HTTP, server.Listener.Addr().String()), hold(1), hold(1)).finish()
			if got != (Stats{Created: 2, Exported: test.exported, Dropped: Drops{Refused: 2 - test.exported}}) {
				t.Errorf("got %+v", got)
			}
			if !strings.Contains(log.String(), test.logged) || (log.String() == "") != (test.logged == "") {
				t.Errorf("the log is %q", log.String())
			}
		})
	}
}

func TestGRPCToAWebServerNamesTheCause(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		log := captureLog(t)
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }))
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetUnencryptedHTTP2(http2)
		server.Start()
		t.Cleanup(server.Close)
		config := configFor(GRPC, server.Listener.Addr().String())
		config.Delay = time.Millisecond
		p := start(t, config, hold(1))
		eventually(t, "a failed request", func() bool { return p.Stats().FailedRequests > 0 })
		p.abort()
		<-p.stopped
		if p.Stats().Exported > 0 || !strings.Contains(log.String(), "not an OTLP receiver") {
			t.Errorf("the counts are %+v, and the log is %q", p.Stats(), log.String())
		}
	}
}

func TestExitLogsWhatIsLost(t *testing.T) {
	log := captureLog(t)
	spans := &collector.Collector{}
	spans.SetFault(collector.Hang)
	p := start(t, listen(t, GRPC, spans), hold(1), withPhases(2, 1))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p.Close(ctx)
	<-p.stopped
	if !strings.Contains(log.String(), "could not be exported in time spans=4") {
		t.Errorf("the log is %q", log.String())
	}
}
