package kubectl

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

// Change is one of a fix, with what its command is derived from.
type Change struct {
	advice.Change
	// Before is nil unless the change is a patch, and After is nil for a deletion.
	Before, After runtime.Object
}

// FormatObject returns TYPE/NAME. As one word, a name that starts with a dash is no flag.
func (c Change) FormatObject() string { return strings.ToLower(c.Kind) + "/" + c.Name }

// nodeRegisteredKinds are created by a node's own agents. Without those, pods would be bound to a node that does not exist.
var nodeRegisteredKinds = []string{"Node", "CSINode", "ResourceSlice"}

// FormatChanges returns the lines for a POSIX shell that make the changes in the cluster of target. What the user has to
// do elsewhere is a comment, and so is a deletion that must wait for that.
func FormatChanges(changes []Change, target Target) (lines []string) {
	nodeCount, commandCount, isEdited := 0, 0, false
	for _, change := range changes {
		switch {
		case change.File != "":
			lines, isEdited = append(lines, escapeUnprintable(fmt.Sprintf("# Edit %s in %s", change.FormatObject(), change.File))), true
		case change.Manager != nil:
			lines, isEdited = append(lines, escapeUnprintable(fmt.Sprintf("# Change %s through %s", change.FormatObject(), change.Manager))), true
		case change.Create != nil && slices.Contains(nodeRegisteredKinds, change.Kind):
			if change.Kind == "Node" {
				nodeCount++
			}
		case change.Delete && isEdited:
			lines = append(lines, "# Then: "+formatChange(change, target))
		case change.Delete && len(lines) > 0:
			// A shell runs every pasted line. A deletion must not run after the preceding change has failed.
			lines[len(lines)-1] += " && " + formatChange(change, target)
		default:
			lines, isEdited = append(lines, formatChange(change, target)), false
			commandCount++
		}
	}
	switch {
	case nodeCount == 1:
		lines = slices.Insert(lines, 0, "# Add the node with your provider or autoscaler")
	case nodeCount > 1:
		lines = slices.Insert(lines, 0, fmt.Sprintf("# Add the %d nodes with your provider or autoscaler", nodeCount))
	}
	if commandCount > 0 && len(target.OmittedFlags) > 0 {
		lines = slices.Insert(lines, 0, "# Credentials are not printed. Add to each command: "+strings.Join(target.OmittedFlags, ", "))
	}
	return lines
}

func formatChange(c Change, target Target) string {
	if class, isClass := c.After.(*schedulingv1.PriorityClass); isClass && c.Create != nil {
		return target.FormatCommand("create", "priorityclass", class.Name, fmt.Sprint("--value=", class.Value))
	}
	if c.Create != nil {
		return `printf '%s\n' ` + quoteJSON(c.Create) + " | " + target.FormatCommand("create", "-f", "-")
	}
	object := []string{c.FormatObject()}
	if c.Namespace != "" {
		object = append(object, "-n", c.Namespace)
	}
	if c.Delete {
		return target.FormatCommand(slices.Insert(object, 0, "delete")...)
	}
	if verb, flags := findSpecificCommand(c); verb != nil {
		return target.FormatCommand(slices.Concat(verb, object, flags)...)
	}
	return target.FormatCommand(slices.Insert(object, 0, "patch")...) + " " + formatPatch(c)
}

func quoteJSON(compact []byte) string { return Quote(escapeUnprintable(string(compact))) }

// escapeUnprintable escapes, as JSON does, what a terminal would act on or hide, so that the line can be shown as it is.
func escapeUnprintable(raw string) string {
	var text strings.Builder
	for _, r := range raw {
		if unicode.IsPrint(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}
