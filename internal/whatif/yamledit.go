package whatif

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

var unescapeKey = strings.NewReplacer("~1", "/", "~0", "~")

// textEdit replaces the lines of one entry of a block mapping. A new entry has no lines yet, and a removed one no value.
type textEdit struct {
	key, value *yaml.Node
	// start and end are line indexes.
	start, end, column int
}

// editText applies operation to the object of change in text. It writes only the innermost entry that has lines of its
// own again, so that comments and layout elsewhere stay. A path that the file leaves to defaults is created.
func editText(text string, change advice.Change, operation advice.Operation) (edited string, ok bool) {
	root, lines := findObject(text, change), strings.Split(text, "\n")
	if root == nil {
		return "", false
	}
	path := strings.Split(operation.Path, "/")[1:]
	var edit textEdit
	for node := root; ; path = path[1:] {
		name := unescapeKey.Replace(path[0])
		index := findChild(node, name)
		isBlock := node.Kind == yaml.MappingNode && node.Style != yaml.FlowStyle
		switch {
		case node.Kind == yaml.AliasNode || node.Anchor != "" || findChild(node, "<<") >= 0:
			return "", false // The change would reach other objects, or miss inherited fields.
		case index < 0 && (operation.Op == "test" || operation.Op == "remove"):
			return text, true
		case operation.Op == "test" && len(path) == 1:
			// The patch is for the live object, whose containers may have another order.
			return text, name != "name" || strconv.Quote(node.Content[index].Value) == string(operation.Value)
		case index < 0 && node.Kind == yaml.SequenceNode:
			node.Content = append(node.Content, buildNode(nil, operation))
		case index < 0:
			key, value := &yaml.Node{Kind: yaml.ScalarNode, Value: name}, buildNode(path[1:], operation)
			if isBlock {
				end := findEntryEnd(lines, node.Content[len(node.Content)-2])
				edit = textEdit{key, value, end, end, node.Content[0].Column}
			}
			node.Kind, node.Tag, node.Value, node.Content = yaml.MappingNode, "", "", append(node.Content, key, value)
		default:
			// The first key of a list item shares its line with the dash, and a mapping without entries needs braces.
			if isBlock && (operation.Op != "remove" || len(path) > 1 || len(node.Content) > 2 && strings.TrimSpace(lines[node.Content[index-1].Line-1][:node.Content[index-1].Column-1]) == "") {
				key := node.Content[index-1]
				edit = textEdit{key, node.Content[index], key.Line - 1, findEntryEnd(lines, key), key.Column}
			}
			if len(path) > 1 {
				node = node.Content[index]
				continue
			}
			changeChild(node, index, operation, &edit)
		}
		break
	}
	if edit.key == nil {
		return "", false
	}
	edited = strings.Join(slices.Replace(lines, edit.start, edit.end, edit.format(lines, text)...), "\n")
	var expected, actual any
	result := findObject(edited, change)
	return edited, result != nil && root.Decode(&expected) == nil && result.Decode(&actual) == nil && reflect.DeepEqual(actual, expected)
}

// findChild returns the index in node.Content of the value or the item that name selects, or -1.
func findChild(node *yaml.Node, name string) int {
	if index, err := strconv.Atoi(name); node.Kind == yaml.SequenceNode && err == nil && index < len(node.Content) {
		return index
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return i + 1
		}
	}
	return -1
}

func changeChild(node *yaml.Node, index int, operation advice.Operation, edit *textEdit) {
	child := node.Content[index]
	if operation.Op != "remove" {
		comment := child.LineComment
		*child = *buildNode(nil, operation)
		child.LineComment = comment
		return
	}
	start := index
	if node.Kind == yaml.MappingNode {
		start--
	}
	node.Content = slices.Delete(node.Content, start, index+1)
	if edit.value == child {
		edit.value = nil
	}
}

// buildNode returns the value of operation in block style, below the keys in path.
func buildNode(path []string, operation advice.Operation) *yaml.Node {
	var value any
	_ = yaml.Unmarshal(operation.Value, &value) // JSON is YAML.
	for _, name := range slices.Backward(path) {
		if name == "-" {
			value = []any{value}
		} else {
			value = map[string]any{unescapeKey.Replace(name): value}
		}
	}
	node := &yaml.Node{}
	_ = node.Encode(value)
	return node
}

// findEntryEnd returns the index of the line after the value of key, without trailing comments and blank lines.
func findEntryEnd(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		column := len(lines[i]) - len(content) + 1
		if content == "" || content[0] == '#' && column <= key.Column {
			continue
		}
		if column < key.Column || column == key.Column && content != "-" && !strings.HasPrefix(content, "- ") {
			break
		}
		end = i + 1
	}
	return end
}

// format returns the new lines of the entry. Lists are indented as in text, which lines has split.
func (e textEdit) format(lines []string, text string) []string {
	if e.value == nil {
		return nil
	}
	key := &yaml.Node{Kind: yaml.ScalarNode, Value: e.key.Value, Style: e.key.Style, LineComment: e.key.LineComment}
	options := &yaml.EncoderOptions{SeqIndent: yaml.SequenceIndentStyle(yaml.DeriveSeqIndentStyle(text))}
	encoded, _ := yaml.MarshalWithOptions(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, e.value}}, options) // editText checks the result.
	formatted := strings.Split(strings.TrimSuffix(string(encoded), "\n"), "\n")
	for i, line := range formatted {
		if i == 0 && e.end > e.start {
			formatted[i] = lines[e.start][:e.column-1] + line
		} else if line != "" {
			formatted[i] = strings.Repeat(" ", e.column-1) + line
		}
	}
	return formatted
}
