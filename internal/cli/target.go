package cli

import (
	"fmt"
	"strings"
)

const (
	podKind   = "pod"
	nodeKind  = "node"
	eventKind = "event"
)

// target is the object that the arguments name. Only the kind pod may lack a name, which then means all pods.
type target struct{ kind, name string }

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// parseTarget accepts NAME, TYPE/NAME and TYPE NAME, in any case: Kubernetes names have no capital letters.
func parseTarget(args []string) (target, error) {
	text := normalize(strings.Join(args, "/"))
	kind, name, hasType := strings.Cut(text, "/")
	if !hasType && text != "pods" {
		return target{podKind, text}, nil
	}
	t := target{kind: strings.TrimSpace(kind), name: strings.TrimSpace(name)}
	switch t.kind {
	case "po", "pod", "pods":
		t.kind = podKind
	case "no", "node", "nodes":
		t.kind = nodeKind
	case "ev", "event", "events", "event.events.k8s.io", "events.events.k8s.io":
		t.kind = eventKind
	}
	if t.kind == "" || t.name == "" && t.kind != podKind || strings.Contains(t.name, "/") {
		return target{}, fmt.Errorf("%q is not POD or TYPE/NAME", strings.Join(args, " "))
	}
	return t, nil
}

// parseNodeName accepts NAME and node/NAME.
func parseNodeName(text string) string {
	if t, err := parseTarget([]string{text}); err == nil && t.kind == nodeKind {
		return t.name
	}
	return normalize(text)
}
