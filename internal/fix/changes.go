package fix

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/sandbox"
)

var errNoChange = errors.New("the edit changes nothing")

func newChange(object sandbox.Object) kubectl.Change {
	kind := cluster.GetKind(object)
	return kubectl.Change{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// patch sends the difference between before and desired to the simulation, and records it if it is accepted.
func (t *dryRun) patch(before, desired sandbox.Object) error {
	operations, err := t.recordPatch(before, desired)
	if err != nil {
		return err
	}
	// The simulation's generation and resourceVersion are not the cluster's, so it does not get the guard.
	text, _ := json.Marshal(operations) // Their values are JSON already.
	if _, err = t.Simulation.Patch(before, types.JSONPatchType, text); err != nil {
		t.changes = t.changes[:len(t.changes)-1]
	}
	return err
}

// recordPatch returns the operations of the change, without its guard.
func (t *dryRun) recordPatch(before, desired sandbox.Object) ([]advice.Operation, error) {
	guard, operations, err := diffObjects(before, desired)
	if err != nil {
		return nil, err
	}
	change := newChange(before)
	change.Before, change.After, change.Patch, change.File = before, desired, slices.Concat(guard, operations), t.getFile(before)
	if change.File == "" {
		if t.Simulation.IsNew(before) {
			return nil, fmt.Errorf("%s exists only in the simulation", formatObject(before))
		}
		if change.Manager = findManager(before); change.Manager != nil {
			t.addNote("%s", describeManager(before, change.Manager))
		}
	}
	t.changes = append(t.changes, change)
	return operations, nil
}

// create sends objects to the simulation, and records them in full. They must have no pod spec: env values and args
// are never printed.
func (t *dryRun) create(objects ...sandbox.Object) (err error) {
	for _, object := range objects {
		change := newChange(object)
		object = clone(object)
		object.GetObjectKind().SetGroupVersionKind(cluster.GetKind(object))
		change.After = object
		if change.Create, err = json.Marshal(object); err != nil {
			return err
		}
		if _, err := t.Simulation.Create(object); err != nil {
			return err
		}
		t.changes = append(t.changes, change)
	}
	return nil
}

func (t *dryRun) recordDeletion(object sandbox.Object) {
	change := newChange(object)
	change.Delete = true
	t.changes = append(t.changes, change)
}
