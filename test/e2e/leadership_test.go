package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

// onlyOnExit leaves every span in the queue until the flush.
const onlyOnExit = "OTEL_BSP_SCHEDULE_DELAY=3600000"

func (e *env) leaseHolder() string {
	lease, err := e.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(e.ctx, cluster.LeaseName, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

func terminate(_ *env, s *cluster.Scheduler) { s.Signal(syscall.SIGTERM) }

func takeLease(e *env, _ *cluster.Scheduler) {
	must(e.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Patch(e.ctx, cluster.LeaseName, types.MergePatchType,
		[]byte(`{"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}`), metav1.PatchOptions{}))(e)
}

func TestExitFlushesWithStocksCode(t *testing.T) {
	for name, test := range map[string]struct {
		elect bool
		end   func(*env, *cluster.Scheduler)
	}{
		"SIGTERM":                  {true, terminate},
		"SIGTERM without election": {false, terminate},
		"lost lease":               {true, takeLease},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=4"))
			var codes []int
			for _, program := range []string{"stock-scheduler", "kube-scheduler"} {
				s := e.startWith(cluster.SchedulerOptions{Program: cluster.Program(program), Env: []string{onlyOnExit}, LeaderElect: test.elect})
				p := e.add(pod(program, ""))
				e.event(p, "Scheduled")
				equal(t, "the trace before the exit", must(e.backend.GetTrace(e.ctx, idOf(p)))(t), nil)
				test.end(e, s)
				if codes = append(codes, s.Wait(time.Minute)); program == "kube-scheduler" {
					e.placed(p)
				}
				check(t, e.Client.CoordinationV1().Leases(metav1.NamespaceSystem).DeleteCollection(e.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
			}
			if codes[0] < 0 || codes[1] != codes[0] {
				t.Errorf("stock and the traced scheduler exit with %v", codes)
			}
		})
	}
}

func TestHangingCollectorDoesNotHoldTheLease(t *testing.T) {
	e := newEnv(t)
	spans := &collector.Collector{}
	spans.SetFault(collector.Hang)
	s := e.startWith(cluster.SchedulerOptions{Env: append(startCollector(t, spans, "grpc"), onlyOnExit, "OTEL_EXPORTER_OTLP_TIMEOUT=3600000"), LeaderElect: true})
	e.outcome(e.add(pod("web", "")))
	s.Signal(syscall.SIGTERM)
	e.eventually("the flush", func() bool { return spans.Received().Requests > 0 })
	equal(t, "the lease's holder when the flush begins", e.leaseHolder(), "")
	equal(t, "exit code", s.Wait(30*time.Second), 0)
	contains(t, s.Log(), "Exiting with spans that could not be exported in time")
}

// A collector that hangs makes the flush take its whole time, in which 20 more writes could go out.
func TestFormerLeaderWritesNoMoreThanStock(t *testing.T) {
	for name, end := range map[string]func(*env, *cluster.Scheduler){"SIGTERM": terminate, "lost lease": takeLease} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.addNodes(node("a", "cpu=4 pods=200"))
			stock, _ := e.writesAfterLeading("stock-scheduler", end)
			traced, log := e.writesAfterLeading("kube-scheduler", end)
			t.Logf("after leading, stock makes %d writes and the traced scheduler %d", stock, traced)
			// A write may be under way when leadership ends.
			if traced > stock+2 {
				t.Errorf("stock makes %d writes and the traced scheduler %d", stock, traced)
			}
			contains(t, log, "no longer leads", "Exiting with spans that could not be exported in time")
		})
	}
}

// writesAfterLeading ends a scheduler's leadership while it evicts pods at ten writes a second.
func (e *env) writesAfterLeading(program string, end func(*env, *cluster.Scheduler)) (writes int, log string) {
	e.Helper()
	const victims = 160
	must(e.CreatePods(e.ctx, victims, func(i int) *st.PodWrapper { return pod(fmt.Sprint("victim-", i), "cpu=25m").Node("a") }))(e)
	written := func() int {
		writes := 2 * victims // Each gets a condition, and is then deleted.
		for _, p := range must(e.pods.List(e.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=a"}))(e).Items {
			if p.DeletionTimestamp == nil {
				writes -= 2 - len(p.Status.Conditions)
			}
		}
		return writes
	}

	config := must(e.WriteKubeconfig(e.SchedulerToken))(e)
	check(e, os.WriteFile(config+".slow", fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 10, burst: 1}
leaderElection: {leaseDuration: 15s, renewDeadline: 8s, retryPeriod: 500ms}`, config), 0o600))
	spans := &collector.Collector{}
	spans.SetFault(collector.Hang)
	s := e.startWith(cluster.SchedulerOptions{
		Program: cluster.Program(program), Env: startCollector(e, spans, "grpc"), Args: []string{"--config=" + config + ".slow"},
	})
	e.add(pod("preemptor", "cpu=4").Priority(1000))
	e.eventually("the first eviction", func() bool { return written() > 0 })

	end(e, s)
	e.eventually("the end of leadership", func() bool {
		return e.leaseHolder() == "" || strings.Contains(strings.ToLower(s.Log()), "failed to renew lease")
	})
	before := written()
	if code := s.Wait(time.Minute); code < 0 || before > 2*victims-30 {
		e.Fatalf("%s exits with %d, and had made %d writes as the leader", program, code, before)
	}
	writes = written() - before

	check(e, e.pods.DeleteCollection(e.ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	check(e, e.Client.CoordinationV1().Leases(metav1.NamespaceSystem).DeleteCollection(e.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	return writes, s.Log()
}

func TestStandbyIsSilentAndTheTraceGoesOn(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=1"))
	leader := e.startWith(cluster.SchedulerOptions{LeaderElect: true})
	e.eventually("a leader", func() bool { return e.leaseHolder() != "" })
	standby := e.startWith(cluster.SchedulerOptions{LeaderElect: true})
	p, gated := e.add(pod("web", "cpu=2")), e.add(pod("gated", "").SchedulingGates([]string{"example.invalid/gate"}))
	e.pending(p)
	e.hold(gated, "SchedulingGates")
	e.eventually("the standby to see both pods", func() bool { return e.metrics(standby)["schedtrace_tracked_pods"] == 2 })
	equal(t, "spans of the standby", e.metrics(standby)["schedtrace_spans_created_total"], 0)

	leader.Signal(syscall.SIGTERM)
	e.traceWhen(gated, func(t *schema.Trace) bool { return len(t.Holds) == 2 })
	e.addNodes(node("b", "cpu=4"))
	e.placed(p)
	equal(t, "schedulers in the trace", len(e.traceWhen(p, func(*schema.Trace) bool { return true }).Sources), 2)
	contains(t, e.recorded("web"), "Chose b", "unschedulable (NodeResourcesFit)")
}
