package fix_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/fixcases"
)

func TestCases(t *testing.T) {
	for _, c := range fixcases.All() {
		t.Run(c.Name, func(t *testing.T) {
			env := newFixture(t)
			env.add(c.Objects...)
			first := env.getAdvice()
			assertAdvice(t, first, c)
			Equal(t, "the advice, asked for again", env.getAdvice(), first)
		})
	}
}

func TestAPodThatGetsANodeGetsNoAdvice(t *testing.T) {
	for name, subject := range map[string]*st.PodWrapper{"as things stand": pod("p", "cpu=1"), "by preemption": pod("p", "cpu=4").Priority(10)} {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.add(node("n1", "cpu=4").Obj(), pod("low", "cpu=2").Node("n1").Obj(), subject.Obj())
			a, err := env.newFinder().For(t.Context(), env.Pod("p"), env.Attempt("p"))
			env.check(err)
			Equal(t, "the advice", a, advice.Advice{})
		})
	}
}

func TestAStaticPodStays(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), pod("static", "cpu=4").Annotation(v1.MirrorPodAnnotationKey, "x").Node("n1").Obj(), pod("p", "cpu=1").Obj())
	assertAdvice(t, env.getAdvice(), fixcases.Case{Fixes: []string{"n1-new-1: Add a node like n1, 2 times as large"}})
}

func TestATieWithAGPUNodeIsNoFix(t *testing.T) {
	env := newFixture(t)
	env.add(node("a", "cpu=4").Obj(), node("z", "cpu=4 example.invalid/gpu=1").Obj(), pod("p", "").NodeSelector(map[string]string{"team": "gone"}).Obj())
	Equal(t, "the fixes", env.getAdvice().Fixes, nil)
}

func formatPatch(change advice.Change) (lines []string) {
	for _, op := range change.Patch {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", op.Op, op.Path, op.Value)))
	}
	return lines
}

func TestThePatchSuitsTheTemplateAndNotThePod(t *testing.T) {
	env := newFixture(t)
	env.admit = func(p *v1.Pod) {
		p.Spec.Containers = append(pod("", "cpu=3").Spec.Containers, p.Spec.Containers...)
		p.Spec.Containers[0].Name = "injected"
		p.Spec.Containers[1].Resources.Requests = cluster.Resources("cpu=2")
		p.Spec.Tolerations = []v1.Toleration{{Key: "injected", Operator: v1.TolerationOpExists}}
	}
	taints := []v1.Taint{{Key: "injected", Effect: v1.TaintEffectNoSchedule}, {Key: "team", Effect: v1.TaintEffectNoSchedule}}
	env.add(node("n1", "cpu=4").Label("team", "a").Taints(taints).Obj())
	env.deploy(1, pod("web", "").NodeSelector(map[string]string{"team": "a"}))
	changes := findLowerRequest(t, env.getAdvice()).Changes
	Equal(t, "the object", changes[0].Kind+" "+changes[0].Name, "Deployment web")
	Equal(t, "the patch", formatPatch(changes[0]), []string{
		`test /metadata/generation 1`,
		`test /spec/template/spec/containers/0/name "app"`,
		`add /spec/template/spec/containers/0/resources/requests {"cpu":"1"}`,
		`add /spec/template/spec/tolerations [{"effect":"NoSchedule","key":"team","operator":"Equal"}]`,
	})
}

func TestAPatchFailsOnAnObjectThatHasChanged(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), pod("db", "").Label("app", "db").Node("n1").Obj())
	subject := env.deploy(1, pod("p", "").PodAffinity(v1.LabelHostname, st.MakeLabelSelector().Label("app", "gone").Obj(), st.PodAffinityWithRequiredReq).
		PodAffinity(v1.LabelHostname, st.MakeLabelSelector().Label("app", "db").Obj(), st.PodAffinityWithRequiredReq))
	text, _ := json.Marshal(env.getAdvice().Fixes[0].Changes[0].Patch)
	apply := func() error {
		object, _ := json.Marshal(subject)
		patch, _ := jsonpatch.DecodePatch(text)
		_, err := patch.Apply(object)
		return err
	}
	Equal(t, "the error", apply(), nil)
	slices.Reverse(subject.Spec.Template.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	Equal(t, "a test failed", errors.Is(apply(), jsonpatch.ErrTestFailed), true)
}

