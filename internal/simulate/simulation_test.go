package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// fixture starts with the namespace default, and the nodes a and b of 4 CPUs.
type fixture struct {
	*simulate.Simulation
	t   *testing.T
	box *Cluster
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, box: NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true})}
	f.box.Load("{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n---\n" + formatNode("a", "") + formatNode("b", ""))
	f.restart()
	return f
}

// restart replaces the simulation, so that what the last one created counts as the cluster's.
func (f *fixture) restart() {
	f.Simulation = simulate.New(f.t.Context(), &cluster.Cluster{Sandbox: f.box.Sandbox})
}

func formatNode(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s}}, spec: {%s}, status: {allocatable: {cpu: 4, pods: 110, example.invalid/gpu: 2}}}\n---\n", name, spec)
}

func formatWorkload(kind, name, fields, resources string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s selector: {matchLabels: {app: %[2]s}},"+
		" template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: app, resources: {limits: {%[4]s}}}]}}}}\n---\n", kind, name, fields, resources)
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// create converges, and returns the last of the objects in manifests.
func (f *fixture) create(manifests string) (created sandbox.Object) {
	f.t.Helper()
	objects, err := sandbox.Read(strings.NewReader(manifests))
	f.check(err)
	for _, object := range objects {
		created, err = f.Create(object)
		f.check(err)
	}
	f.check(f.Converge(f.t.Context()))
	return created
}

func (f *fixture) patch(object sandbox.Object, patch string) simulate.WorkloadStatus {
	f.t.Helper()
	_, err := f.Patch(object, types.StrategicMergePatchType, []byte(patch))
	f.check(err)
	f.check(f.Converge(f.t.Context()))
	return f.GetStatus(f.GetOwner(object))
}

func (f *fixture) listNodes(workload sandbox.Object) (nodes []string) {
	for _, pod := range f.GetStatus(f.GetOwner(workload)).Pods {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	return nodes
}

// editPods changes the existing pods as admission might have, and restarts.
func (f *fixture) editPods(change func(*v1.Pod)) {
	for _, pod := range sandbox.List[*v1.Pod](f.box.Sandbox) {
		pod = pod.DeepCopy()
		change(pod)
		f.box.Apply(pod)
	}
	f.restart()
}

const newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"app2"}]}}}}`

func TestTryRevertsEverythingAndRepeats(t *testing.T) {
	f := newFixture(t)
	web := f.create(formatWorkload("Deployment", "web", "replicas: 3,", "cpu: 1"))
	listNames := func() (names []string) {
		for _, object := range f.box.Objects() {
			names = append(names, fmt.Sprintf("%T %s %s", object, object.GetName(), object.GetUID()))
		}
		return names
	}
	before := listNames()
	var results [2][]string
	for i := range results {
		f.check(f.Try(func() error {
			Equal(t, "the outdated pods", f.patch(web, newImage).OutdatedCount, 0)
			results[i] = listNames()
			return nil
		}))
		Equal(t, "the objects after Try", listNames(), before)
	}
	Equal(t, "the second result", results[1], results[0])
	Equal(t, "the pods after a later change", len(f.patch(web, `{"spec":{"replicas":5}}`).Pods), 5)
}

func TestOnlyWhatAChangeTouchesIsSynced(t *testing.T) {
	f := newFixture(t)
	broken := f.create(formatWorkload("Deployment", "broken", "replicas: 2,", "cpu: 1"))
	f.box.Delete(f.GetStatus(f.GetOwner(broken)).Pods[0])
	f.restart()
	f.create(formatWorkload("Deployment", "web", "", "cpu: 1"))
	Equal(t, "the missing pods", f.GetStatus(f.GetOwner(broken)).MissingCount(), 1)
}

func TestANewNodeGetsDaemonSetPods(t *testing.T) {
	f := newFixture(t)
	agent := f.create(formatWorkload("DaemonSet", "agent", "", "cpu: 1"))
	f.restart()
	f.create(formatNode("c", ""))
	Equal(t, "the nodes", slices.Sorted(slices.Values(f.listNodes(agent))), []string{"a", "b", "c"})
}

func TestAReplacementFollowsItsLocalVolume(t *testing.T) {
	f := newFixture(t)
	db := f.create(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b]}]}]}}}}
---
` + formatWorkload("StatefulSet", "db", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],", "cpu: 1"))
	Equal(t, "the phase of the PVC", simulate.Get[*v1.PersistentVolumeClaim](f.Simulation, "default", "data-db-0").Status.Phase, v1.ClaimBound)
	f.patch(db, newImage)
	f.patch(db, `{"spec":{"replicas":2}}`)
	Equal(t, "the nodes", f.listNodes(db), []string{"b", ""})
}

func TestEvictionChargesThePDBUnlessItIsADryRun(t *testing.T) {
	f := newFixture(t)
	web := f.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}\n---\n" +
		formatWorkload("Deployment", "web", "replicas: 2,", "cpu: 1"))
	pods := f.GetStatus(f.GetOwner(web)).Pods
	f.check(f.Evict(pods[0], true))
	f.check(f.Evict(pods[0], false))
	Equal(t, "the second is refused", apierrors.IsTooManyRequests(f.Evict(pods[1], false)), true)
	f.check(f.Converge(t.Context()))
	f.check(f.Evict(pods[1], false))
}

func TestEveryKindOfCaveatHasAText(t *testing.T) {
	for kind := range simulate.ScoresSampled + 1 {
		sentences := simulate.FormatCaveats([]simulate.Caveat{{Kind: kind, Subject: "SUBJECT"}})
		Equal(t, fmt.Sprint("kind ", kind, " names its subject"), strings.Contains(sentences[0], "SUBJECT") && !strings.Contains(sentences[0], "%!"), true)
	}
}
