// Command demo runs a local cluster and explains a few pods: with -stock on the stock scheduler, and else with traces in Jaeger.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"path/filepath"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
)

func main() {
	once := flag.Bool("once", false, "exit after the scenarios, with an error if a trace is missing")
	stock := flag.Bool("stock", false, "run only the part that needs neither the traced scheduler nor Jaeger, and exit")
	flag.Parse()
	klog.SetLogger(logr.Discard()) // The controllers would write between the scenarios.
	cluster.RunMain("demo", func(ctx context.Context) error { return run(ctx, *stock, *once) })
}

func run(ctx context.Context, stock, once bool) error {
	fmt.Println("Starting etcd, kube-apiserver, the workload controllers, and a stand-in for kubelets")
	c, err := cluster.Start(ctx)
	if err != nil {
		return err
	}
	defer c.Stop()
	if err := cmp.Or(c.CreateManifests(ctx, clusterManifests), controllers.Start(ctx, c)); err != nil {
		return err
	}
	if !stock {
		return runWithTraces(ctx, c, once)
	}
	fmt.Println("\n==== On any cluster: the stock scheduler, and a kubeconfig alone")
	if err := (runner{Cluster: c}).runOnStock(ctx); err != nil {
		return fmt.Errorf("on the stock scheduler: %w", err)
	}
	fmt.Println()
	return nil
}

func runWithTraces(ctx context.Context, c *cluster.Cluster, once bool) error {
	fmt.Println("Starting Jaeger")
	jaeger, err := cluster.StartJaeger(ctx)
	if err != nil {
		return err
	}
	defer jaeger.Stop()
	noUI := jaeger.WithUI(ctx)
	link := jaeger.Query + "/api/v3/traces/{trace_id}"
	if noUI == nil {
		link = jaeger.UI + "/trace/{trace_id}?uiFind={span_id}"
	}

	fmt.Println("\n==== With traces: schedtrace takes the scheduler's place, and exports to Jaeger")
	scheduler, err := c.StartScheduler(ctx, cluster.SchedulerOptions{Env: append(jaeger.Env(), "SCHEDTRACE_EVENT_LINK="+link)})
	if err != nil {
		return err
	}
	defer scheduler.Kill()

	r := runner{Cluster: c, queryURL: jaeger.Query, link: link}
	for i, s := range podScenarios {
		fmt.Printf("\n==== %d. %s\n", i+1, s.title)
		if err := r.runPodScenario(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	fmt.Println("\n==== On call: the whole cluster, a rollout and a node")
	if err := r.runOnCall(ctx); err != nil {
		return fmt.Errorf("on call: %w", err)
	}
	if err := r.runWhatIf(ctx); err != nil {
		return err
	}
	fmt.Printf("\n==== Your turn\n\n")
	if noUI != nil {
		fmt.Printf("The links show JSON: %v.\n\n", noUI)
	}
	if once {
		fmt.Println("Every trace arrived. Without ONCE=1 the cluster stays up for you to use.")
		return nil
	}
	fmt.Printf(`  export KUBECONFIG=%s
  export SCHEDTRACE_QUERY_URL=%s SCHEDTRACE_EVENT_LINK='%s'
  export PATH='%s':"$PATH"

  kubectl create deployment hello --image=nginx --replicas=3
  kubectl why deployment/hello

Press Ctrl-C to stop.
`, c.Kubeconfig, jaeger.Query, link, filepath.Clean(cluster.Program("..")))
	<-ctx.Done()
	return nil
}
