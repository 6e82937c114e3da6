package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
)

// sample is one variant's figures in one round.
type sample struct {
	cpuMillisPerPod, podsPerSecond, peakMiB, bytesPerPod float64
	// allocatedKiBPerPod is what garbage collection follows.
	allocatedKiBPerPod float64
}

const allocatedBytes = "go_memstats_alloc_bytes_total"

// contestant is one variant in one round.
type contestant struct {
	workload   workload
	variant    variant
	cluster    *cluster.Cluster
	profileDir string

	scheduler       *cluster.Scheduler
	spans           *collector.Collector
	profiled        chan error
	cpuBefore       time.Duration
	bytesBefore     int
	allocatedBefore float64
	// Of the pods, all but warmUp were dealt with in busy, the sum of the bursts.
	pods, warmUp int
	busy         time.Duration
}

func (c *contestant) start(ctx context.Context) (err error) {
	spans := &collector.Collector{CountOnly: true}
	if err := errors.Join(c.fill(ctx), spans.Listen("127.0.0.1:0")); err != nil {
		return err
	}
	c.spans = spans
	options := cluster.SchedulerOptions{Program: c.variant.program(), Config: c.workload.config, Args: []string{fmt.Sprint("-v=", cmp.Or(c.variant.verbosity, 2))}}
	if c.workload.gangSize > 0 {
		options.Args = append(options.Args, gangGate)
	}
	if c.variant.level != "" {
		options.Env = []string{"SCHEDTRACE_LEVEL=" + string(c.variant.level), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + spans.Address()}
		options.Env = append(options.Env, c.variant.env...)
	}
	c.scheduler, err = c.cluster.StartScheduler(ctx, options)
	return err
}

// fill creates the fillers that are missing.
func (c *contestant) fill(ctx context.Context) error {
	if c.workload.filler == nil {
		return nil
	}
	pods := c.cluster.Client.CoreV1().Pods(cluster.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app=filler"})
	if err != nil {
		return err
	}
	filled := sets.New[string]()
	for i := range list.Items {
		filled.Insert(list.Items[i].Spec.NodeName)
	}
	return cluster.Each(c.workload.nodes, func(i int) (err error) {
		if !filled.Has(nodeName(i)) {
			_, err = pods.Create(ctx, c.workload.filler(i).Label("app", "filler").Node(nodeName(i)).Obj(), metav1.CreateOptions{})
		}
		return err
	})
}

// begin leaves start-up and the first pods out of the count. A profile, if asked for, distorts the figures.
func (c *contestant) begin(ctx context.Context, warmUp int) (err error) {
	if err := cmp.Or(c.burst(ctx, warmUp), c.awaitSpans(ctx)); err != nil {
		return err
	}
	c.warmUp, c.busy, c.bytesBefore = c.pods, 0, c.output()
	metrics, err := c.scheduler.Metrics(ctx)
	if err != nil {
		return err
	}
	c.allocatedBefore = metrics[allocatedBytes]
	c.startProfile(ctx)
	c.cpuBefore, err = c.cpuWhenIdle(ctx)
	return err
}

func (c *contestant) startProfile(ctx context.Context) {
	if c.profileDir != "" {
		c.profiled = make(chan error, 1)
		go func() {
			profile, err := c.scheduler.Get(ctx, "/debug/pprof/profile?seconds=20")
			name := fmt.Sprintf("%s-%s-%d.pprof", c.workload.name, c.variant.name, c.scheduler.PID())
			c.profiled <- errors.Join(err, os.WriteFile(filepath.Join(c.profileDir, name), profile, 0o644))
		}()
	}
}

// burst pauses the idle scheduler while pods are created, so that it meets them all at once.
func (c *contestant) burst(ctx context.Context, n int) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	client := c.cluster.Client.CoreV1().Pods(cluster.Namespace)
	before, listErr := client.List(ctx, metav1.ListOptions{Limit: 1})
	c.scheduler.Signal(syscall.SIGSTOP)
	pods, err := c.cluster.CreatePods(ctx, n, func(i int) *st.PodWrapper { return c.workload.podOf(c.variant, c.pods+i) })
	start := time.Now()
	c.scheduler.Signal(syscall.SIGCONT)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	waiting := sets.New[types.UID]()
	for _, pod := range pods {
		waiting.Insert(pod.UID)
	}
	_, err = watchtools.Until(ctx, before.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: client.Watch}, func(event watch.Event) (bool, error) {
		if pod, ok := event.Object.(*v1.Pod); ok && (pod.Spec.NodeName != "" || c.workload.pending && len(pod.Status.Conditions) > 0) {
			waiting.Delete(pod.UID)
		}
		return waiting.Len() == 0, nil
	})
	c.pods, c.busy = c.pods+n, c.busy+time.Since(start)
	if err == nil {
		_, err = c.cpuWhenIdle(ctx)
	}
	return err
}

