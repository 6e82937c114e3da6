// Package sandboxtest opens a sandbox for a test.
package sandboxtest

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Cluster ends the test on any error. Tests may run in parallel only if their Features are equal.
type Cluster struct {
	*sandbox.Sandbox
	t testing.TB
}

// New has the default profile. It skips the test on stock Kubernetes.
func New(t testing.TB, level schema.Level) *Cluster {
	t.Helper()
	return NewWith(t, sandbox.Options{Level: level})
}

// NewWith is New with all options.
func NewWith(t testing.TB, options sandbox.Options) *Cluster {
	t.Helper()
	SkipIfUnpatched(t)
	s, err := sandbox.New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &Cluster{Sandbox: s, t: t}
}

// SkipIfUnpatched skips the test on stock Kubernetes. A test that asserts on the totals of its subtests calls it first.
func SkipIfUnpatched(t testing.TB) {
	t.Helper()
	if !hook.Patched {
		t.Skip("needs the patched Kubernetes: run `make test-unit`")
	}
}

// NewWithPlugin enables an out-of-tree plugin beside the default ones.
func NewWithPlugin(t testing.TB, plugin fwk.Plugin) *Cluster {
	t.Helper()
	plugins := frameworkruntime.Registry{}
	plugins[plugin.Name()] = func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return plugin, nil }
	enabled := Config(t, "profiles: [{plugins: {multiPoint: {enabled: [{name: "+plugin.Name()+"}]}}}]")
	return NewWith(t, sandbox.Options{Level: schema.Top, Config: enabled, Plugins: plugins})
}

// Config reads the fields of a KubeSchedulerConfiguration.
func Config(t testing.TB, fields string) *config.KubeSchedulerConfiguration {
	t.Helper()
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	decoded, _, err := scheme.Codecs.UniversalDecoder().Decode([]byte(header+fields), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return decoded.(*config.KubeSchedulerConfiguration)
}

// Load applies YAML documents.
func (c *Cluster) Load(manifests string) {
	c.t.Helper()
	objects, err := sandbox.Read(strings.NewReader(manifests))
	if err != nil {
		c.t.Fatal(err)
	}
	c.Apply(objects...)
}

// Nodes applies nodes.
func (c *Cluster) Nodes(nodes ...*st.NodeWrapper) {
	for _, node := range nodes {
		c.Apply(node.Obj().DeepCopy())
	}
}

// Pods applies pods, with the API server's defaults.
func (c *Cluster) Pods(pods ...*st.PodWrapper) {
	for _, wrapper := range pods {
		pod := wrapper.Obj().DeepCopy()
		corev1.SetObjectDefaults_Pod(pod)
		c.Apply(pod)
	}
}

// Attempt schedules a pod of the default namespace.
func (c *Cluster) Attempt(name string) sandbox.Result {
	c.t.Helper()
	result, err := c.Schedule(metav1.NamespaceDefault, name)
	if err != nil {
		c.t.Fatal(err)
	}
	return result
}

// Cycle adds a pod, and returns the record of its first attempt.
func (c *Cluster) Cycle(pod *st.PodWrapper) *schema.Cycle {
	c.t.Helper()
	c.Pods(pod)
	result := c.Attempt(pod.GetName())
	if result.Cycle == nil {
		c.t.Fatalf("%s has no cycle: %+v", pod.GetName(), result.Hold)
	}
	return result.Cycle
}

// Pod returns a pod of the default namespace, or nil.
func (c *Cluster) Pod(name string) *v1.Pod {
	pod, _ := sandbox.Get[*v1.Pod](c.Sandbox, metav1.NamespaceDefault, name)
	return pod
}

// Equal takes empty lists and maps for nil ones.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains checks that a text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Timeless clears what differs between two runs of the same cycle. It takes nil.
func Timeless(cycle *schema.Cycle) *schema.Cycle {
	if cycle != nil {
		cycle.Span = schema.Span{}
		cycle.Queue = schema.Queue{}
		cycle.Phases = nil
		cycle.Events = nil
	}
	return cycle
}
