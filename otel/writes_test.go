package otel

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClosedGateLetsOnlyReadsThrough(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	gate := &writeGate{}
	transport := gate.wrap(server.Client().Transport)
	for _, closed := range []bool{false, true} {
		if closed {
			gate.close()
		}
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			request, err := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
			if err != nil {
				t.Fatal(err)
			}
			var want error
			if closed && method != http.MethodGet {
				want = errExiting
			}
			response, err := transport.RoundTrip(request)
			if err == nil {
				response.Body.Close()
			}
			if !errors.Is(err, want) {
				t.Errorf("%s gives %v, when closed is %t", method, err, closed)
			}
		}
	}
}
