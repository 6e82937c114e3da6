package fixcases

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
)

func statefulSet(p *st.PodWrapper) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: metaOf(p), Spec: appsv1.StatefulSetSpec{Selector: ofApp(p.GetName()), Template: templateOf(p)}}
}

func job(p *st.PodWrapper) *batchv1.Job {
	p.Spec.RestartPolicy = v1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: metaOf(p), Spec: batchv1.JobSpec{Template: templateOf(p)}}
}

func newImage(spec *v1.PodSpec) { spec.Containers[0].Image += "-next" }

// workloadCases are about where a pod's own change goes.
func workloadCases() []Case {
	const lowerStep = "Lower the cpu request and limit of container app from 5 to 4. Risk: if the workload uses the CPU that it requests now, it gets slower"
	const lower = "n1: " + lowerStep
	const tolerate = "n1: Tolerate the taint team=a:NoSchedule."
	newTaintedNode := func() *st.NodeWrapper { return node("n1", "cpu=4").Label("team", "a").Taints(taint("team", "a")) }
	selectTeam := func(p *st.PodWrapper) *st.PodWrapper { return p.NodeSelector(selecting("team", "a")) }
	twoCompletions := job(selectTeam(subject("")))
	twoCompletions.Spec.Completions = new(int32(2))
	twoOrdinals := statefulSet(subject(""))
	twoOrdinals.Spec.Replicas = new(int32(2))
	avoidsOldPods := subject("cpu=1").Label("track", "new").PodAntiAffinity(hostname, st.MakeLabelSelector().Label("track", "old").Obj(), st.PodAntiAffinityWithRequiredReq)
	return []Case{{
		Name:    "a Deployment",
		Objects: objects(node("n1", "cpu=4"), deployment(1, subject("cpu=5"))),
		Fixes:   []string{"n1-new-1: Add", lower + ". It restarts no pod."},
	}, {
		Name:    "a Deployment's first toleration",
		Objects: objects(newTaintedNode(), deployment(1, selectTeam(subject("")))),
		Fixes:   []string{tolerate + " It restarts no pod."},
	}, {
		Name: "a quota with no room for the rollout",
		Objects: objects(node("n1", "cpu=4"),
			manifest("v1", "ResourceQuota", "team", "spec: {hard: {pods: 1}}, status: {hard: {pods: 1}, used: {pods: 0}}"),
			deployment(1, subject("cpu=5"))),
		Fixes: []string{"n1-new-1: Add", "n1: Lower the cpu request and limit of container app from 5 to 4. Set maxUnavailable of the strategy to 1"},
	}, {
		Name: "a quota that refuses the replicas that are still missing",
		Objects: objects(cordoned(node("n1", "cpu=4")),
			manifest("v1", "ResourceQuota", "team", "spec: {hard: {pods: 1}}, status: {hard: {pods: 1}, used: {pods: 0}}"), twoOrdinals),
		NextSteps: []string{"Uncordon n1, if the work on it is done. That alone is not enough: the next pod of statefulset/subject is refused: exceeded quota: team"},
	}, {
		Name: "a toleration whose rollout would stall",
		Objects: objects(node("n1", "cpu=4").Label("team", "a"), node("n2", "cpu=4").Label("team", "a"), node("n3", "cpu=4").Label("team", "a").Taints(taint("team", "payments")),
			deployment(3, apart(subject("")).Tolerations([]v1.Toleration{{Key: "team", Value: "paymnets"}}))),
		Fixes: []string{"n3: Tolerate the taint team=payments:NoSchedule. Set maxUnavailable of the strategy to 1, so that an old pod makes way for a new one. " +
			"Risk: one pod fewer is available during each rollout. It restarts 2 pods of deployment/subject.", "n1-new-1: Add"},
	}, {
		Name:    "a rollout whose old pods must all make way",
		Objects: objects(node("n1", "cpu=2"), deployment(2, subject("cpu=1").Label("track", "old")), deployment(2, avoidsOldPods)),
		Fixes:   []string{"n1: Set the strategy to Recreate", "n1-new-1: Add"},
	}, {
		Name:    "a StatefulSet whose Pending pod has the old template",
		Objects: objects(node("n1", "cpu=4"), statefulSet(subject("cpu=5")), statefulSet(subject("cpu=1"))),
		Fixes:   []string{"n1: Delete the Pending pod subject-0, so that it gets the newer template", "n1-new-1: Add"},
	}, {
		Name: "a rollout that its old pods block",
		Objects: objects(node("n1", "cpu=4"), node("n2", "cpu=4"), node("n3", "cpu=4"),
			deployment(3, apart(subject(""))), deployment(3, with(apart(subject("")), newImage))),
		Fixes: []string{"n3: Set maxUnavailable of the strategy to 1", "n1-new-1: Add"},
	}, {
		Name:    "a StatefulSet",
		Objects: objects(node("n1", "cpu=4"), statefulSet(subject("cpu=5"))),
		Fixes:   []string{"n1-new-1: Add", lower + ". It restarts no pod. StatefulSet subject does not replace a Pending pod by itself"},
	}, {
		Name:      "a DaemonSet",
		Objects:   objects(node("n1", "cpu=4"), daemonSet(subject("cpu=5"))),
		Fixes:     []string{lower},
		NextSteps: []string{"Replace n1 by a larger node"},
	}, {
		Name:      "a Job",
		Objects:   objects(node("n1", "cpu=4"), job(subject("cpu=5"))),
		Fixes:     []string{"n1-new-1: Add"},
		NextSteps: []string{lowerStep + ". The template of Job subject cannot be changed"},
	}, {
		Name:    "a Job whose pod can be patched",
		Objects: objects(newTaintedNode(), job(selectTeam(subject("")))),
		Fixes:   []string{tolerate + " This changes the pod only"},
	}, {
		Name:      "a Job with further pods to come",
		Objects:   objects(newTaintedNode(), twoCompletions),
		NextSteps: []string{"Tolerate the taint team=a:NoSchedule. The template of Job subject cannot be changed"},
	}, {
		Name:      "a bare pod",
		Objects:   objects(node("n1", "cpu=4"), subject("cpu=5").Obj()),
		Fixes:     []string{"n1-new-1: Add"},
		NextSteps: []string{lowerStep + ". That cannot be changed in an existing pod"},
	}, {
		Name:    "a bare pod that can be patched",
		Objects: objects(newTaintedNode(), selectTeam(subject("")).Obj()),
		Fixes:   []string{tolerate},
	}}
}
