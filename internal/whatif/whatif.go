// Package whatif makes a change in the simulation of a cluster, and reports the state that it converges to.
package whatif

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/internal/simulate"
)

// MaxPods bounds the replicas of one change. A DaemonSet's pods are not counted: the nodes bound those.
const MaxPods = 10_000

// Options are those of all commands.
type Options struct {
	Source cluster.Source
	// SchedulerConfig is that of cluster.Options.
	SchedulerConfig string
	// Target is the cluster that the commands of the fixes name.
	Target kubectl.Target
	// TimeLimit bounds the simulation, from when the cluster has been read.
	TimeLimit time.Duration
	// Progress is that of the Simulation.
	Progress func(boundCount int)
}

// ErrTimeLimit is the error of a simulation that did not converge within Options.TimeLimit.
var ErrTimeLimit = errors.New("the simulation reached its time limit, so there is no result")

// CheckLimit refuses too many replicas.
func CheckLimit(replicas int) error {
	if replicas > MaxPods {
		return fmt.Errorf("%d pods are asked for, and the limit is %d", replicas, MaxPods)
	}
	return nil
}

// session is one change to one copy of a cluster.
type session struct {
	*simulate.Simulation
	options Options
	ctx     context.Context
	// deadline ends convergence, but not the search for fixes, which has its own limit.
	deadline time.Time
	finder   fix.Finder
	notes    []string
}

// run reads the cluster, and calls change. One pod of each controller for which needsFullPod is true is not stripped:
// it shows what admission adds, without a request for each workload.
func run[R any](ctx context.Context, options Options, needsFullPod func(*v1.Pod) bool, change func(*session) (*R, error)) (*R, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	seen := sets.New[string]()
	clusterCopy, err := options.Source.Open(ctx, cluster.Options{SchedulerConfig: options.SchedulerConfig, KeepUnstripped: func(pod *v1.Pod) bool {
		if needsFullPod == nil || !needsFullPod(pod) || seen.Has(pod.Namespace+"/"+pod.GenerateName) {
			return false
		}
		seen.Insert(pod.Namespace + "/" + pod.GenerateName)
		return true
	}})
	if err != nil {
		return nil, err
	}
	defer func() { clusterCopy.Close() }() // Compare replaces its sandbox.
	s := &session{options: options, ctx: ctx, deadline: time.Now().Add(options.TimeLimit)}
	s.start(clusterCopy)
	return change(s)
}

func (s *session) start(clusterCopy *cluster.Cluster) {
	s.Simulation = simulate.New(s.ctx, clusterCopy)
	s.Progress = s.options.Progress
	s.finder = fix.Finder{Simulation: s.Simulation, Target: s.options.Target, Files: map[kube.Workload]string{}}
}

func (s *session) converge() error { return s.withTimeLimit(s.Converge) }

func (s *session) withTimeLimit(do func(context.Context) error) error {
	ctx, cancel := context.WithDeadline(s.ctx, s.deadline)
	defer cancel()
	err := do(ctx)
	if err != nil && ctx.Err() != nil && s.ctx.Err() == nil {
		return fmt.Errorf("%w (%s): raise --time-limit, or check a smaller change", ErrTimeLimit, s.options.TimeLimit)
	}
	return err
}
