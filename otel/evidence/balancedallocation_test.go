package evidence_test

import (
	"testing"
)

func TestNodeResourcesBalancedAllocation(t *testing.T) {
	run(t, "NodeResourcesBalancedAllocation", []example{{
		name:    "only what differs from NodeResourcesFit's figures",
		cluster: []string{node("a", ""), node("b", ""), pod("idle", "", "nodeName: a, "+asks("memory: 1Gi"))},
		pod:     asks("cpu: 1, memory: 1Gi"),
		scored:  byNode{"a": {"cpu: 0 of 4 requested; this pod adds 1"}, "b": nil},
	}})
}
