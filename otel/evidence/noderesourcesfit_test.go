package evidence_test

import (
	"testing"
)

var halfFull = []string{node("a", ""), pod("filler", "", "nodeName: a, "+asks("cpu: 2"))}

func TestNodeResourcesFit(t *testing.T) {
	run(t, "NodeResourcesFit", []example{{
		name:     "a shortage, and a pod that is leaving",
		cluster:  []string{node("a", ""), pod("old", "deletionTimestamp: '2026-05-01T10:00:00Z'", "nodeName: a, "+asks("cpu: 3"))},
		pod:      asks("cpu: 1500m"),
		rejected: byNode{"a": {"cpu is 500m short: asked 1500m, with 3 of 4 used", "terminating pod default/old holds 3 cpu"}},
	}, {
		name:     "amounts are readable, and add up",
		cluster:  []string{nodeWith("a", "", "", "allocatable: {memory: 13278808Ki, pods: 9}"), pod("old", "", "nodeName: a, "+asks("memory: 10Gi"))},
		pod:      asks("memory: 4Gi"),
		rejected: byNode{"a": {"memory is 1.34Gi short: asked 4Gi, with 10Gi of 12.7Gi used"}},
	}, {
		name:     "no room for another pod",
		cluster:  []string{nodeWith("a", "", "", "allocatable: {pods: 1}"), pod("old", "", "nodeName: a")},
		rejected: byNode{"a": {"it holds 1 pods, and allows 1"}},
	}, {
		name:       "an init container that is too large for any node",
		cluster:    []string{nodeWith("n1", "", "", "allocatable: {cpu: 1, pods: 9}"), nodeWith("n2", "", "", "allocatable: {cpu: 1, pods: 9}")},
		pod:        asks("cpu: 250m") + ", initContainers: [{name: prepare, resources: {requests: {cpu: 2}}}]",
		underlying: []string{"2 cpu is more than any node has, even when empty (the most is 1, on n1)", "init container prepare asks for all of the pod's 2 cpu"},
		summary:    []string{"more than any node has", "init container prepare"},
	}, {
		name:    "a container, a sidecar and overhead",
		cluster: halfFull,
		pod:     asks("cpu: 1") + ", overhead: {cpu: 250m}, initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 2}}}, {name: small, resources: {requests: {cpu: 500m}}}]",
		underlying: []string{
			"sidecar proxy asks for 2 of the pod's 3250m cpu",
			"container app asks for 1 of the pod's 3250m cpu",
			"the overhead of its RuntimeClass is 250m of the pod's 3250m cpu",
		},
	}, {
		name:       "an init container runs beside the sidecars before it",
		cluster:    halfFull,
		pod:        "initContainers: [{name: before, restartPolicy: Always, resources: {requests: {cpu: 1}}}, {name: prepare, resources: {requests: {cpu: 2}}}, {name: after, restartPolicy: Always, resources: {requests: {cpu: 1}}}]",
		underlying: []string{"init container prepare asks for 2 of the pod's 3 cpu", "sidecar before asks for 1 of the pod's 3 cpu"},
	}, {
		name:       "pod-level resources",
		cluster:    halfFull,
		pod:        asks("cpu: 1") + ", resources: {requests: {cpu: 3}}",
		underlying: []string{"spec.resources asks for all of the pod's 3 cpu, whatever the containers ask"},
	}, {
		name:       "a LimitRange's default",
		cluster:    halfFull,
		meta:       "annotations: {kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu, memory request for container app; cpu limit for container app'}",
		pod:        asks("cpu: 3"),
		underlying: []string{"container app asks for all of the pod's 3 cpu, by the default of a LimitRange"},
	}, {
		name:    "a LimitRange that set something else",
		cluster: halfFull,
		meta:    "annotations: {kubernetes.io/limit-ranger: 'LimitRanger plugin set: memory request for container app; cpu limit for container app; cpu request for init container app'}",
		pod:     asks("cpu: 3"),
	}, {
		name:       "a request that is copied from a limit",
		cluster:    halfFull,
		pod:        "containers: [{name: app, resources: {limits: {cpu: 3}}}]",
		underlying: []string{"container app asks for all of the pod's 3 cpu, the same as its limit (the default where no request is written)"},
	}, {
		name:       "a resource that no node has",
		cluster:    []string{node("a", "")},
		pod:        "containers: [{name: app, resources: {limits: {example.test/gpu: 1}}}]",
		rejected:   byNode{"a": {"the node has no example.test/gpu at all, and the pod asks for 1"}},
		underlying: []string{"no node has any example.test/gpu"},
	}, {
		name:     "a node is large enough, though the pod does not select it",
		cluster:  []string{node("a", "pool: small"), nodeWith("b", "", "", "allocatable: {cpu: 8, pods: 9}")},
		pod:      asks("cpu: 5") + ", nodeSelector: {pool: small}",
		rejected: byNode{"a": {"cpu is 1 short: asked 5, with 0 of 4 used"}},
	}, {
		name:    "scoring's default",
		cluster: []string{node("a", ""), node("b", ""), pod("idle", "", "nodeName: a")},
		pod:     asks("memory: 1Gi"),
		scored: byNode{"a": {
			"cpu: 0 of 4 requested, counted as 100m; this pod adds 100m by scoring's default, though it asks for 0",
			"memory: 0 of 8Gi requested, counted as 200Mi; this pod adds 1Gi",
		}},
	}})
}
