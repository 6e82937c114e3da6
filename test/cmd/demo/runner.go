package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// runner runs scenarios on a cluster. queryURL and link are empty if there is no Jaeger.
type runner struct {
	*cluster.Cluster
	queryURL, link string
}

// newPluginCommand runs the built binary, since only that has the patched scheduler. args are separated by spaces.
func (r runner) newPluginCommand(ctx context.Context, binary, args string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cluster.Program("../"+binary), append(strings.Fields(args), "--kubeconfig", r.Kubeconfig, "--cache-dir", r.Path("cache"))...)
	cmd.Dir = r.Dir
	cmd.Stderr = os.Stderr
	return cmd
}

func (r runner) newWhyCommand(ctx context.Context, args string) *exec.Cmd {
	source := " --now" // It keeps kubectl why from querying a backend that the user has configured.
	if r.queryURL != "" {
		source = " --backend jaeger --query-url " + r.queryURL + " --link " + r.link
	}
	return r.newPluginCommand(ctx, "kubectl-why", args+source)
}

// printWhy runs kubectl why with each of queries as its arguments.
func (r runner) printWhy(ctx context.Context, queries ...string) error {
	for _, args := range queries {
		fmt.Printf("\n$ kubectl why %s\n", args)
		cmd := r.newWhyCommand(ctx, args)
		cmd.Stdout = os.Stdout
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

func isRunning(pod v1.Pod) bool { return pod.Status.Phase == v1.PodRunning }

func isRejected(pod v1.Pod) bool { return pod.Spec.NodeName == "" && len(pod.Status.Conditions) > 0 }

// waitForPods returns the pods of Deployments in namespace that match, once there are count of them.
func (r runner) waitForPods(ctx context.Context, namespace string, count int, matches func(v1.Pod) bool) (pods []v1.Pod, err error) {
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err := r.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "pod-template-hash"})
		if err != nil {
			return false, err
		}
		pods = slices.DeleteFunc(list.Items, func(pod v1.Pod) bool { return !matches(pod) })
		return len(pods) == count, nil
	})
	return pods, err
}

// waitForTrace waits for a pod's trace, and for the Event that leads to it.
func (r runner) waitForTrace(ctx context.Context, pod *v1.Pod, ready func(*schema.Trace) bool) error {
	address, err := url.Parse(r.queryURL)
	if err != nil {
		return err
	}
	backend, id := tracestore.New(tracestore.Config{Kind: tracestore.Jaeger, URL: *address}), schema.TraceIDOf(string(pod.UID))
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		trace, traceErr := backend.GetTrace(ctx, id)
		events, err := r.Client.CoreV1().Events(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(pod.UID)})
		if err := errors.Join(traceErr, err); err != nil {
			return false, err
		}
		linked := slices.ContainsFunc(events.Items, func(event v1.Event) bool { return strings.Contains(event.Message, id.String()) })
		return linked && trace != nil && len(trace.Damage) == 0 && ready(trace), nil
	})
	if err != nil {
		return fmt.Errorf("the trace of %s, or its Event, is missing: %w", pod.Name, err)
	}
	return nil
}
