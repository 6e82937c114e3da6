package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/restmapper"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	node = cluster.Node
	pod  = cluster.Pod
)

// Settings that tests often pass to start.
const (
	detail = "SCHEDTRACE_LEVEL=detail"
	full   = "SCHEDTRACE_LEVEL=full"
)

// env is one test's cluster, and its way to Jaeger. Tests create what a scheduler must know before they start it.
type env struct {
	testing.TB
	*cluster.Cluster
	ctx     context.Context
	jaeger  *cluster.Jaeger
	backend *tracestore.Backend
	pods    corev1client.PodInterface
	mapper  meta.RESTMapper
	// panics is how many the test expects of each scheduler.
	panics float64
	// withoutBackend keeps Jaeger's address from kubectl why.
	withoutBackend bool
}

func newEnv(t *testing.T) *env {
	t.Helper()
	needPrograms(t)
	t.Parallel()
	e := envOn(t, borrowCluster(t))
	t.Cleanup(func() {
		all, now := metav1.ListOptions{}, *metav1.NewDeleteOptions(0)
		err := errors.Join(e.pods.DeleteCollection(e.ctx, now, all), e.Client.CoreV1().Nodes().DeleteCollection(e.ctx, now, all),
			e.Client.CoreV1().Events(cluster.Namespace).DeleteCollection(e.ctx, now, all),
			e.Client.CoordinationV1().Leases(metav1.NamespaceSystem).DeleteCollection(e.ctx, now, all))
		returnCluster(e.Cluster)
		check(t, err)
	})
	return e
}

// newOwnEnv is for a test that needs other flags, or that would take long to clean up after.
func newOwnEnv(t testing.TB, apiServerArgs ...string) *env {
	t.Helper()
	needPrograms(t)
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	c := startCluster(t, apiServerArgs...)
	t.Cleanup(c.Stop)
	return envOn(t, c)
}

func envOn(t testing.TB, c *cluster.Cluster) *env {
	t.Helper()
	jaeger := sharedJaeger(t)
	return &env{
		TB: t, Cluster: c, ctx: context.Background(), jaeger: jaeger, pods: c.Client.CoreV1().Pods(cluster.Namespace),
		backend: tracestore.New(tracestore.Config{Kind: tracestore.Jaeger, URL: *must(url.Parse(jaeger.Query))(t), Service: "kube-scheduler", Since: time.Hour}),
		mapper:  restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery())),
	}
}

// start runs the traced scheduler with these variables, exporting to Jaeger unless they say otherwise.
func (e *env) start(variables ...string) *cluster.Scheduler {
	e.Helper()
	return e.startWith(cluster.SchedulerOptions{Env: variables})
}

func (e *env) startWith(options cluster.SchedulerOptions) *cluster.Scheduler {
	e.Helper()
	options.Program = cmp.Or(options.Program, cluster.Program(*tracedScheduler))
	options.Env = append(e.jaeger.Env(), options.Env...)
	s := must(e.StartScheduler(e.ctx, options))(e)
	e.Cleanup(func() {
		if metrics, err := s.Metrics(e.ctx); err == nil {
			equal(e, "panics in tracing", metrics["schedtrace_panics_total"], e.panics)
		}
		if s.Kill(); e.Failed() {
			e.Logf("the scheduler's log ends:\n%s", s.LogTail())
		}
	})
	return s
}

// sabotaged runs the scheduler whose plugin obeys the label "sabotage".
func sabotaged(variables ...string) cluster.SchedulerOptions {
	return cluster.SchedulerOptions{Program: cluster.Program("test-scheduler"), Env: variables, Config: "profiles: [{plugins: {multiPoint: {enabled: [{name: Saboteur}, {name: Trap}]}}}]"}
}

func (e *env) addNodes(nodes ...*st.NodeWrapper) {
	e.Helper()
	check(e, e.CreateNodes(e.ctx, len(nodes), func(i int) *st.NodeWrapper { return nodes[i] }))
}

