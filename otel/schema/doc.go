// Package schema is the format of a trace: the records, and their encoding as OTLP spans.
//
// The struct tags are the registry of names. `attr` names a span attribute, or on a struct the prefix
// of its fields' attributes; `event` names the span events that hold a list. Zero values are left out
// unless the tag says `always`. A list of structs is an array of strings, each `name=value` pairs under
// the fields' JSON names or, with `pair`, `first=second`.
package schema

// Version is the value of schedtrace.schema.version. A reader opens every version up to its own.
//
// Version 2 added words to the names of spans, and the spans that are only for the eye.
const Version = 2

// Limits that keep a trace inside what the backends accept.
const (
	// MaxString is Tempo's limit on an attribute value.
	MaxString = 2048
	// MaxTop is the last rank that has attributes of its own.
	MaxTop = 10
	// maxChunkBytes bounds the node list of one span, so that any batch stays far below gRPC's 4 MiB.
	maxChunkBytes = 128 << 10
)

// Annotations.
const (
	// LevelAnnotation on a pod asks for a higher level.
	LevelAnnotation = "schedtrace.io/level"
	// TraceIDAnnotation on an Event names its pod's trace.
	TraceIDAnnotation = "schedtrace.io/trace-id"
	// TraceparentAnnotation on a pod becomes a span link.
	TraceparentAnnotation = "tracing.k8s.io/traceparent"
)

// EventLinkPrefix stands between an Event's own text and the link to its trace.
const EventLinkPrefix = " | trace: "

// The kinds of span, besides phases. A span's name is its kind, and may go on to say how it ended.
const (
	CycleSpan    = "schedulingCycle"
	BindingSpan  = "bindingCycle"
	HoldSpan     = "held"
	EvictionSpan = "preempted"
	RankingSpan  = "ranking"
	RejectedSpan = "rejectedNodes"
	// These two are only for the eye. They hold nothing that a reader needs.
	WaitSpan  = "waited"
	TitleSpan = "pod"
)

// Attributes that readers search by. A test holds them to the struct tags.
const (
	PodNameKey   = "k8s.pod.name"
	NamespaceKey = "k8s.namespace.name"
	ProfileKey   = "scheduler.profile"
)
