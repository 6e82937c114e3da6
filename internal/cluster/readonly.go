package cluster

import (
	"errors"
	"net/http"

	"k8s.io/client-go/rest"
)

// ErrReadOnly is the error of a request that ReadOnly blocks.
var ErrReadOnly = errors.New("this client only reads")

// ReadOnly returns a copy of a configuration whose clients send nothing but plain GET requests.
func ReadOnly(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	return config
}

type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	// With an upgrade, a GET can run a command in a pod.
	if request.Method == http.MethodGet && request.Header.Get("Upgrade") == "" {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, ErrReadOnly
}

// WrappedRoundTripper lets client-go reach the transport below.
func (t readOnly) WrappedRoundTripper() http.RoundTripper { return t.next }
