package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
)

var builtOn = utilfeature.DefaultMutableFeatureGate.EmulationVersion()

// Version is the minor of Kubernetes that this program was built on.
func Version() *version.Version { return builtOn }

// Features set the feature gates, which are the whole process's.
type Features struct {
	// Emulated is an earlier minor, whose defaults the gates take. Nil means Version.
	Emulated *version.Version
	// Enabled are on as well.
	Enabled []featuregate.Feature
}

// ErrFeaturesConflict is New's error while a sandbox with other Features is open.
var ErrFeaturesConflict = errors.New("feature gates are process-wide, and an open sandbox has different Features")

// format returns the same text for equal Features.
func (f Features) format() string {
	minor := cmp.Or(f.Emulated, builtOn)
	return fmt.Sprintf("Kubernetes %d.%d with gates %v", minor.Major(), minor.Minor(), sets.List(sets.New(f.Enabled...)))
}

// gateState is what the open sandboxes share.
var gateState struct {
	sync.Mutex
	sandboxCount int
	features     Features
	overridden   []featuregate.Feature
}

// acquireFeatures sets the gates for the first open sandbox. If it succeeds, releaseFeatures must follow.
func acquireFeatures(requested Features) error {
	gateState.Lock()
	defer gateState.Unlock()
	if gateState.sandboxCount == 0 {
		if err := setGates(requested); err != nil {
			resetGates()
			return err
		}
		gateState.features = requested
	} else if active := gateState.features.format(); active != requested.format() {
		return fmt.Errorf("%w: it has %s, and %s was requested", ErrFeaturesConflict, active, requested.format())
	}
	gateState.sandboxCount++
	return nil
}

func releaseFeatures() {
	gateState.Lock()
	defer gateState.Unlock()
	if gateState.sandboxCount--; gateState.sandboxCount == 0 {
		resetGates()
	}
}

func setGates(requested Features) error {
	gates := utilfeature.DefaultMutableFeatureGate
	minor := cmp.Or(requested.Emulated, builtOn)
	if err := emulate(minor); err != nil {
		return fmt.Errorf("emulating Kubernetes %s: %w", minor, err)
	}
	values := map[string]bool{}
	set := func(gate featuregate.Feature, value bool) {
		if gates.Enabled(gate) != value {
			values[string(gate)] = value
			gateState.overridden = append(gateState.overridden, gate)
		}
	}
	// These would carry something from one cycle into the next.
	set(features.SchedulerAsyncPreemption, false)
	set(features.SchedulerAsyncAPICalls, false)
	set(features.OpportunisticBatching, false)
	for _, gate := range requested.Enabled {
		set(gate, true)
	}
	return gates.SetFromMap(values)
}

// emulate keeps upstream from warning, on the user's terminal, of each gate that a client has read already.
func emulate(minor *version.Version) error {
	if minor.EqualTo(utilfeature.DefaultMutableFeatureGate.EmulationVersion()) {
		return nil
	}
	gates, ok := utilfeature.DefaultMutableFeatureGate.(interface {
		SetEmulationVersionWithLogger(klog.Logger, *version.Version) error
	})
	if !ok {
		return errors.New("that takes a program built on the newest supported minor")
	}
	return gates.SetEmulationVersionWithLogger(klog.Logger{}, minor)
}

func resetGates() {
	for _, gate := range gateState.overridden {
		_ = utilfeature.DefaultMutableFeatureGate.ResetFeatureValueToDefault(gate) // It fails only if setting it did.
	}
	gateState.overridden = nil
	_ = emulate(builtOn) // The default gates are valid in that minor.
}
