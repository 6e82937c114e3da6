package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// estimate is a median with its confidence interval.
type estimate struct{ median, low, high float64 }

// estimateOf assumes nothing of the noise: its interval is that of the sign test, at 95% or more.
// With fewer than six values no interval is that sure, and it has no bounds.
func estimateOf(values []float64) estimate {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	e := estimate{median: (sorted[(n-1)/2] + sorted[n/2]) / 2, low: math.Inf(-1), high: math.Inf(1)}
	chance := math.Pow(0.5, float64(n)) // that exactly k values lie below the true median
	for k, tail := 0, chance; tail <= 0.025; k++ {
		e.low, e.high = sorted[k], sorted[n-1-k]
		chance *= float64(n-k) / float64(k+1)
		tail += chance
	}
	return e
}

func (e estimate) String() string { return fmt.Sprintf("%.3f (%.3f-%.3f)", e.median, e.low, e.high) }

// verdict holds the median against an upper limit, or none if that is 0.
func (e estimate) verdict(limit float64) string {
	return verdictOn(limit, e.median <= limit, e.low <= limit && limit < e.high)
}

// verdictAtLeast is for a lower limit.
func (e estimate) verdictAtLeast(limit float64) string {
	return verdictOn(limit, e.median >= limit, e.low < limit && limit <= e.high)
}

func verdictOn(limit float64, met, inInterval bool) string {
	if limit == 0 {
		return "-"
	}
	verdict := fmt.Sprintf("%g missed", limit)
	if met {
		verdict = fmt.Sprintf("%g met", limit)
	}
	if inInterval {
		verdict += "?"
	}
	return verdict
}

// report prints a workload's samples, by variant and then by round. The first variant is the baseline.
func report(out io.Writer, w workload, samples [][]sample) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\n%s: %d nodes, %d rounds; medians, with 95%% intervals for the ratios to stock; ? marks a limit inside the interval\n", w.name, w.nodes, len(samples[0]))
	fmt.Fprintln(table, "variant\tCPU ms/pod\tCPU ratio\tlimit\tpods/s\tpods/s ratio\tlimit\tpeak MiB\tMiB more\tlimit\tbytes/pod\tlimit\tKiB allocated/pod")
	for i, v := range w.variants {
		over := func(figure func(s, stock sample) float64) estimate {
			values := make([]float64, len(samples[i]))
			for round, s := range samples[i] {
				values[round] = figure(s, samples[0][round])
			}
			return estimateOf(values)
		}
		cpu := over(func(s, stock sample) float64 { return s.cpuMillisPerPod / stock.cpuMillisPerPod })
		throughput := over(func(s, stock sample) float64 { return s.podsPerSecond / stock.podsPerSecond })
		memory := over(func(s, stock sample) float64 { return s.peakMiB - stock.peakMiB })
		bytes := over(func(s, _ sample) float64 { return s.bytesPerPod })
		memoryLimit := 0.0
		if v.level != "" {
			memoryLimit = maxMiBMore
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\t", v.name, over(func(s, _ sample) float64 { return s.cpuMillisPerPod }).median, cpu, cpu.verdict(v.cpuLimit))
		fmt.Fprintf(table, "%.0f\t%s\t%s\t", over(func(s, _ sample) float64 { return s.podsPerSecond }).median, throughput, throughput.verdictAtLeast(v.throughputLimit))
		fmt.Fprintf(table, "%.0f\t%+.0f\t%s\t", over(func(s, _ sample) float64 { return s.peakMiB }).median, memory.median, memory.verdict(memoryLimit))
		fmt.Fprintf(table, "%.0f\t%s\t", bytes.median, bytes.verdict(float64(v.byteLimit)))
		fmt.Fprintf(table, "%.0f\n", over(func(s, _ sample) float64 { return s.allocatedKiBPerPod }).median)
	}
	return table.Flush()
}
