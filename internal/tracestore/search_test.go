package tracestore_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const jaegerNotFound = `{"error":{"httpCode":404,"message":"No traces found"}}`

// storedPod is a trace in a fakeBackend.
type storedPod struct {
	namespace, name, uid, spans string
	age                         time.Duration
}

func (p storedPod) id() string { return schema.TraceIDOf(p.uid).String() }

func (p storedPod) hasAttribute(key, value string) bool {
	return map[string]string{schema.NamespaceKey: p.namespace, schema.PodNameKey: p.name, tracestore.PodUIDKey: p.uid}[key] == value
}

// fakeBackend gives the documented replies of Jaeger and Tempo.
type fakeBackend struct {
	t *testing.T
	// pods are in order, newest first.
	pods []storedPod
	// searchPath is the one search that it serves. unknownPath answers the others.
	searchPath  string
	unknownPath http.HandlerFunc
	// cassandra intersects the newest rows of each attribute.
	cassandra bool
	// maxSpanAge is how far back Elasticsearch looks for an ID.
	maxSpanAge time.Duration
}

// add stores a pod that is older than those before it.
func (f *fakeBackend) add(namespace, name string, age time.Duration) storedPod {
	spans := strings.ReplaceAll(newPodCopier(f.t)(1000-len(f.pods), name), `"default"`, strconv.Quote(namespace))
	uid := regexp.MustCompile(`\w{8}(-\w{4}){3}-\w{12}`).FindString(spans)
	f.pods = append(f.pods, storedPod{namespace, name, uid, spans, age})
	return f.pods[len(f.pods)-1]
}

