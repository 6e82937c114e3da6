package export

import (
	"net/url"
	"time"
)

// Protocol is how spans leave the process.
type Protocol string

// The protocols.
const (
	GRPC    Protocol = "grpc"
	HTTP    Protocol = "http/protobuf"
	Console Protocol = "console"
)

// Config is where spans go.
type Config struct {
	Protocol Protocol
	// Endpoint has the scheme http or https, and for HTTP the whole path.
	Endpoint url.URL
	Headers  map[string]string
	TLS      TLSFiles
	Gzip     bool
	// Timeout is for one request. Zero is no limit.
	Timeout time.Duration
	// Delay is the longest that a record waits for others to join it. It must be positive.
	Delay time.Duration
	// Resource has further attributes. Its service.name and service.instance.id replace those of the source.
	Resource map[string]string
}
