package export

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// reply is the result of one request. The spans that were not accepted are lost, unless retry is set.
type reply struct {
	err                     error
	accepted, acceptedBytes int
	retry                   bool
	// after is how long the receiver asks us to wait.
	after time.Duration
	size  sizeVerdict
}

// sizeVerdict is what a reply says about the size of its request.
type sizeVerdict int

const (
	notTooLarge sizeVerdict = iota
	// maybeTooLarge is probably throttling. Smaller batches do no harm, but nothing may be dropped.
	maybeTooLarge
	tooLarge
)

// partialSuccess stands in for the SDK's error, whose type is internal.
type partialSuccess struct {
	rejected int64
	message  string
}

func (p *partialSuccess) Error() string {
	return fmt.Sprintf("the receiver rejected %d spans: %s", p.rejected, p.message)
}

// errorOf is nil for a whole success.
func errorOf(response *collectorpb.ExportTraceServiceResponse) error {
	partial := response.GetPartialSuccess()
	if partial.GetRejectedSpans() <= 0 && partial.GetErrorMessage() == "" {
		return nil
	}
	return &partialSuccess{rejected: max(0, partial.GetRejectedSpans()), message: partial.GetErrorMessage()}
}

// A size limit shares its code with throttling or with a bad request, so only its words tell it apart.
// These are those of gRPC's implementations, of Go's HTTP server, and of Tempo's burst limit.
var sizeLimitWords = regexp.MustCompile(`(?i)(message|body|payload|entity)[\w ]{0,25} (larger than max|too large|exceeds maximum size)|batch size .{0,30}exceeds`)

// classify follows OTLP's rules on what may be retried, but also retries throttling that names no delay.
func classify(err error, spans int) reply {
	var (
		r       reply
		partial *partialSuccess
		answer  *httpError
		rpc     interface{ GRPCStatus() *status.Status }
	)
	switch {
	case err == nil:
		r.accepted = spans
	case errors.As(err, &partial):
		r.accepted = spans - int(min(partial.rejected, int64(spans)))
	case errors.As(err, &answer):
		r = classifyHTTP(answer)
	case errors.As(err, &rpc):
		r = classifyGRPC(rpc.GRPCStatus())
	default:
		r.retry = true // Nothing answered.
	}
	if r.size == tooLarge {
		r.retry = spans > 1
	}
	r.err = err
	return r
}

func classifyHTTP(answer *httpError) reply {
	r := reply{after: answer.retryAfter}
	switch answer.status {
	case http.StatusRequestEntityTooLarge:
		r.size = tooLarge
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		r.retry = true
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusTooManyRequests}, answer.status) && sizeLimitWords.MatchString(answer.text) {
		r.size = tooLarge
	}
	return r
}

func classifyGRPC(answer *status.Status) (r reply) {
	namesDelay := false
	for _, detail := range answer.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			namesDelay = true
			r.after = info.GetRetryDelay().AsDuration()
		}
	}
	switch answer.Code() {
	case codes.ResourceExhausted, codes.OutOfRange:
		r.retry = true
		if sizeLimitWords.MatchString(answer.Message()) {
			r.size = tooLarge
		} else if !namesDelay {
			r.size = maybeTooLarge
		}
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.Unavailable, codes.DataLoss:
		r.retry = true
	}
	return r
}

// What the libraries say of a peer that speaks another protocol.
var otherProtocolWords = regexp.MustCompile(`server preface|unexpected content-type|missing HTTP content-type|malformed HTTP|code = Unimplemented`)

// likelyCause is empty unless the answer is not that of an OTLP receiver.
func likelyCause(err error) string {
	const ports = "OTLP is usually on port 4317 for gRPC, and on 4318 with the path /v1/traces for HTTP"
	var answer *httpError
	if !errors.As(err, &answer) {
		if otherProtocolWords.MatchString(err.Error()) {
			return "the endpoint is not an OTLP receiver for this protocol, but perhaps a UI or a login page; " + ports
		}
		return ""
	}
	switch {
	case answer.status < http.StatusMultipleChoices:
		return "the endpoint is not an OTLP receiver, but perhaps a UI, such as Jaeger's on port 16686, or a login page; " + ports
	case answer.status < http.StatusBadRequest:
		return "the endpoint redirects, perhaps to a login page or to https, and redirects are not followed"
	case slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType}, answer.status):
		return "the endpoint has the wrong port or path; " + ports
	}
	return ""
}
