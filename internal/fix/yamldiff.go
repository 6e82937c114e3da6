package fix

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/internal/kubectl"
)

// formatYAMLDiff returns the lines of a patched object's YAML that change, below the keys that lead to them. It shows no
// other field than those that identify a list item, so no env value or argument.
func formatYAMLDiff(change kubectl.Change) string {
	// diffObjects has converted both.
	old, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(change.Before)
	changed, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(change.After)
	var path []string
	for keys := listChangedKeys(old, changed); len(keys) == 1 && slices.Contains([]string{"spec", "template", "jobTemplate"}, keys[0]); keys = listChangedKeys(old, changed) {
		path = append(path, keys[0])
		old, _ = old[keys[0]].(map[string]any)
		changed, _ = changed[keys[0]].(map[string]any)
	}
	header := "# " + change.FormatObject()
	if len(path) > 0 {
		header += ", in " + strings.Join(path, ".")
	}
	var w yamlDiffWriter
	w.WriteString(header + "\n")
	w.writeMembers("", old, changed)
	return w.String()
}

func listChangedKeys(old, changed map[string]any) []string {
	keys := sets.KeySet(old).Insert(slices.Collect(maps.Keys(changed))...)
	return slices.DeleteFunc(sets.List(keys), func(key string) bool { return reflect.DeepEqual(old[key], changed[key]) })
}

type yamlDiffWriter struct{ strings.Builder }

// writeValue starts each line of value with sign and indent.
func (w *yamlDiffWriter) writeValue(sign, indent string, value any) {
	text, _ := yaml.Marshal(value) // It came from JSON.
	for line := range strings.Lines(string(text)) {
		w.WriteString(sign + " " + indent + line)
	}
}

func (w *yamlDiffWriter) writeMembers(indent string, old, changed map[string]any) {
	for _, key := range listChangedKeys(old, changed) {
		oldMap, wasMap := old[key].(map[string]any)
		changedMap, isMap := changed[key].(map[string]any)
		oldList, wasList := old[key].([]any)
		changedList, isList := changed[key].([]any)
		switch {
		case wasMap && isMap:
			w.WriteString("  " + indent + key + ":\n")
			w.writeMembers(indent+"  ", oldMap, changedMap)
		case wasList && isList:
			w.WriteString("  " + indent + key + ":\n")
			w.writeItems(indent, oldList, changedList)
		default:
			if old[key] != nil {
				w.writeValue("-", indent, map[string]any{key: old[key]})
			}
			if changed[key] != nil {
				w.writeValue("+", indent, map[string]any{key: changed[key]})
			}
		}
	}
}

func (w *yamlDiffWriter) writeItems(indent string, old, changed []any) {
	for i, item := range old {
		if slices.ContainsFunc(changed, func(other any) bool { return reflect.DeepEqual(item, other) }) {
			continue
		}
		if key := findIdentity(item); key != "" && len(old) == len(changed) && getMember(item, key) == getMember(changed[i], key) {
			w.writeValue(" ", indent, []any{map[string]any{key: getMember(item, key)}})
			w.writeMembers(indent+"  ", item.(map[string]any), changed[i].(map[string]any))
			changed = slices.Replace(slices.Clone(changed), i, i+1, item)
		} else {
			w.writeValue("-", indent, []any{item})
		}
	}
	for _, item := range changed {
		if !slices.ContainsFunc(old, func(other any) bool { return reflect.DeepEqual(item, other) }) {
			w.writeValue("+", indent, []any{item})
		}
	}
}
