package schema

import "time"

// Trace is all that was recorded about one pod, each list in order of time.
type Trace struct {
	ID        TraceID    `json:"traceID"`
	Pod       Pod        `json:"pod"`
	Sources   []Source   `json:"sources,omitempty"`
	Holds     []Hold     `json:"holds,omitempty"`
	Cycles    []Cycle    `json:"cycles,omitempty"`
	Evictions []Eviction `json:"evictions,omitempty"`
	// Damage says what could not be read.
	Damage []string `json:"damage,omitempty"`
}

// Source is the scheduler process that recorded a span: the OTLP resource.
type Source struct {
	Service       string `attr:"service.name" json:"service"`
	Instance      string `attr:"service.instance.id" json:"instance"`
	Kubernetes    string `attr:"schedtrace.kubernetes.version" json:"kubernetesVersion"`
	Schedtrace    string `attr:"schedtrace.version" json:"schedtraceVersion"`
	SchemaVersion int    `attr:"schedtrace.schema.version" json:"schemaVersion"`
}

// Pod is on every span.
type Pod struct {
	Namespace string `attr:"k8s.namespace.name" json:"namespace"`
	Name      string `attr:"k8s.pod.name" json:"name"`
	UID       string `attr:"k8s.pod.uid" json:"uid"`
}

// Span is what every record has as a span.
type Span struct {
	ID    SpanID    `json:"spanID"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Links []Link    `json:"links,omitempty"`
}

// Millis is a duration in milliseconds.
type Millis float64

// MillisOf keeps microseconds.
func MillisOf(d time.Duration) Millis { return Millis(d.Microseconds()) / 1000 }

// Duration converts back.
func (m Millis) Duration() time.Duration {
	return time.Duration(float64(m) * float64(time.Millisecond))
}

// Result is how a cycle, a binding or a phase ended.
type Result string

// A rejection is an outcome. Only Error sets a span's status.
const (
	Success       Result = "Success"
	Unschedulable Result = "Unschedulable"
	Error         Result = "Error"
)

// Outcome is a result and, where one plugin or call caused a failure, which.
type Outcome struct {
	Result       Result    `attr:"scheduler.result" json:"result"`
	FailedPhase  PhaseName `attr:"scheduler.failed_phase" json:"failedPhase,omitempty"`
	FailedPlugin string    `attr:"scheduler.failed_plugin" json:"failedPlugin,omitempty"`
	Message      string    `attr:"scheduler.message" json:"message,omitempty"`
}

// Event is a Kubernetes Event that the scheduler emitted.
type Event struct {
	Reason string `attr:"reason" json:"reason"`
	Text   string `attr:"text" json:"text"`
	// Replaces counts the Events just before this one that were left out.
	Replaces int `attr:"replaces" json:"replaces,omitempty"`
}

// Owner makes a pod's spans searchable by what it belongs to.
type Owner struct {
	// Workload is Kind/name.
	Workload string `attr:"scheduler.workload" json:"workload,omitempty"`
	PodGroup string `attr:"scheduler.pod_group" json:"podGroup,omitempty"`
}

// Hold says that a pod is kept out of the active queue.
type Hold struct {
	Span
	Owner   `attr:""`
	Summary string     `attr:"scheduler.summary" json:"summary"`
	Source  Provenance `attr:"scheduler.source" json:"source,omitempty"`
	Profile string     `attr:"scheduler.profile" json:"profile"`
	Plugin  string     `attr:"scheduler.held_by" json:"heldBy"`
	Message string     `attr:"scheduler.message" json:"message"`
	Since   time.Time  `attr:"scheduler.held_since" json:"since"`
}

// Binding is the part of an attempt after a node was reserved.
type Binding struct {
	Span
	Outcome `attr:""`
	// Summary is set when the binding failed.
	Summary  string     `attr:"scheduler.summary" json:"summary,omitempty"`
	Source   Provenance `attr:"scheduler.source" json:"source,omitempty"`
	Evidence []Evidence `attr:"scheduler.evidence" json:"evidence,omitempty"`
	Events   []Event    `event:"event" json:"events,omitempty"`
	Phases   []Phase    `json:"phases,omitempty"`
}

// PhaseName is an extension point or a wait, and the name of its span.
type PhaseName string

// The phases, in the order in which they run.
const (
	PreFilter  PhaseName = "PreFilter"
	Filter     PhaseName = "Filter"
	PostFilter PhaseName = "PostFilter"
	PreScore   PhaseName = "PreScore"
	Score      PhaseName = "Score"
	Reserve    PhaseName = "Reserve"
	Permit     PhaseName = "Permit"
	PermitWait PhaseName = "PermitWait"
	PreBind    PhaseName = "PreBind"
	Bind       PhaseName = "Bind"
	Extender   PhaseName = "Extender"
)

// PhaseNames lists the phases.
var PhaseNames = []PhaseName{PreFilter, Filter, PostFilter, PreScore, Score, Reserve, Permit, PermitWait, PreBind, Bind, Extender}

// Phase is the time spent at one extension point, in one wait, or in one call to an extender.
type Phase struct {
	Span
	Name   PhaseName `json:"name"`
	Result Result    `attr:"scheduler.phase.result" json:"result,omitempty"`
	// Plugin is the one that failed, or else the slowest of a slow phase.
	Plugin  string       `attr:"scheduler.plugin" json:"plugin,omitempty"`
	Message string       `attr:"scheduler.message" json:"message,omitempty"`
	Times   []PluginTime `attr:"scheduler.plugin_ms,pair" json:"pluginTimes,omitempty"`
	// SampledNodes is how many nodes Times is summed over, for Filter and Score.
	SampledNodes int           `attr:"scheduler.sampled_nodes" json:"sampledNodes,omitempty"`
	Extender     *ExtenderCall `attr:"scheduler.extender." json:"extender,omitempty"`
}

// PluginTime is the sum of a plugin's calls in a phase.
type PluginTime struct {
	Plugin string `json:"plugin"`
	Millis Millis `json:"ms"`
}

// ExtenderCall is one request to an extender. The phase's Plugin is the extender's URL.
type ExtenderCall struct {
	Verb     string `attr:"verb" json:"verb"`
	NodesIn  int    `attr:"nodes_in,always" json:"nodesIn"`
	NodesOut int    `attr:"nodes_out,always" json:"nodesOut"`
	// Ignored says that the call failed and scheduling went on without it.
	Ignored bool `attr:"ignored,always" json:"ignored"`
}