func (f *fakeBackend) find(attributes map[string]string, start, end time.Time, limitText string) (list string) {
	limit, _ := strconv.Atoi(limitText)
	inRange := slices.DeleteFunc(slices.Clone(f.pods), func(p storedPod) bool {
		return time.Now().Add(-p.age).Before(start) || time.Now().Add(-p.age).After(end)
	})
	found := slices.Clone(inRange)
	for key, value := range attributes {
		rows := slices.DeleteFunc(slices.Clone(inRange), func(p storedPod) bool { return !p.hasAttribute(key, value) })
		if f.cassandra {
			rows = rows[:min(len(rows), 3*limit)]
		}
		found = slices.DeleteFunc(found, func(p storedPod) bool { return !slices.Contains(rows, p) })
	}
	var items []string
	for _, p := range found[:min(len(found), limit)] {
		items = append(items, fmt.Sprintf(`{"traceID":%q}`, p.id()))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (f *fakeBackend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parseNumber := func(name string) int64 {
		n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
		return n
	}
	attributes := map[string]string{}
	index := slices.IndexFunc(f.pods, func(p storedPod) bool {
		return strings.HasSuffix(r.URL.Path, p.id()) && (f.maxSpanAge == 0 || p.age < f.maxSpanAge)
	})
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/api/v3/traces/") && index < 0:
		http.Error(w, jaegerNotFound, http.StatusNotFound)
	case strings.HasPrefix(path, "/api/v3/traces/"):
		fmt.Fprintf(w, `{"result":%s}`, f.pods[index].spans)
	case strings.HasPrefix(path, "/api/v2/traces/"):
		fmt.Fprintf(w, `{"trace":%s}`, f.pods[index].spans)
	case path != f.searchPath:
		f.unknownPath(w, r)
	case path == "/api/v3/trace-summaries":
		start, _ := time.Parse(time.RFC3339Nano, r.FormValue("query.startTimeMin"))
		end, _ := time.Parse(time.RFC3339Nano, r.FormValue("query.startTimeMax"))
		if json.Unmarshal([]byte(r.FormValue("query.attributes")), &attributes) != nil || r.FormValue("query.serviceName") != "kube-scheduler" {
			f.t.Errorf("bad query %s", r.URL.RawQuery)
		}
		if list := f.find(attributes, start, end, r.FormValue("query.searchDepth")); list != "[]" {
			fmt.Fprintf(w, `{"summaries":%s}`, strings.ReplaceAll(list, "traceID", "traceId"))
		} else {
			fmt.Fprint(w, "{}") // Protobuf's JSON leaves out an empty list.
		}
	case path == "/api/traces":
		for _, tag := range r.URL.Query()["tag"] {
			key, value, _ := strings.Cut(tag, ":")
			attributes[key] = value
		}
		fmt.Fprintf(w, `{"data":%s,"errors":null}`, f.find(attributes, time.UnixMicro(parseNumber("start")), time.UnixMicro(parseNumber("end")), r.FormValue("limit")))
	case parseNumber("end")-parseNumber("start") > 168*3600 || !strings.HasSuffix(r.FormValue("q"), " with (most_recent=true)"):
		http.Error(w, "the range is too long, or the order is open", http.StatusBadRequest)
	default:
		for _, condition := range regexp.MustCompile(`span\.(\S+) = "(.*?)"`).FindAllStringSubmatch(r.FormValue("q"), -1) {
			attributes[condition[1]] = condition[2]
		}
		fmt.Fprintf(w, `{"traces":%s,"metrics":{}}`, f.find(attributes, time.Unix(parseNumber("start"), 0), time.Unix(parseNumber("end"), 0), r.FormValue("limit")))
	}
}

func respondWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func newBackend(t *testing.T, kind tracestore.Kind, since time.Duration, handler http.Handler) *tracestore.Backend {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return tracestore.New(tracestore.Config{Kind: kind, URL: *address, Service: "kube-scheduler", Since: since})
}

const week = 7 * 24 * time.Hour

// searchUIDs returns the UIDs that SearchByName finds in the namespace default.
func searchUIDs(t *testing.T, backend *tracestore.Backend, name string) (uids []string) {
	t.Helper()
	traces, unfetchable, err := backend.SearchByName(t.Context(), "default", name, schema.TraceID{})
	if err != nil || len(unfetchable) > 0 {
		t.Fatalf("the error is %v, and %v cannot be fetched", err, unfetchable)
	}
	for _, trace := range traces {
		uids = append(uids, trace.Pod.UID)
	}
	return uids
}

func TestBothJaegerSearchAPIs(t *testing.T) {
	for _, path := range []string{"/api/v3/trace-summaries", "/api/traces"} {
		for _, unknownPath := range []http.HandlerFunc{
			respondWith(http.StatusOK, "<!doctype html><title>Jaeger UI</title>"),
			http.NotFound,
			respondWith(http.StatusNotFound, `{"message":"no route"}`),
			respondWith(http.StatusForbidden, ""),
		} {
			jaeger := &fakeBackend{t: t, searchPath: path, unknownPath: unknownPath}
			newer, older := jaeger.add("default", "web", time.Second), jaeger.add("default", "web", time.Hour)
			backend := newBackend(t, tracestore.Jaeger, week, jaeger)
			assertEqual(t, "web", searchUIDs(t, backend, "web"), []string{newer.uid, older.uid})
			assertEqual(t, "db", searchUIDs(t, backend, "db"), nil)
			backend.Since = 30 * time.Second
			assertEqual(t, "web in the last 30s", searchUIDs(t, backend, "web"), []string{newer.uid})
		}
	}
}

func TestSearchInABusyNamespaceOnCassandra(t *testing.T) {
	jaeger := &fakeBackend{t: t, searchPath: "/api/v3/trace-summaries", cassandra: true}
	for range 400 {
		jaeger.pods = append(jaeger.pods, storedPod{namespace: "default", name: "other"})
	}
	jaeger.add("shop", "web", time.Minute)
	expected := jaeger.add("default", "web", time.Hour)
	assertEqual(t, "web", searchUIDs(t, newBackend(t, tracestore.Jaeger, week, jaeger), "web"), []string{expected.uid})
}

func TestSearchForANameThatManyNamespacesUse(t *testing.T) {
	jaeger := &fakeBackend{t: t, searchPath: "/api/v3/trace-summaries"}
	for n := range 30 {
		jaeger.add(fmt.Sprint("team-", n), "web", time.Minute)
	}
	expected := jaeger.add("default", "web", time.Hour)
	assertEqual(t, "web", searchUIDs(t, newBackend(t, tracestore.Jaeger, week, jaeger), "web"), []string{expected.uid})
}

func TestSearchReportsUnfetchableTraces(t *testing.T) {
	jaeger := &fakeBackend{t: t, searchPath: "/api/v3/trace-summaries", maxSpanAge: 72 * time.Hour}
	excepted, recent := jaeger.add("default", "db", time.Minute), jaeger.add("default", "db", time.Hour)
	expired := jaeger.add("default", "db", 100*time.Hour)
	jaeger.add("shop", "db", 100*time.Hour)
	traces, unfetchable, err := newBackend(t, tracestore.Jaeger, week, jaeger).SearchByName(t.Context(), "default", "db", schema.TraceIDOf(excepted.uid))
	if err != nil || len(traces) != 1 || traces[0].Pod.UID != recent.uid {
		t.Fatalf("found %v, %v", traces, err)
	}
	assertEqual(t, "unfetchable", unfetchable, []schema.TraceID{schema.TraceIDOf(expired.uid)})
}

func TestTempoIsSearchedInRangesOfAWeek(t *testing.T) {
	tempo := &fakeBackend{t: t, searchPath: "/api/search"}
	newer, older := tempo.add("default", "web", 200*time.Hour), tempo.add("default", "web", 700*time.Hour)
	assertEqual(t, "one week", searchUIDs(t, newBackend(t, tracestore.Tempo, week, tempo), "web"), nil)
	assertEqual(t, "30 days", searchUIDs(t, newBackend(t, tracestore.Tempo, 720*time.Hour, tempo), "web"), []string{newer.uid, older.uid})
}

func TestTempoSearchQuotesValues(t *testing.T) {
	backend := newBackend(t, tracestore.Tempo, 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		expected := `{ resource.service.name = "kube-scheduler" && span.k8s.pod.name = "a\" || true & b" } with (most_recent=true)`
		if r.URL.Path != "/api/search" || r.FormValue("q") != expected {
			t.Errorf("the request is %s with %s, expected %s", r.URL.Path, r.FormValue("q"), expected)
		}
		_, _ = io.WriteString(w, `{"traces": [{"traceID": "abc"}]}`) // Tempo omits the leading zeros of an ID.
	}))
	ids, err := backend.Search(t.Context(), 5, tracestore.Match{Key: schema.PodNameKey, Value: `a" || true & b`})
	assertEqual(t, "the error", err, nil)
	assertEqual(t, "the IDs", ids, []schema.TraceID{{14: 0x0a, 15: 0xbc}})
}

