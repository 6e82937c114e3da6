package report

import (
	"slices"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

// RootCause is the object or the setting behind a scheduling result.
type RootCause struct {
	Kind RootCauseKind `json:"kind"`
	// Text is complete sentences. It has unescaped text from the cluster.
	Text string `json:"text"`
	// NextStep was not simulated. It is empty if the fixes and the other next steps apply.
	NextStep string `json:"nextStep,omitempty"`
}

// RootCauseKind identifies a RootCause without its parameters.
type RootCauseKind string

// The root causes of a pod that fits a node and is not bound.
const (
	SchedulerNotRunning  RootCauseKind = "SchedulerNotRunning"
	SchedulerSilent      RootCauseKind = "SchedulerSilent"
	Backoff              RootCauseKind = "Backoff"
	RetryAfterPreemption RootCauseKind = "RetryAfterPreemption"
	ProvisionerFailing   RootCauseKind = "ProvisionerFailing"
	ProvisionerSilent    RootCauseKind = "ProvisionerSilent"
	DriverNotInstalled   RootCauseKind = "DriverNotInstalled"
	DriverNotRegistered  RootCauseKind = "DriverNotRegistered"
)

// The root causes of a pod that is unschedulable or not admitted.
const (
	StartupTaint           RootCauseKind = "StartupTaint"
	NodeBeingRemoved       RootCauseKind = "NodeBeingRemoved"
	NetworkPluginNotReady  RootCauseKind = "NetworkPluginNotReady"
	DevicePluginMissing    RootCauseKind = "DevicePluginMissing"
	DevicePluginFailing    RootCauseKind = "DevicePluginFailing"
	DevicesUnhealthy       RootCauseKind = "DevicesUnhealthy"
	DeviceConstraint       RootCauseKind = "DeviceConstraint"
	DriverPublishesNothing RootCauseKind = "DriverPublishesNothing"
	VolumeWithoutNode      RootCauseKind = "VolumeWithoutNode"
	TaintedDomain          RootCauseKind = "TaintedDomain"
	KueueNotAdmitted       RootCauseKind = "KueueNotAdmitted"
)

// The root causes of a pod that has, or had, a node.
const (
	TerminatingOnNotReadyNode RootCauseKind = "TerminatingOnNotReadyNode"
	TerminatingOnFinalizer    RootCauseKind = "TerminatingOnFinalizer"
	TerminatingOnKubelet      RootCauseKind = "TerminatingOnKubelet"
	PreemptorRejected         RootCauseKind = "PreemptorRejected"
	NoRequests                RootCauseKind = "NoRequests"
	TolerationWithoutSelector RootCauseKind = "TolerationWithoutSelector"
	SkewAfterRollout          RootCauseKind = "SkewAfterRollout"
	Skew                      RootCauseKind = "Skew"
	NoSpreading               RootCauseKind = "NoSpreading"
)

// AppendTo returns summary, followed by the Text of r, which may be nil.
func (r *RootCause) AppendTo(summary string) string {
	if r == nil {
		return summary
	}
	return summary + " " + r.Text
}

// RefineAdvice returns a, in which the NextStep of r, if it has one, replaces the generic next steps. r may be nil.
func (r *RootCause) RefineAdvice(a advice.Advice) advice.Advice {
	if r != nil && r.NextStep != "" {
		a.NextSteps = slices.DeleteFunc(slices.Clone(a.NextSteps), func(step advice.NextStep) bool { return step.IsGeneric })
	}
	return a
}
