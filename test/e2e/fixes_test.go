package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
	"github.com/schedtrace/schedtrace/test/fixcases"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

// fixFixture is a cluster with the stock scheduler and upstream's controllers, which is built anew for each fix.
// Its tests open sandboxes, so they do not run in parallel.
type fixFixture struct {
	*testing.T
	cluster *cluster.Cluster
	dynamic dynamic.Interface
}

func newFixFixture(t *testing.T) fixFixture {
	needPrograms(t)
	if !hook.Patched {
		t.Skip("needs the patched Kubernetes: run `make test`")
	}
	klog.SetLogger(logr.Discard()) // The controllers report each write that loses a race.
	c := startCluster(t)
	t.Cleanup(c.Stop)
	check(t, controllers.Start(t.Context(), c))
	scheduler := must(c.StartScheduler(t.Context(), cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler"), Config: "podMaxBackoffSeconds: 1"}))(t)
	t.Cleanup(scheduler.Kill)
	return fixFixture{T: t, cluster: c, dynamic: must(dynamic.NewForConfig(c.Config))(t)}
}

func (s fixFixture) run(name string, test func(s fixFixture)) {
	s.Run(name, func(t *testing.T) {
		s.T = t
		test(s)
	})
}

func TestFixesCompleteTheWorkload(t *testing.T) {
	s := newFixFixture(t)
	for _, c := range fixcases.All() {
		if len(c.Fixes) > 0 {
			s.run(c.Name, func(s fixFixture) {
				equal(s, "the number of fixes", s.applyEachFix(func() { s.createInOrder(c.Objects) }, s.applyChanges), len(c.Fixes))
			})
		}
	}
	s.run("commands", testFixCommands)
	s.run("random clusters", testFixesInRandomClusters)
}

// testFixCommands covers each form of command.
func testFixCommands(s fixFixture) {
	for _, c := range fixcases.All() {
		if slices.Contains([]string{"a node that fails three filters", "a StatefulSet", "a Job whose pod can be patched", "one of two replicas", "a missing claim that a volume names",
			"a rollout whose old pods must all make way", "a DaemonSet that surges on its own host port", "spreading that counts the old revision", "a toleration beside others"}, c.Name) {
			s.reset()
			s.createInOrder(c.Objects)
			fixes := s.findFixes()
			index := max(0, slices.IndexFunc(fixes, func(f advice.Fix) bool { return f.Kind == advice.LowerRequest }))
			s.expectCompletion(fixes[index], s.runCommands)
		}
	}
}

func (s fixFixture) runCommands(f advice.Fix) {
	(&env{TB: s.T, Cluster: s.cluster, ctx: s.Context()}).runFix(f)
}

var syntheticSeedCount = flag.Uint64("synthetic-seeds", 2, "the number of random clusters in TestFixesCompleteTheWorkload")

func testFixesInRandomClusters(s fixFixture) {
	const nodes, pods = 16, 13
	var pending, fixedCount int
	for seed := range *syntheticSeedCount {
		random := synthetic.New(seed, nodes, pods)
		// Its owners are made up, so the controllers would replace their pods.
		random.Objects = slices.DeleteFunc(random.Objects, func(o sandbox.Object) bool { _, is := o.(*appsv1.ReplicaSet); return is })
		for _, object := range random.Objects {
			object.SetOwnerReferences(nil)
		}
		for _, p := range random.Pending {
			p.OwnerReferences = nil
			if !staysPending(s.T, random, p.Name) {
				continue
			}
			pending++
			p = p.DeepCopy()
			p.Name = fixcases.Subject
			s.run(fmt.Sprint(seed, "-", pending), func(s fixFixture) {
				fixedCount += min(1, s.applyEachFix(func() {
					check(s, cluster.Each(len(random.Objects), func(i int) error { return s.create(random.Objects[i]) }))
					deployment := fixcases.NewDeploymentFor(p)
					if len(p.Spec.Volumes)+len(p.Spec.ResourceClaims) == 0 {
						deployment.Spec.Replicas = new(int32(1 + pending%3))
					}
					s.createInOrder([]sandbox.Object{deployment})
				}, s.runCommands))
			})
		}
	}
	s.Logf("%d of %d Pending pods got a fix", fixedCount, pending)
	if pending == 0 || 4*fixedCount < 3*pending {
		s.Error("fewer than three in four got a fix")
	}
}

func staysPending(t *testing.T, random *synthetic.Cluster, name string) bool {
	box := must(sandbox.New(t.Context(), sandbox.Options{}))(t)
	defer box.Close()
	box.Apply(random.All()...)
	outcome := must(box.Place(cluster.Namespace, name))(t)
	return outcome.Node == "" && outcome.Nominated == ""
}

// applyEachFix returns how many there are.
func (s fixFixture) applyEachFix(build func(), apply func(advice.Fix)) int {
	for i := 0; ; i++ {
		s.reset()
		build()
		fixes := s.findFixes()
		if i < len(fixes) {
			s.expectCompletion(fixes[i], apply)
		}
		if i+1 >= len(fixes) {
			return len(fixes)
		}
	}
}

func (s fixFixture) waitUntil(what string, done func() bool) {
	s.Helper()
	if wait.PollUntilContextTimeout(s.Context(), 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		for _, p := range s.listPods("") {
			s.Logf("%s on %q: %+v", p.Name, p.Spec.NodeName, p.Status.Conditions)
		}
		s.Fatalf("timed out waiting for %s", what)
	}
}

// listPods gives the pods whose names start with that of a pod or workload.
func (s fixFixture) listPods(name string) []v1.Pod {
	pods := must(s.cluster.Client.CoreV1().Pods(metav1.NamespaceAll).List(context.Background(), metav1.ListOptions{}))(s).Items
	return slices.DeleteFunc(pods, func(p v1.Pod) bool { return !strings.HasPrefix(p.Name, name) })
}

// create patches the status in, since a controller may have written meanwhile. It leaves claims to be bound by theirs.
func (s fixFixture) create(object sandbox.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	desired := &unstructured.Unstructured{Object: fields}
	kinds, _, _ := scheme.Scheme.ObjectKinds(object)
	desired.SetGroupVersionKind(kinds[0])
	if desired.GetKind() == "PersistentVolumeClaim" {
		desired.SetAnnotations(nil)
	}
	resource := s.resource(desired.GetAPIVersion(), desired.GetKind(), desired.GetNamespace())
	if _, err := resource.Create(s.Context(), desired, metav1.CreateOptions{}); desired.GetKind() == "Namespace" && apierrors.IsAlreadyExists(err) {
		return nil // No controller here finishes the deletion of a namespace.
	} else if err != nil {
		return err
	}
	status, _ := fields["status"].(map[string]any)
	if len(status) == 0 || !slices.Contains([]string{"Pod", "PersistentVolume", "ResourceClaim", "ResourceQuota"}, desired.GetKind()) {
		return nil
	}
	patch, _ := json.Marshal(map[string]any{"status": status})
	_, err = resource.Patch(s.Context(), desired.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// waitForClaims waits for those that name their volume.
func (s fixFixture) waitForClaims() {
	s.waitUntil("claims to be bound", func() bool {
		claims := must(s.cluster.Client.CoreV1().PersistentVolumeClaims(cluster.Namespace).List(s.Context(), metav1.ListOptions{}))(s).Items
		return !slices.ContainsFunc(claims, func(c v1.PersistentVolumeClaim) bool {
			return c.Spec.VolumeName != "" && c.Status.Phase != v1.ClaimBound
		})
	})
}

// createInOrder waits for the scheduler's answer to each pod.
func (s fixFixture) createInOrder(objects []sandbox.Object) {
	for _, object := range objects {
		if object.GetName() == fixcases.Subject {
			s.waitForClaims()
		}
		earlier := len(s.listPods(object.GetName()))
		desired := 1
		if earlier > 0 && kube.GetPodTemplate(object) != nil {
			patch := must(json.Marshal(map[string]any{"spec": map[string]any{"template": kube.GetPodTemplate(object)}}))(s)
			must(s.resource("apps/v1", replay.GetKind(object).Kind, cluster.Namespace).Patch(s.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}))(s)
			s.waitUntil("the rollout to stall", func() bool {
				pods := s.listPods(object.GetName())
				return slices.ContainsFunc(pods, func(p v1.Pod) bool { return kube.FindRejection(&p) != nil }) && !slices.ContainsFunc(pods, func(p v1.Pod) bool { return !isReadyOrUnschedulable(&p) })
			})
			continue
		}
		check(s, s.create(object))
		if replicas := kube.GetReplicas(object); replicas != nil {
			desired = int(*replicas)
		}
		if kube.GetPodTemplate(object) != nil || object.GetName() == fixcases.Subject {
			s.waitUntil("the pods of "+object.GetName(), func() bool {
				pods := s.listPods(object.GetName())
				return len(pods) == desired && !slices.ContainsFunc(pods, func(p v1.Pod) bool { return !isReadyOrUnschedulable(&p) })
			})
		}
	}
}

// findFixes searches as kubectl why does.
func (s fixFixture) findFixes() []advice.Fix {
	copied := must(must(replay.NewLive(s.cluster.Config, nil))(s).Open(s.Context(), replay.Options{}))(s)
	defer copied.Close()
	subject := copied.Pending()[0]
	attempt := must(copied.Schedule(subject.Namespace, subject.Name))(s)
	finder := fix.Finder{Simulation: simulate.New(s.Context(), copied)}
	return must(finder.For(s.Context(), subject, attempt))(s).Fixes
}

// expectCompletion waits until the subject has all its pods Ready, and no other workload has fewer than before.
func (s fixFixture) expectCompletion(f advice.Fix, apply func(advice.Fix)) {
	s.Logf("%s: %s\n%s", f.Node, f.Text, strings.Join(f.Commands, "\n"))
	getState := (&controlPlane{env: &env{TB: s.T, Cluster: s.cluster, ctx: s.Context()}}).getState
	before := getState()
	pending := slices.DeleteFunc(s.listPods(fixcases.Subject), func(p v1.Pod) bool { return p.Spec.NodeName != "" })
	subject := kube.GetWorkload(&pending[0])
	apply(f)
	for _, p := range pending {
		if strings.Contains(f.Text, "may take five minutes") {
			// A new pod of the Deployment is tried at once.
			check(s, s.cluster.Client.CoreV1().Pods(cluster.Namespace).Delete(s.Context(), p.Name, metav1.DeleteOptions{}))
		}
	}
	s.waitUntil("the subject to be complete, and no pod to be lost", func() bool {
		after := getState()
		return after.describeIncomplete(subject) == "" && !slices.ContainsFunc(before.pods, func(p v1.Pod) bool {
			workload := kube.GetWorkload(&p)
			return workload != subject && after.countReady(workload) < before.countReady(workload)
		})
	})
}

func (s fixFixture) resource(apiVersion, kind, namespace string) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(runtimeschema.FromAPIVersionAndKind(apiVersion, kind))
	return s.dynamic.Resource(plural).Namespace(namespace)
}

func (s fixFixture) applyChanges(f advice.Fix) {
	ctx := s.Context()
	for _, change := range f.Changes {
		resource := s.resource(change.APIVersion, change.Kind, change.Namespace)
		patch := must(json.Marshal(change.Patch))(s)
		switch {
		case change.Delete:
			check(s, resource.Delete(ctx, change.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		case change.Create != nil:
			s.createFromJSON(resource, change.Create)
		default:
			must(resource.Patch(ctx, change.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}))(s)
		}
	}
}

func (s fixFixture) createFromJSON(resource dynamic.ResourceInterface, text []byte) {
	object := &unstructured.Unstructured{}
	check(s, object.UnmarshalJSON(text))
	object.SetResourceVersion("")
	must(resource.Create(s.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}))(s)
}

// fixtureKinds has owners before what they make.
var fixtureKinds = []string{
	"apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "apps/v1 ControllerRevision", "batch/v1 Job",
	"v1 Pod", "v1 Service", "v1 LimitRange", "v1 ResourceQuota", "policy/v1 PodDisruptionBudget", "v1 Node",
	"v1 PersistentVolumeClaim", "v1 PersistentVolume", "storage.k8s.io/v1 StorageClass", "storage.k8s.io/v1 CSINode",
	"resource.k8s.io/v1 ResourceClaim", "resource.k8s.io/v1 ResourceSlice", "resource.k8s.io/v1 DeviceClass", "scheduling.k8s.io/v1 PriorityClass",
}

// reset goes on until nothing is left, since a controller may create one more object meanwhile.
func (s fixFixture) reset() {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	s.waitUntil("an empty cluster", func() bool {
		remainingCount := 0
		for _, entry := range fixtureKinds {
			apiVersion, kind, _ := strings.Cut(entry, " ")
			objects := must(s.resource(apiVersion, kind, metav1.NamespaceAll).List(s.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kubernetes,metadata.name!=system-node-critical,metadata.name!=system-cluster-critical"}))(s).Items
			remainingCount += len(objects)
			check(s, cluster.Each(len(objects), func(i int) error {
				resource := s.resource(apiVersion, kind, objects[i].GetNamespace())
				err := resource.Delete(s.Context(), objects[i].GetName(), now)
				if err == nil && len(objects[i].GetFinalizers()) > 0 {
					_, err = resource.Patch(s.Context(), objects[i].GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
				}
				if apierrors.IsNotFound(err) {
					return nil
				}
				return err
			}))
		}
		return remainingCount == 0
	})
}