func TestACronJobChangesWithItsJobsPod(t *testing.T) {
	env := newFixture(t)
	cronJob := &batchv1.CronJob{Namespace: cluster.Namespace, Name: "nightly", Spec: batchv1.CronJobSpec{Schedule: "@daily"}}
	cronJob.Spec.JobTemplate.Spec.Template.Spec = pod("", "cpu=1").Spec
	cronJob.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = v1.RestartPolicyNever
	env.add(node("n1", "cpu=4").Taints([]v1.Taint{{Key: "team", Effect: v1.TaintEffectNoSchedule}}).Obj(), cronJob)
	owner := metav1.NewControllerRef(env.simulation.GetCurrent(cronJob), batchv1.SchemeGroupVersion.WithKind("CronJob"))
	env.add(&batchv1.Job{Namespace: cluster.Namespace, Name: "nightly-1", OwnerReferences: []metav1.OwnerReference{*owner}, Spec: cronJob.Spec.JobTemplate.Spec})
	var patched []string
	for _, c := range env.getAdvice().Fixes[0].Changes {
		patched = append(patched, fmt.Sprintf("%s %s patch=%t", c.Kind, c.Name, c.Patch != nil))
	}
	Equal(t, "the changes", patched, []string{"Pod nightly-1-00000 patch=true", "CronJob nightly patch=true"})
}

