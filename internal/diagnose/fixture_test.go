package diagnose_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// fakeSource is a cluster.Source that has objects in memory.
type fakeSource struct {
	t       *testing.T
	objects []sandbox.Object
	// openErr, if set, is the result of Open.
	openErr   error
	openCount int
}

func newSource(t *testing.T, objects ...sandbox.Object) *fakeSource {
	for _, object := range objects {
		object.SetUID(cmp.Or(object.GetUID(), types.UID(object.GetName())))
		object.GetObjectKind().SetGroupVersionKind(cluster.GetKind(object))
		if pod, ok := object.(*v1.Pod); ok {
			pod.Spec.SchedulerName = cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
			pod.Status.Phase = cmp.Or(pod.Status.Phase, v1.PodPending)
		}
	}
	return &fakeSource{t: t, objects: objects}
}

func (s *fakeSource) Get(ctx context.Context, kind apischema.GroupVersionKind, namespace, name string) (sandbox.Object, error) {
	if found, _ := s.List(ctx, kind, cluster.Filter{Namespace: namespace, Fields: "metadata.name=" + name}); len(found) > 0 {
		return found[0], nil
	}
	return nil, apierrors.NewNotFound(apischema.GroupResource{Resource: kind.Kind}, name)
}

func (s *fakeSource) List(_ context.Context, kind apischema.GroupVersionKind, filter cluster.Filter) (found []sandbox.Object, _ error) {
	labelSelector, err := labels.Parse(filter.Labels)
	if err != nil {
		return nil, err
	}
	for _, object := range s.objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		fieldSelector, values := fields.ParseSelectorOrDie(filter.Fields), fields.Set{}
		for _, requirement := range fieldSelector.Requirements() {
			values[requirement.Field], _, _ = unstructured.NestedString(content, strings.Split(requirement.Field, ".")...)
		}
		if cluster.GetKind(object) == kind && (filter.Namespace == "" || filter.Namespace == object.GetNamespace()) &&
			labelSelector.Matches(labels.Set(object.GetLabels())) && fieldSelector.Matches(values) {
			found = append(found, object)
		}
	}
	return found, nil
}

func (s *fakeSource) ToRESTMapper() (meta.RESTMapper, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(cluster.GetKind(&appsv1.Deployment{}), meta.RESTScopeNamespace)
	mapper.Add(cluster.GetKind(&batchv1.CronJob{}), meta.RESTScopeNamespace)
	return mapper, nil
}

func (s *fakeSource) Open(context.Context, cluster.Options) (*cluster.Cluster, error) {
	s.openCount++
	if s.openErr != nil {
		return nil, s.openErr
	}
	c := sandboxtest.NewWith(s.t, sandbox.Options{Level: schema.Full, Thorough: true})
	for _, object := range s.objects {
		if slices.Contains(c.Kinds(), cluster.GetKind(object)) {
			c.Apply(object.DeepCopyObject().(sandbox.Object))
		}
	}
	return &cluster.Cluster{Sandbox: c.Sandbox, Source: s, Assumed: report.Assumptions{Support: report.Supported, Profiles: []string{v1.DefaultSchedulerName}}}, nil
}

// readStored returns Jaeger's response for a pod of the demo, and its trace.
func readStored(t *testing.T, name string) (string, *schema.Trace) {
	t.Helper()
	text, err := os.ReadFile("../tracestore/testdata/v2/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	traces, err := tracestore.Parse(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return string(text), traces[0]
}

// newStore returns a Jaeger whose searches all return ids, and which has one trace if response is not empty.
func newStore(t *testing.T, response string, ids ...schema.TraceID) *tracestore.Backend {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/api/v3/trace-summaries":
			var summaries []string
			for _, id := range ids {
				summaries = append(summaries, fmt.Sprintf(`{"traceId": %q}`, id))
			}
			fmt.Fprintf(w, `{"summaries": [%s]}`, strings.Join(summaries, ","))
		case response == "":
			http.Error(w, `{"error": {"httpCode": 404}}`, http.StatusNotFound)
		default:
			fmt.Fprint(w, response)
		}
	}))
	t.Cleanup(server.Close)
	return tracestore.New(tracestore.Config{Kind: tracestore.Jaeger, URL: url.URL{Scheme: "http", Host: server.Listener.Addr().String()}})
}

var inDefault = diagnose.Options{Namespace: "default"}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorKind(t *testing.T, err error, expected diagnose.ErrorKind) {
	t.Helper()
	if actual := diagnose.Classify(err).Kind; err == nil || actual != expected {
		t.Errorf("the error %v has the kind %d, expected %d", err, actual, expected)
	}
}
