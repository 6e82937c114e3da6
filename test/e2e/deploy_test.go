package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/rest"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

// repository is the root, as seen from this package.
const repository = "../../"

func TestJaegerManifestsAreAccepted(t *testing.T) {
	e := newOwnEnv(t)
	built := must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), repository+"deploy/jaeger"))(t)
	equal(t, "objects", len(e.apply(string(must(built.AsYaml())(t)))), 5)
	e.admits(must(e.Client.AppsV1().Deployments("schedtrace").Get(e.ctx, "jaeger", metav1.GetOptions{}))(t))
}

// admits checks a Deployment's pod against its namespace's pod security level.
func (e *env) admits(deployment *appsv1.Deployment) {
	e.Helper()
	p := &v1.Pod{Name: deployment.Name, Spec: deployment.Spec.Template.Spec}
	must(e.Client.CoreV1().Pods(deployment.Namespace).Create(e.ctx, p, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))(e)
}

func TestHelmChartSchedulesAndTraces(t *testing.T) {
	e := newOwnEnv(t)
	const namespace, release = "schedtrace", "second"
	helm := func(args ...string) (string, error) {
		return runHelm(t, e.Kubeconfig, append([]string{"install", release, chart, "--namespace", namespace}, args...)...)
	}
	for bad, named := range map[string]string{"--set=tracing.level=verbose": "level", "--set=tracing.sampleRatio=2": "sampleRatio", "--set=schedulerName=default-scheduler": "schedulerName", "--set=image.tag=": "tag"} {
		output, _ := helm(chartImage, bad, "--dry-run=client")
		contains(t, output, "Error", named)
	}

	spans := &collector.Collector{}
	startCollector(t, spans, "grpc")
	e.apply(`
apiVersion: v1
kind: Namespace
metadata: {name: schedtrace, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
{apiVersion: v1, kind: Secret, metadata: {name: otlp, namespace: schedtrace}, stringData: {headers: "authorization=Bearer%20s3cret"}}`)
	output, err := helm(chartImage, "--set=tracing.endpoint=http://"+spans.Address()+",tracing.protocol=grpc,tracing.headersSecret.name=otlp,tracing.topNodes=2",
		"--set=tracing.levelRatios.full=0.0,tracing.keepFailures=false", `--set-string=tracing.resourceAttributes.site=a b\,c`)
	if contains(t, output, "It schedules, and explains, only pods that say"); err != nil {
		t.Fatal(err)
	}
	deployment := must(e.Client.AppsV1().Deployments(namespace).Get(e.ctx, release, metav1.GetOptions{}))(t)
	e.admits(deployment)
	e.grantsNoMoreThanStock("schedtrace:" + namespace + ":" + release)

	e.addLikeNodes(3, "cpu=1")
	victim := e.add(pod("victim", "cpu=1").Node("n000"))
	s := e.runAsDeployed(deployment, "kube-scheduler")
	e.add(pod("default", ""))
	e.event(e.add(pod("web", "").SchedulerName("schedtrace")), "Scheduled")
	e.event(e.add(pod("urgent", "cpu=1").Priority(9).SchedulerName("schedtrace").NodeSelector(map[string]string{v1.LabelHostname: "n000"})), "Scheduled")
	e.event(victim, "Preempted")
	e.eventually("both bindings", func() bool { return spans.Received().Spans[schema.BindingSpan] == 2 })

	got := spans.Received()
	first := schema.Decode(got.Resources)[0]
	equal(t, "what arrived", []string{first.Pod.Name, fmt.Sprint(len(first.Cycles[0].Top)), got.Authorization}, []string{"web", "2", "Bearer s3cret"})
	contains(t, got.Resources[0].GetResource().String(), "a b,c")
	must(e.Client.CoordinationV1().Leases(namespace).Get(e.ctx, release+"-leader", metav1.GetOptions{}))(t)
	lacks(t, s.Log(), "forbidden")
}

