package pending_test

import (
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose/pending"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// BenchmarkReplay runs on the cluster of `make bench-replay ARGS=-serve`, and excludes the time to load it.
func BenchmarkReplay(b *testing.B) {
	const variable = "SCHEDTRACE_BENCH_KUBECONFIG"
	if os.Getenv(variable) == "" {
		b.Skip("needs " + variable)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(variable))
	if err != nil {
		b.Fatal(err)
	}
	config.QPS = -1
	source, err := cluster.NewLive(config, nil)
	if err != nil {
		b.Fatal(err)
	}
	c, err := source.Open(b.Context(), cluster.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer c.Close()
	finder := fix.Finder{Simulation: simulate.New(b.Context(), c)}
	options := pending.Options{FindFixes: finder.ForGroups}
	for b.Loop() {
		if result, err := pending.Replay(b.Context(), c.Sandbox, options); err != nil || result.CountPods() != len(c.Pending()) {
			b.Fatal(result.CountPods(), err)
		}
	}
}
