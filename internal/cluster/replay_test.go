package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	testcluster "github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

func node(name, allocatable string) sandbox.Object { return testcluster.Node(name, allocatable).Obj() }

func withDefaults(pod *st.PodWrapper) *v1.Pod {
	corev1.SetObjectDefaults_Pod(pod.Obj())
	return pod.Obj()
}

func TestStrippingChangesNoRecord(t *testing.T) {
	for seed := range uint64(4) {
		generated := synthetic.New(seed, 25, 26)
		expected := map[string]*schema.Cycle{}
		t.Run("unstripped", func(t *testing.T) {
			c := NewWith(t, sandbox.Options{Level: schema.Full, Source: schema.Replayed, Thorough: true})
			c.Apply(newServer(t, generated.All()...).objects...)
			for _, pod := range generated.Pending {
				_ = c.Try(func() error {
					expected[pod.Name] = Timeless(c.Attempt(pod.Name).Cycle)
					return nil
				})
			}
		})
		t.Run("stripped", func(t *testing.T) {
			c := newServer(t, generated.All()...).open(cluster.Options{})
			for _, pod := range generated.Pending {
				Equal(t, pod.Name, Timeless(explain(t, c, pod.Name, "").Cycle), expected[pod.Name])
			}
		})
	}
}

func TestOnlyScheduledPodsAreStripped(t *testing.T) {
	var last cluster.Progress
	c := newServer(t, synthetic.New(1, 5, 2).All()...).open(cluster.Options{
		KeepUnstripped: func(pod *v1.Pod) bool { return pod.Spec.NodeName == "n001" },
		Progress:       func(progress cluster.Progress) { last = progress },
	})
	pods := sandbox.List[*v1.Pod](c.Sandbox)
	for _, pod := range pods {
		isUnstripped := pod.Spec.NodeName == "" || pod.Spec.NodeName == "n001"
		Equal(t, pod.Name+" is unstripped, and has its variables", []bool{!c.IsStripped(pod), len(pod.Spec.Containers[0].Env) > 0}, []bool{isUnstripped, isUnstripped})
	}
	Equal(t, "the last progress", last, cluster.Progress{Nodes: 5, Pods: len(pods)})
}

func TestAnyNodeHasEvidence(t *testing.T) {
	objects := []sandbox.Object{withDefaults(testcluster.Pod("web", "cpu=2").Node("n59"))}
	for i := range 60 {
		objects = append(objects, node(fmt.Sprintf("n%02d", i), fmt.Sprint("cpu=", 1+i%2)))
	}
	c := newServer(t, objects...).open(cluster.Options{})
	own := explain(t, c, "web", "")
	Equal(t, "as if new, with its own requests released", []any{own.AsIfNew, own.Cycle.Nodes.Feasible, own.Cycle.Source}, []any{true, 30, schema.Replayed})
	Equal(t, "its own node is described", slices.ContainsFunc(own.Cycle.ScoredNodes, func(n schema.ScoredNode) bool { return n.Node == "n59" }), true)
	rejected := explain(t, c, "web", "n58").Cycle.RejectedNodes
	Equal(t, "a rejected node is described", slices.ContainsFunc(rejected, func(n schema.RejectedNode) bool { return n.Node == "n58" && len(n.Evidence) > 0 }), true)
	Equal(t, "Pending pods afterwards", len(c.Pending()), 0)
	_, err := c.Explain(t.Context(), testcluster.Namespace, "web", "n60")
	Contains(t, fmt.Sprint(err), `there is no node "n60"`)
}

func TestGatedTerminalAndForeignPods(t *testing.T) {
	c := newServer(t, node("a", "cpu=1"),
		withDefaults(testcluster.Pod("gated", "").SchedulingGates([]string{"example.invalid/gate"})),
		withDefaults(testcluster.Pod("ended", "").Node("a").Phase(v1.PodSucceeded)),
		withDefaults(testcluster.Pod("packed", "").SchedulerName("gke.io/optimize-utilization-scheduler")),
		withDefaults(testcluster.Pod("foreign", "").SchedulerName("volcano")),
	).open(cluster.Options{})
	gate := explain(t, c, "gated", "").Hold
	Equal(t, "the gate", []any{gate.Plugin, gate.Source}, []any{"SchedulingGates", schema.Replayed})
	Equal(t, "a terminal pod's node", explain(t, c, "ended", "").Node, "a")
	Contains(t, explain(t, c, "packed", "").Caveats[0], "scores them otherwise")
	_, err := c.Explain(t.Context(), testcluster.Namespace, "foreign", "")
	notCovered, _ := errors.AsType[*cluster.NotCoveredError](err)
	Equal(t, "another scheduler's pod", notCovered, &cluster.NotCoveredError{SchedulerName: "volcano"})
}

