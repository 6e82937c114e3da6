package export

import (
	"context"
	"crypto/tls"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// newClient turns the SDK's retries off: they give up at the export timeout, and hold a batch where it cannot be shed.
func newClient(config Config, security *tls.Config, userAgent string) otlptrace.Client {
	switch config.Protocol {
	case GRPC:
		return newGRPCClient(config, security, userAgent)
	case HTTP:
		return newHTTPClient(config, security, userAgent)
	default:
		return newConsole()
	}
}

func newGRPCClient(config Config, security *tls.Config, userAgent string) otlptrace.Client {
	transport := insecure.NewCredentials()
	if config.Endpoint.Scheme == "https" {
		transport = credentials.NewTLS(security)
	}
	// gRPC would wait up to two minutes before it notices that a collector is back.
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = maxBackoff
	options := []otlptracegrpc.Option{
		otlptracegrpc.WithEndpoint(config.Endpoint.Host),
		otlptracegrpc.WithTLSCredentials(transport),
		otlptracegrpc.WithHeaders(config.Headers),
		otlptracegrpc.WithTimeout(config.Timeout),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{}),
		otlptracegrpc.WithMaxRequestSize(0), // The pacer bounds a request. To measure it again would add a third to its encoding.
		otlptracegrpc.WithDialOption(
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 2 * maxBackoff}),
			grpc.WithUserAgent(userAgent),
			grpc.WithUnaryInterceptor(reportPartialSuccess),
		),
	}
	if config.Gzip {
		options = append(options, otlptracegrpc.WithCompressor("gzip"))
	}
	return otlptracegrpc.NewClient(options...)
}

func reportPartialSuccess(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if err := invoke(ctx, method, request, response, conn, options...); err != nil {
		return err
	}
	return errorOf(response.(*collectorpb.ExportTraceServiceResponse))
}

// measuredClient notes the size of the last request's spans.
type measuredClient struct {
	otlptrace.Client
	bytes int
}

func (c *measuredClient) UploadTraces(ctx context.Context, resources []*tracepb.ResourceSpans) error {
	err := c.Client.UploadTraces(ctx, resources)
	c.bytes = 0
	for _, resource := range resources {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				// The upload has just worked the size out.
				c.bytes += 1 + protowire.SizeBytes(proto.MarshalOptions{UseCachedSize: true}.Size(span))
			}
		}
	}
	return err
}