func TestHelmChartObserves(t *testing.T) {
	e := newOwnEnv(t)
	spans := &collector.Collector{}
	startCollector(t, spans, "grpc")
	config := e.Path("real.yaml")
	check(t, os.WriteFile(config, []byte(configHeader+mostAllocated+"\n"), 0o600))
	output := must(runHelm(t, e.Kubeconfig, "install", "watcher", chart, chartImage, "--namespace", cluster.Namespace,
		"--set=mode=observer,tracing.protocol=grpc,tracing.endpoint=http://"+spans.Address(), "--set-file=observer.config="+config))(t)
	contains(t, output, "changes nothing in the cluster")
	for _, rule := range must(e.Client.RbacV1().ClusterRoles().Get(e.ctx, "schedtrace-observer:default:watcher", metav1.GetOptions{}))(t).Rules {
		equal(t, fmt.Sprint("the verbs for ", rule.Resources), rule.Verbs, []string{"get", "list", "watch"})
	}
	deployment := must(e.Client.AppsV1().Deployments(cluster.Namespace).Get(e.ctx, "watcher", metav1.GetOptions{}))(t)
	equal(t, "command", deployment.Spec.Template.Spec.Containers[0].Command, []string{"/usr/local/bin/schedtrace-observer"})

	e.addNodes(node("small", "cpu=2"), node("large", "cpu=8"))
	e.startStock(mostAllocated)
	s := e.runAsDeployed(deployment, "schedtrace-observer")
	e.add(pod("web", "cpu=1"))
	e.eventually("the binding", func() bool { return spans.Received().Spans[schema.BindingSpan] == 1 })
	c := schema.Decode(spans.Received().Resources)[0].Cycles[0]
	equal(t, "the cycle", []any{c.SelectedNode, c.Observed.Agreement}, []any{"small", schema.Best})
	lacks(t, s.Log(), "forbidden")
}

// With --reuse-values, a release has none of the values that came after it.
func TestChartNeedsNoneOfTheObserversValues(t *testing.T) {
	scheduler := must(renderChart(t))(t)
	equal(t, "without them", must(renderChart(t, "--set=mode=null,observer=null"))(t), scheduler)
	lacks(t, scheduler, "observer")
	equal(t, "with only the mode", must(renderChart(t, "--set=mode=observer,observer=null"))(t), must(renderChart(t, "--set=mode=observer"))(t))
}

func (e *env) grantsNoMoreThanStock(name string) {
	e.Helper()
	rulesOf := func(role string) []rbacv1.PolicyRule {
		return must(e.Client.RbacV1().ClusterRoles().Get(e.ctx, role, metav1.GetOptions{}))(e).Rules
	}
	_, beyond := validation.Covers(slices.Concat(rulesOf("system:kube-scheduler"), rulesOf("system:volume-scheduler")), rulesOf(name))
	equal(e, "rights beyond stock's", beyond, nil)
}

// runAsDeployed does a kubelet's part. The ServiceAccount's token comes in a kubeconfig, and the port is on loopback.
func (e *env) runAsDeployed(deployment *appsv1.Deployment, program string) *cluster.Process {
	e.Helper()
	spec, core := deployment.Spec.Template.Spec, e.Client.CoreV1()
	token := must(core.ServiceAccounts(deployment.Namespace).CreateToken(e.ctx, spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))(e)
	kubeconfig := must(e.WriteKubeconfig(token.Status.Token))(e)
	config := must(core.ConfigMaps(deployment.Namespace).Get(e.ctx, spec.Volumes[0].ConfigMap.Name, metav1.GetOptions{}))(e).Data["config.yaml"]
	check(e, os.WriteFile(e.Path("config.yaml"), []byte(config+"clientConnection: {kubeconfig: "+kubeconfig+"}\n"), 0o600))

	container, address := spec.Containers[0], cluster.FreeAddress()
	var variables []string
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = string(must(core.Secrets(deployment.Namespace).Get(e.ctx, from.SecretKeyRef.Name, metav1.GetOptions{}))(e).Data[from.SecretKeyRef.Key])
		}
		variables = append(variables, variable.Name+"="+variable.Value)
	}
	args := []string{
		"--bind-address=127.0.0.1", "--secure-port=" + strings.TrimPrefix(address, "127.0.0.1:"), "--tls-cert-file=" + e.Path("tls.crt"), "--tls-private-key-file=" + e.Path("tls.key"),
		"--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
	}
	for _, arg := range container.Args {
		if arg == "--kubeconfig=" {
			arg += kubeconfig
		}
		args = append(args, strings.Replace(arg, container.VolumeMounts[0].MountPath, e.Dir, 1))
	}
	s := must(cluster.StartProcess(e.Dir, cluster.Program(program), variables, args...))(e)
	e.Cleanup(s.Kill)
	kubelet := must(rest.HTTPClientFor(rest.AnonymousClientConfig(e.Config)))(e)
	for _, probe := range []*v1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		check(e, s.WaitReady(e.ctx, kubelet, "https://"+address+probe.HTTPGet.Path))
	}
	must(cluster.Get(e.ctx, e.HTTP, "https://"+address+"/metrics"))(e)
	return s
}

