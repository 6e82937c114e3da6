package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// agreements are the columns of the report.
var agreements = []schema.Agreement{schema.Best, schema.NearBest, schema.Outscored, schema.WouldReject}

// observedRound is one long burst, at stock's full rate.
type observedRound struct {
	stock, observer sample
	// trailing is how long after the last binding the observer was done.
	trailing time.Duration
	// percent has the share of the pods for each of agreements.
	percent []float64
	skipped float64
}

// benchObserver runs the observer, at level top, beside stock on one cluster.
func benchObserver(ctx context.Context, out io.Writer, w workload, c *cluster.Cluster, o options) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "round\tstock pods/s\tstock ms/pod\tobserver ms/pod\tCPU ratio\tstock MiB\tobserver MiB\tdone after\tskipped")
	for _, agreement := range agreements {
		fmt.Fprintf(table, "\t%s", agreement)
	}
	var ratios []float64
	for n := range o.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", w.name, n+1, o.rounds)
		r, err := observeRound(ctx, w, c, o)
		if err != nil {
			fmt.Fprintln(table)
			return errors.Join(err, table.Flush()) // The earlier rounds still hold.
		}
		ratios = append(ratios, r.observer.cpuMillisPerPod/r.stock.cpuMillisPerPod)
		fmt.Fprintf(table, "\n%d\t%.0f\t%.2f\t%.2f\t%.2f\t%.0f\t%.0f\t%.1f s\t%.0f", n+1, r.stock.podsPerSecond, r.stock.cpuMillisPerPod,
			r.observer.cpuMillisPerPod, ratios[n], r.stock.peakMiB, r.observer.peakMiB, r.trailing.Seconds(), r.skipped)
		for _, percent := range r.percent {
			fmt.Fprintf(table, "\t%.1f%%", percent)
		}
	}
	ratio := estimateOf(ratios)
	fmt.Fprintf(out, "\n%s: %d nodes; the observer's CPU is %s of stock's, limit %s\n", w.name, w.nodes, ratio, ratio.verdict(1))
	fmt.Fprintln(table)
	return table.Flush()
}

func observeRound(ctx context.Context, w workload, c *cluster.Cluster, o options) (r observedRound, err error) {
	stock := &contestant{workload: w, variant: baseline, cluster: c}
	defer func() { err = errors.Join(err, stock.stop(ctx)) }()
	if err := stock.start(ctx); err != nil {
		return r, err
	}
	observer := &contestant{workload: w, variant: variant{name: "observer"}, profileDir: o.profileDir, spans: stock.spans}
	observer.scheduler, err = c.StartObserver(ctx, cluster.SchedulerOptions{
		Config: w.config, Env: []string{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + stock.spans.Address()},
	})
	if err != nil {
		return r, err
	}
	defer observer.scheduler.Kill()

	if err := stock.begin(ctx, 50); err != nil {
		return r, err
	}
	before, err := awaitOutcomes(ctx, observer.scheduler, stock.pods)
	if err != nil {
		return r, err
	}
	observer.startProfile(ctx)
	if observer.cpuBefore, err = observer.cpuWhenIdle(ctx); err != nil {
		return r, err
	}
	pods := max(1, int(float64(w.pods)*o.scale))
	if err := stock.burst(ctx, pods); err != nil {
		return r, err
	}
	ended := time.Now()
	after, err := awaitOutcomes(ctx, observer.scheduler, stock.pods)
	r.trailing = time.Since(ended)
	if err != nil {
		return r, err
	}

	r.skipped = after.Sum(cluster.Skipped) - before.Sum(cluster.Skipped)
	for _, agreement := range agreements {
		label := `"` + string(agreement) + `"`
		r.percent = append(r.percent, 100*(after.Sum(cluster.Explained, label)-before.Sum(cluster.Explained, label))/float64(pods))
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		return stock.spans.Received().Spans[schema.BindingSpan] == int(after.Sum(cluster.Explained)), nil
	}); err != nil {
		return r, fmt.Errorf("waiting for the observer's spans: %w", err)
	}
	observer.pods = pods
	if r.observer, err = observer.finish(ctx); err != nil {
		return r, err
	}
	r.stock, err = stock.finish(ctx)
	return r, err
}

// awaitOutcomes returns the metrics in which the observer has explained or skipped that many pods.
func awaitOutcomes(ctx context.Context, observer *cluster.Scheduler, pods int) (metrics cluster.Metrics, err error) {
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (done bool, err error) {
		metrics, err = observer.Metrics(ctx)
		return metrics.Sum(cluster.Explained)+metrics.Sum(cluster.Skipped) >= float64(pods), err
	})
	return metrics, err
}
