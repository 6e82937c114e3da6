package evidence_test

import (
	"testing"
)

func TestVolumeRestrictions(t *testing.T) {
	run(t, "VolumeRestrictions", []example{{
		name:        "a claim that does not exist",
		cluster:     []string{node("n1", "")},
		pod:         mounts("typo"),
		atPreFilter: []string{"claim default/typo does not exist"},
	}, {
		name: "who has a ReadWriteOncePod claim",
		cluster: []string{node("n1", ""), node("n2", ""), bound("data", "", ""), boundClaim("data", "ReadWriteOncePod"),
			pod("namesake", "namespace: other", "nodeName: n2, "+mounts("data")),
			pod("old", "deletionTimestamp: '2026-05-01T10:00:00Z'", "nodeName: n2, "+mounts("data"))},
		pod:      mounts("data"),
		rejected: byNode{"n1": {"claim default/data is ReadWriteOncePod, and terminating pod default/old on n2 has it"}},
	}, {
		name:     "who has a disk",
		cluster:  []string{node("n1", ""), pod("old", "", "nodeName: n1, volumes: [{name: theirs, iscsi: {iqn: disk}}]")},
		pod:      "volumes: [{name: free, iscsi: {iqn: other}}, {name: data, iscsi: {iqn: disk}}]",
		rejected: byNode{"n1": {"the disk of volume data cannot be shared, and pod default/old on n1 has it"}},
	}})
}
