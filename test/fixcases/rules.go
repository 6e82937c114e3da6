package fixcases

import (
	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

func spread(p *st.PodWrapper, minDomains *int32) *st.PodWrapper {
	return p.SpreadConstraint(1, zone, v1.DoNotSchedule, ofApp(Subject), minDomains, nil, nil, nil)
}

func apart(p *st.PodWrapper) *st.PodWrapper {
	return p.PodAntiAffinity(hostname, ofApp(Subject), st.PodAntiAffinityWithRequiredReq)
}

func sibling(name, node string) *st.PodWrapper { return pod(name, "").Label("app", Subject).Node(node) }

// ruleCases are about spreading and pod affinity.
func ruleCases() []Case {
	return []Case{{
		Name: "minDomains above what affinity leaves",
		Objects: objects(node("a1", "cpu=4").Label(zone, "a"), node("b1", "cpu=4").Label(zone, "b"), sibling("first", "a1"),
			spread(subject(""), new(int32(2))).NodeAffinityIn(zone, []string{"a"}, st.NodeSelectorTypeMatchExpressions)),
		Fixes:     []string{"a1: Lower minDomains of the spreading over topology.kubernetes.io/zone from 2 to 1", "b1: Allow topology.kubernetes.io/zone=b too"},
		NextSteps: []string{"Let the pod use nodes in another topology.kubernetes.io/zone"},
	}, {
		Name: "the emptiest zone is full",
		Objects: objects(node("a1", "cpu=4").Label(zone, "a"), node("b1", "cpu=4").Label(zone, "b"), sibling("first", "a1"),
			app("important", "cpu=4").Priority(10).Node("b1"), spread(subject("cpu=1"), new(int32(2)))),
		Fixes: []string{"b1-new-1: Add a node like b1, in zone b.", "a1: Raise maxSkew of the spreading over topology.kubernetes.io/zone from 1 to 2.", "a1: Make the spreading"},
	}, {
		Name:    "replicas spread over zones that are all full",
		Objects: objects(node("a1", "cpu=1").Label(zone, "a"), node("b1", "cpu=1").Label(zone, "b"), deployment(5, spread(subject("cpu=1"), nil))),
		Fixes:   []string{"a1-new-1: Add a node like a1, in zone a; and 2 nodes like b1, in zone b."},
	}, {
		Name: "spreading that counts the old revision",
		Objects: objects(node("a1", "cpu=4").Label(zone, "a"), deployment(1, spread(subject("cpu=1"), nil)),
			node("b1", "cpu=500m").Label(zone, "b"), deployment(1, with(spread(subject("cpu=1"), nil), newImage))),
		Fixes: []string{"a1: Add pod-template-hash to matchLabelKeys", "a1: Set maxUnavailable", "b1-new-1: Add a node like b1"},
	}, {
		Name:      "nodes with no zone",
		Objects:   objects(node("n1", "cpu=4"), spread(subject(""), nil)),
		Fixes:     []string{"n1: Make the spreading over topology.kubernetes.io/zone a preference"},
		NextSteps: []string{"Give node n1 its topology.kubernetes.io/zone label"},
	}, {
		Name: "two affinity terms that no one pod matches",
		Objects: objects(node("n1", "cpu=4").Label(zone, "a"), app("db", "").Node("n1"), app("cache", "").Node("n1"),
			subject("").PodAffinity(zone, ofApp("db"), st.PodAffinityWithRequiredReq).PodAffinity(zone, ofApp("cache"), st.PodAffinityWithRequiredReq)),
		Fixes:     []string{"n1: Make the affinity to pods with app=db, by topology.kubernetes.io/zone, a preference. It restarts no pod."},
		NextSteps: []string{"Run one pod that matches app=db and app=cache"},
	}, {
		Name:    "another pod's anti-affinity",
		Objects: objects(node("n1", "cpu=4"), apart(app("loner", "")).Node("n1"), subject("")),
		Fixes:   []string{"n1-new-1: Add a node like n1. The scheduler may take five minutes"},
	}, {
		Name: "one a node, with merged label keys",
		Objects: objects(node("n1", "cpu=4"), sibling("first", "n1").Label("track", "stable").Priority(10),
			with(apart(subject("").Label("track", "stable")), func(spec *v1.PodSpec) {
				spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].MatchLabelKeys = []string{"track"}
			})),
		Fixes: []string{"n1-new-1: Add", "n1: Make the anti-affinity to pods with app=subject"},
	}}
}
