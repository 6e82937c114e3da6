// Package cluster reads a cluster's objects, and loads them into a sandbox to replay scheduling. It never writes.
package cluster

import (
	"context"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Options may be zero.
type Options struct {
	// SchedulerConfig is the path of a KubeSchedulerConfiguration. Without it, the cluster's own is used where it
	// can be read, and otherwise upstream's default.
	SchedulerConfig string
	// TracedProfiles are scheduler names that a trace shows to belong to kube-scheduler. The default profile replaces
	// those that the configuration lacks.
	TracedProfiles []string
	// KeepUnstripped selects scheduled pods that are not to be stripped, so that they can be scheduled again. It gets
	// each one stripped, on another goroutine. For a few pods, Cluster.GetFullPod is enough.
	KeepUnstripped func(stripped *v1.Pod) bool
	// Progress is called often while objects arrive, on the goroutine of Open.
	Progress func(Progress)
}

// Progress counts what Open has loaded so far.
type Progress struct{ Nodes, Pods int }

// Cluster is a sandbox with a copy of a cluster's objects.
//
// Pending pods are unstripped. Scheduled pods are stripped to the fields that affect other pods, and share their
// slices and maps: deep-copy an object before changing it. ReplicaSets without pods lack their template, nodes their addresses and
// lists of volumes, and all objects their managed fields and their real resource version.
type Cluster struct {
	*sandbox.Sandbox
	Assumed report.Assumptions
	// Source has the unstripped objects, and the kinds that the scheduler does not read.
	Source Source

	stripped sets.Set[types.UID]
}

// PermissionError lists every RBAC permission that a replay needs and the user lacks.
type PermissionError struct{ Missing []report.Permission }

// FormatMessage is Error with at most limit permissions listed.
func (e *PermissionError) FormatMessage(limit int) string {
	return "a replay needs rights that you lack: " + report.FormatPermissions(e.Missing, limit)
}

func (e *PermissionError) Error() string { return e.FormatMessage(len(e.Missing)) }

// Open implements Source.
func (l *Live) Open(ctx context.Context, options Options) (*Cluster, error) {
	if !hook.Patched {
		return nil, sandbox.ErrUnpatched
	}
	discovery, err := l.server.discover(ctx, options.SchedulerConfig)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Source: l, stripped: sets.New[types.UID]()}
	features := discovery.selectFeatures(&c.Assumed)
	c.Sandbox, err = sandbox.New(ctx, sandbox.Options{
		LoadConfig: func() (*config.KubeSchedulerConfiguration, error) {
			return discovery.profile.load(&c.Assumed, options.TracedProfiles...)
		},
		Features: features,
		Plugins:  ownPlugins,
		Level:    schema.Full,
		Source:   schema.Replayed,
		Thorough: true,
	})
	if err != nil {
		return nil, discovery.profile.wrapError(err)
	}
	if err := c.load(ctx, l.server, discovery, options); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// IsStripped reports whether pod was stripped on loading.
func (c *Cluster) IsStripped(pod *v1.Pod) bool { return c.stripped.Has(pod.UID) }

// GetFullPod returns the unstripped pod namespace/name. The result is read-only. A stripped pod, or a terminal one,
// which the sandbox does not have, is read from the Source. The sandbox is left unchanged.
func (c *Cluster) GetFullPod(ctx context.Context, namespace, name string) (*v1.Pod, error) {
	// A stripped pod is Pending only where the caller has replaced it.
	if pod, found := sandbox.Get[*v1.Pod](c.Sandbox, namespace, name); found && (!c.IsStripped(pod) || pod.Spec.NodeName == "") {
		return pod, nil
	}
	pod, err := Get[*v1.Pod](ctx, c.Source, namespace, name)
	if apierrors.IsForbidden(err) {
		return nil, &PermissionError{Missing: []report.Permission{{Verb: "get", Resource: "pods", Namespace: namespace}}}
	}
	if err == nil {
		pod.ManagedFields = nil
	}
	return pod, err
}
