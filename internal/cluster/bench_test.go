package cluster_test

import (
	"fmt"
	"os"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/schedtrace/schedtrace/internal/cluster"
)

// These run on the cluster of `make bench-replay ARGS=-serve`, whose kubeconfig this variable names.
const benchVariable = "SCHEDTRACE_BENCH_KUBECONFIG"

func openBench(b *testing.B) *cluster.Cluster {
	b.Helper()
	if os.Getenv(benchVariable) == "" {
		b.Skip("needs " + benchVariable)
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(benchVariable))
	if err != nil {
		b.Fatal(err)
	}
	source, err := cluster.NewLive(config, nil)
	if err != nil {
		b.Fatal(err)
	}
	c, err := source.Open(b.Context(), cluster.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return c
}

func BenchmarkOpenAndExplain(b *testing.B) {
	for b.Loop() {
		c := openBench(b)
		if e, err := c.Explain(b.Context(), "default", "pending-0", ""); err != nil || e.Node != "" {
			b.Fatal(e.Node, err)
		}
		c.Close()
	}
}

func BenchmarkDryRuns(b *testing.B) {
	c := openBench(b)
	defer c.Close()
	large := c.Pending()[0]
	small := large.DeepCopy()
	small.Spec.Containers[0].Resources = small.Spec.Containers[1].Resources
	node := c.Nodes()[0].Node().Name
	run := func(name string, simulate func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := c.Try(simulate); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	schedule := func(only ...string) error {
		c.Apply(small.DeepCopy())
		if outcome, err := c.Place(small.Namespace, small.Name, only...); err != nil || outcome.Node == "" {
			return fmt.Errorf("not scheduled: %s: %w", outcome.Message, err)
		}
		return nil
	}
	run("Filter one node", func() error {
		_, err := c.Filter(small, node)
		return err
	})
	run("Place on one node", func() error { return schedule(node) })
	run("Place", func() error { return schedule() })
	run("Explain", func() error {
		_, err := c.Explain(b.Context(), large.Namespace, large.Name, "")
		return err
	})
}
