package fix

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/sandbox"
)

// diffObjects returns the operations that turn before into after, or errNoChange. With guard before them, they fail
// if a field that they change was modified meanwhile.
func diffObjects(before, after sandbox.Object) (guard, operations []advice.Operation, err error) {
	old, oldErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	changed, changedErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err := errors.Join(oldErr, changedErr); err != nil {
		return nil, nil, err
	}
	var d, precondition differ
	d.diffMembers("", old, changed)
	// RFC 6902 cannot test that a member is absent, and "add" would replace a list that was created meanwhile.
	switch _, isPod := before.(*v1.Pod); {
	case len(d.operations) == 0:
		return nil, nil, errNoChange
	case !d.addsCollection || isPod:
	case before.GetGeneration() > 0:
		precondition.add("test", "/metadata/generation", before.GetGeneration())
	case before.GetResourceVersion() != "":
		precondition.add("test", "/metadata/resourceVersion", before.GetResourceVersion())
	}
	return precondition.operations, d.operations, nil
}

// differ compares decoded JSON.
type differ struct {
	operations     []advice.Operation
	addsCollection bool
}

var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

func (d *differ) add(op, path string, value any) {
	operation := advice.Operation{Op: op, Path: path}
	if op != "remove" {
		operation.Value, _ = json.Marshal(value) // It came from JSON.
	}
	d.operations = append(d.operations, operation)
}

func (d *differ) remove(path string, old any) {
	d.add("test", path, old)
	d.add("remove", path, nil)
}

func (d *differ) diffValues(path string, old, changed any) {
	oldMap, wasMap := old.(map[string]any)
	changedMap, isMap := changed.(map[string]any)
	oldList, wasList := old.([]any)
	changedList, isList := changed.([]any)
	switch {
	case reflect.DeepEqual(old, changed):
	case wasMap && isMap:
		d.diffMembers(path, oldMap, changedMap)
	case wasList && isList:
		d.diffItems(path, oldList, changedList)
	default:
		d.add("test", path, old)
		d.add("replace", path, changed)
	}
}

func (d *differ) diffMembers(path string, old, changed map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if value, kept := changed[key]; kept {
			d.diffValues(path+"/"+escapeKey.Replace(key), old[key], value)
		} else {
			d.remove(path+"/"+escapeKey.Replace(key), old[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		if _, known := old[key]; !known {
			kind := reflect.ValueOf(changed[key]).Kind()
			d.addsCollection = d.addsCollection || kind == reflect.Map || kind == reflect.Slice
			d.add("add", path+"/"+escapeKey.Replace(key), changed[key])
		}
	}
}

// diffItems relies on what steps do to a list: modify items, remove some, or append.
func (d *differ) diffItems(path string, old, changed []any) {
	if len(old) == len(changed) {
		for i := range old {
			if !reflect.DeepEqual(old[i], changed[i]) {
				d.diffItem(path+"/"+strconv.Itoa(i), old[i], changed[i])
			}
		}
		return
	}
	kept := 0
	for _, item := range old {
		if kept < len(changed) && reflect.DeepEqual(item, changed[kept]) {
			kept++
		} else {
			d.remove(path+"/"+strconv.Itoa(kept), item)
		}
	}
	for _, item := range changed[kept:] {
		d.add("add", path+"/-", item)
	}
}

// findIdentity returns the key of the member that identifies a list item, or "".
func findIdentity(item any) string {
	for _, key := range []string{"name", "topologyKey", "key", "containerPort"} {
		if getMember(item, key) != nil {
			return key
		}
	}
	return ""
}

func getMember(object any, key string) any {
	members, _ := object.(map[string]any)
	return members[key]
}

// diffItem tests that the index in path still has the same item. It never quotes a full container, whose env may be secret.
func (d *differ) diffItem(path string, old, changed any) {
	if key := findIdentity(old); key != "" {
		d.add("test", path+"/"+key, getMember(old, key))
		d.diffValues(path, old, changed)
	} else {
		d.add("test", path, old)
		d.add("replace", path, changed)
	}
}
