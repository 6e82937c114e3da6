// Package diagnose explains the scheduling of pods, workloads and nodes, from traces and from replays of a cluster.
// Its functions return reports and errors. They read no flags and print nothing.
package diagnose

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	apischema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/tracelink"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Options may be zero.
type Options struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Node is a node to explain for a pod, or empty. Attempt is the number of the attempt to explain, or 0 for the last.
	Node    string
	Attempt int
	// ReplayOnly disables reading traces, and TracesOnly disables replays. At most one may be true.
	ReplayOnly, TracesOnly bool
	// IsStoreOptional is true if the trace store has only its default address. That it is unreachable is then no error.
	IsStoreOptional bool
	// SchedulerConfig is the path of the KubeSchedulerConfiguration for replays, or empty for that of the cluster.
	SchedulerConfig string
	// Link, if set, replaces the trace store's URL of a trace.
	Link tracelink.Template
	// Target is the cluster in the commands of fixes.
	Target kubectl.Target
	// Verbose lists all missing permissions in a note, instead of maxListedPermissions.
	Verbose bool
}

const maxListedPermissions = 3

// NoCluster is the Source for use without a kubeconfig. All its methods return Err.
type NoCluster struct{ Err error }

// Get implements cluster.Source.
func (n NoCluster) Get(context.Context, apischema.GroupVersionKind, string, string) (sandbox.Object, error) {
	return nil, n.Err
}

// List implements cluster.Source.
func (n NoCluster) List(context.Context, apischema.GroupVersionKind, cluster.Filter) ([]sandbox.Object, error) {
	return nil, n.Err
}

// ToRESTMapper implements cluster.Source.
func (n NoCluster) ToRESTMapper() (meta.RESTMapper, error) { return nil, n.Err }

// Open implements cluster.Source.
func (n NoCluster) Open(context.Context, cluster.Options) (*cluster.Cluster, error) {
	return nil, n.Err
}

// diagnoser holds the arguments of one exported function.
type diagnoser struct {
	source cluster.Source
	store  *tracestore.Backend
	Options
}

// requiresTrace includes a requested Attempt, since a replay has no earlier attempts.
func (d diagnoser) requiresTrace() bool { return d.TracesOnly || d.Attempt != 0 }

// openOptionalReplay returns a nil Cluster and a note if the report has to be made without a replay. Otherwise the
// caller closes the Cluster.
func (d diagnoser) openOptionalReplay(ctx context.Context) (replay *cluster.Cluster, notes []string, err error) {
	if d.TracesOnly {
		return nil, []string{"nothing was replayed: this is from traces and, for pods that have none, from their own conditions"}, nil
	}
	replay, err = d.source.Open(ctx, cluster.Options{SchedulerConfig: d.SchedulerConfig})
	denied, isDenied := errors.AsType[*cluster.PermissionError](err)
	if d.ReplayOnly || !isDenied && !errors.Is(err, sandbox.ErrUnpatched) {
		return replay, nil, err
	}
	reason := err.Error()
	if isDenied && !d.Verbose {
		reason = denied.FormatMessage(maxListedPermissions)
	}
	return nil, []string{"nothing was replayed, so this is from the pods' own conditions and traces, without fixes: " + reason + "; " + Classify(err).NextStep}, nil
}

// getAssumed returns the assumptions of replay, with the caveats of the scheduler profiles of pods.
func getAssumed(replay *cluster.Cluster, pods []*v1.Pod) *report.Assumed {
	var caveats []string
	for _, pod := range pods {
		if caveat := replay.GetCoverage(pod.Spec.SchedulerName).Caveat; caveat != "" && !slices.Contains(caveats, caveat) {
			caveats = append(caveats, caveat)
		}
	}
	return report.NewAssumed(replay.Assumed, caveats...)
}

func (d diagnoser) newFinder(simulation *simulate.Simulation) fix.Finder {
	return fix.Finder{Simulation: simulation, Target: d.Target}
}
