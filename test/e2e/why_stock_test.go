package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// runStock starts upstream's scheduler, and leaves kubectl why with a kubeconfig alone.
func (e *env) runStock() {
	e.Helper()
	e.withoutBackend = true
	e.Cleanup(must(e.StartScheduler(e.ctx, cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler")}))(e).Kill)
}

// podAnswer is the part of a PodExplanation that tests read.
type podAnswer struct {
	Answer, Source string
	AsIfNew        bool
	Now, Attempt   *struct{ Summary, SelectedNode, Source string }
	Check          struct{ Agreement string }
	advice.Advice
}

func (e *env) podAnswer(args ...string) (answer podAnswer) {
	e.Helper()
	check(e, json.Unmarshal([]byte(e.why(append(args, "-o", "json")...)), &answer))
	return answer
}

// fixes gives the tried fixes of a pod as one text.
func (e *env) fixes(name string) string {
	e.Helper()
	var texts []string
	for _, fix := range e.podAnswer(name).Fixes {
		texts = append(texts, fix.Node+": "+fix.Text)
	}
	return strings.Join(texts, "\n")
}

// oneScreen also returns the answer, which is the first paragraph.
func (e *env) oneScreen(args ...string) (page, answer string) {
	e.Helper()
	page = e.why(args...)
	if lines := strings.Count(page, "\n"); lines > 30 {
		e.Errorf("the answer has %d lines", lines)
	}
	answer, _, _ = strings.Cut(page, "\n\n")
	return page, answer
}

func TestWhyAnswersTheReportedCasesOnStock(t *testing.T) {
	for name, want := range map[string]struct{ answer, page, lacks []string }{
		"attach-limit":       {answer: []string{"driver disk.example.test allows 3 volumes on the node, with 3 in use, and the pod adds 1"}},
		"changed-taint":      {answer: []string{"team=b"}, page: []string{"Tolerate the taint team=b"}, lacks: []string{"maintenance"}},
		"hidden-volume-zone": {answer: []string{"which no node can reach", "us-east-1d"}},
		"init-container":     {answer: []string{"init container prepare"}, lacks: []string{"The total is enough"}},
		"min-domains":        {answer: []string{"minDomains 2", "leaves 1 of 3"}},
		"no-default-class":   {answer: []string{"names no StorageClass, and none is the default (there is block)"}, page: []string{"no volume is available and the claim has no storage class"}, lacks: []string{"preemption failed"}},
		"not-ready":          {answer: []string{"the node is not Ready", "no CNI configuration"}, page: []string{"(untested) Repair node"}, lacks: []string{"Tolerate", "Fix"}},
		"one-per-node":       {answer: []string{"If it arrived now"}, lacks: []string{"at most 80", "Fix"}},
		"released-volume":    {answer: []string{"disk-n1", "Released", "gone/data"}},
		"two-affinity-terms": {answer: []string{"one pod that matches all its terms", "both app=db and app=cache"}},
		"wrong-taint":        {answer: []string{"c-arm", "arch=arm64"}, page: []string{"Tolerate the taint arch=arm64:NoSchedule. Tried: the pod goes to c-arm."}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.apply(string(must(os.ReadFile(filepath.Join("testdata", "pods", name+".yaml")))(t)))
			e.runStock()
			e.outcome(pod("subject", "").Obj())
			if name == "changed-taint" {
				e.patchNode("t1", `{"spec":{"taints":[{"key":"team","value":"b","effect":"NoSchedule"}]}}`)
			}
			page, answer := e.oneScreen("subject")
			contains(t, answer, want.answer...)
			contains(t, page, append(want.page, "Source replayed")...)
			lacks(t, page, append(want.lacks, "To change", "Note ")...)
		})
	}
}

func (e *env) setStatus(p *v1.Pod, status v1.PodStatus) {
	e.Helper()
	p = e.get(p)
	status.QOSClass = p.Status.QOSClass
	p.Status = status
	must(e.pods.UpdateStatus(e.ctx, p, metav1.UpdateOptions{}))(e)
}

func TestWhyLeadsWithThePresentState(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("n1", "cpu=4"))
	e.start()
	waiting := v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}}
	for name, test := range map[string]struct {
		status v1.PodStatus
		want   string
	}{
		"refused":  {v1.PodStatus{Phase: v1.PodFailed, Reason: "OutOfcpu", Message: "Pod was rejected: too little cpu"}, "Bound to n1, then refused by the kubelet (OutOfcpu): Pod was rejected: too little cpu."},
		"evicted":  {v1.PodStatus{Phase: v1.PodFailed, Reason: "Evicted", Message: "The node was low on memory. "}, "Evicted from n1 by its kubelet: The node was low on memory."},
		"finished": {v1.PodStatus{Phase: v1.PodSucceeded}, "Ran to completion on n1."},
		"pulling":  {v1.PodStatus{Phase: v1.PodPending, ContainerStatuses: []v1.ContainerStatus{{Name: "app", State: waiting}}}, "Bound to n1, where container app waits (ImagePullBackOff): no such image."},
	} {
		p := e.add(pod(name, ""))
		e.placed(p)
		e.setStatus(p, test.status)
		equal(t, name, e.podAnswer(name).Answer, test.want+" Chose n1: it is the only node.")
		equal(t, name+", replayed", e.podAnswer(name, "--now").Answer, test.want+" If it arrived now, the scheduler would choose n1: it is the only node.")
	}

	e.placed(e.add(pod("leaving", "").TerminationGracePeriodSeconds(600)))
	check(t, e.pods.Delete(e.ctx, "leaving", metav1.DeleteOptions{}))
	contains(t, e.podAnswer("leaving").Answer, "Terminating, on n1. Chose n1")
	e.add(pod("gated", "").SchedulingGates([]string{"example.invalid/review"}))
	contains(t, e.why("gated"), "Held by SchedulingGates", "Next (untested) Check the controller that should remove example.invalid/review")
}

