package sandbox

import (
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
)

// attempt follows one pod through one call of Schedule or Place. It passes the hooks on to the recorder's observer.
type attempt struct {
	// Observer is nil until the pod is tried.
	hook.Observer
	// earlier counts the pod's attempts before this one.
	earlier int
	state   fwk.CycleState
	outcome Outcome
	// bindingEnded is nil unless a node was reserved.
	bindingEnded chan struct{}
}

// Reserved implements hook.Observer.
func (a *attempt) Reserved() {
	a.bindingEnded = make(chan struct{})
	a.Observer.Reserved()
}

// Bound implements hook.Observer.
func (a *attempt) Bound() {
	defer close(a.bindingEnded)
	a.Observer.Bound()
}

// Failed implements hook.Observer.
func (a *attempt) Failed(status *fwk.Status, nomination *fwk.NominatingInfo) {
	if a.bindingEnded != nil {
		defer close(a.bindingEnded)
	}
	a.outcome.Message = status.Message()
	if nomination.Mode() == fwk.ModeOverride {
		a.outcome.Nominated = nomination.NominatedNodeName
	}
	a.Observer.Failed(status, nomination)
}

// unrecorded is the observer of an attempt that gets no record. The zero Cycle has the methods that are not listed here.
type unrecorded struct{ hook.Cycle }

func (unrecorded) PluginRan(hook.Phase, string, time.Time, time.Time, *fwk.Status) {}
func (unrecorded) PluginErred(hook.Phase, string, *fwk.Status)                     {}
func (unrecorded) SampleSize() int                                                 { return 0 }
func (unrecorded) PhaseRan(hook.Phase, time.Time, int, *fwk.Status)                {}
func (unrecorded) ExtenderRan(hook.ExtenderCall, int, error)                       {}
func (unrecorded) PreemptionChose(hook.Candidate, []hook.Candidate)                {}

func (unrecorded) ExtenderFiltered(string, []fwk.NodeInfo, map[string]string, map[string]string) {}
