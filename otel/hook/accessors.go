package hook

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

// The files in patches/added give upstream's types methods that start with Trace. They read a plugin's own state
// and arguments, on the goroutine of the cycle, and give zero values where the state is absent. What they return
// is not a copy. They are reached through interfaces, so that this module also compiles against stock Kubernetes.
// A plugin's interface stands with its explainer; here are the values that upstream has no public type for.

// Scheduler is upstream's.
type Scheduler interface {
	// TraceLeading fires Leading, for one who calls ScheduleOne without Run.
	TraceLeading(ctx context.Context)
}

// Profile is upstream's framework. It returns plugins without the wrappers that count calls in metrics.
// A plugin's Name() may differ from the name under which it is registered, so there is no lookup by name.
type Profile interface {
	fwk.Handle
	// TraceFilters lists the Filter plugins in order.
	TraceFilters() []fwk.FilterPlugin
	// TraceScorers lists the Score plugins in order.
	TraceScorers() []Scorer
	// TraceRawScores returns nil where upstream does not keep them.
	TraceRawScores(node fwk.NodePluginScores) []fwk.PluginScore
}

// Scorer is a Score plugin with its weight in the profile.
type Scorer struct {
	Plugin fwk.ScorePlugin
	Weight int64
}

// Shortfall is a resource that NodeResourcesFit found too small. CPU is in thousandths.
type Shortfall struct {
	Resource                 v1.ResourceName
	Reason                   string
	Asked, Used, Allocatable int64
}

// Usage is what a plugin that scores by resources read of one.
type Usage struct {
	Resource                            v1.ResourceName
	Weight, Asked, Counted, Allocatable int64
}

// SpreadConstraint is a constraint of PodTopologySpread with the counts that it was applied to.
type SpreadConstraint struct {
	Key                 string
	Selector            labels.Selector
	MaxSkew, MinDomains int32
	Domains             map[string]int
	Minimum             int
	Pods                int
}

// PodTerms are a pod's required terms in InterPodAffinity, with their namespaces resolved.
type PodTerms struct {
	Affinity, AntiAffinity []fwk.AffinityTerm
	NamespaceLabels        labels.Set
	// These count the matching pods of a domain. They may leave out those of a single host.
	AffinityMatches, AntiAffinityMatches func(key, value string) int64
}

// VolumeZone is a topology label of a volume. A node may have it under Key or under StableKey.
type VolumeZone struct {
	Volume, Key, StableKey string
	Values                 sets.Set[string]
}
