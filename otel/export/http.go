package export

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const (
	protobufType = "application/x-protobuf"
	// maxReplyBytes is the SDK's own limit.
	maxReplyBytes = 4 << 20
)

// httpClient closes its connections when it stops, which the SDK's leaves undone.
type httpClient struct {
	otlptrace.Client
	transport *http.Transport
}

func newHTTPClient(config Config, security *tls.Config, userAgent string) otlptrace.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = security
	compression := otlptracehttp.NoCompression
	if config.Gzip {
		compression = otlptracehttp.GzipCompression
	}
	headers := map[string]string{"User-Agent": userAgent}
	for name, value := range config.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	return httpClient{transport: transport, Client: otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(config.Endpoint.String()),
		otlptracehttp.WithTLSClientConfig(nil), // The transport has it.
		otlptracehttp.WithHeaders(headers),
		otlptracehttp.WithCompression(compression),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{}),
		otlptracehttp.WithHTTPClient(&http.Client{Transport: checkedTransport{transport}, Timeout: config.Timeout}),
	)}
}

func (c httpClient) Stop(ctx context.Context) error {
	defer c.transport.CloseIdleConnections()
	return c.Client.Stop(ctx)
}

// httpError is an answer that is not OTLP's success, whatever its status.
type httpError struct {
	status     int
	text       string
	retryAfter time.Duration
}

func (e *httpError) Error() string { return fmt.Sprintf("HTTP status %d: %s", e.status, e.text) }

// checkedTransport turns every answer but a whole success into an error that can be told apart. The SDK takes
// any 2xx for success, and hides the other statuses. So no redirect is followed, which would take the headers
// to another host, or turn the POST into a GET.
type checkedTransport struct{ next http.RoundTripper }

func (t checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	if err := check(response, body); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func check(response *http.Response, body []byte) error {
	contentType := response.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if response.StatusCode/100 != 2 {
		return &httpError{status: response.StatusCode, text: errorText(mediaType, body), retryAfter: retryAfter(response.Header)}
	}
	result, ok := parseSuccess(mediaType, body)
	if !ok {
		return &httpError{status: response.StatusCode, text: fmt.Sprintf("the reply is not OTLP's, and has the type %q", contentType)}
	}
	return errorOf(result)
}

// parseSuccess allows what lenient receivers send: nothing at all, or OTLP's reply in JSON.
func parseSuccess(mediaType string, body []byte) (result *collectorpb.ExportTraceServiceResponse, ok bool) {
	result = &collectorpb.ExportTraceServiceResponse{}
	switch mediaType {
	case protobufType, "application/protobuf":
		return result, proto.Unmarshal(body, result) == nil
	case "application/json":
		return result, len(body) == 0 || protojson.Unmarshal(body, result) == nil
	}
	return result, mediaType == "" && len(body) == 0
}

func errorText(mediaType string, body []byte) string {
	status := &statuspb.Status{}
	if mediaType == protobufType && proto.Unmarshal(body, status) == nil {
		return status.GetMessage()
	}
	return string(body)
}

// retryAfter takes seconds or a date. A date is held against the server's own clock, where it tells it.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return until.Sub(now)
	}
	return time.Until(until)
}
