package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	//go:embed manifests/cluster.yaml
	clusterManifests string
	//go:embed manifests/inference.yaml
	inferenceManifest string
	//go:embed manifests/shop.yaml
	shopManifests string
	//go:embed manifests/payments.yaml
	paymentsManifest string
)

// runOnStock explains a Pending pod with a kubeconfig alone, and applies the fix.
func (r runner) runOnStock(ctx context.Context) error {
	scheduler, err := r.StartScheduler(ctx, cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler")})
	if err != nil {
		return err
	}
	defer scheduler.Kill()
	if err := r.CreateManifests(ctx, inferenceManifest); err != nil {
		return err
	}
	pending, err := r.waitForPods(ctx, cluster.Namespace, 1, isRejected)
	if err != nil {
		return err
	}
	if err := r.printWhy(ctx, pending[0].Name); err != nil {
		return err
	}
	fmt.Println("\nApplying that fix")
	if err := r.applyFirstFix(ctx, pending[0].Name); err != nil {
		return err
	}
	running, err := r.waitForPods(ctx, cluster.Namespace, 1, isRunning)
	if err != nil {
		return err
	}
	return r.printWhy(ctx, running[0].Name)
}

// applyFirstFix reads the fix as JSON, so that the demo needs no kubectl.
func (r runner) applyFirstFix(ctx context.Context, pod string) error {
	output, err := r.newWhyCommand(ctx, pod+" -o json").Output()
	if err != nil {
		return err
	}
	var report advice.Advice
	if err := json.Unmarshal(output, &report); err != nil {
		return err
	}
	if len(report.Fixes) == 0 {
		return errors.New("kubectl why offered no fix")
	}
	for _, change := range report.Fixes[0].Changes {
		patch, err := json.Marshal(change.Patch)
		if err != nil {
			return err
		}
		if _, err := r.Client.AppsV1().Deployments(change.Namespace).Patch(ctx, change.Name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// podScenario is a pod to create, and the arguments of each kubectl why to run once its trace is complete.
type podScenario struct {
	title string
	pod   *st.PodWrapper
	// staysPending ends the scenario with the first attempt, instead of the binding.
	staysPending bool
	// victim is the name of a pod that is preempted, or empty.
	victim  string
	queries []string
}

var podScenarios = []podScenario{
	{title: "A close win", pod: cluster.Pod("web", "cpu=1 memory=2Gi"), queries: []string{"web"}},
	{title: "A tie", pod: cluster.Pod("worker", "cpu=500m memory=1Gi").NodeSelector(map[string]string{"pool": "batch"}), queries: []string{"worker"}},
	{title: "A Pending pod", pod: cluster.Pod("database", "cpu=2 memory=28Gi"), staysPending: true, queries: []string{"database"}},
	{
		title:   "Every score, at level full",
		pod:     cluster.Pod("api", "cpu=2 memory=1Gi").Annotation(schema.LevelAnnotation, string(schema.Full)),
		queries: []string{"api --details", "api --node general-1"},
	},
	{title: "A preemption", pod: newPreemptor(), victim: "notebook", queries: []string{"training --attempt 1", "notebook"}},
}

func newPreemptor() *st.PodWrapper {
	pod := cluster.Pod("training", "cpu=6").NodeSelector(map[string]string{"pool": "gpu"}).Toleration("dedicated")
	pod.Spec.PriorityClassName = "urgent"
	return pod
}

func (r runner) runPodScenario(ctx context.Context, s podScenario) (err error) {
	pods := r.Client.CoreV1().Pods(cluster.Namespace)
	var victim *v1.Pod
	if s.victim != "" {
		if victim, err = pods.Get(ctx, s.victim, metav1.GetOptions{}); err != nil {
			return err
		}
	}
	pod, err := pods.Create(ctx, s.pod.Obj(), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = r.waitForTrace(ctx, pod, func(trace *schema.Trace) bool {
		return len(trace.Cycles) > 0 && (s.staysPending || trace.Cycles[len(trace.Cycles)-1].Binding != nil)
	})
	if err == nil && victim != nil {
		err = r.waitForTrace(ctx, victim, func(trace *schema.Trace) bool { return len(trace.Evictions) > 0 })
	}
	if err != nil {
		return err
	}
	return r.printWhy(ctx, s.queries...)
}

// runOnCall causes three failures at once, and queries the cluster, a workload and a node.
func (r runner) runOnCall(ctx context.Context) error {
	isSettled := func(pod v1.Pod) bool { return isRunning(pod) || isRejected(pod) }
	if err := r.CreateManifests(ctx, shopManifests); err != nil {
		return err
	}
	if _, err := r.waitForPods(ctx, "shop", 16, isSettled); err != nil {
		return err
	}
	const newImage = `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"example.invalid/app:2"}]`
	if _, err := r.Client.AppsV1().Deployments("shop").Patch(ctx, "frontend", types.JSONPatchType, []byte(newImage), metav1.PatchOptions{}); err != nil {
		return err
	}
	if _, err := r.waitForPods(ctx, "shop", 17, isSettled); err != nil {
		return err
	}
	return r.printWhy(ctx, "-A", "deploy/frontend -n shop", "node/general-2")
}

// unschedulableExitCode is what-if's exit code if some pods do not fit.
const unschedulableExitCode = 8

// runWhatIf simulates a release and a drain. It changes nothing.
func (r runner) runWhatIf(ctx context.Context) error {
	fmt.Printf("\n==== Before a change: will it fit, and can I drain it?\n\n$ cat payments.yaml\n%s", paymentsManifest)
	if err := os.WriteFile(r.Path("payments.yaml"), []byte(paymentsManifest), 0o600); err != nil {
		return err
	}
	for _, args := range []string{"apply -f payments.yaml", "drain general-1"} {
		fmt.Printf("\n$ kubectl what-if %s\n", args)
		cmd := r.newPluginCommand(ctx, "kubectl-what_if", args)
		cmd.Stdout = os.Stdout
		if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != unschedulableExitCode {
			return fmt.Errorf("kubectl what-if %s: %w", args, err)
		}
	}
	return nil
}