// awaitSpans fails unless every pod's spans arrive: dropping is not speed.
func (c *contestant) awaitSpans(ctx context.Context) error {
	traced := c.variant.tracesEveryPod()
	if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		got := c.spans.Received().Spans
		return !traced || got[schema.CycleSpan] >= c.pods && (c.workload.pending || got[schema.BindingSpan] == c.pods), nil
	}) != nil {
		return fmt.Errorf("for %d pods, only these spans arrived: %v", c.pods, c.spans.Received().Spans)
	}
	return nil
}

// output is the size of what explains the decisions: the spans, or else a verbose log.
func (c *contestant) output() int {
	if c.variant.verbosity > 0 {
		return len(c.scheduler.Log())
	}
	return c.spans.Received().Bytes
}

func (c *contestant) finish(ctx context.Context) (s sample, err error) {
	if err := c.awaitSpans(ctx); err != nil {
		return s, err
	}
	cpu, cpuErr := c.cpuWhenIdle(ctx)
	process, _ := procfs.NewProc(c.scheduler.PID())
	status, statusErr := process.NewStatus()
	metrics, metricsErr := c.scheduler.Metrics(ctx)
	if c.profiled != nil {
		err = <-c.profiled
	}
	if lost := metrics.Sum("schedtrace_spans_dropped_total") + metrics.Sum("schedtrace_panics_total"); lost > 0 {
		err = fmt.Errorf("%v spans were dropped or hooks panicked", lost)
	}
	pods := float64(c.pods - c.warmUp)
	return sample{
		cpuMillisPerPod: (cpu - c.cpuBefore).Seconds() * 1000 / pods, podsPerSecond: pods / c.busy.Seconds(),
		peakMiB: float64(status.VmHWM) / (1 << 20), bytesPerPod: float64(c.output()-c.bytesBefore) / pods,
		allocatedKiBPerPod: (metrics[allocatedBytes] - c.allocatedBefore) / 1024 / pods,
	}, errors.Join(err, cpuErr, statusErr, metricsErr)
}

func (c *contestant) stop(ctx context.Context) error {
	if c.spans != nil {
		c.spans.Close()
	}
	if c.scheduler == nil {
		return nil
	}
	c.scheduler.Kill()
	return errors.Join(os.Remove(c.scheduler.LogFile), c.cluster.DeletePods(ctx, cluster.Namespace, "app=bench"))
}

// cpuWhenIdle returns how long all threads have run, once Events are sent and any collection is done.
func (c *contestant) cpuWhenIdle(ctx context.Context) (total time.Duration, err error) {
	const interval = 15 * time.Millisecond
	err = wait.PollUntilContextTimeout(ctx, interval, time.Minute, true, func(context.Context) (bool, error) {
		threads, err := procfs.AllThreads(c.scheduler.PID())
		last := total
		total = 0
		for _, thread := range threads {
			stat, _ := thread.Schedstat() // Go's threads do not exit.
			total += time.Duration(stat.RunningNanoseconds)
		}
		return total-last < interval/10, err
	})
	return total, err
}