func TestAnUnreadableKindIsNotEmpty(t *testing.T) {
	t.Run("forbidden", func(t *testing.T) {
		s := newServer(t)
		s.setResponse("/api/v1/nodes", http.StatusForbidden, "")
		s.setResponse("/apis/policy/v1/poddisruptionbudgets", http.StatusForbidden, "")
		s.addDiscovery("policy/v1", "poddisruptionbudgets")
		_, err := s.tryOpen(cluster.Options{})
		denied, _ := errors.AsType[*cluster.PermissionError](err)
		Equal(t, "the permissions", denied, &cluster.PermissionError{Missing: []report.Permission{{Verb: "list", Resource: "nodes"}, {Verb: "list", Resource: "poddisruptionbudgets", Group: "policy"}}})
	})
	t.Run("not served", func(t *testing.T) {
		s := newServer(t)
		s.setResponse("/apis/resource.k8s.io/v1/resourceslices", http.StatusForbidden, "")
		Equal(t, "the caveats", s.open(cluster.Options{}).Assumed.FormatCaveats(), []string{"The server does not serve resourceslices.resource.k8s.io."})
	})
	t.Run("not protobuf", func(t *testing.T) {
		s := newServer(t)
		s.setResponse("/api/v1/pods", http.StatusOK, `{"items": []}`)
		_, err := s.tryOpen(cluster.Options{})
		Contains(t, fmt.Sprint(err), "listing pods: the reply is not protobuf")
	})
	t.Run("truncated", func(t *testing.T) {
		nodes := newServer(t, node("a", "cpu=1"), node("b", "cpu=1")).list("nodes")
		const trailer = 4 // The envelope's two empty fields.
		for size := 0; size < len(nodes)-trailer; size += 9 {
			s := newServer(t)
			s.setResponse("/api/v1/nodes", http.StatusOK, string(nodes[:size]))
			if _, err := s.tryOpen(cluster.Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("%d bytes of %d give %v", size, len(nodes), err)
			}
		}
	})
}

func TestOpenEndsWithItsContext(t *testing.T) {
	s := newServer(t, synthetic.New(1, 3, 0).All()...)
	s.open(cluster.Options{}).Close()
	s.HandleFunc("/api/v1/pods", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(s.list("pods")[:200])
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := s.newSource().Open(ctx, cluster.Options{Progress: func(cluster.Progress) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestReadOnlySendsNoWrite(t *testing.T) {
	s := newServer(t)
	s.HandleFunc("/api/v1/nodes/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s arrived", r.Method) })
	client := kubernetes.NewForConfigOrDie(cluster.ReadOnly(s.config)).CoreV1()
	for _, err := range []error{
		client.Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}),
		client.RESTClient().Get().Resource("nodes").Name("a").SetHeader("Upgrade", "websocket").Do(t.Context()).Error(),
	} {
		if !errors.Is(err, cluster.ErrReadOnly) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestTheServersVersionIsEmulatedOrStated(t *testing.T) {
	own := sandbox.Version().Minor()
	for _, test := range []struct {
		minor    string
		emulated uint
		support  report.Support
	}{
		{fmt.Sprint(own + 1), own, report.Newer},
		{fmt.Sprint(own-2, "+"), own - 2, report.Supported},
		{"28", own - 3, report.Older},
		{fmt.Sprint(own), own, report.Supported},
	} {
		t.Run(test.minor, func(t *testing.T) {
			s := newServer(t)
			s.minor = test.minor
			assumed := s.open(cluster.Options{}).Assumed
			Equal(t, "what was assumed", []any{assumed.Version, assumed.Support}, []any{fmt.Sprint("1.", test.emulated), test.support})
			Equal(t, "it is stated", strings.Contains(fmt.Sprint(assumed.FormatCaveats()), "than this program supports"), test.support != report.Supported)
		})
	}
}