// These victims need a cluster state that test/fixcases cannot create on a real API server.
func TestNoFixDeletesAPodThatWouldBeLost(t *testing.T) {
	const hostPathClaim = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {hostPath: {path: /data}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: disk}, status: {phase: Bound}}`
	for name, c := range map[string]struct {
		changeVictim     func(*v1.Pod)
		expectedDeletion bool
	}{
		"unchanged":            {func(*v1.Pod) {}, true},
		"no replica is Ready":  {func(p *v1.Pod) { p.Status.Conditions = nil }, false},
		"an operator's pod":    {func(p *v1.Pod) { p.OwnerReferences[0].Kind = "Workflow" }, false},
		"a deleted controller": {func(p *v1.Pod) { p.OwnerReferences[0].UID = "deleted" }, false},
		"a finalizer":          {func(p *v1.Pod) { p.Finalizers = []string{"example.invalid/hold"} }, false},
		"a hostPath PV":        {func(p *v1.Pod) { p.Spec.Volumes = pod("", "").PVC("data").Spec.Volumes }, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.Load(hostPathClaim)
			env.add(node("n1", "cpu=4").Label("pool", "web").Obj())
			env.deploy(2, pod("victim", "cpu=2"))
			for _, victim := range sandbox.List[*v1.Pod](env.Sandbox) {
				victim = victim.DeepCopy()
				c.changeVictim(victim)
				env.add(victim)
			}
			env.add(node("n2", "cpu=64").Obj())
			env.deploy(1, pod("web", "cpu=2").NodeSelector(map[string]string{"pool": "web"}))
			Equal(t, "a fix deletes a pod", env.getAdvice().Fixes[0].Kind == advice.MakeRoom, c.expectedDeletion)
		})
	}
}

func TestAChangeThatCannotBeMadeIsANextStep(t *testing.T) {
	const lower = "Lower the cpu request and limit of container app from 5 to 4. Risk: if the workload uses the CPU that it requests now, it gets slower. "
	ownedByKind := func(apiVersion, kind string) func(*fixture) {
		return func(env *fixture) {
			p := pod("p", "cpu=5").Obj()
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "boss", Controller: new(true)}}
			env.add(p)
		}
	}
	for name, c := range map[string]struct {
		add       func(*fixture)
		nextSteps []string
	}{
		"unreadable": {ownedByKind("apps/v1", "StatefulSet"), []string{
			lower + "Make this change in the pod's controller", "Some fixes could not be tried: StatefulSet is forbidden",
		}},
		"paused": {func(env *fixture) { env.deploy(1, pod("web", "cpu=5")).Spec.Paused = true }, []string{lower + "Make this change in Deployment web. It is paused"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.add(node("n1", "cpu=4").Obj())
			c.add(env)
			assertAdvice(t, env.getAdviceFrom(env.newForbiddenFinder("StatefulSet")), fixcases.Case{Fixes: []string{"n1-new-1: Add"}, NextSteps: c.nextSteps})
		})
	}
}

func TestSeveralPodsAreTriedTogether(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), node("n2", "cpu=4").Unschedulable(true).Obj(), pod("filler", "cpu=2500m").Priority(10).Node("n1").Obj())
	env.deploy(4, pod("api", "cpu=2"))
	env.deploy(3, pod("web", "cpu=2"))
	var actual []string
	for _, f := range env.getAdvice().Fixes {
		actual = append(actual, fmt.Sprintf("%s %+v, %d changes", f.Kind, *f.Together, len(f.Changes)))
	}
	Equal(t, "the fixes", actual, []string{
		"addNode {Pods:7 Placed:7 Untried:0 NodesAdded:3}, 4 changes",
	})
	Equal(t, "the pods that are still Pending", len(env.Pending()), 7)
}

func TestAChangeIsMadeToEachWorkloadThatItCompletes(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Taints([]v1.Taint{{Key: "team", Effect: v1.TaintEffectNoSchedule}}).Obj())
	env.deploy(2, pod("api", "cpu=1"))
	env.deploy(1, pod("web", "cpu=1"))
	env.deploy(3, pod("worker", "cpu=1"))
	best := env.getAdvice().Fixes[0]
	Equal(t, "the counts", *best.Together, advice.Together{Pods: 6, Placed: 3})
	var names []string
	for _, change := range best.Changes {
		names = append(names, change.Name)
	}
	Equal(t, "the workloads", names, []string{"api", "web"})
}

func TestADefaultClassServesSeveralClaims(t *testing.T) {
	env := newFixture(t)
	manifests := "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: disk.example.invalid, volumeBindingMode: WaitForFirstConsumer}"
	for _, name := range []string{"a", "b"} {
		manifests += fmt.Sprintf("\n---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}}", name)
		env.add(pod(name, "").PVC(name).Obj())
	}
	objects, err := sandbox.Read(strings.NewReader("---\n" + manifests))
	Equal(t, "the error", err, nil)
	env.add(append(objects, node("n1", "cpu=4").Obj())...)
	best := env.getAdvice().Fixes[0]
	Contains(t, best.Text, "Make StorageClass block the default")
	Equal(t, "the counts", *best.Together, advice.Together{Pods: 2, Placed: 2})
}

func TestAddedNodesHaveALimit(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=1").Obj())
	env.deploy(fix.MaxAddedNodes+6, pod("web", "cpu=1"))
	Equal(t, "the advice", env.getAdvice(), advice.Advice{NextSteps: []advice.NextStep{{Text: "Add 105 or more nodes like n1. That is extrapolated from the first 5, which were simulated.", Untested: true}}})
}

func TestOtherPendingPodsAreNamed(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Unschedulable(true).Obj(), pod("competitor", "cpu=3").Obj(), pod("p", "cpu=3").Obj())
	a, err := env.newFinder().For(t.Context(), env.Pod("p"), env.Attempt("p"))
	Equal(t, "the error", err, nil)
	Contains(t, a.Fixes[0].Text, "Uncordon n1", "Add a node", "such as default/competitor")
}

func TestTheSearchEndsWithItsContext(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), pod("p", "cpu=5").Obj())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := env.newFinder().For(ctx, env.Pod("p"), env.Attempt("p"))
	Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestUnreadableAdmissionObjectsAreNoted(t *testing.T) {
	for kind, expectedNote := range map[string]string{"LimitRange": "LimitRanges could not be read", "ResourceQuota": "quotas could not be read"} {
		env := newFixture(t)
		env.add(node("n1", "cpu=4").Obj())
		env.deploy(1, pod("web", "cpu=5"))
		Contains(t, findLowerRequest(t, env.getAdviceFrom(env.newForbiddenFinder(kind))).Text, expectedNote)
	}
}

func TestADrainedNodeIsNotUncordoned(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Unschedulable(true).Obj(), pod("p", "cpu=1").Obj())
	finder := env.newFinder()
	finder.DrainedNodes = sets.New("n1")
	assertAdvice(t, env.getAdviceFrom(finder), fixcases.Case{Fixes: []string{"n1-new-1: Add"}})
}

func TestAWorkloadInFilesIsChangedInItsFile(t *testing.T) {
	for _, c := range fixcases.All() {
		kind, isKind := map[string]string{"a Deployment": "Deployment", "a StatefulSet": "StatefulSet", "a Job": "Job", "a bare pod": "Pod"}[c.Name]
		if !isKind {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			env := newFixture(t)
			env.add(c.Objects...)
			finder := env.newFinder()
			finder.Files = map[kube.Workload]string{{Kind: kind, Namespace: cluster.Namespace, Name: fixcases.Subject}: "app.yaml"}
			best := findLowerRequest(t, env.getAdviceFrom(finder))
			Equal(t, "the first command", best.Commands[0], "# Edit "+strings.ToLower(kind)+"/subject in app.yaml")
			Equal(t, "the changed object", best.Changes[0].Kind+" in "+best.Changes[0].File, kind+" in app.yaml")
		})
	}
}

// With 8 replicas, a new revision deletes a running pod, whose node then fits a successor with any template.
func TestResourcesFreedByARolloutAreNotCounted(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=7").Obj(), node("n2", "cpu=800m").Taints([]v1.Taint{{Key: "team", Effect: v1.TaintEffectNoSchedule}}).Obj())
	env.deploy(8, pod("web", "cpu=1"))
	assertAdvice(t, env.getAdvice(), fixcases.Case{Fixes: []string{"n1-new-1: Add"}, NextSteps: []string{"Tolerate the taint team:NoSchedule"}})
}

func TestANewNodeGetsDaemonSetPods(t *testing.T) {
	for _, forbiddenKind := range []string{"", "DaemonSet"} {
		env := newFixture(t)
		agent := env.deploy(0, pod("agent", "cpu=1"))
		env.add(node("n1", "cpu=4").Obj(), &appsv1.DaemonSet{
			Namespace: agent.Namespace, Name: agent.Name, Spec: appsv1.DaemonSetSpec{Selector: agent.Spec.Selector, Template: agent.Spec.Template},
		})
		env.deploy(7, pod("web", "cpu=1"))
		best := env.getAdviceFrom(env.newForbiddenFinder(forbiddenKind)).Fixes[0]
		Equal(t, "the counts with forbidden kind "+forbiddenKind, *best.Together, advice.Together{Pods: 4, Placed: 4, NodesAdded: 2})
	}
}

func TestADeviceSearchTimeoutIsReported(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), pod("p", "cpu=5").Obj())
	attempt := env.Attempt("p")
	attempt.TimedOut = true
	a, err := env.newFinder().For(t.Context(), env.Pod("p"), attempt)
	Equal(t, "the error", err, nil)
	Equal(t, "StoppedShort", a.StoppedShort, true)
}

func TestTheSearchTimeoutIsReported(t *testing.T) {
	defer func(original time.Duration) { *fix.SearchTimeout = original }(*fix.SearchTimeout)
	*fix.SearchTimeout = 0
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), pod("p", "cpu=5").Obj())
	a, err := env.newFinder().For(t.Context(), env.Pod("p"), env.Attempt("p"))
	Equal(t, "the error", err, nil)
	Equal(t, "the number of fixes", len(a.Fixes), 0)
	Equal(t, "StoppedShort", a.StoppedShort, true)
}
