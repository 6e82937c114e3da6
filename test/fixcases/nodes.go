package fixcases

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/sandbox"
)

const controlPlane = "node-role.kubernetes.io/control-plane"

func notReady(n *st.NodeWrapper) *st.NodeWrapper {
	n.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionFalse, Message: "no CNI configuration"}}
	return n.Taints(append(n.Spec.Taints, taint(v1.TaintNodeNotReady, "")...))
}

// nodeCases are about taints, cordons, labels, and the nodes that no fix may use.
func nodeCases() []Case {
	return []Case{{
		Name: "the taint of the selected node, not of the GPU node",
		Objects: objects(
			node("a-gpu", "cpu=4").Label(v1.LabelArchStable, "amd64").Taints(taint("gpu", "present")),
			node("b-general", "cpu=4").Label(v1.LabelArchStable, "amd64"),
			node("c-arm", "cpu=4").Label(v1.LabelArchStable, "arm64").Taints(taint("arch", "arm64")),
			subject("cpu=1").NodeSelector(selecting(v1.LabelArchStable, "arm64"))),
		Fixes: []string{"c-arm: Tolerate the taint arch=arm64:NoSchedule."},
	}, {
		Name:    "the taint of a node that is not selected",
		Objects: objects(node("t1", "cpu=4").Taints(taint("team", "b")), subject("cpu=1")),
		Fixes:   []string{"t1: Tolerate the taint team=b:NoSchedule, if its nodes are meant for this pod too."},
	}, {
		Name:      "a pool that the pod does not select",
		Objects:   objects(node("general", "cpu=1"), app("filler", "cpu=1").Node("general"), node("tools", "cpu=4").Label("role", "tools").Taints(taint("role", "tools")), subject("cpu=1")),
		Fixes:     []string{"general-new-1: Add a node like general."},
		NextSteps: []string{"Tolerate the taint role=tools:NoSchedule, if its nodes are meant for this pod too. Add the nodeSelector role=tools beside it"},
	}, {
		Name: "a selector that matches a dedicated pool among others",
		Objects: objects(node("general", "cpu=1").Label("disk", "ssd"), app("filler", "cpu=1").Node("general"),
			node("db", "cpu=4").Label("disk", "ssd").Taints(taint("dedicated", "db")), subject("cpu=1").NodeSelector(selecting("disk", "ssd"))),
		Fixes:     []string{"general-new-1: Add a node like general."},
		NextSteps: []string{"Tolerate the taint dedicated=db:NoSchedule, if its nodes are meant for this pod too. The pod does not select them"},
	}, {
		Name: "a toleration beside others",
		Objects: objects(node("n1", "cpu=4").Taints(taint("team", "payments")),
			subject("").Tolerations([]v1.Toleration{{Key: "team", Value: "paymnets"}})),
		Fixes: []string{"n1: Tolerate the taint team=payments:NoSchedule. It restarts no pod."},
	}, {
		Name: "an OS selector is no choice of architecture",
		Objects: objects(node("arm", "cpu=4").Label(v1.LabelOSStable, "linux").Label(v1.LabelArchStable, "arm64").Taints(taint(v1.LabelArchStable, "arm64")),
			subject("").NodeSelector(selecting(v1.LabelOSStable, "linux"))),
		NextSteps: []string{"Check that the pod's images are built for the platform of arm"},
	}, {
		Name: "a dropped selector that would lead to another architecture",
		Objects: objects(node("arm", "cpu=4").Label(v1.LabelArchStable, "arm64"), node("general", "cpu=1").Label(v1.LabelArchStable, "amd64").Label("pool", "web"),
			app("filler", "cpu=1").Node("general"), subject("cpu=1").NodeSelector(selecting("pool", "web"))),
		Fixes: []string{"general-new-1: Add a node like general"},
	}, {
		Name:      "only a control plane",
		Objects:   objects(node("cp", "cpu=4").Label(controlPlane, "").Taints(taint(controlPlane, "")), subject("")),
		NextSteps: []string{"Add a worker node."},
	}, {
		Name:    "several cordons",
		Objects: objects(cordoned(node("n1", "cpu=1")), cordoned(node("n2", "cpu=1")), cordoned(node("n3", "cpu=1")), deployment(2, subject("cpu=1"))),
		Fixes:   []string{"n1: Uncordon 2 nodes", "n1-new-1: Add 2 nodes like n1."},
	}, {
		Name: "nodes that are not ready",
		Objects: objects(
			notReady(node("cp", "cpu=4").Label(controlPlane, "").Taints(taint(controlPlane, ""))),
			notReady(node("n1", "cpu=4")),
			subject("cpu=1").Toleration(controlPlane)),
		NextSteps: []string{"Repair node cp, whose condition Ready is False: no CNI configuration. In all, 2 nodes"},
	}, {
		Name: "no control-plane, GPU, ARM or Windows node",
		Objects: objects(
			node("arm", "cpu=16").Label(v1.LabelArchStable, "arm64").Taints(taint("arch", "arm64")),
			node("cp", "cpu=16").Label(controlPlane, "").Taints(taint(controlPlane, "")),
			node("gpu", "cpu=16").Taints(taint("gpu", "present")),
			node("windows", "cpu=16").Label(v1.LabelOSStable, "windows").Taints(taint("team", "b")),
			node("general", "cpu=4"),
			subject("cpu=5")),
		Fixes: []string{"general-new-1: Add a node like general, 2 times as large (8 CPU", "general: Lower the cpu request and limit of container app from 5 to 4. Risk: "},
	}, {
		Name: "a dropped rule that would lead to a GPU node",
		Objects: objects(
			node("general", "cpu=2"), node("gpu", "cpu=64 example.invalid/gpu=4"),
			subject("cpu=1").NodeSelector(selecting("team", "gone"))),
		NextSteps: []string{"Add a node that has team=gone, or correct"},
	}, {
		Name: "the GPU node of a pod that asks for one",
		Objects: objects(
			node("general", "cpu=4"), node("gpu", "cpu=4 example.invalid/gpu=1").Taints(taint("gpu", "present")),
			subject("example.invalid/gpu=1")),
		Fixes: []string{"gpu: Tolerate the taint gpu=present:NoSchedule."},
	}, {
		Name:      "a resource that no node has",
		Objects:   objects(node("n1", "cpu=4"), subject("example.invalid/gpu=1")),
		NextSteps: []string{"No node offers example.invalid/gpu."},
	}, {
		Name:      "an architecture that no node has",
		Objects:   objects(node("n1", "cpu=4").Label(v1.LabelArchStable, "amd64"), subject("").NodeSelector(selecting(v1.LabelArchStable, "arm64"))),
		NextSteps: []string{"Add a node that has kubernetes.io/arch=arm64"},
	}, {
		Name:    "a cordon",
		Objects: objects(cordoned(node("n1", "cpu=4")), subject("cpu=1")),
		Fixes:   []string{"n1: Uncordon n1", "n1-new-1: Add a node like n1."},
	}, {
		Name: "a node that fails three filters",
		Objects: objects(
			cordoned(node("n1", "cpu=4").Taints(taint("team", "a"))),
			subject("cpu=4500m").NodeSelector(selecting(hostname, "n1"))),
		Fixes:     []string{"n1: Uncordon n1, if the work on it is done. Tolerate the taint team=a:NoSchedule. Lower the cpu"},
		NextSteps: []string{"Replace n1 by a larger node"},
	}, {
		Name: "a mistyped label value",
		Objects: objects(
			node("n1", "cpu=4").Label("tier", "backend"), node("n2", "cpu=4").Label("tier", "frontend"),
			subject("").NodeSelector(selecting("tier", "fronted"))),
		Fixes: []string{"n2: Select tier=frontend in place of tier=fronted", "n1: Drop tier=fronted from the nodeSelector."},
	}, {
		Name: "a mistyped pool whose nodes are not among the listed ones",
		Objects: append(generalNodes(30), objects(
			node("z-memory", "cpu=4").Label("pool", "memory"),
			subject("").NodeSelector(selecting("pool", "memroy")))...),
		Fixes: []string{"z-memory: Select pool=memory in place of pool=memroy", "general-00: Drop pool=memroy from the nodeSelector."},
	}, {
		Name: "a mistyped key of a GPU pool",
		Objects: objects(
			node("general", "cpu=4"), node("gpu", "cpu=64 example.invalid/gpu=1").Label("example.invalid/model", "a100"),
			subject("").NodeAffinityIn("example.invalid/mdoel", []string{"a100"}, st.NodeSelectorTypeMatchExpressions)),
		Fixes: []string{"gpu: Select example.invalid/model=a100 in place of"},
	}, {
		Name: "a zone with no node is no typo",
		Objects: objects(
			node("n1", "cpu=4").Label(zone, "us-east-1a"),
			subject("").NodeAffinityIn(zone, []string{"us-east-1d"}, st.NodeSelectorTypeMatchExpressions)),
		Fixes: []string{"n1-new-1: Add a node like n1, but in us-east-1d.", "n1: Allow topology.kubernetes.io/zone=us-east-1a too"},
	}, {
		Name:    "a pinned node that is gone",
		Objects: objects(node("n1", "cpu=4"), subject("").NodeAffinityIn("metadata.name", []string{"gone"}, st.NodeSelectorTypeMatchFields)),
		Fixes:   []string{"n1: Drop the names of nodes"},
	}, {
		Name: "a pinned node that is gone, beside a GPU node",
		Objects: objects(node("n1", "cpu=2"), node("gpu", "cpu=64 example.invalid/gpu=1"),
			subject("cpu=1").NodeAffinityIn("metadata.name", []string{"gone"}, st.NodeSelectorTypeMatchFields)),
		Fixes: []string{"n1: Name node n1 in the node affinity instead."},
	}, {
		Name:      "a gate",
		Objects:   objects(node("n1", "cpu=4"), subject("").SchedulingGates([]string{"example.invalid/review"})),
		NextSteps: []string{"Check the controller that should remove example.invalid/review from the pod's scheduling gates. Removing a gate by hand bypasses"},
	}, {
		Name:      "Kueue's gate",
		Objects:   objects(node("n1", "cpu=4"), subject("").Label("kueue.x-k8s.io/queue-name", "research").SchedulingGates([]string{"kueue.x-k8s.io/admission"})),
		NextSteps: []string{"Check the pod's Workload: it waits for Kueue to admit it through the queue research."},
	}}
}

func generalNodes(count int) (nodes []sandbox.Object) {
	for i := range count {
		nodes = append(nodes, node(fmt.Sprintf("general-%02d", i), "cpu=4").Label("pool", "general").Obj())
	}
	return nodes
}
