package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
)

// newControlledEnv has upstream's controllers, and no scheduler yet.
func newControlledEnv(t *testing.T) *env {
	t.Helper()
	e := newOwnEnv(t)
	ctx, stop := context.WithCancel(klog.NewContext(e.ctx, logr.Discard()))
	t.Cleanup(stop)
	check(t, controllers.Start(ctx, e.Cluster))
	return e
}

func (e *env) startStockScheduler() {
	e.Helper()
	e.Cleanup(must(e.StartScheduler(e.ctx, cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler")}))(e).Kill)
}

// addWorkload takes the fields of the workload's spec and of its pods' spec, in YAML's flow style.
func (e *env) addWorkload(kind, name, spec, podSpec string) {
	e.Helper()
	e.apply(fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}, %[3]s}}`, kind, name, spec, podSpec))
}

func asking(requests string) string {
	return fmt.Sprintf("containers: [{name: app, image: app, resources: {limits: {%s}}}]", requests)
}

// awaitPods waits until so many pods of an app are Ready, and so many rejected or gated.
func (e *env) awaitPods(app string, ready, waiting int) {
	e.Helper()
	e.eventually(fmt.Sprintf("%d Ready and %d waiting pods of %s", ready, waiting, app), func() bool {
		pods := must(e.pods.List(e.ctx, metav1.ListOptions{LabelSelector: "app=" + app}))(e).Items
		having := func(kind v1.PodConditionType, status v1.ConditionStatus) (n int) {
			for _, p := range pods {
				if slices.ContainsFunc(p.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind && c.Status == status }) {
					n++
				}
			}
			return n
		}
		return len(pods) == ready+waiting && having(v1.PodReady, v1.ConditionTrue) == ready && having(v1.PodScheduled, v1.ConditionFalse) == waiting
	})
}

func (e *env) patchDeployment(name, patch string) {
	e.Helper()
	must(e.Client.AppsV1().Deployments(cluster.Namespace).Patch(e.ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}))(e)
}

const newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app:2"}]}}}}`

// whyOnAScreen runs kubectl-why with no backend, and checks that the answer fits 100 columns by 30 rows.
func (e *env) whyOnAScreen(args ...string) string {
	e.Helper()
	cmd := e.whyCommand(args...)
	cmd.Args = append(cmd.Args, "--now")
	output, err := cmd.CombinedOutput()
	e.Logf("kubectl why %s\n%s", strings.Join(args, " "), output)
	check(e, err)
	rows := 0
	for line := range strings.Lines(string(output)) {
		rows += 1 + max(0, len(line)-2)/100
	}
	if rows > 30 {
		e.Errorf("the answer takes %d rows", rows)
	}
	return string(output)
}

// whyOnceItSays is for what a controller reports a moment after it has acted.
func (e *env) whyOnceItSays(part string, args ...string) string {
	e.Helper()
	e.eventually(fmt.Sprintf("kubectl why %v to say %q", args, part), func() bool {
		output, _ := e.whyCommand(args...).Output()
		return strings.Contains(strings.Join(strings.Fields(string(output)), " "), part)
	})
	return e.whyOnAScreen(args...)
}

type groupData struct {
	Cause string
	Count int
	Pods  []string
	Fixes []struct {
		Kind     string
		Together struct{ Placed int }
	}
}

func (e *env) whyGroups(args ...string) []groupData {
	e.Helper()
	var answer struct{ Groups []groupData }
	check(e, json.Unmarshal(must(e.whyCommand(append(args, "-o", "json")...).Output())(e), &answer))
	return answer.Groups
}

func causesIn(groups []groupData) (causes []string) {
	for _, g := range groups {
		causes = append(causes, fmt.Sprint(g.Count, " ", g.Cause))
	}
	return causes
}

func TestWhyGroupsPendingPodsOnStock(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a-gpu", "cpu=4 memory=8Gi").Taints([]v1.Taint{{Key: "gpu", Value: "present", Effect: v1.TaintEffectNoSchedule}}), node("b-general", "cpu=4 memory=8Gi"))
	e.startStockScheduler()
	equal(t, "with nothing Pending", e.why(), "No pod is Pending for want of a node in namespace default.\n")
	contains(t, e.whyExits(2, "-n", "no-such"), "not found")
	e.outcome(e.add(pod("needs-cpu", "cpu=5 memory=64Mi")))
	e.outcome(e.add(pod("needs-memory", "cpu=100m memory=9Gi")))

	groups := e.whyGroups()
	equal(t, "causes", causesIn(groups), []string{"1 short of cpu, even on an empty node", "1 short of memory, even on an empty node"})
	equal(t, "pods", groups[0].Pods, []string{"default/needs-cpu"})
	equal(t, "has fixes", len(groups[0].Fixes) > 0, true)
	contains(t, e.whyOnAScreen("-A"), "2 pods are Pending in the cluster, for 2 causes.", "pod/needs-cpu -n default", "replayed as things stand now")

	e.apply(`
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: pods}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: pods}, roleRef: {kind: Role, name: pods}, subjects: [{kind: Group, name: "system:authenticated"}]}`)
	e.eventually("the role", func() bool { return e.whyCommand("--token", e.NobodyToken).Run() == nil })
	contains(t, e.why("--token", e.NobodyToken), "for 2 causes", "rejected by default-scheduler: Insufficient cpu", "nothing was replayed", "list nodes")
	contains(t, e.whyExits(6, "--token", e.NobodyToken, "--now"), "list nodes")
}

func TestWhyDiagnosesWorkloadsOnStock(t *testing.T) {
	e := newControlledEnv(t)
	e.addLikeNodes(3, "cpu=4 memory=16Gi")
	e.startStockScheduler()

	e.addWorkload("Deployment", "apart", "replicas: 3", asking("")+`, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
    [{labelSelector: {matchLabels: {app: apart}}, topologyKey: kubernetes.io/hostname}]}}`)
	e.awaitPods("apart", 3, 0)
	contains(t, e.whyOnAScreen("deploy/apart"), "has 3 pods, all placed.", "3 wanted, 3 existing, 3 Ready")
	e.patchDeployment("apart", newImage)
	e.awaitPods("apart", 3, 1)
	contains(t, e.whyOnAScreen("deploy/apart"), "is stuck behind the 3 pods of its old revision 1", "anti-affinity to app=apart",
		"maxUnavailable 25% of 3 rounds down to 0", "revision 2 (new): 1 wanted, 1 existing, 1 Pending", "Set maxUnavailable of the strategy to 1")
	e.patchDeployment("apart", `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}`)
	e.eventually("the end of the rollout", func() bool {
		return must(e.Client.AppsV1().Deployments(cluster.Namespace).Get(e.ctx, "apart", metav1.GetOptions{}))(t).Status.UpdatedReplicas == 3
	})
	e.awaitPods("apart", 3, 0)
	e.patchDeployment("apart", `{"spec":{"paused":true}}`)
	contains(t, e.whyOnAScreen("deploy/apart"), "Deployment default/apart is paused")

	e.addWorkload("Deployment", "port", "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 0}}", "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]")
	e.awaitPods("port", 3, 0)
	e.patchDeployment("port", newImage)
	e.awaitPods("port", 3, 1)
	contains(t, e.whyOnAScreen("deploy/port"), "is stuck behind", "host port 80/TCP", "maxUnavailable is 0")

	e.addWorkload("Deployment", "idle", "replicas: 0", asking(""))
	contains(t, e.whyOnAScreen("deploy/idle"), "Deployment default/idle is scaled to zero.")
	e.addWorkload("StatefulSet", "db", "replicas: 3", asking("cpu: 5"))
	e.awaitPods("db", 0, 1)
	contains(t, e.whyOnAScreen("sts/db"), "has 1 of 1 pod Pending: short of cpu", "3 wanted, 1 existing", "the next only once db-0 is Ready")
	e.addWorkload("DaemonSet", "agent", "", asking("")+", nodeSelector: {disk: ssd}")
	e.whyOnceItSays("DaemonSet default/agent wants no pod", "ds/agent")

	e.apply(`---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.cpu: "20", requests.memory: 2Gi}}}`)
	e.eventually("the quota's status", func() bool {
		return len(must(e.Client.CoreV1().ResourceQuotas(cluster.Namespace).Get(e.ctx, "team", metav1.GetOptions{}))(t).Status.Used) > 0
	})
	e.addWorkload("Deployment", "subject", "replicas: 3", asking(""))
	contains(t, e.whyOnceItSays("cannot create pods", "deployment/subject"), "0 of 3 pods were created", "failed quota: team")
	contains(t, e.whyExits(2, "deployment/subject", "--recorded"), "has no pods")
	e.patchDeployment("apart", `{"spec":{"paused":false,"template":{"metadata":{"labels":{"v":"3"}}}}}`)
	contains(t, e.whyOnceItSays("cannot create pods", "deployment/apart"), "pods of revision 3 were created", "failed quota: team")
	e.apply(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, ` + asking("") + `}}}}`)
	contains(t, e.whyOnceItSays("cannot create pods", "job/once"), "0 of 1 pod was created", "failed quota: team")
}

// longNode is named as GKE names nodes, in 45 characters.
func longNode(pool string, i int) string {
	return fmt.Sprintf("gke-production-europe-%s-5d8f7c9b6e41a27f3", pool)[:40] + fmt.Sprintf("-n%03d", i)
}

// addFleet makes 60 nodes in 3 zones and 4 pools.
func (e *env) addFleet() {
	var nodes []*st.NodeWrapper
	add := func(pool string, count int, amounts string, taints ...v1.Taint) {
		for i := range count {
			nodes = append(nodes, node(longNode(pool, i), amounts).Label("pool", pool).Label(v1.LabelTopologyZone, "europe-west1-"+"bcd"[i%3:i%3+1]).Taints(taints))
		}
	}
	add("general", 30, "cpu=4 memory=16Gi")
	add("batch", 18, "cpu=8 memory=16Gi", v1.Taint{Key: "dedicated", Value: "batch", Effect: v1.TaintEffectNoSchedule})
	add("memory", 9, "cpu=2 memory=64Gi")
	add("gpu", 3, "cpu=8 memory=32Gi nvidia.com/gpu=2", v1.Taint{Key: "nvidia.com/gpu", Effect: v1.TaintEffectNoSchedule})
	e.addNodes(nodes...)
}

func TestWhyOnCallOnStock(t *testing.T) {
	e := newControlledEnv(t)
	e.addFleet()
	e.startStockScheduler()
	for i := 2; i < 30; i += 3 {
		e.patchNode(longNode("general", i), `{"spec":{"unschedulable":true}}`)
	}
	const general = ", nodeSelector: {pool: general}"
	e.addWorkload("DaemonSet", "log-agent", "", asking("cpu: 100m, memory: 128Mi")+", tolerations: [{operator: Exists}]")
	e.awaitPods("log-agent", 60, 0)
	e.addWorkload("Deployment", "storefront", "replicas: 20", asking("cpu: 3500m, memory: 2Gi")+general)
	e.awaitPods("storefront", 20, 0)
	for _, w := range []struct {
		name, podSpec  string
		ready, waiting int
	}{
		{"checkout", asking("cpu: 2500m, memory: 1Gi") + general, 0, 10},
		{"recommendations", asking("cpu: 3, memory: 1Gi") + general, 0, 5},
		{"inference", asking("nvidia.com/gpu: 1") + ", tolerations: [{key: nvidia.com/gpu, operator: Exists}]", 6, 4},
		{"reports", asking("cpu: 1") + ", nodeSelector: {pool: batch}", 0, 3},
		{"cache", asking("memory: 40Gi") + ", nodeSelector: {pool: memory}", 9, 6},
		{"search", asking("") + ", nodeSelector: {pool: memroy}", 0, 2},
		{"ledger", asking("") + ", volumes: [{name: data, persistentVolumeClaim: {claimName: ledger}}]", 0, 1},
		{"training", asking("") + ", schedulingGates: [{name: kueue.x-k8s.io/admission}]", 0, 7},
	} {
		e.addWorkload("Deployment", w.name, fmt.Sprint("replicas: ", w.ready+w.waiting), w.podSpec)
		e.awaitPods(w.name, w.ready, w.waiting)
	}
	e.add(pod("spark-1", "").SchedulerName("volcano"))
	e.add(pod("spark-2", "").SchedulerName("volcano"))

	groups := e.whyGroups()
	equal(t, "causes", causesIn(groups), []string{
		"15 short of cpu on some nodes, and blocked by a cordon on others, in pool general",
		"7 held by the scheduling gate kueue.x-k8s.io/admission",
		"3 blocked by the untolerated taint dedicated=batch:NoSchedule",
		"2 blocked by the nodeSelector pool=memroy, which no node meets",
		"1 blocked by claim default/ledger, which does not exist",
		// The workloads above have no Ready pod.
		"6 short of memory in pool memory",
		"4 short of nvidia.com/gpu",
		`2 waiting for the scheduler "volcano", which has not answered`,
	})
	equal(t, "what more GPUs place", fmt.Sprint(groups[6].Fixes[0]), "{addNode {4}}")
	equal(t, "what a toleration places", fmt.Sprint(groups[2].Fixes[0]), "{tolerate {3}}")
	contains(t, e.whyOnAScreen(), "40 pods are Pending in namespace default, for 8 causes.", "deployment/checkout (10), deployment/recommendations (5)")
	contains(t, e.whyOnAScreen("deploy/storefront"), "with none in zone europe-west1-d", "10 in europe-west1-b", "blocked by a cordon (10 nodes)")
	contains(t, e.whyOnAScreen("deploy/cache"), "has 6 of 15 pods Pending: short of memory in pool memory.")
	contains(t, e.whyOnAScreen("node/"+longNode("general", 0)), "is full: 90% of its cpu", "deployment/storefront", "the only node that fits (as things stand now)")
	contains(t, e.whyOnAScreen("node/"+longNode("general", 2)), "is cordoned. It is empty but for 1 DaemonSet", "blocked by a cordon")
	contains(t, e.whyOnAScreen("node/"+longNode("batch", 0)), "is tainted dedicated=batch:NoSchedule", "blocked by the nodeSelector pool=general")
	contains(t, e.why("__complete", "node/"), "node/"+longNode("gpu", 0))
	contains(t, e.whyExits(2, "node/none"), `there is no node "none"`)
}

func TestWhyUsesTracesForHistory(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4").Label(v1.LabelTopologyZone, "a"), node("b", "cpu=4").Label(v1.LabelTopologyZone, "b").Unschedulable(true))
	owned := e.replicaSet("web")
	e.start()
	for i := range 4 {
		e.placed(e.add(owned(pod(fmt.Sprint("web-", i), "cpu=1"))))
	}
	e.pending(e.add(pod("large", "cpu=5")))
	e.patchNode("b", `{"spec":{"unschedulable":false}}`)

	contains(t, e.why("rs/web-5d8f7c"), "Nothing keeps pods out of b now", "The traces of 4 pods show", "were unschedulable")
	contains(t, e.why("node/a"), "4 the only node that fits (from traces)")
	contains(t, e.why("node/b"), "could come here now; a trace shows the node rejected at the time")
	contains(t, e.why("-o", "yaml"), "recorded, the last", "link: "+e.jaeger.Query)
	contains(t, e.why("--recorded", "-o", "yaml"), "cause: short of cpu, even on an empty node", "source: recorded")
}
