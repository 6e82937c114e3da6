// Package replaybench measures kubectl why and kubectl what-if on a real API server with realistic objects. It needs Linux.
package replaybench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	nodeCountFlag        = flag.Int("nodes", 2000, "the node count")
	podsPerNodeFlag      = flag.Int("pods-per-node", 30, "the number of running pods on each node")
	pendingPodCount      = flag.Int("pending", 20, "the number of Pending pods")
	pendingWorkloadCount = flag.Int("workloads", 20, "the maximum number of workloads that own the Pending pods")
	servedKubeconfig     = flag.String("kubeconfig", "", "measure on the cluster of an earlier -serve")
)

func init() {
	flag.Func("rounds", "the number of runs of each binary", func(count string) error { return flag.Set("test.benchtime", count+"x") })
}

// usage is that of one run.
type usage struct{ seconds, cpuSeconds, peakMiB float64 }

// round has a run of each program.
type round struct{ baseline, command usage }

func measureCommand(ctx context.Context, kubeconfig string, command ...string) (used usage, output string, err error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	start := time.Now()
	text, err := cmd.CombinedOutput()
	if err != nil {
		return usage{}, "", fmt.Errorf("%s: %w\n%s", command[0], err, text)
	}
	state := cmd.ProcessState
	return usage{
		seconds:    time.Since(start).Seconds(),
		cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		peakMiB:    float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
	}, string(text), nil
}

// resetPeakRSS lowers this process's peak RSS to its current RSS. Linux starts the Maxrss of a child at that value.
func resetPeakRSS(b *testing.B) {
	debug.FreeOSMemory()
	checkError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o200))
}

// startMixedCluster returns the kubeconfig of a cluster of the size that the flags set.
func startMixedCluster(b *testing.B) string {
	if *nodeCountFlag < 1 || *podsPerNodeFlag < 1 || *pendingWorkloadCount < 1 {
		b.Fatal("-nodes, -pods-per-node and -workloads must be positive")
	}
	fmt.Fprintf(os.Stderr, "Filling a cluster with %d nodes and %d pods\n", *nodeCountFlag, *nodeCountFlag**podsPerNodeFlag)
	c, g := startCluster(b, *nodeCountFlag, cluster.NoControllerAdmission+",Priority")
	g.addRunningPods(*podsPerNodeFlag)
	g.addPendingPods(*pendingPodCount, *pendingWorkloadCount)
	g.addEmptyDeployments()
	g.flush()
	return c.Kubeconfig
}

// BenchmarkCommand compares the command in the positional arguments with a plain List of nodes and pods. The two
// alternate, so that drift in the machine's speed affects both. The command gets KUBECONFIG, and the default namespace
// has Pending pods named from pending-0. Read the table that it prints: ns/op is the sum of a round's two runs.
func BenchmarkCommand(b *testing.B) {
	command, kubeconfig := flag.Args(), *servedKubeconfig
	if len(command) == 0 && !*shouldServe {
		b.Skip("needs a command as positional arguments, or -serve")
	}
	ctx := newInterruptContext(b)
	if kubeconfig == "" {
		kubeconfig = startMixedCluster(b)
	}
	if *shouldServe {
		fmt.Println(kubeconfig)
		<-ctx.Done()
		b.SkipNow()
	}
	resetPeakRSS(b)
	runRound := func() (round, string) {
		listUsage, listOutput, err := measureCommand(ctx, kubeconfig, cluster.Program("plainlist"))
		checkError(b, err)
		commandUsage, commandOutput, err := measureCommand(ctx, kubeconfig, command...)
		checkError(b, err)
		return round{baseline: listUsage, command: commandUsage}, fmt.Sprintf("%s\n$ %s\n%s", listOutput, strings.Join(command, " "), commandOutput)
	}
	// The first round warms the caches, and shows the output of both binaries.
	_, output := runRound()
	fmt.Println(output)
	var rounds []round
	for b.Loop() {
		result, _ := runRound()
		rounds = append(rounds, result)
	}
	checkError(b, printRounds(rounds))
}

func printRounds(rounds []round) error {
	fmt.Printf("Medians of %d rounds, with the least and the most\n", len(rounds))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tplain List\tcommand\tratio")
	row := func(name string, figure func(usage) float64) {
		var baseline, command, ratio []float64
		for _, r := range rounds {
			baseline = append(baseline, figure(r.baseline))
			command = append(command, figure(r.command))
			ratio = append(ratio, figure(r.command)/figure(r.baseline))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, formatMedianAndRange(baseline), formatMedianAndRange(command), formatMedianAndRange(ratio))
	}
	row("seconds", func(u usage) float64 { return u.seconds })
	row("CPU seconds", func(u usage) float64 { return u.cpuSeconds })
	row("peak MiB", func(u usage) float64 { return u.peakMiB })
	return table.Flush()
}

func formatMedianAndRange(values []float64) string {
	slices.Sort(values)
	n := len(values)
	return fmt.Sprintf("%.2f (%.2f-%.2f)", (values[(n-1)/2]+values[n/2])/2, values[0], values[n-1])
}
