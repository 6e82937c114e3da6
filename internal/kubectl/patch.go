package kubectl

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
)

// formatPatch returns the flags of kubectl patch for c.
func formatPatch(c Change) string {
	edits := listEdits(c.Patch)
	// A merge patch would replace the entire list, without an item that was added meanwhile.
	if slices.ContainsFunc(edits, func(edit advice.Operation) bool { return !appendPath.MatchString(edit.Path) }) {
		if patch, err := createMergePatch(c.Before, c.After); err == nil {
			return "-p " + quoteJSON(patch)
		}
		edits = c.Patch
	}
	patch, _ := json.Marshal(edits) // Its values are JSON already.
	return "--type json -p " + quoteJSON(patch)
}

// appendPath matches the end of a list that is in no other list, so that no index needs a test.
var appendPath = regexp.MustCompile(`^(/[A-Za-z]+)+/-$`)

func listEdits(patch []advice.Operation) []advice.Operation {
	return slices.DeleteFunc(slices.Clone(patch), func(operation advice.Operation) bool { return operation.Op == "test" })
}

// createMergePatch returns a strategic merge patch without directives for the order of lists. It fails if that does not
// turn before into after, as with two list items that have one merge key.
func createMergePatch(before, after runtime.Object) ([]byte, error) {
	old, oldErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	desired, desiredErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err := errors.Join(oldErr, desiredErr); err != nil {
		return nil, err
	}
	// The patch names the last key that it removes, where it would otherwise remove any that was added meanwhile too.
	path := []string{"spec", "template", "spec", "nodeSelector"}
	if _, hadSelector, _ := unstructured.NestedFieldNoCopy(old, path...); hadSelector && len(kube.GetPodTemplate(after).Spec.NodeSelector) == 0 {
		_ = unstructured.SetNestedMap(desired, map[string]any{}, path...) // Its parents are maps.
	}
	patch, err := strategicpatch.CreateTwoWayMergeMapPatch(runtime.DeepCopyJSON(old), runtime.DeepCopyJSON(desired), before)
	if err != nil {
		return nil, err
	}
	removeDirectives(map[string]any(patch))
	unstructured.RemoveNestedField(patch, "spec", "selector") // The library repeats that of a PDB.
	text, _ := json.Marshal(patch)                            // It came from JSON.
	if merged, err := strategicpatch.StrategicMergeMapPatch(old, patch, before); err != nil || !reflect.DeepEqual(map[string]any(merged), desired) {
		return nil, errors.New("the merge patch gives another object")
	}
	return text, nil
}

func removeDirectives(value any) {
	items, _ := value.([]any)
	if members, isMap := value.(map[string]any); isMap {
		maps.DeleteFunc(members, func(key string, _ any) bool {
			return strings.HasPrefix(key, "$setElementOrder/") || key == "$retainKeys"
		})
		items = slices.Collect(maps.Values(members))
	}
	for _, item := range items {
		removeDirectives(item)
	}
}

// resourcesPath matches a request or a limit of one container of a template.
var resourcesPath = regexp.MustCompile(`^(/spec/template/spec/(?:containers|initContainers)/\d+)/resources/`)

// findSpecificCommand returns the verb and the flags of the kubectl command that makes exactly the patch c, or nil.
func findSpecificCommand(c Change) (verb, flags []string) {
	edits := listEdits(c.Patch)
	switch path := edits[0].Path; {
	case len(edits) == 1 && path == "/spec/unschedulable":
		return []string{"uncordon"}, nil
	case len(edits) == 1 && path == "/spec/replicas":
		return []string{"scale"}, []string{fmt.Sprint("--current-replicas=", *kube.GetReplicas(c.Before)), fmt.Sprint("--replicas=", *kube.GetReplicas(c.After))}
	}
	container := resourcesPath.FindString(edits[0].Path)
	if container == "" || slices.ContainsFunc(edits, func(edit advice.Operation) bool {
		return !strings.HasPrefix(edit.Path, container) || edit.Op == "remove"
	}) {
		return nil, nil
	}
	old := kube.GetContainers(&kube.GetPodTemplate(c.Before).Spec)
	for i, changed := range kube.GetContainers(&kube.GetPodTemplate(c.After).Spec) {
		if !kube.IsEqual(old[i], changed) {
			flags = slices.Concat([]string{"-c", changed.Name},
				formatResources("--requests=", old[i].Resources.Requests, changed.Resources.Requests),
				formatResources("--limits=", old[i].Resources.Limits, changed.Resources.Limits))
		}
	}
	return []string{"set", "resources"}, flags
}

// formatResources returns flag with the quantities of changed that differ from old, or nil.
func formatResources(flag string, old, changed v1.ResourceList) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if quantity := changed[name]; !quantity.Equal(old[name]) {
			entries = append(entries, string(name)+"="+quantity.String())
		}
	}
	if entries == nil {
		return nil
	}
	return []string{flag + strings.Join(entries, ",")}
}
