package evidence_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
)

const zoneKey = v1.LabelTopologyZone

func TestVolumeZone(t *testing.T) {
	run(t, "VolumeZone", []example{{
		name:       "a zone without nodes",
		cluster:    []string{node("n1", zoneKey+": a"), bound("data", zoneKey+": d", "")},
		pod:        mounts("data"),
		rejected:   byNode{"n1": {"claim default/data has volume pv-data, which wants topology.kubernetes.io/zone In (d), but the node has topology.kubernetes.io/zone=a"}},
		underlying: []string{"claim default/data has volume pv-data, which no node can reach: it wants topology.kubernetes.io/zone In (d)"},
	}, {
		name:     "a node without a zone reaches any volume",
		cluster:  []string{node("n1", zoneKey+": a, pool: db"), node("n2", ""), bound("data", zoneKey+": d", "")},
		pod:      "nodeSelector: {pool: db}, " + mounts("data"),
		rejected: byNode{"n1": {"claim default/data has volume pv-data, which wants topology.kubernetes.io/zone In (d), but the node has topology.kubernetes.io/zone=a"}},
	}, {
		name:        "a bound volume that is gone",
		cluster:     []string{node("n1", ""), boundClaim("data", "ReadWriteOnce")},
		pod:         mounts("data"),
		atPreFilter: []string{"claim default/data names volume pv-data, which does not exist"},
	}})
}
