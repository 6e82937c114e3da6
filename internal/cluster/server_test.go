package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// fakeServer lists objects as an API server does. It serves no discovery, unless a handler does.
type fakeServer struct {
	*http.ServeMux
	t       *testing.T
	config  *rest.Config
	minor   string
	objects []sandbox.Object
}

func newServer(t *testing.T, objects ...sandbox.Object) *fakeServer {
	t.Helper()
	s := &fakeServer{ServeMux: http.NewServeMux(), t: t, minor: fmt.Sprint(sandbox.Version().Minor()), objects: objects}
	for i, object := range objects {
		object.SetUID(types.UID(fmt.Sprint(i)))
	}
	s.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"major": "1", "minor": %q, "gitVersion": "v1.%s.0"}`, s.minor, strings.TrimSuffix(s.minor, "+"))
	})
	s.HandleFunc("/api/v1/namespaces/default/pods/{name}", func(w http.ResponseWriter, r *http.Request) {
		if index := slices.IndexFunc(s.objects, func(o sandbox.Object) bool { return o.GetName() == r.PathValue("name") }); index >= 0 {
			w.Header().Set("Content-Type", runtime.ContentTypeJSON)
			_ = json.NewEncoder(w).Encode(s.objects[index])
		} else {
			http.NotFound(w, r)
		}
	})
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if list := s.list(path.Base(r.URL.Path)); list != nil {
			_, _ = w.Write(list)
		} else {
			http.NotFound(w, r)
		}
	})
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL}
	return s
}

// list is nil for what is no resource.
func (s *fakeServer) list(resource string) []byte {
	if strings.HasPrefix(resource, "v1") {
		return nil
	}
	var list runtime.Object = &metav1.List{}
	var items []runtime.Object
	for _, object := range s.objects {
		kinds, _, _ := scheme.Scheme.ObjectKinds(object)
		if plural, _ := meta.UnsafeGuessKindToResource(kinds[0]); plural.Resource == resource {
			list, _ = scheme.Scheme.New(kinds[0].GroupVersion().WithKind(kinds[0].Kind + "List"))
			items = append(items, object)
		}
	}
	setErr := meta.SetList(list, items)
	encoded, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), list)
	if err := errors.Join(setErr, err); err != nil {
		s.t.Error(err)
	}
	return encoded
}

func (s *fakeServer) setResponse(path string, code int, body string) {
	s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	})
}

func (s *fakeServer) addDiscovery(api, resource string) {
	s.setResponse("/apis/"+api, http.StatusOK, fmt.Sprintf(`{"resources": [{"name": %q}]}`, resource))
}

func (s *fakeServer) newSource() *cluster.Live {
	source, err := cluster.NewLive(s.config, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return source
}

func (s *fakeServer) tryOpen(options cluster.Options) (*cluster.Cluster, error) {
	s.t.Helper()
	c, err := s.newSource().Open(s.t.Context(), options)
	if errors.Is(err, sandbox.ErrUnpatched) {
		s.t.Skip("needs the patched Kubernetes: run `make test-unit`")
	}
	if err == nil {
		s.t.Cleanup(c.Close)
	}
	return c, err
}

func (s *fakeServer) open(options cluster.Options) *cluster.Cluster {
	s.t.Helper()
	c, err := s.tryOpen(options)
	if err != nil {
		s.t.Fatal(err)
	}
	return c
}

func explain(t *testing.T, c *cluster.Cluster, name, node string) cluster.Explanation {
	t.Helper()
	explanation, err := c.Explain(t.Context(), metav1.NamespaceDefault, name, node)
	if err != nil {
		t.Fatal(err)
	}
	return explanation
}

const configHeader = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func writeConfigFile(t *testing.T, text string) cluster.Options {
	t.Helper()
	file := filepath.Join(t.TempDir(), "scheduler.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return cluster.Options{SchedulerConfig: file}
}
