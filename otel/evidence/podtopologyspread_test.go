package evidence_test

import "testing"

const (
	isDB              = "labels: {app: db}"
	ofDB              = "labelSelector: {matchLabels: {app: db}}"
	affinityLeavesOne = "the required spread over zone has minDomains 2, but the pod's node affinity or nodeSelector leaves 1 of 3 domains, so none may hold more than maxSkew pods"
)

func threeZones() []string {
	return []string{node("a1", "zone: a"), node("a2", "zone: a"), node("b1", "zone: b"), node("c1", "zone: c")}
}

func constraint(action, key, more string) string {
	return fields("maxSkew: 1", "whenUnsatisfiable: "+action, "topologyKey: "+key, more)
}

func spread(action, key, more string) string {
	return "topologySpreadConstraints: [" + constraint(action, key, more) + "]"
}

func TestPodTopologySpread(t *testing.T) {
	run(t, "PodTopologySpread", []example{{
		name:       "affinity leaves fewer zones than minDomains",
		cluster:    append(threeZones(), pod("first", isDB, "nodeName: a1")),
		meta:       isDB,
		pod:        requires("{key: zone, operator: In, values: [a]}") + ", " + spread("DoNotSchedule", "zone", ofDB+", minDomains: 2"),
		rejected:   byNode{"a1": {"zone=a has 1 matching pod against a minimum of 0, so skew 2 would exceed maxSkew 1"}},
		futile:     []string{affinityLeavesOne},
		underlying: []string{affinityLeavesOne},
		summary:    []string{"No node of 4 fits: " + affinityLeavesOne},
	}, {
		name:    "the cluster has fewer zones than minDomains, but one is empty",
		cluster: []string{node("a1", "zone: a"), nodeWith("b1", "zone: b", "unschedulable: true", roomy), pod("first", isDB, "nodeName: a1")},
		meta:    isDB,
		pod:     spread("DoNotSchedule", "zone", ofDB+", minDomains: 3"),
		futile:  []string{"the required spread over zone has minDomains 3, but the cluster has only 2 domains, so none may hold more than maxSkew pods"},
	}, {
		name:    "sound constraints",
		cluster: threeZones(),
		meta:    isDB,
		pod:     "topologySpreadConstraints: [" + constraint("DoNotSchedule", "zone", ofDB+", minDomains: 3") + ", " + constraint("ScheduleAnyway", host, ofDB) + "]",
		placed:  true,
	}, {
		name:    "a selector that the pod does not match",
		cluster: threeZones(),
		meta:    "labels: {app: web}",
		pod:     spread("DoNotSchedule", "zone", ofDB),
		placed:  true,
		futile:  []string{"the required spread over zone counts pods matching app=db, which this pod does not, so its replicas are not spread"},
	}, {
		name:    "no selector",
		cluster: threeZones(),
		pod:     spread("ScheduleAnyway", "zone", ""),
		placed:  true,
		futile:  []string{"the preferred spread over zone counts no pods, since its labelSelector is absent or empty"},
	}, {
		name:       "a key that no node has",
		cluster:    threeZones(),
		meta:       isDB,
		pod:        spread("DoNotSchedule", "rack", ofDB),
		rejected:   byNode{"a1": {"the node lacks the label rack that spreading needs"}},
		futile:     []string{"the required spread over rack cannot be met, since no node has that label"},
		underlying: []string{"the required spread over rack cannot be met, since no node has that label"},
	}, {
		name:    "a preferred key that no node has, with nothing to score",
		cluster: []string{node("a1", "")},
		meta:    isDB,
		pod:     spread("ScheduleAnyway", "rack", ofDB),
		placed:  true,
		futile:  []string{"the preferred spread over rack has no effect, since no node has that label"},
	}, {
		name:    "taints leave one zone",
		cluster: []string{node("a1", "zone: a"), nodeWith("b1", "zone: b", "taints: [{key: gpu, effect: NoSchedule}]", roomy)},
		meta:    isDB,
		pod:     spread("ScheduleAnyway", "zone", ofDB+", nodeTaintsPolicy: Honor"),
		placed:  true,
		futile:  []string{"the preferred spread over zone has nothing to spread over: taints that it does not tolerate leave 1 of 2 domains"},
	}, {
		name:    "the scheduler's defaults are never futile",
		cluster: []string{node("a1", ""), node("a2", ""), object("v1", "Service", "db", "", "spec: {selector: {app: db}}"), pod("first", isDB, "nodeName: a1")},
		meta:    isDB,
		scored:  byNode{"a1": {"kubernetes.io/hostname=a1 has 1 matching pod"}},
	}})
}
