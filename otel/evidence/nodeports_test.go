package evidence_test

import (
	"testing"
)

func TestNodePorts(t *testing.T) {
	run(t, "NodePorts", []example{{
		name:     "a port that is taken, and one that is not",
		cluster:  []string{node("a", ""), pod("proxy", "", "nodeName: a, containers: [{name: app, ports: [{containerPort: 1, hostPort: 80}]}]")},
		pod:      "containers: [{name: app, ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 80, protocol: UDP}]}]",
		rejected: byNode{"a": {"host port 80/TCP is held by default/proxy"}},
	}})
}