func (e *env) addLikeNodes(n int, amounts string) {
	e.Helper()
	check(e, e.CreateNodes(e.ctx, n, func(i int) *st.NodeWrapper { return node(fmt.Sprintf("n%03d", i), amounts) }))
}

func (e *env) add(p *st.PodWrapper) *v1.Pod {
	e.Helper()
	return must(e.pods.Create(e.ctx, p.Obj(), metav1.CreateOptions{}))(e)
}

// run adds a pod that is Running on a node since it was scheduled some time ago.
func (e *env) run(p *st.PodWrapper, node string, ago time.Duration) *v1.Pod {
	e.Helper()
	created, since := e.add(p.Node(node)), metav1.NewTime(time.Now().Add(-ago))
	created.Status.Phase, created.Status.StartTime = v1.PodRunning, &since
	created.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: since}}
	return must(e.pods.UpdateStatus(e.ctx, created, metav1.UpdateOptions{}))(e)
}

func (e *env) remove(p *v1.Pod) {
	e.Helper()
	check(e, e.pods.Delete(e.ctx, p.Name, *metav1.NewDeleteOptions(0)))
}

func (e *env) get(p *v1.Pod) *v1.Pod {
	e.Helper()
	return must(e.pods.Get(e.ctx, p.Name, metav1.GetOptions{}))(e)
}

func (e *env) patchNode(name, patch string) {
	e.Helper()
	must(e.Client.CoreV1().Nodes().Patch(e.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))(e)
}

// apply creates the objects of a YAML text, each with the status that it shows, and removes them after the test.
func (e *env) apply(manifests string) (created []*unstructured.Unstructured) {
	e.Helper()
	decoder, client := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096), dynamic.NewForConfigOrDie(e.Config)
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return created
		} else if check(e, err); object.Object == nil {
			continue
		}
		mapping := must(e.mapper.RESTMapping(object.GroupVersionKind().GroupKind(), object.GroupVersionKind().Version))(e)
		var resource dynamic.ResourceInterface = client.Resource(mapping.Resource)
		if mapping.Scope == meta.RESTScopeNamespace {
			resource = client.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), cluster.Namespace))
		}
		stored := must(resource.Create(e.ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}))(e)
		if status, ok := object.Object["status"]; ok {
			stored.Object["status"] = status
			stored = must(resource.UpdateStatus(e.ctx, stored, metav1.UpdateOptions{}))(e)
		}
		created = append(created, stored)
		e.Cleanup(func() {
			_, _ = resource.Patch(e.ctx, object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			if err := resource.Delete(e.ctx, object.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}); !apierrors.IsNotFound(err) {
				check(e, err)
			}
		})
	}
}

// eventually allows for a machine that is busy with other tests.
func (e *env) eventually(what string, done func() bool) {
	e.Helper()
	if wait.PollUntilContextTimeout(e.ctx, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		e.Fatalf("timed out waiting for %s", what)
	}
}

func idOf(p metav1.Object) schema.TraceID { return schema.TraceIDOf(string(p.GetUID())) }

// traceWhen waits until Jaeger has a whole trace that is ready.
func (e *env) traceWhen(p metav1.Object, ready func(*schema.Trace) bool) (trace *schema.Trace) {
	e.Helper()
	arrived := false
	defer func() {
		if !arrived {
			stored, _ := e.Client.CoreV1().Pods(p.GetNamespace()).Get(e.ctx, p.GetName(), metav1.GetOptions{})
			e.Logf("the pod has node %q and status %+v\nits trace is %+v", stored.Spec.NodeName, stored.Status, trace)
		}
	}()
	e.eventually("the trace of "+p.GetName(), func() bool {
		trace = must(e.backend.GetTrace(e.ctx, idOf(p)))(e)
		return trace != nil && len(trace.Damage) == 0 && ready(trace)
	})
	arrived = true
	return trace
}

// cycleWhen waits for the first cycle that matches.
func (e *env) cycleWhen(p metav1.Object, matches func(*schema.Cycle) bool) (found *schema.Cycle) {
	e.Helper()
	e.traceWhen(p, func(trace *schema.Trace) bool {
		for i := range trace.Cycles {
			if found = &trace.Cycles[i]; matches(found) {
				return true
			}
		}
		return false
	})
	return found
}