func TestWhyTellsAVictimOnStockWhoAndForWhat(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("n1", "cpu=2 memory=4Gi"))
	e.runStock()
	victim := e.outcome(e.add(pod("subject", "memory=3700Mi").TerminationGracePeriodSeconds(600)))
	agent := e.outcome(e.add(pod("agent", "memory=500Mi").Priority(1000)))
	e.event(victim, "Preempted")
	_, answer := e.oneScreen("subject")
	contains(t, answer, "Preempted on n1, and terminating, for pod default/agent. For that pod, memory is 104Mi short: asked 500Mi")

	e.remove(victim)
	e.eventually("the preemptor's binding", func() bool { return e.get(agent).Spec.NodeName != "" })
	contains(t, e.why("subject"), "The pod is gone. Preempted by", "default/agent")
	contains(t, e.why("event/"+e.event(victim, "Preempted").Name), "The pod is gone. Preempted by")
}

func TestWhySaysWhichSourceItHas(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(8, "cpu=4")
	scheduler := e.start()
	placed := e.placed(e.add(pod("web", "cpu=1")))
	pending := e.pending(e.add(pod("large", "cpu=5")))
	e.outcome(pod("large", "").Obj())

	answer := e.podAnswer("large")
	equal(t, "a Pending pod", []string{answer.Source, answer.Now.Source, answer.Attempt.Summary, answer.Check.Agreement}, []string{"replayed", "replayed", pending.Summary, "equal"})
	contains(t, e.why("large", "--details"), "replayed as things stand now", fmt.Sprint("kube-scheduler 1.", minor, " with the default profile"), "unschedulable (NodeResourcesFit)")
	equal(t, "its trace with --now", e.podAnswer("large", "--now").Attempt, nil)
	answer = e.podAnswer("large", "--recorded")
	equal(t, "its replay with --recorded", answer.Now, nil)
	equal(t, "its fixes with --recorded", answer.Fixes, nil)

	answer = e.podAnswer("web")
	equal(t, "a placed pod", []string{answer.Source, answer.Answer}, []string{"recorded", placed.Summary})
	equal(t, "its fixes", answer.Fixes, nil)
	e.addNodes(node("late", "cpu=500m"))
	contains(t, e.why("web", "--node", "late"), "If it arrived now, late was rejected by NodeResourcesFit", "cpu is 500m short", "replayed as if it arrived now")

	scheduler.Kill()
	e.addNodes(node("roomy", "cpu=8"))
	contains(t, e.why("large"), "Pending, though it fits now. By default the scheduler retries", "The scheduler would choose roomy")
	contains(t, e.why("large", "--details"), "it differs from the pod's PodScheduled message")
	e.add(pod("urgent", "cpu=4").NodeSelector(map[string]string{v1.LabelHostname: placed.SelectedNode}).Priority(100))
	contains(t, e.podAnswer("urgent").Answer, "it would preempt default/web to run on "+placed.SelectedNode)
	e.add(pod("unseen", ""))
	contains(t, e.why("unseen"), "the scheduler has not reported on this pod")
	contains(t, e.why("large", "--query-url", cluster.FreeAddress()), "would choose roomy", "Note traces were left out: cannot reach the trace backend")
}

