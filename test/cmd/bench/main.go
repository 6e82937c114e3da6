// Command bench measures the traced scheduler against stock, on a real API server. It needs Linux.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/schedtrace/schedtrace/test/cluster"
)

type options struct {
	rounds                          int
	scale                           float64
	workloads, variants, profileDir string
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 10, "how often each variant runs")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the pods of a run")
	flag.StringVar(&o.workloads, "workloads", "", "comma-separated names (default: all)")
	flag.StringVar(&o.variants, "only", "", "comma-separated variants, the first of which is the baseline (default: all)")
	flag.StringVar(&o.profileDir, "profiles", "", "`DIR` for a CPU profile of each run")
	flag.Parse()
	cluster.RunMain("bench", func(ctx context.Context) error { return run(ctx, o) })
}

// choose gives the items with these comma-separated names, or all if there are none.
func choose[T any](names string, all []T, nameOf func(T) string) (chosen []T, err error) {
	if strings.TrimSpace(names) == "" {
		return all, nil
	}
	var known []string
	for _, item := range all {
		known = append(known, nameOf(item))
	}
	for name := range strings.SplitSeq(strings.ToLower(names), ",") {
		at := slices.Index(known, strings.TrimSpace(name))
		if at < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

func run(ctx context.Context, o options) error {
	chosen, err := choose(o.workloads, workloads, func(w workload) string { return w.name })
	if err != nil || o.rounds < 1 || o.scale <= 0 {
		return cmp.Or(err, errors.New("-rounds and -scale must be positive"))
	}
	for _, w := range chosen {
		if err := measure(ctx, w, o); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func measure(ctx context.Context, w workload, o options) (err error) {
	if w.variants, err = choose(o.variants, w.variants, func(v variant) string { return v.name }); err != nil {
		return err
	}
	clusters := make([]*cluster.Cluster, len(w.variants))
	for i := range clusters {
		if clusters[i], err = w.startCluster(ctx, o.scale); err != nil {
			return err
		}
		defer clusters[i].Stop()
	}
	if w.observed {
		return benchObserver(ctx, os.Stdout, w, clusters[0], o)
	}
	samples := make([][]sample, len(w.variants))
	shuffle := rand.New(rand.NewPCG(1, 1))
	for n := range o.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", w.name, n+1, o.rounds)
		results, err := round(ctx, w, clusters, o, shuffle)
		if err != nil {
			return err
		}
		for v, s := range results {
			samples[v] = append(samples[v], s)
		}
	}
	return report(os.Stdout, w, samples)
}

const (
	// bursts is how many turns each variant gets in a round.
	bursts = 15
	// warmUpBursts are not counted. They grow the heap to its working size, which a process does only once.
	warmUpBursts = 3
	// A round has between these shares of its workload's pods.
	fewestPods, mostPods = 0.8, 1.2
)

// round gives each variant a fresh scheduler and a cluster of its own. They take short turns, in a new order
// each time, so that a slow spell of the machine hits all alike. The number of pods varies between rounds,
// so that no variant always ends just before, or just after, a garbage collection.
func round(ctx context.Context, w workload, clusters []*cluster.Cluster, o options, shuffle *rand.Rand) (samples []sample, err error) {
	burst := float64(w.pods) * o.scale * (fewestPods + (mostPods-fewestPods)*shuffle.Float64()) / bursts
	burstFor := func(v int) int { return w.burstOf(burst * cmp.Or(w.variants[v].share, 1)) }
	runs := make([]*contestant, len(w.variants))
	// The order of the starts matters too, since it decides who gets the memory that the last round freed.
	for turn, v := range shuffle.Perm(len(runs)) {
		runs[v] = &contestant{workload: w, variant: w.variants[v], cluster: clusters[turn], profileDir: o.profileDir}
		defer func() { err = errors.Join(err, runs[v].stop(ctx)) }()
		if err := runs[v].start(ctx); err != nil {
			return nil, err
		}
	}
	for _, v := range shuffle.Perm(len(runs)) {
		if err := runs[v].begin(ctx, warmUpBursts*burstFor(v)); err != nil {
			return nil, err
		}
	}
	for range bursts {
		for _, v := range shuffle.Perm(len(runs)) {
			if err := runs[v].burst(ctx, burstFor(v)); err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", w.variants[v].name, err, runs[v].scheduler.LogTail())
			}
		}
	}
	for _, r := range runs {
		s, err := r.finish(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.variant.name, err)
		}
		samples = append(samples, s)
	}
	return samples, nil
}
