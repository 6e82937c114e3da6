package report

import (
	"fmt"
	"slices"
	"strings"
)

// Assumed is the Assumptions of one report.
type Assumed struct {
	Assumptions
	// Caveats has a sentence for each reason why the result could differ from that of the real scheduler.
	Caveats []string `json:"caveats,omitempty"`
}

// NewAssumed puts caveats, which are specific to the report's pods, before those of assumptions.
func NewAssumed(assumptions Assumptions, caveats ...string) *Assumed {
	return &Assumed{Assumptions: assumptions, Caveats: slices.Concat(caveats, assumptions.FormatCaveats())}
}

// Assumptions are the version and the configuration with which a replay models the cluster's scheduler.
type Assumptions struct {
	// ServerVersion is the API server's gitVersion, such as v1.36.3-eks-1a2b3c.
	ServerVersion string `json:"serverVersion"`
	// Version is the minor whose feature gates are emulated, such as 1.36. The code is always that of BuiltOn.
	Version string  `json:"version"`
	BuiltOn string  `json:"builtOn"`
	Support Support `json:"support"`
	// Gates are enabled in addition to the defaults of Version, because the server serves their APIs.
	Gates []string `json:"gates,omitempty"`

	Profile ProfileSource `json:"profile"`
	// ProfileFrom is the path of the file, or the name of the object.
	ProfileFrom string `json:"profileFrom,omitempty"`
	// ProfileError is why the default configuration replaces that of the cluster.
	ProfileError string `json:"profileUnread,omitempty"`
	// Profiles are the scheduler names in the configuration.
	Profiles []string `json:"profiles"`

	Omitted Omitted `json:"leftOut,omitzero"`
	// Differences are the known changes in scheduling since the server's minor that no feature gate reverts.
	Differences []Difference `json:"differences,omitempty"`
}

// Support compares the server's minor with the tested ones.
type Support string

// The results of that comparison.
const (
	Supported Support = "supported"
	Newer     Support = "newer"
	Older     Support = "older"
)

// ProfileSource is the origin of the scheduler's configuration.
type ProfileSource string

// The origins.
const (
	DefaultProfile   ProfileSource = "default"
	FileProfile      ProfileSource = "file"
	OpenShiftProfile ProfileSource = "openshift"
	AKSProfile       ProfileSource = "aks"
)

// Omitted is what the real scheduler has and the replay lacks. Any of it may reject a node that the replay selects.
type Omitted struct {
	// Extenders are URLs, without credentials.
	Extenders []string `json:"extenders,omitempty"`
	Plugins   []string `json:"plugins,omitempty"`
	// APIs are served in a version that the replay cannot decode.
	APIs []string `json:"apis,omitempty"`
	// NotServed are resources that the scheduler would read, and that the server does not have.
	NotServed []string `json:"notServed,omitempty"`
}

// Difference is a plugin that scores differently in the server's minor.
type Difference struct {
	Plugin string `json:"plugin"`
	Text   string `json:"text"`
}

// FormatCaveats returns the caveats that apply to every pod. They contain unescaped text from the cluster.
func (a Assumptions) FormatCaveats() (caveats []string) {
	add := func(format, subject string) {
		if subject != "" {
			caveats = append(caveats, fmt.Sprintf(format, subject))
		}
	}
	if a.Support != Supported {
		caveats = append(caveats, fmt.Sprintf("Kubernetes %s is %s than this program supports; it was replayed as %s.", a.ServerVersion, a.Support, a.Version))
	}
	add("The default profile was assumed: %s.", a.ProfileError)
	add("Extenders were not called: %s.", strings.Join(a.Omitted.Extenders, ", "))
	add("Plugins that this program lacks were left out: %s.", strings.Join(a.Omitted.Plugins, ", "))
	add("Groups of pods in these APIs were not taken into account: %s.", strings.Join(a.Omitted.APIs, ", "))
	add("The server does not serve %s.", strings.Join(a.Omitted.NotServed, ", "))
	for _, difference := range a.Differences {
		caveats = append(caveats, difference.Text)
	}
	return caveats
}

// Agreement is the result of a Check.
type Agreement string

// The results.
const (
	Equal Agreement = "equal"
	// SameRejections means that the messages differ only after the rejection reasons. That part is mostly about
	// preemption, and its format depends on the minor.
	SameRejections Agreement = "same_rejections"
	// Differs means that the cluster has changed, or that the Assumptions are wrong.
	Differs Agreement = "differs"
)

// Check compares a replay with the pod's PodScheduled condition.
type Check struct {
	Agreement Agreement `json:"agreement"`
	// Reported is the condition's message. Replayed is empty if the replay finds a node.
	Reported string `json:"reported"`
	Replayed string `json:"replayed,omitempty"`
	// Nodes and Reasons are set if both messages count nodes. Reasons has only those whose counts differ.
	Nodes   NodeCounts     `json:"nodes,omitzero"`
	Reasons []ReasonCounts `json:"reasons,omitempty"`
}

// NodeCounts are the numbers of nodes in the two messages of a Check.
type NodeCounts struct {
	Reported int `json:"reported"`
	Replayed int `json:"replayed"`
}

// ReasonCounts are the numbers of nodes that were rejected for Reason.
type ReasonCounts struct {
	Reason string `json:"reason"`
	NodeCounts
}

// Permission is an RBAC permission. Group is empty for the core group, and Namespace for a cluster-wide permission.
type Permission struct {
	Verb      string `json:"verb"`
	Resource  string `json:"resource"`
	Group     string `json:"group"`
	Namespace string `json:"namespace,omitempty"`
}

// String returns the arguments of `kubectl auth can-i`.
func (p Permission) String() string {
	text := p.Verb + " " + strings.TrimSuffix(p.Resource+"."+p.Group, ".")
	if p.Namespace != "" {
		text += " -n " + p.Namespace
	}
	return text
}

// FormatPermissions joins at most limit of permissions, and counts the others.
func FormatPermissions(permissions []Permission, limit int) string {
	var texts []string
	for _, permission := range permissions[:min(limit, len(permissions))] {
		texts = append(texts, permission.String())
	}
	if len(permissions) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(permissions)-limit)
	}
	return strings.Join(texts, ", ")
}

// PermissionsHint is the next step for a user who lacks a permission that a replay needs.
const PermissionsHint = "ask for the ClusterRole in schedtrace's deploy/replay, which only reads"
