// Command test-scheduler is the traced scheduler with plugins that misbehave as a pod's labels tell them to.
package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-base/cli"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/schedtrace/schedtrace/otel"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/plugins/cooldown"
)

func main() {
	command := app.NewSchedulerCommand(app.WithPlugin(cooldown.Name, cooldown.New),
		app.WithPlugin(trap{}.Name(), func(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) { return trap{}, nil }),
		app.WithPlugin(saboteur{}.Name(), func(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
			return saboteur{handle: handle, retries: new(atomic.Int64)}, nil
		}))
	otel.Instrument(command)
	os.Exit(cli.Run(command))
}

// saboteur reads the label "sabotage".
type saboteur struct {
	handle  fwk.Handle
	retries *atomic.Int64
}

func (saboteur) Name() string { return "Saboteur" }

func (s saboteur) Filter(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	switch pod.Labels["sabotage"] {
	case "garble":
		return fwk.NewStatus(fwk.Unschedulable, "bad \xff\xfe bytes, 100% \x1b[31mred")
	case "retry":
		if s.retries.Add(1) <= 10_000 {
			s.handle.Activate(klog.FromContext(ctx), map[string]*v1.Pod{pod.Name: pod})
			return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "not yet")
		}
	case "slow":
		time.Sleep(150 * time.Millisecond)
	case "name-node":
		return fwk.NewStatus(fwk.Unschedulable, "not on "+node.Node().Name)
	}
	return nil
}

func (saboteur) Permit(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) (*fwk.Status, time.Duration) {
	switch pod.Labels["sabotage"] {
	case "wait":
		return fwk.NewStatus(fwk.Wait), 10 * time.Minute
	case "time-out":
		return fwk.NewStatus(fwk.Wait), 200 * time.Millisecond
	case "deny":
		return fwk.NewStatus(fwk.Unschedulable, "not permitted"), 0
	case "err":
		return fwk.AsStatus(errors.New("out of order")), 0
	}
	return nil, 0
}

// trap rejects the nodes labelled "trap", and makes tracing panic when it gathers the evidence.
type trap struct{}

func (trap) Name() string { return "Trap" }

func (trap) Filter(_ context.Context, _ fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) *fwk.Status {
	if pod.Labels["sabotage"] == "panic" && node.Node().Labels["trap"] != "" {
		return fwk.NewStatus(fwk.Unschedulable, "a trap")
	}
	return nil
}

// ExplainFilter implements explain.Filter.
func (trap) ExplainFilter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) []schema.Evidence {
	panic("a trap")
}
