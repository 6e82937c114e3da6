// Package advice holds fixes and next steps as kubectl why prints them. It imports nothing of the scheduler.
package advice

import (
	"encoding/json"
	"path"
)

// Advice is what to do about a Pending pod, or about several with one cause.
type Advice struct {
	// Fixes are the best first, and differ in kind. There are three at most.
	Fixes []Fix `json:"fixes,omitempty"`
	// NextSteps could not be tried or have no safe command, and must not be shown as fixes.
	NextSteps []NextStep `json:"nextSteps,omitempty"`
	// StoppedShort is true if the search exhausted its budget, so there may be other fixes.
	StoppedShort bool `json:"fixesStoppedShort,omitempty"`
}

// Fix is a set of changes after which the simulation converged with the pod's workload complete, and no other worse off.
type Fix struct {
	// Kind is that of the fix's most drastic part.
	Kind Kind `json:"kind"`
	// Text is complete sentences, with any warning. It quotes objects' names and values, so clean it for a terminal.
	Text string `json:"text"`
	// Node is where the pod went. Of nodes that tie, the real scheduler may take another.
	Node string `json:"node"`
	// Changes are to be made in order.
	Changes []Change `json:"changes"`
	// Commands make the changes, one line for a POSIX shell each. They name the cluster, and no credential.
	// What kubectl cannot do, such as adding a machine, is a comment.
	Commands []string `json:"commands"`
	// Together is set if the fix was tried for several pods.
	Together *Together `json:"together,omitempty"`
	// ManagedBy is that of the first of Changes that has one.
	ManagedBy *Manager `json:"managedBy,omitempty"`
	// Restarts are the running pods that are replaced.
	Restarts []Restart `json:"restarts,omitempty"`
	// After has the example pod of each earlier group whose first fix was made before this one was tried.
	After []string `json:"after,omitempty"`
}

// Restart counts pods of one workload.
type Restart struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Count     int    `json:"count"`
}

// The values of Manager.Tool, apart from the kinds of owners.
const (
	Helm   = "Helm"
	ArgoCD = "ArgoCD"
	Flux   = "Flux"
)

// Manager is the object from which another is generated, and which has to carry a change to that.
type Manager struct {
	Tool string `json:"tool"`
	// Kind is release, Application, Kustomization, HelmRelease, or equal to Tool.
	Kind string `json:"kind"`
	// Namespace is empty for an Application in Argo CD's own.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns a phrase such as "Helm release shop/storefront".
func (m *Manager) String() string {
	text := m.Kind + " " + path.Join(m.Namespace, m.Name)
	if m.Tool != m.Kind {
		return m.Tool + " " + text
	}
	return text
}

// Together is the result of one fix for several pods, which compete for the resources that it frees.
type Together struct {
	Pods   int `json:"pods"`
	Placed int `json:"placed"`
	// Untried counts the pods that the budget of work did not reach. They may fit too.
	Untried int `json:"untried,omitempty"`
	// NodesAdded is how many nodes the fix creates.
	NodesAdded int `json:"nodesAdded,omitempty"`
}

// NextStep is something to look into.
type NextStep struct {
	Text string `json:"text"`
	// Untested is false only for a change that was simulated, and is not enough.
	Untested bool `json:"untested"`
	// IsGeneric is true if the step follows from the rejection reason alone, so that a root cause's step replaces it.
	IsGeneric bool `json:"-"`
}

// Change is made to one object. One of Patch, Delete and Create is set.
type Change struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// File is set if the object is a manifest's, and is to be changed there.
	File string `json:"file,omitempty"`
	// Manager is set if the object is to be changed there.
	Manager *Manager `json:"managedBy,omitempty"`
	// Diff shows Patch as YAML, if File or Manager is set. For a file that can be read again, it is a unified diff.
	Diff string `json:"diff,omitempty"`

	Patch  []Operation     `json:"patch,omitempty"`
	Delete bool            `json:"delete,omitempty"`
	Create json.RawMessage `json:"create,omitempty"`
}

// Operation is one of an RFC 6902 patch.
type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Kind is the idea of a fix.
type Kind string

// The kinds.
const (
	CorrectLabel   Kind = "correctLabel"
	Tolerate       Kind = "tolerate"
	UnblockRollout Kind = "unblockRollout"
	MatchRevision  Kind = "matchRevision"
	RaisePriority  Kind = "raisePriority"
	LoosenSpread   Kind = "loosenSpread"
	LowerRequest   Kind = "lowerRequest"
	Uncordon       Kind = "uncordon"
	MakeRoom       Kind = "makeRoom"
	AddNode        Kind = "addNode"
	Storage        Kind = "storage"
	// TolerateOther is for a node that the pod does not select.
	TolerateOther Kind = "tolerateOther"
	DropRule      Kind = "dropRule"
	// AddReplica and LoosenPDB are for a drain.
	AddReplica Kind = "addReplica"
	LoosenPDB  Kind = "loosenPDB"
)

// Kinds are in order of preference: the root cause, then capacity, and last a change to what the author asked for.
var Kinds = []Kind{
	CorrectLabel, Tolerate, MatchRevision, UnblockRollout, RaisePriority, Storage,
	Uncordon, MakeRoom, AddNode,
	AddReplica, LoosenPDB, LoosenSpread, LowerRequest, TolerateOther, DropRule,
}
