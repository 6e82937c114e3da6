package export

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// sender makes one request at a time, and says what came of it.
type sender struct {
	config    Config
	userAgent string
	secrets   []string

	exporter *otlptrace.Exporter
	client   *measuredClient
	// pem is what the client was made with.
	pem pemTexts

	errorLog, rotationLog rate.Sometimes
	// failing says that the log's last word was an error.
	failing bool
}

func newSender(config Config, version string) (*sender, error) {
	s := &sender{
		config:    config,
		userAgent: "schedtrace/" + strings.Trim(version, "()") + " OTel-OTLP-Exporter-Go/" + otlptrace.Version(),
		errorLog:  rate.Sometimes{Interval: logEvery}, rotationLog: rate.Sometimes{Interval: logEvery},
	}
	for _, value := range config.Headers {
		s.secrets = append(s.secrets, strings.Fields(value)...) // A server may echo a token without its "Bearer".
	}
	slices.SortFunc(s.secrets, func(a, b string) int { return len(b) - len(a) })
	return s, s.startExporter(config.TLS.read())
}

// startExporter replaces the exporter and its connections. After an error, the old one stays.
func (s *sender) startExporter(pem pemTexts) error {
	security, err := s.config.TLS.parse(pem)
	if err != nil {
		return err
	}
	client := &measuredClient{Client: newClient(s.config, security, s.userAgent)}
	exporter, err := otlptrace.New(context.Background(), client)
	if err != nil {
		return err
	}
	s.close()
	s.exporter = exporter
	s.client = client
	s.pem = pem
	return nil
}

func (s *sender) close() {
	if s.exporter != nil {
		_ = s.exporter.Shutdown(context.Background()) // No request is under way, so nothing can be lost.
	}
}

func (s *sender) followRotation() {
	pem := s.config.TLS.read()
	if pem == s.pem {
		return
	}
	if err := s.startExporter(pem); err != nil {
		s.rotationLog.Do(func() {
			klog.ErrorS(err, "The exporter's TLS files have changed and cannot be used, so the earlier ones stay")
		})
	}
}

func (s *sender) send(ctx context.Context, spans []sdktrace.ReadOnlySpan) reply {
	s.followRotation()
	r := classify(s.exporter.ExportSpans(ctx, spans), len(spans))
	if r.accepted > 0 {
		r.acceptedBytes = s.client.bytes
	}
	if ctx.Err() == nil {
		s.log(r)
	}
	return r
}

func (s *sender) log(r reply) {
	switch {
	case r.err != nil:
		s.errorLog.Do(func() {
			s.failing = true
			details := []any{"endpoint", s.config.Endpoint.String(), "willRetry", r.retry}
			if cause := likelyCause(r.err); cause != "" {
				details = append(details, "likelyCause", cause)
			}
			klog.ErrorS(s.redact(r.err), "Cannot export spans", details...)
		})
	case s.failing:
		s.failing = false
		klog.InfoS("Spans are being exported again", "endpoint", s.config.Endpoint.String())
	}
}

func (s *sender) redact(err error) error {
	message := err.Error()
	for _, secret := range s.secrets {
		message = strings.ReplaceAll(message, secret, "[redacted]")
	}
	return errors.New(schema.Clip(message, 512))
}
