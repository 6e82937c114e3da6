package whatif

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

// maxContextLines surround each change of a unified diff, unless one of them must not be printed.
const maxContextLines = 2

// sensitiveKeys have values that are never printed. An annotation may hold a copy of the object.
var sensitiveKeys = []string{"env", "args", "command", "data", "stringData", "annotations"}

// addFileDiffs replaces the Diff of each change to a YAML file by a unified diff against that file, where that is possible.
func addFileDiffs(fixes []advice.Fix) {
	for _, fix := range fixes {
		for i, change := range fix.Changes {
			// A pipe has been read to its end, and opening it again would block.
			if info, err := os.Stat(change.File); err == nil && info.Mode().IsRegular() {
				text, _ := os.ReadFile(change.File) // Without the text, no object is found.
				if diff := diffFile(string(text), change); diff != "" {
					fix.Changes[i].Diff = diff
				}
			}
		}
	}
}

// diffFile returns "" if the fields of change are not found in the text of its file, or if the diff would have a sensitive line.
func diffFile(text string, change advice.Change) string {
	if !utf8.ValidString(text) {
		return ""
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	edited := text
	for _, operation := range change.Patch {
		var ok bool
		if edited, ok = editText(edited, change, operation); !ok {
			return ""
		}
	}
	sensitive := listSensitiveLines(text).Union(listSensitiveLines(edited))
	for context := maxContextLines; context >= 0; context-- {
		diff, err := udiff.ToUnified(change.File, change.File, text, udiff.Lines(text, edited), context)
		if err == nil && !slices.ContainsFunc(strings.Split(diff, "\n"), func(line string) bool { return line != "" && sensitive.Has(line[1:]) }) {
			return diff
		}
	}
	return ""
}

// parseDocuments returns the root of each document of text, or nil if one is malformed.
func parseDocuments(text string) (roots []*yaml.Node) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots
		} else if err != nil {
			return nil
		}
		roots = append(roots, document.Content...)
	}
}

// findObject returns the document of text that change is for, or nil unless there is exactly one.
func findObject(text string, change advice.Change) *yaml.Node {
	roots := slices.DeleteFunc(parseDocuments(text), func(root *yaml.Node) bool {
		object := yaml.NewRNode(root)
		return root.Kind != yaml.MappingNode || object.GetKind() != change.Kind || object.GetName() != change.Name ||
			object.GetNamespace() != "" && object.GetNamespace() != change.Namespace
	})
	if len(roots) != 1 {
		return nil
	}
	return roots[0]
}

// listSensitiveLines returns the lines of text that have a value below one of sensitiveKeys, or an anchor that one may use.
func listSensitiveLines(text string) sets.Set[string] {
	lines, sensitive := strings.Split(text, "\n"), sets.New[string]()
	var visit func(node *yaml.Node, isSensitive bool)
	visit = func(node *yaml.Node, isSensitive bool) {
		isSensitive = isSensitive || node.Anchor != ""
		if isSensitive && node.Kind == yaml.ScalarNode {
			sensitive.Insert(lines[node.Line-1])
		}
		for i, child := range node.Content {
			isValue := node.Kind == yaml.MappingNode && i%2 == 1
			if key := node.Content[max(0, i-1)]; isValue && (isSensitive || slices.Contains(sensitiveKeys, key.Value)) {
				// A scalar may continue on later lines.
				sensitive.Insert(lines[key.Line-1 : findEntryEnd(lines, key)]...)
				visit(child, true)
			} else {
				visit(child, isSensitive)
			}
		}
	}
	for _, root := range parseDocuments(text) {
		visit(root, false)
	}
	return sensitive.Delete("")
}
