// Package collector is an OTLP receiver that counts what arrives, and misbehaves on request.
package collector

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // to accept it
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Fault injects a failure into a request. An error rejects the request. Otherwise the spans that remain in it are accepted.
type Fault func(context.Context, *collectorpb.ExportTraceServiceRequest, *collectorpb.ExportTraceServiceResponse) error

// Hang is a Fault that blocks until the client cancels the request.
func Hang(ctx context.Context, _ *collectorpb.ExportTraceServiceRequest, _ *collectorpb.ExportTraceServiceResponse) error {
	<-ctx.Done()
	return ctx.Err()
}

// Collector serves gRPC and HTTP on one port. It is safe for concurrent use.
type Collector struct {
	collectorpb.UnimplementedTraceServiceServer
	// These are read by Listen. MaxBytes is 4 MiB if it is 0.
	TLS      *tls.Config
	MaxBytes int
	// CountOnly does not keep the spans.
	CountOnly bool

	address string
	server  *http.Server

	mu       sync.Mutex
	fault    Fault
	received Received
}

// Received is what was accepted, except that Requests also counts those that were not.
type Received struct {
	Requests, Bytes, LargestRequest int
	// Spans counts by kind.
	Spans     map[string]int
	Resources []*tracepb.ResourceSpans
	LastRequest
}

// LastRequest describes it.
type LastRequest struct {
	Authorization, UserAgent string
	GRPC                     bool
}

// Listen serves on a loopback address, where port 0 means any.
func (c *Collector) Listen(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	c.address, c.MaxBytes = listener.Addr().String(), cmp.Or(c.MaxBytes, 4<<20)
	rpc := grpc.NewServer(grpc.MaxRecvMsgSize(c.MaxBytes))
	collectorpb.RegisterTraceServiceServer(rpc, c)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", c.serveHTTP)
	mux.Handle("/opentelemetry.proto.collector.trace.v1.TraceService/", rpc)
	server := &http.Server{Handler: mux, TLSConfig: c.TLS.Clone(), Protocols: new(http.Protocols), ReadHeaderTimeout: time.Minute}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	c.server = server
	go func() {
		if server.TLSConfig != nil {
			_ = server.ServeTLS(listener, "", "")
		} else {
			_ = server.Serve(listener)
		}
	}()
	return nil
}

// Address is host:port.
func (c *Collector) Address() string { return c.address }

// Close drops every connection. Listen may follow.
func (c *Collector) Close() { _ = c.server.Close() }

// SetFault applies fault to later requests. With nil, they are accepted.
func (c *Collector) SetFault(fault Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = fault
}

// Received returns a snapshot.
func (c *Collector) Received() Received {
	c.mu.Lock()
	defer c.mu.Unlock()
	received := c.received
	received.Spans = maps.Clone(received.Spans)
	return received
}

// Export serves gRPC.
func (c *Collector) Export(ctx context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	header := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), "") }
	return c.receive(ctx, request, LastRequest{Authorization: header("authorization"), UserAgent: header("user-agent"), GRPC: true})
}

var httpStatus = map[codes.Code]int{
	codes.Unavailable: http.StatusServiceUnavailable, codes.ResourceExhausted: http.StatusTooManyRequests, codes.Unauthenticated: http.StatusUnauthorized,
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(r)
	request := &collectorpb.ExportTraceServiceRequest{}
	if len(body) > c.MaxBytes {
		http.Error(w, "too large", http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil || proto.Unmarshal(body, request) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	response, err := c.receive(r.Context(), request, LastRequest{Authorization: r.Header.Get("Authorization"), UserAgent: r.UserAgent()})
	if len(status.Convert(err).Details()) > 0 {
		w.Header().Set("Retry-After", "1")
	}
	if err != nil {
		http.Error(w, err.Error(), cmp.Or(httpStatus[status.Code(err)], http.StatusInternalServerError))
		return
	}
	reply, _ := proto.Marshal(response)
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(reply)
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	unzipped, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

func (c *Collector) receive(ctx context.Context, request *collectorpb.ExportTraceServiceRequest, from LastRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	fault := c.fault
	c.received.Requests++
	c.received.LastRequest = from
	c.mu.Unlock()
	response := &collectorpb.ExportTraceServiceResponse{}
	if fault != nil {
		if err := fault(ctx, request, response); err != nil {
			return nil, err
		}
	}
	c.keep(request)
	return response, nil
}

func (c *Collector) keep(request *collectorpb.ExportTraceServiceRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := proto.Size(request)
	c.received.Bytes += size
	c.received.LargestRequest = max(c.received.LargestRequest, size)
	if c.received.Spans == nil {
		c.received.Spans = map[string]int{}
	}
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.received.Spans[schema.KindOf(span.GetName())]++
			}
		}
		if !c.CountOnly {
			c.received.Resources = append(c.received.Resources, resource)
		}
	}
}
