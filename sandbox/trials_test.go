package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

var thorough = sandbox.Options{Level: schema.Full, Thorough: true}

// answers has each Pending pod's record, tried alone.
func answers(t *testing.T, c *Cluster) map[string]*schema.Cycle {
	t.Helper()
	all := map[string]*schema.Cycle{}
	for _, pending := range c.Pending() {
		try(t, c, func() { all[pending.Name] = Timeless(c.Attempt(pending.Name).Cycle) })
	}
	return all
}

func nodeNames(c *Cluster) (names []string) {
	for _, node := range c.Sandbox.Nodes() {
		names = append(names, node.Node().Name)
	}
	return names
}

// disturb makes random changes, and has the scheduler see some of them.
func disturb(t *testing.T, c *Cluster, objects []sandbox.Object, random *rand.Rand, depth int) {
	t.Helper()
	for step := range 25 {
		object := objects[random.IntN(len(objects))].DeepCopyObject().(sandbox.Object)
		names := nodeNames(c)
		some, _ := sandbox.Get[*v1.Node](c.Sandbox, "", names[random.IntN(len(names))])
		some = some.DeepCopy()
		switch pending := c.Pending(); random.IntN(8) {
		case 0:
			c.Delete(object)
		case 1:
			c.Apply(object)
		case 2:
			c.Delete(some)
		case 3:
			some.Name = fmt.Sprint("added-", depth, "-", step)
			some.UID = ""
			c.Apply(some)
		case 4:
			some.Labels[v1.LabelTopologyZone] = "elsewhere"
			some.Status.Images = nil
			c.Apply(some)
		case 5:
			if placed, _ := c.Node(some.Name); len(placed.GetPods()) > 0 {
				c.Unbind(placed.GetPods()[0].GetPod())
			}
		case 6:
			if _, err := c.Place(cluster.Namespace, pending[random.IntN(len(pending))].Name); err != nil {
				t.Fatal(err)
			}
		case 7:
			if depth == 0 {
				try(t, c, func() { disturb(t, c, objects, random, depth+1) })
			}
		}
	}
}

func TestUndoIsExact(t *testing.T) {
	for seed, nodes := range []int{15, 20, 30, 110} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			generated := synthetic.New(uint64(seed), nodes, 20)
			c := NewWith(t, thorough)
			c.Apply(generated.All()...)
			before := answers(t, c)
			order := nodeNames(c)
			for range 3 {
				try(t, c, func() { disturb(t, c, generated.Objects, random, 0) })
				Equal(t, "the order of nodes", nodeNames(c), order)
				Equal(t, "the records", answers(t, c), before)
			}
		})
	}
}

func TestTheOrderOfArrivalChangesNoAnswer(t *testing.T) {
	var first map[string]*schema.Cycle
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("order ", seed), func(t *testing.T) {
			objects := synthetic.New(1, 110, 13).All()
			for i, object := range objects {
				object.SetUID(types.UID(fmt.Sprint(i)))
			}
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
			c := NewWith(t, thorough)
			c.Apply(objects...)
			if first == nil {
				first = answers(t, c)
			}
			Equal(t, "the records", answers(t, c), first)
		})
	}
}

