package cli

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/schedtrace/schedtrace/otel/otlpjson"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// newTempoResponse is a stored trace as Tempo's API v2 gives it: protobuf's JSON, with IDs in base64.
func newTempoResponse(t *testing.T, more string) (reply string, id schema.TraceID) {
	t.Helper()
	var saved struct{ Result json.RawMessage }
	if err := json.Unmarshal([]byte(readStored(t, "api")), &saved); err != nil {
		t.Fatal(err)
	}
	traces, err := otlpjson.Unmarshal(saved.Result)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{"trace": %s, "metrics": {}%s}`, protojson.Format(traces), more), schema.TraceID(traces.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0].GetTraceId())
}

func startServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTempoOverTLSWithTokenAndTenant(t *testing.T) {
	reply, id := newTempoResponse(t, "")
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := []string{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Scope-OrgID"), r.Header.Get("X-Team")}
		if !slices.Equal(sent, []string{"/tempo/api/v2/traces/" + id.String(), "Bearer secret", "blue", "a=b"}) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"SCHEDTRACE_BACKEND= Tempo", "SCHEDTRACE_QUERY_URL=" + server.URL + "/tempo/", "SCHEDTRACE_QUERY_TOKEN=secret\r\n"}
	args := []string{id.String(), "--query-header", "x-team: a=b", "--query-ca-file", ca, "--tenant", "blue"}
	invocation{args: append(args, "--details"), env: env}.expect(t, 0, storedTraces["api"]...)
	invocation{args: args[:5], env: env}.expect(t, exitDenied, "401", "--tenant")
	invocation{args: args[:3], env: env}.expect(t, exitUnreachable, "certificate")
}

func TestIncompleteTempoResponses(t *testing.T) {
	partial, id := newTempoResponse(t, `, "status": "PARTIAL", "message": "trace exceeds max size"`)
	withResponse := func(reply string) invocation {
		address := startServer(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
		return invocation{args: []string{id.String(), "--backend", "tempo", "--query-url", address}}
	}
	withResponse(partial).expect(t, 0, "Chose general-", "only part of the trace: trace exceeds max size")
	withResponse(`{"trace": {}, "metrics": {}}`).expect(t, exitNotFound, "has no trace for the UID")
	withResponse("<html>Sign in</html>").expect(t, exitUnreachable, "does not answer as tempo's API does")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := startServer(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	address := startServer(t, http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP)
	out := invocation{args: []string{strings.Repeat("a", 32), "--query-url", strings.Replace(address, "://", "://user:hunter2@", 1) + "?key=hunter2"}}.expect(t, exitDenied, "redirects")
	if strings.Contains(out, "hunter2") {
		t.Errorf("the password is shown: %s", out)
	}
}
