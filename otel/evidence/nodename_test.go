package evidence_test

import (
	"testing"

	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestNodeName(t *testing.T) {
	got := filterDirectly(t, "NodeName", []string{node("a", ""), node("b", ""), pod("subject", "", "nodeName: a")}, "b")
	sandboxtest.Equal(t, "facts", got, []string{"nodeName wants metadata.name In (a), but the node has metadata.name=b"})
}