func (e *env) attempt(p metav1.Object, number int) *schema.Cycle {
	e.Helper()
	return e.cycleWhen(p, func(c *schema.Cycle) bool { return c.Attempt == number })
}

// placed waits for the cycle that bound the pod.
func (e *env) placed(p metav1.Object) *schema.Cycle {
	e.Helper()
	return e.cycleWhen(p, func(c *schema.Cycle) bool { return c.Binding != nil && c.Binding.Result == schema.Success })
}

// pending returns the first attempt, which must have found no node.
func (e *env) pending(p metav1.Object) *schema.Cycle {
	e.Helper()
	c := e.attempt(p, 1)
	if c.Result != schema.Unschedulable {
		e.Fatalf("%s is not unschedulable: %s", p.GetName(), c.Summary)
	}
	return c
}

// outcome waits until the cluster shows the pod as bound or as rejected.
func (e *env) outcome(p *v1.Pod) (now *v1.Pod) {
	e.Helper()
	e.eventually("an outcome for "+p.Name, func() bool {
		now = e.get(p)
		return now.Spec.NodeName != "" || len(now.Status.Conditions) > 0
	})
	return now
}

func (e *env) event(p metav1.Object, reason string) v1.Event {
	e.Helper()
	var events *v1.EventList
	e.eventually("the Event "+reason, func() bool {
		selector := fmt.Sprintf("involvedObject.uid=%s,reason=%s", p.GetUID(), reason)
		events = must(e.Client.CoreV1().Events(p.GetNamespace()).List(e.ctx, metav1.ListOptions{FieldSelector: selector}))(e)
		return len(events.Items) > 0
	})
	return events.Items[0]
}

func (e *env) metrics(s *cluster.Scheduler) cluster.Metrics {
	e.Helper()
	return must(s.Metrics(e.ctx))(e)
}

func (e *env) whyCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(e.ctx, cluster.Program("../kubectl-why"), args...)
	cmd.Env = []string{"KUBECONFIG=" + e.Kubeconfig, "HOME=" + e.Dir}
	if !e.withoutBackend {
		cmd.Env = append(cmd.Env, "SCHEDTRACE_QUERY_URL="+e.jaeger.Query)
	}
	return cmd
}

// commandLine matches the lines of a fix that are to be pasted, and so are never wrapped.
var commandLine = regexp.MustCompile(`^ +(kubectl|printf|KUBECONFIG=\S+) `)

// whyExits runs kubectl-why, and checks its exit code and that its lines fit a terminal.
func (e *env) whyExits(code int, args ...string) string {
	e.Helper()
	cmd := e.whyCommand(args...)
	output, _ := cmd.CombinedOutput()
	e.Logf("kubectl why %s\n%s", strings.Join(args, " "), output[:min(len(output), 6000)])
	equal(e, "exit code", cmd.ProcessState.ExitCode(), code)
	for line := range strings.Lines(string(output)) {
		if utf8.RuneCountInString(line) > 101 && !slices.Contains(args, "-o") && !commandLine.MatchString(line) {
			e.Errorf("this line is over 100 columns: %s", line)
		}
	}
	return string(output)
}

func (e *env) why(args ...string) string {
	e.Helper()
	return e.whyExits(0, args...)
}

// recorded asks for all that the trace has, and for nothing else.
func (e *env) recorded(args ...string) string {
	e.Helper()
	return e.why(append(args, "--recorded", "--details")...)
}

// evidenceOf returns what a cycle has on a rejected node.
func (e *env) evidenceOf(c *schema.Cycle, name string) schema.RejectedNode {
	e.Helper()
	rejected := narrate.RejectedNode(c, name)
	if rejected == nil {
		e.Fatalf("%s is not listed as rejected: %+v", name, c.Rejections)
		return schema.RejectedNode{}
	}
	return *rejected
}
