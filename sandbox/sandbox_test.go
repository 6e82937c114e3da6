package sandbox_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	node = cluster.Node
	pod  = cluster.Pod
)

func try(t *testing.T, c *Cluster, do func()) {
	t.Helper()
	if err := c.Try(func() error { do(); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestAPlacedPodTakesItsRoomUntilUndone(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Pods(pod("first", "cpu=2"), pod("second", "cpu=2"))
	try(t, c, func() {
		Equal(t, "the first", c.Attempt("first").Node, "a")
		Equal(t, "the second", c.Attempt("second").Node, "")
		try(t, c, func() {
			c.Nodes(node("b", "cpu=3"))
			Equal(t, "the second, with a new node", c.Attempt("second").Node, "b")
		})
		Equal(t, "the second, without it", c.Attempt("second").Cycle.Nodes, schema.NodeCounts{Total: 1, Evaluated: 1})
	})
	Equal(t, "the first, undone", c.Pod("first").Spec.NodeName, "")
	Equal(t, "the second, in its place", c.Attempt("second").Node, "a")
}

func TestChangesAreSeenAtOnce(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Pods(pod("old", "cpu=3").Node("a"), pod("new", "cpu=2"))
	for what, change := range map[string]func(){
		"a larger node":  func() { c.Nodes(node("a", "cpu=5")) },
		"a deleted pod":  func() { c.Delete(c.Pod("old")) },
		"an ended pod":   func() { c.Pods(pod("old", "cpu=3").Node("a").Phase(v1.PodSucceeded)) },
		"a smaller pod":  func() { c.Pods(pod("old", "cpu=1").Node("a")) },
		"a lower demand": func() { c.Pods(pod("new", "")) },
	} {
		try(t, c, func() {
			change()
			Equal(t, "with "+what, c.Attempt("new").Node, "a")
		})
		Equal(t, "after undoing "+what, c.Attempt("new").Node, "")
	}
}

const oneVolumeAndOneDevice = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: local, hostPath: {path: /disk}}
status: {phase: Available}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec: {driver: gpu.example.invalid, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: card}]}
`

const claims = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: NAME}
spec: {accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 1Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: NAME}
spec: {devices: {requests: [{name: card, exactly: {deviceClassName: gpu}}]}}
`

func TestClaimsAreTakenAndGivenBack(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Load(oneVolumeAndOneDevice)
	for _, name := range []string{"one", "two"} {
		c.Load(strings.ReplaceAll(claims, "NAME", name))
		c.Pods(pod("volume-"+name, "").PVC(name), pod("device-"+name, "").PodResourceClaims(v1.PodResourceClaim{Name: "gpu", ResourceClaimName: &name}))
	}
	for _, kind := range []string{"volume-", "device-"} {
		try(t, c, func() {
			Equal(t, kind+"one", c.Attempt(kind+"one").Node, "a")
			Equal(t, kind+"two, second", c.Attempt(kind+"two").Node, "")
		})
		Equal(t, kind+"two, first", c.Attempt(kind+"two").Node, "a")
	}
}

func TestPodsShareADeviceClaim(t *testing.T) {
	if sandbox.Version().Minor() < 36 {
		t.Skip("upstream tells of pending allocations since 1.36")
	}
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Load(oneVolumeAndOneDevice + "---" + strings.ReplaceAll(claims, "NAME", "shared"))
	for _, name := range []string{"one", "two"} {
		Equal(t, name, c.Cycle(pod(name, "").PodResourceClaims(v1.PodResourceClaim{Name: "gpu", ResourceClaimName: new("shared")})).SelectedNode, "a")
	}
}

func TestPreemptionIsReportedAndNotCarriedOut(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Pods(pod("victim", "cpu=2").Node("a"), pod("urgent", "cpu=2").Priority(9))
	result := c.Attempt("urgent")
	Equal(t, "the nominated node", result.Cycle.Preemption.Node, "a")
	Contains(t, result.Evictions[0].Summary, "Preempted by pod default/urgent")
	Equal(t, "the victim's node", c.Pod("victim").Spec.NodeName, "a")
	Equal(t, "a pod that the nomination would stop", c.Cycle(pod("small", "cpu=1")).SelectedNode, "a")
}

func TestANominatedPodHoldsItsRoom(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Pods(pod("nominated", "cpu=2").Priority(9).NominatedNodeName("a"))
	Equal(t, "another pod", c.Cycle(pod("other", "cpu=2")).SelectedNode, "")
	Equal(t, "its own path", c.Attempt("nominated").Cycle.Path, schema.Nominated)
}

func TestAGatedPodIsHeldEachTime(t *testing.T) {
	c := New(t, schema.Top)
	c.Pods(pod("gated", "").SchedulingGates([]string{"example.invalid/gate"}))
	for range 2 {
		Contains(t, c.Attempt("gated").Hold.Summary, "Held by SchedulingGates", "example.invalid/gate")
	}
}

func TestMisuseIsAnError(t *testing.T) {
	c := New(t, schema.Top)
	c.Pods(pod("running", "").Node("a"), pod("foreign", "").SchedulerName("other"), pod("leaving", "").Terminating())
	for name, want := range map[string]string{"none": "there is no pod", "running": "on a already", "foreign": `no profile is named "other"`, "leaving": "being deleted"} {
		if _, err := c.Schedule(cluster.Namespace, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestReadGivesDefaultsAndNamesABadDocument(t *testing.T) {
	const list = `# A comment alone.
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, resources: {limits: {cpu: 2}}}]}}]}
`
	objects, err := sandbox.Read(strings.NewReader(list))
	if err != nil {
		t.Fatal(err)
	}
	web := objects[0].(*v1.Pod)
	Equal(t, "defaults", []string{web.Namespace, web.Spec.SchedulerName, web.Spec.Containers[0].Resources.Requests.Cpu().String()}, []string{"default", "default-scheduler", "2"})

	_, err = sandbox.Read(strings.NewReader(list + "---\n{apiVersion: v1, kind: Pod, spec: {nodeSelectr: {}}}"))
	if err == nil {
		t.Fatal("an unknown field was accepted")
	}
	Contains(t, err.Error(), "document 3", "nodeSelectr")
}
