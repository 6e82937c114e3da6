package evidence_test

import (
	"fmt"
	"testing"
)

func limitOfThree() []string {
	return append(each(4, func(i int) string { return bound(fmt.Sprint("d", i+1), "", "") }),
		node("n1", ""), object("storage.k8s.io/v1", "CSINode", "n1", "", "spec: {drivers: [{name: "+driver+", nodeID: n1, allocatable: {count: 3}}]}"))
}

func TestNodeVolumeLimits(t *testing.T) {
	run(t, "NodeVolumeLimits", []example{{
		name:     "the limit is reached",
		cluster:  append(limitOfThree(), pod("db", "", "nodeName: n1, "+mounts("d1", "d2", "d3"))),
		pod:      mounts("d4"),
		rejected: byNode{"n1": {"driver disk.example.test allows 3 volumes on the node, with 3 in use, and the pod adds 1"}},
		summary:  []string{"allows 3 volumes"},
	}, {
		name: "a shared volume counts once, and one that is still attached counts too",
		cluster: append(limitOfThree(), pod("db", "", "nodeName: n1, "+mounts("d1", "d2")),
			object("storage.k8s.io/v1", "VolumeAttachment", "left", "", "spec: {attacher: "+driver+", nodeName: n1, source: {persistentVolumeName: pv-d3}}")),
		pod:      mounts("d1", "d4"),
		rejected: byNode{"n1": {"driver disk.example.test allows 3 volumes on the node, with 3 in use, and the pod adds 1"}},
	}})
}