func TestKubeadmPatchChangesOnlyWhatItShould(t *testing.T) {
	e := newEnv(t)
	static := pod("kube-scheduler", "").Obj()
	static.Spec.Containers[0].Name, static.Spec.Containers[0].Command = "kube-scheduler", []string{"kube-scheduler", "--leader-elect=true"}
	patch := must(yaml.YAMLToJSON(must(os.ReadFile(repository + "deploy/kubeadm/kube-scheduler+strategic.yaml"))(t)))(t)
	var patched v1.Pod
	check(t, yaml.UnmarshalStrict(must(strategicpatch.StrategicMergePatch(must(json.Marshal(static))(t), patch, v1.Pod{}))(t), &patched))
	containers := must(e.pods.Create(e.ctx, &patched, metav1.CreateOptions{}))(t).Spec.Containers
	equal(t, "the container", fmt.Sprint(len(containers), containers[0].Command, containers[0].Env[0].Name, " ", containers[0].Image),
		"1 [kube-scheduler --leader-elect=true]OTEL_EXPORTER_OTLP_ENDPOINT example.invalid/schedtrace:v1.37")
}

// Jaeger v2 is a build of the OpenTelemetry Collector, with every component that the file uses.
func TestCollectorConfigForwardsToJaeger(t *testing.T) {
	e := newEnv(t)
	address := cluster.FreeAddress()
	config := string(must(os.ReadFile(repository + "deploy/collector/config.yaml"))(t))
	contains(t, config, "exporters: [otlp_grpc]")
	// This build is older than 0.144, so it gets the change that the file describes.
	check(t, os.WriteFile(e.Path("collector.yaml"), []byte(strings.ReplaceAll(config, "otlp_grpc", "otlp")), 0o600))
	forwarder := must(cluster.StartProcess(e.Dir, cluster.Program("../jaeger-headless"),
		[]string{"COLLECTOR_OTLP_GRPC=" + address, "BACKEND_OTLP_GRPC=" + strings.TrimPrefix(e.jaeger.GRPC, "http://"), "BACKEND_INSECURE=true"},
		"--config", e.Path("collector.yaml"), "--set", "service.telemetry.metrics.level=none"))(t)
	defer forwarder.Kill()
	e.start("OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address)
	equal(t, "summary", e.pending(e.add(pod("web", ""))).Summary, "The cluster has no nodes.")
}

// The recipes are read from the page that offers them.
func TestJaegerSearchRecipes(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("node-1", "cpu=2").Images(map[string]int64{cluster.Image: 5e9}), node("node-2", "cpu=2"))
	owned := e.replicaSet("shop")
	e.startWith(sabotaged("OTEL_SERVICE_NAME=recipes"))
	web := e.add(owned(pod("web-0", "cpu=1")))
	e.placed(web)
	huge, gated := e.add(pod("huge", "cpu=9")), e.add(pod("gated", "").SchedulingGates([]string{"example.invalid/gate"}))
	e.pending(huge)
	e.hold(gated, "SchedulingGates")
	failing := e.add(pod("failing", "").Label("sabotage", "err"))
	e.attempt(failing, 1)
	urgent := e.add(pod("urgent", "cpu=2").Priority(9).NodeSelector(map[string]string{v1.LabelHostname: "node-1"}))
	e.placed(urgent)
	e.eviction(web)

	finds := map[string][]*v1.Pod{
		"k8s.pod.name=web-0":                                 {web},
		"scheduler.workload=Deployment/shop":                 {web},
		"scheduler.result=Unschedulable":                     {huge, urgent},
		"scheduler.result=Unschedulable plugin=NodeAffinity": {urgent},
		"scheduler.decided_by=ImageLocality":                 {web, failing},
		"scheduler.selected_node=node-1":                     {web, failing, urgent},
		"scheduler.held_by=SchedulingGates":                  {gated},
		"scheduler.preemption.outcome=Nominated":             {urgent},
		"scheduler.eviction.result=Evicted":                  {web},
		"scheduler.result=Error":                             {failing},
	}
	page := string(must(os.ReadFile(repository + "docs/backends.md"))(t))
	recipes := regexp.MustCompile("(?m)^\\|[^|]+\\| `([a-z0-9._]+=[^`]+)` \\|").FindAllStringSubmatch(page, -1)
	equal(t, "recipes on the page", len(recipes), len(finds))
	e.backend.Service = "recipes"
	for _, recipe := range recipes {
		var matches []tracestore.Match
		for tag := range strings.FieldsSeq(recipe[1]) {
			key, value, _ := strings.Cut(tag, "=")
			matches = append(matches, tracestore.Match{Key: key, Value: value})
		}
		var want []string
		for _, p := range finds[recipe[1]] {
			want = append(want, idOf(p).String())
		}
		got := strings.Fields(strings.Trim(fmt.Sprint(must(e.backend.Search(e.ctx, 20, matches...))(t)), "[]"))
		equal(t, recipe[1], slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}