func TestWhyReplaysASecondSchedulerThatLeftATrace(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("n1", "cpu=4"))
	e.startWith(cluster.SchedulerOptions{Config: "profiles: [{schedulerName: schedtrace}]"})
	e.pending(e.add(pod("large", "cpu=5").SchedulerName("schedtrace")))
	contains(t, e.why("large"), "Tried: the pod goes to n1", "The profile schedtrace could not be read, so the default stood in for it.")
	e.whyExits(3, "large", "--now")
}

func TestWhyWorksWithAKubeconfigAlone(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("empty", "cpu=4 memory=4Gi"), node("busy", "cpu=4 memory=4Gi"))
	e.run(pod("pinned", "cpu=2 memory=2Gi"), "busy", time.Hour)
	e.runStock()
	e.outcome(e.add(pod("web", "cpu=1 memory=1Gi")))
	e.add(pod("foreign", "").SchedulerName("volcano"))

	contains(t, e.why("web"), "Bound to empty. If it arrived now, the scheduler would choose empty: NodeResourcesFit decided")
	contains(t, e.why("pods/pinned"), "Created on busy, so no scheduler saw it. If it arrived now,")
	contains(t, e.whyExits(2, "web", "--node", "none"), "none: the cluster has no such node")
	equal(t, "jsonpath", e.why("web", "-o", "jsonpath={.now.selectedNode} {.now.nodes.total}"), "empty 2")

	config := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(config, []byte(`---
{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [
  {schedulerName: default-scheduler, pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}, {schedulerName: volcano}]}`), 0o600))
	equal(t, "packed", e.podAnswer("web", "--scheduler-config", config).Now.SelectedNode, "busy")
	contains(t, e.whyExits(1, "web", "--scheduler-config", "/no/such"), "/no/such")

	output := e.whyExits(3, "foreign")
	contains(t, output, `The scheduler "volcano" has not reported on it`, "--scheduler-config")
	lacks(t, output, "would choose")
	equal(t, "its profile, once given", e.podAnswer("foreign", "--scheduler-config", config).Source, "replayed")

	e.replicaSet("api")
	contains(t, e.whyExits(2, "api-5d8f7c"), "no such pod", "did you mean: kubectl why rs/api-5d8f7c")
	contains(t, e.whyExits(2, "none", "--since", "1d"), "no such pod: default/none is not in the cluster")
}

func TestWhySaysWhatItCanWithFewerRights(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("n1", "cpu=4"))
	e.apply(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant}, rules: [{apiGroups: [""], resources: [pods, events, persistentvolumeclaims], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}, roleRef: {kind: Role, name: tenant}, subjects: [{kind: User, name: nobody}]}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Event, metadata: {name: data.1}, involvedObject: {kind: PersistentVolumeClaim, namespace: default, name: data}, reason: ProvisioningFailed, message: out of disks}
