package replaybench

import (
	"context"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// BenchmarkFixSearch prints the time of the search for fixes as a fraction of the rest of the same replay.
func BenchmarkFixSearch(b *testing.B) {
	sandboxtest.SkipIfUnpatched(b)
	klog.SetLogger(logr.Discard())
	kubeconfig := *servedKubeconfig
	if kubeconfig == "" {
		kubeconfig = startMixedCluster(b)
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	checkError(b, err)
	source, err := replay.NewLive(config, nil)
	checkError(b, err)
	for _, question := range []string{"pod", "all"} {
		b.Run(question, func(b *testing.B) {
			var fractions, milliseconds []float64
			for b.Loop() {
				debug.FreeOSMemory() // Each round starts as a new process would.
				ctx, cancel := context.WithCancel(b.Context())
				start := time.Now()
				clusterCopy, err := source.Open(ctx, replay.Options{})
				checkError(b, err)
				searchTime := measureSearch(ctx, b, clusterCopy, question)
				fractions = append(fractions, searchTime.Seconds()/(time.Since(start)-searchTime).Seconds())
				milliseconds = append(milliseconds, float64(searchTime.Milliseconds()))
				clusterCopy.Close()
				cancel()
			}
			fmt.Printf("%s: the search takes %s ms, and adds %s\n", question, formatMedianAndRange(milliseconds), formatMedianAndRange(fractions))
		})
	}
}

// measureSearch replays the first Pending pod or, if question is "all", all of them.
func measureSearch(ctx context.Context, b *testing.B, clusterCopy *replay.Cluster, question string) (searchTime time.Duration) {
	newFinder := func() fix.Finder { return fix.Finder{Simulation: simulate.New(ctx, clusterCopy)} }
	if question == "all" {
		_, err := pending.Replay(ctx, clusterCopy.Sandbox, pending.Options{FindFixes: func(ctx context.Context, groups [][]*v1.Pod) ([]advice.Advice, error) {
			defer func(start time.Time) { searchTime = time.Since(start) }(time.Now())
			return newFinder().ForGroups(ctx, groups)
		}})
		checkError(b, err)
		return searchTime
	}
	explained, err := clusterCopy.Explain(ctx, cluster.Namespace, "pending-0", "")
	checkError(b, err)
	start := time.Now()
	_, err = newFinder().For(ctx, explained.Pod, explained.Result)
	checkError(b, err)
	return time.Since(start)
}
