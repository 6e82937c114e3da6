package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// largeCluster has more nodes than one cycle's Work can survey.
func largeCluster(t *testing.T) *sandboxtest.Cluster {
	t.Helper()
	c := open(t, schema.Top, "")
	load(c, each(3000, func(i int) string { return node(fmt.Sprintf("n%04d", i), "") })...)
	return c
}

func avoidingOver(name string, keys ...string) string {
	preference := func(i int) string { return "{weight: 1, podAffinityTerm: " + term(keys[i], "app: db", "") + "}" }
	return pod(name, "", "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ["+sequence(len(keys), preference)+"]}}")
}

func TestNoKeyIsCalledUnknownUnlessEveryNodeWasSeen(t *testing.T) {
	c := largeCluster(t)
	unknown := each(11, func(i int) string { return fmt.Sprint("unknown-", i) })
	load(c, node("z", "rack: last"), avoidingOver("subject", append(unknown, "rack")...))
	cycle := c.Attempt("subject").Cycle
	said := strings.Join(words(cycle.Evidence, nil), "; ")
	sandboxtest.Equal(t, "stopped short", cycle.StoppedShort, true)
	sandboxtest.Contains(t, said, "over unknown-0 has no effect")
	if strings.Contains(said, "rack") || strings.Contains(said, "unknown-10") {
		t.Errorf("the allowance pays for eight surveys, but the facts are: %s", said)
	}
}

func TestLikePodsShareASurveyWhileItHolds(t *testing.T) {
	c := largeCluster(t)
	pods := 0
	check := func(when string, futile int) {
		t.Helper()
		// The allowance alone would pay for fewer than these.
		for range 12 {
			pods++
			name := fmt.Sprint("replica-", pods)
			load(c, avoidingOver(name, "rack"))
			cycle := c.Attempt(name).Cycle
			sandboxtest.Equal(t, "stopped short "+when, cycle.StoppedShort, false)
			sandboxtest.Equal(t, "futile rules "+when, len(cycle.Evidence), futile)
		}
	}
	check("at first", 1)
	load(c, node("n2999", "rack: a"))
	check("once a node has the label", 0)
	load(c, node("n2999", ""))
	check("once it has lost it", 1)
	load(c, node("new", "rack: b"))
	check("once a node with it has joined", 0)
	c.Delete(st.MakeNode().Name("new").Obj())
	check("once that has left", 1)
}

func TestTheLargestNodeFollowsTheCluster(t *testing.T) {
	c := open(t, schema.Top, "")
	withCPU := func(name string, cpu int) string {
		return nodeWith(name, "", "", fmt.Sprintf("allocatable: {cpu: %d, pods: 110}", cpu))
	}
	load(c, each(10, func(i int) string { return withCPU(fmt.Sprint("n", i), 2) })...)
	pods := 0
	check := func(when, node string, cpu schema.Quantity) {
		t.Helper()
		pods++
		name := fmt.Sprint("large-", pods)
		load(c, pod(name, "", asks("cpu: 99")))
		sandboxtest.Equal(t, when, c.Attempt(name).Cycle.Underlying[0].Oversized, &schema.Oversized{Resource: "cpu", Asked: "99", Node: node, Largest: cpu})
	}
	check("at first", "n0", "2")
	check("with no change", "n0", "2")
	load(c, withCPU("n5", 8))
	check("once a node has grown", "n5", "8")
	load(c, withCPU("a", 8))
	check("once an equal has joined", "a", "8")
	c.Delete(st.MakeNode().Name("a").Obj())
	check("once that has left", "n5", "8")
	load(c, withCPU("n5", 1))
	check("once it has shrunk", "n0", "2")
}