func TestAClaimStaysInUseWhenItsNodeComesBack(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"), node("b", "cpu=3"))
	c.Load(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOncePod], volumeName: disk}}`)
	c.Pods(pod("owner", "").PVC("disk").Node("a"), pod("second", "").PVC("disk"))
	Contains(t, c.Attempt("second").Message, "ReadWriteOncePod")
	try(t, c, func() { c.Delete(node("a", "").Obj()) })
	Contains(t, c.Attempt("second").Message, "ReadWriteOncePod")
}

func TestTiesGoToTheFirstName(t *testing.T) {
	c := NewWith(t, thorough)
	for i := 150; i > 0; i-- {
		name := fmt.Sprintf("n%03d", i)
		c.Nodes(node(name, "cpu=3"))
		c.Pods(pod("one-on-"+name, "cpu=1").Node(name), pod("two-on-"+name, "cpu=1").Node(name))
	}
	c.Pods(pod("small", "cpu=1"), pod("urgent", "cpu=2").Priority(9))
	victims := map[string]bool{}
	for range 5 {
		try(t, c, func() {
			urgent := c.Attempt("urgent")
			Equal(t, "the nominated node", urgent.Nominated, "n001")
			victims[urgent.Victims[0].Name] = true
			Equal(t, "the node", c.Attempt("small").Node, "n001")
		})
	}
	Equal(t, "different victims", len(victims), 1)
}

func TestQuickTrialsAgreeWithTheRecord(t *testing.T) {
	c := NewWith(t, thorough)
	c.Apply(synthetic.New(5, 20, 39).All()...)
	for _, pending := range c.Pending() {
		place := func(only ...string) (outcome sandbox.Outcome) {
			err := c.Try(func() (err error) {
				outcome, err = c.Place(pending.Namespace, pending.Name, only...)
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			return outcome
		}
		var recorded sandbox.Result
		try(t, c, func() { recorded = c.Attempt(pending.Name) })
		Equal(t, pending.Name, place(), recorded.Outcome)

		verdicts, err := c.Filter(pending, nodeNames(c)...)
		if err != nil {
			t.Fatal(err)
		}
		fitting := 0
		for _, verdict := range verdicts {
			Equal(t, pending.Name+" on "+verdict.Node+" alone", place(verdict.Node).Node == verdict.Node, verdict.Fits)
			if verdict.Fits {
				fitting++
			}
			for _, group := range recorded.Cycle.AllRejected {
				if slices.Contains(group.Nodes, verdict.Node) {
					Equal(t, pending.Name+" on "+verdict.Node, verdict.Plugin, group.Plugin)
				}
			}
		}
		Equal(t, pending.Name+": nodes that fit", fitting, recorded.Cycle.Nodes.Feasible)
	}
}

func TestUnbindFreesThePodsDevice(t *testing.T) {
	c := New(t, schema.Top)
	c.Nodes(node("a", "cpu=3"))
	c.Load(oneVolumeAndOneDevice + "---" + strings.ReplaceAll(claims, "NAME", "one"))
	name := "one"
	c.Pods(pod("trainer", "").PodResourceClaims(v1.PodResourceClaim{Name: "gpu", ResourceClaimName: &name}).Node("gone"))
	claim, _ := sandbox.Get[*resourcev1.ResourceClaim](c.Sandbox, cluster.Namespace, name)
	claim = claim.DeepCopy()
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: "trainer", UID: c.Pod("trainer").UID}}
	claim.Status.Allocation = &resourcev1.AllocationResult{NodeSelector: &v1.NodeSelector{}}
	c.Apply(claim)
	c.Unbind(c.Pod("trainer"))
	Equal(t, "the node", c.Attempt("trainer").Node, "a")
}

func TestAGangIsTriedTogether(t *testing.T) {
	if sandbox.Version().Minor() < 37 {
		t.Skip("a replay has the PodGroups of 1.37")
	}
	c := NewWith(t, sandbox.Options{Level: schema.Top, Features: sandbox.Features{Enabled: []featuregate.Feature{features.GenericWorkload}}})
	addMember := func(name string) {
		c.Load(`{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `}, spec: {schedulingGroup: {podGroupName: gang}, containers: [{name: app, resources: {requests: {cpu: 2}}}]}}`)
	}
	c.Nodes(node("a", "cpu=3"))
	addMember("one")
	Contains(t, c.Attempt("one").Hold.Summary, "waiting for its pod group")
	c.Load(`{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: gang}, spec: {schedulingPolicy: {gang: {minCount: 2}}}}`)
	Equal(t, "with a member missing", c.Attempt("one").HeldBy, "GangScheduling")
	addMember("two")
	for range 2 {
		Equal(t, "with room for one", c.Attempt("one").Cycle.Group.Result, schema.Unschedulable)
		try(t, c, func() {
			c.Nodes(node("b", "cpu=3"))
			outcome, err := c.Place(cluster.Namespace, "two")
			Equal(t, "the error", err, nil)
			Equal(t, "with room for both", []string{c.Pod("one").Spec.NodeName, outcome.Node}, []string{"a", "b"})
		})
		Equal(t, "Pending again", len(c.Pending()), 2)
	}
}