func TestAGatewayResponseIsNotAMissingTrace(t *testing.T) {
	trace, err := newBackend(t, tracestore.Jaeger, week, respondWith(http.StatusNotFound, jaegerNotFound)).GetTrace(t.Context(), schema.TraceID{1})
	if trace != nil || err != nil {
		t.Errorf("Jaeger's own 404 gives %v, %v", trace, err)
	}
	for _, gateway := range []http.HandlerFunc{
		respondWith(http.StatusNotFound, `{"message":"no route"}`),
		respondWith(http.StatusNotFound, `{"error":{"code":404,"message":"Not Found"}}`),
		respondWith(http.StatusNotFound, `{"error":"not found"}`),
		respondWith(http.StatusOK, `{"status":"ok"}`),
		respondWith(http.StatusOK, ""),
	} {
		for _, kind := range []tracestore.Kind{tracestore.Jaeger, tracestore.Tempo} {
			backend := newBackend(t, kind, week, gateway)
			_, getErr := backend.GetTrace(t.Context(), schema.TraceID{1})
			_, searchErr := backend.Search(t.Context(), 1)
			if !errors.Is(getErr, tracestore.ErrUnreachable) || !errors.Is(searchErr, tracestore.ErrUnreachable) {
				t.Errorf("the errors of %s are %v and %v", kind, getErr, searchErr)
			}
		}
	}
}