---
{apiVersion: v1, kind: Event, metadata: {name: db.1}, involvedObject: {kind: Pod, namespace: default, name: db}, reason: NotTriggerScaleUp, message: max node group size reached, source: {component: cluster-autoscaler}}`)
	e.runStock()
	e.outcome(e.add(pod("db", "").PVC("data")))
	e.eventually("the Role", func() bool { return e.whyCommand("db", "--token", e.NobodyToken).Run() == nil })

	expected := []string{"PVC data is Pending; its last Event is ProvisioningFailed: out of disks", "cluster-autoscaler: NotTriggerScaleUp: max node group size reached"}
	contains(t, e.why("db"), expected...)
	page, answer := e.oneScreen("db", "--token", e.NobodyToken)
	contains(t, answer, "Pending.", "pod has unbound immediate PersistentVolumeClaims")
	contains(t, page, append(expected, "you lack:", "list nodes", "deploy/replay")...)
	contains(t, e.whyExits(6, "db", "--now", "--token", e.NobodyToken), "list nodes")
}

// addCloudNodes makes 60 nodes in 3 zones and 4 pools, with names of 45 characters, and fills the general ones unevenly.
func (e *env) addCloudNodes() (names []string) {
	e.Helper()
	pools := slices.Concat(slices.Repeat([]string{"general"}, 36), slices.Repeat([]string{"highmem"}, 12), slices.Repeat([]string{"gpu"}, 6), slices.Repeat([]string{"system"}, 6))
	amounts := map[string]string{"general": "cpu=7910m memory=29Gi", "highmem": "cpu=7910m memory=60Gi", "gpu": "cpu=31850m memory=120Gi nvidia.com/gpu=4", "system": "cpu=1930m memory=7Gi"}
	for i := range pools {
		names = append(names, fmt.Sprintf("ip-10-%d-1%02d-2%02d.eu-central-1.compute.internal", 1+i%3, i, i*7%50))
	}
	check(e, e.CreateNodes(e.ctx, len(pools), func(i int) *st.NodeWrapper {
		n := node(names[i], amounts[pools[i]]).Label("eks.amazonaws.com/nodegroup", pools[i]).Label(zone, fmt.Sprintf("eu-central-1%c", 'a'+i%3))
		if pools[i] != "general" {
			n.Taints([]v1.Taint{{Key: "dedicated", Value: pools[i], Effect: v1.TaintEffectNoSchedule}})
		}
		return n.Unschedulable(i == 7)
	}))
	must(e.CreatePods(e.ctx, 36, func(i int) *st.PodWrapper {
		return pod(fmt.Sprint("orders-7d9f8b6c5d-", 10000+i), fmt.Sprintf("cpu=%dm memory=%dGi", 4200+i*90, 8+i%13)).Label("app", "orders").Node(names[i])
	}))(e)
	return names
}

func TestWhyFitsOneScreen(t *testing.T) {
	e := newEnv(t)
	names := e.addCloudNodes()
	e.start()
	general := map[string]string{"eks.amazonaws.com/nodegroup": "general"}
	orders := st.MakeLabelSelector().Label("app", "orders").Obj()
	for _, p := range []*st.PodWrapper{
		pod("large", "cpu=4 memory=8Gi"),
		pod("training", "cpu=8 nvidia.com/gpu=1"),
		pod("apart", "cpu=3500m").NodeSelector(general).PodAntiAffinity(v1.LabelHostname, orders, st.PodAntiAffinityWithRequiredReq),
	} {
		e.pending(e.add(p))
		e.outcome(p.Obj())
		page, _ := e.oneScreen(p.GetName())
		contains(t, page, "Tried: the pod goes to", "--details")
		whole := e.why(p.GetName(), "--details")
		for _, fix := range e.podAnswer(p.GetName()).Fixes {
			for _, command := range fix.Commands {
				if !strings.Contains(whole, " "+command+"\n") {
					t.Errorf("this command is not on a line of its own: %s", command)
				}
			}
		}
		e.oneScreen(p.GetName(), "--recorded")
	}
	contains(t, e.podAnswer("training").Answer, "Nearest is "+names[48]+": taint dedicated=gpu:NoSchedule is not tolerated (TaintToleration rejected 6 for this, in pool gpu, 3 zones)")
	e.placed(e.add(pod("web", "cpu=1 memory=2Gi").Annotation(schema.LevelAnnotation, "detail")))
	for _, args := range [][]string{{"web"}, {"web", "--now"}, {"web", "--node", names[20]}, {"web", "--node", names[50]}, {"large", "--node", names[7]}} {
		e.oneScreen(args...)
	}
	contains(t, e.why("large", "--details"), "Fix Add a node", "Next (untested) Lower the cpu request", "Tolerate the taint dedicated=highmem", "pool highmem", "Headroom", "Timeline")

	for _, width := range []int{60, 160} {
		why := e.whyCommand("large", "--recorded")
		why.Env = append(why.Env, fmt.Sprint("COLUMNS=", width))
		first, _, _ := strings.Cut(string(must(why.Output())(t)), "\n")
		if len(first) > width || len(first) < width-len(names[0])-2 {
			t.Errorf("at %d columns the first line has %d: %s", width, len(first), first)
		}
	}
}
