package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// scenario is a generated cluster and a change to it.
//
// The scheduler breaks ties at random and controllers race, so the generator emits only changes whose outcome is the
// same in every order of events:
//
//   - Each node pool has its own namespace, and its pods select it. Pools share only a DaemonSet that requests no CPU.
//   - A pool has one bottleneck. With bottleneckCPU, pods request 1 CPU and nodes have whole CPUs, so the number of
//     pods that fit does not depend on their nodes. With any other, all pods of the pool fit on any one of its nodes.
//   - In an apply or a scale, one workload of a priority competes for the bottleneck. The others keep their pods, scale
//     to 0 or have a lower priority. It changes its template or its replicas, not both, so old and new pods never
//     compete. Its CPU request grows only under Recreate, where no old pod fragments a node.
//   - In a drain, several workloads compete only without PDBs, and only totals are compared.
//   - A Pending bystander fits on no node, or has a lower priority than all other pods of its pool.
//   - The quota controller may undercount while pods are deleted, so no change deletes pods and then ends at the quota.
//
// The exit code, stalls, placed and pending are therefore determined, and so are kept and removed unless isKeptRacy.
// Node names and preemption victims are not determined, and are not compared.
type scenario struct {
	// stages are the manifests of the cluster. Each stage converges before the next is created.
	stages [stageCount][]string
	// verb is apply, scale or drain.
	verb string
	// workloads are the workloads of an apply or a scale, as they are after the change.
	workloads []workloadSpec
	// otherInput has the remaining manifests of an apply.
	otherInput []string
	drain      drainSpec
}

const (
	// stageNodes has nodes, namespaces, classes, volumes and the DaemonSets that need a slot on every node.
	stageNodes = iota
	stageWorkloads
	// stageConstraints has quotas, PDBs and the pods that take what is left.
	stageConstraints
	stageCount
)

// bottleneck is what limits the number of pods in a pool.
type bottleneck int

const (
	bottleneckNone bottleneck = iota
	bottleneckCPU
	bottleneckHostPort
	bottleneckAntiAffinity
	bottleneckQuota
	bottleneckLocalVolumes
)

// oversizedCPURequest exceeds every node.
const oversizedCPURequest = "40"

type nodePool struct {
	name, namespace string
	nodeNames       []string
	// nodeCPUs is parallel to nodeNames.
	nodeCPUs   []int
	bottleneck bottleneck
	// podFields select the pool and tolerate its taint.
	podFields     string
	priorityClass string
	// hasLimitRange is true if a LimitRange supplies the CPU request.
	hasLimitRange bool
}

func sumCPUs(nodeCPUs []int) (total int) {
	for _, cpuCount := range nodeCPUs {
		total += cpuCount
	}
	return total
}

func (pool *nodePool) getCPURequest() string {
	if pool.bottleneck == bottleneckCPU {
		return "1"
	}
	return "20m"
}

type scenarioGenerator struct {
	*rand.Rand
	scenario
	seed uint64
}

func generateScenario(seed uint64) *scenario {
	g := &scenarioGenerator{Rand: rand.New(rand.NewPCG(seed, 22)), seed: seed}
	g.verb = pickOne(g, "apply", "apply", "apply", "apply", "apply", "apply", "scale", "drain", "drain", "drain")
	g.addObjects(stageNodes,
		formatObject("scheduling.k8s.io/v1", workloadKey{Kind: "PriorityClass", Name: "high"}, "value: 1000"),
		formatObject("scheduling.k8s.io/v1", workloadKey{Kind: "PriorityClass", Name: "low"}, "value: -10"),
		formatStorageClass("dynamic", "disk.example.com"), formatStorageClass("local", "kubernetes.io/no-provisioner"))
	poolCount := pickOne(g, 1, 2, 2, 3)
	// overloadedIndex is the pool whose change is likely to fail, or -1. The others have enough capacity, often exactly.
	overloadedIndex := -1
	if g.IntN(100) < 55 {
		overloadedIndex = g.IntN(poolCount)
	}
	for index := range poolCount {
		pool := g.addNodePool(string(rune('a'+index)), g.drawInt(2, min(4, 8/poolCount)))
		switch g.verb {
		case "drain":
			g.addDrainPool(pool, index == overloadedIndex)
		case "scale":
			g.addApplyPool(pool, overloadedIndex >= 0)
		default:
			g.addApplyPool(pool, index == overloadedIndex)
		}
		g.addUnschedulableBystander(pool)
	}
	g.addAgent()
	switch g.verb {
	case "scale":
		g.workloads, g.otherInput = g.workloads[:1], nil
	case "apply":
		g.Shuffle(len(g.workloads), func(i, j int) { g.workloads[i], g.workloads[j] = g.workloads[j], g.workloads[i] })
		g.addRefusedUpdate()
	}
	return &g.scenario
}

func pickOne[T any](g *scenarioGenerator, choices ...T) T { return choices[g.IntN(len(choices))] }

// drawInt includes both bounds.
func (g *scenarioGenerator) drawInt(minimum, maximum int) int {
	return minimum + g.IntN(maximum-minimum+1)
}

// drawOneIn returns true with the probability 1/denominator.
func (g *scenarioGenerator) drawOneIn(denominator int) bool { return g.IntN(denominator) == 0 }

func (g *scenarioGenerator) addObjects(stage int, manifests ...string) {
	g.stages[stage] = append(g.stages[stage], manifests...)
}

func (g *scenarioGenerator) addNodePool(name string, nodeCount int) *nodePool {
	pool := &nodePool{
		name: name, namespace: fmt.Sprintf("seed%d-%s", g.seed, name), podFields: "nodeSelector: {pool: " + name + "},",
		priorityClass: pickOne(g, "", "", "high"), hasLimitRange: g.drawOneIn(4),
		bottleneck: pickOne(g, bottleneckNone, bottleneckNone, bottleneckCPU, bottleneckCPU, bottleneckCPU, bottleneckCPU,
			bottleneckHostPort, bottleneckAntiAffinity, bottleneckQuota, bottleneckQuota, bottleneckLocalVolumes),
	}
	taints := ""
	if g.drawOneIn(3) {
		taints = "{key: dedicated, value: " + name + ", effect: NoSchedule}"
		pool.podFields += "tolerations: [{key: dedicated, value: " + name + "}],"
	}
	g.addObjects(stageNodes, formatObject("v1", workloadKey{Kind: "Namespace", Name: pool.namespace}, ""))
	if pool.hasLimitRange {
		g.addObjects(stageNodes, formatObject("v1", workloadKey{Kind: "LimitRange", Namespace: pool.namespace, Name: "defaults"},
			fmt.Sprintf("spec: {limits: [{type: Container, defaultRequest: {cpu: %s}, %s}]}", pool.getCPURequest(), pickOne(g, "", "max: {cpu: 8}"))))
	}
	for index := range nodeCount {
		nodeName, cpuCount := fmt.Sprint(name, "-", index), pickOne(g, 1, 2, 2, 3, 4)
		pool.nodeNames, pool.nodeCPUs = append(pool.nodeNames, nodeName), append(pool.nodeCPUs, cpuCount)
		g.addObjects(stageNodes, fmt.Sprintf(`apiVersion: v1
kind: Node
metadata: {name: %[1]s, labels: {%[2]s: %[1]s, %[3]s: zone-%[4]d, pool: %[5]s}}
spec: {taints: [%[6]s]}
status: {capacity: {cpu: %[7]d, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}`,
			nodeName, v1.LabelHostname, v1.LabelTopologyZone, index, name, taints, cpuCount))
	}
	return pool
}

// newWorkload returns a workload in pool, with a random update strategy.
func (g *scenarioGenerator) newWorkload(pool *nodePool, kind, name string, replicas int) workloadSpec {
	w := workloadSpec{Kind: kind, Namespace: pool.namespace, Name: name, replicas: replicas, revision: 1, podFields: pool.podFields}
	if !pool.hasLimitRange {
		w.cpuRequest = pool.getCPURequest()
	}
	if pool.priorityClass != "" {
		w.podFields += "priorityClassName: " + pool.priorityClass + ","
	}
	g.addUpdateStrategy(&w)
	return w
}

const (
	recreateStrategy  = "strategy: {type: Recreate},"
	surgeOnlyStrategy = "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
	onDeleteStrategy  = "updateStrategy: {type: OnDelete},"
)

func (g *scenarioGenerator) addUpdateStrategy(w *workloadSpec) {
	switch w.Kind {
	case "Deployment":
		limits := pickOne(g, "maxSurge: 0, maxUnavailable: 1", "maxSurge: 0, maxUnavailable: 50%", "maxSurge: 1, maxUnavailable: 1",
			"maxSurge: 2, maxUnavailable: 0", "maxSurge: 100%, maxUnavailable: 0", "maxSurge: 50%, maxUnavailable: 2", "maxSurge: 1, maxUnavailable: 100%")
		rollingUpdate := "strategy: {rollingUpdate: {" + limits + "}},"
		w.specFields = pickOne(g, "", recreateStrategy, rollingUpdate, rollingUpdate)
	case "StatefulSet":
		partition := g.drawInt(1, 2)
		partitionStrategy := fmt.Sprintf("updateStrategy: {rollingUpdate: {partition: %d}},", partition)
		strategy := pickOne(g, "", "", onDeleteStrategy, partitionStrategy)
		if strategy == partitionStrategy {
			w.partition = partition
		}
		w.keepsOldPods = strategy == onDeleteStrategy
		w.specFields = strategy + "podManagementPolicy: " + pickOne(g, "OrderedReady", "Parallel") + ","
	case "DaemonSet":
		w.specFields = pickOne(g, "", onDeleteStrategy, "updateStrategy: {rollingUpdate: {maxUnavailable: 50%}},",
			"updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", "updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}},")
		w.keepsOldPods = w.specFields == onDeleteStrategy
	default:
		w.keepsOldPods = true
	}
}

// drawReplicatedKind returns a kind that has spec.replicas.
func (g *scenarioGenerator) drawReplicatedKind() string {
	return pickOne(g, "Deployment", "Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
}

// newLowPriorityWorkload returns a workload that every other pod of pool may preempt.
func (g *scenarioGenerator) newLowPriorityWorkload(pool *nodePool, replicas int) workloadSpec {
	lowPriorityPool := *pool
	lowPriorityPool.priorityClass = "low"
	w := g.newWorkload(&lowPriorityPool, g.drawReplicatedKind(), "preemptible", replicas)
	w.isKeptRacy = true
	return w
}

// addLocalVolumes creates volumeCount PVs on random nodes of pool.
func (g *scenarioGenerator) addLocalVolumes(pool *nodePool, volumeCount int) {
	for index := range volumeCount {
		g.addObjects(stageNodes, formatLocalVolume(fmt.Sprint(pool.name, "-local-", index), "local", pickOne(g, pool.nodeNames...)))
	}
}

// addQuota limits the namespace of pool to podCount pods, by their number or by their CPU requests.
func (g *scenarioGenerator) addQuota(pool *nodePool, podCount int) {
	limits := pickOne(g, fmt.Sprint("pods: ", podCount), fmt.Sprintf("pods: 100, requests.cpu: %dm", 20*podCount))
	g.addObjects(stageConstraints, formatObject("v1", workloadKey{Kind: "ResourceQuota", Namespace: pool.namespace, Name: "quota"}, "spec: {hard: {"+limits+"}}"))
}

func (g *scenarioGenerator) addUnschedulableBystander(pool *nodePool) {
	if g.drawOneIn(3) {
		w := g.newWorkload(pool, pickOne(g, "Pod", "Deployment", "Job"), "bystander-"+pool.name, 1)
		// It would fit on an empty node of another pool.
		w.Namespace, w.cpuRequest = "default", fmt.Sprint(slices.Max(pool.nodeCPUs)+1)
		g.addObjects(stageConstraints, w.formatManifest())
	}
}

// addAgent adds a DaemonSet that fits on every node, and may update it.
func (g *scenarioGenerator) addAgent() {
	if !g.drawOneIn(3) {
		return
	}
	w := workloadSpec{Kind: "DaemonSet", Namespace: "kube-system", Name: "agent", revision: 1, podFields: "tolerations: [{operator: Exists}],"}
	g.addUpdateStrategy(&w)
	g.addObjects(stageWorkloads, w.formatManifest())
	if g.verb == "apply" && g.drawOneIn(3) {
		w.revision++
		g.workloads = append(g.workloads, w)
	}
}

// addRefusedUpdate may change an immutable field in the input: a Job's template or a StatefulSet's podManagementPolicy.
func (g *scenarioGenerator) addRefusedUpdate() {
	if !g.drawOneIn(25) {
		return
	}
	w := workloadSpec{Kind: pickOne(g, "Job", "StatefulSet"), Namespace: "default", Name: "immutable", replicas: 1, podFields: "tolerations: [{operator: Exists}],"}
	g.addObjects(stageWorkloads, w.formatManifest())
	w.revision++
	if w.Kind == "StatefulSet" {
		w.specFields = "podManagementPolicy: Parallel,"
	}
	g.otherInput = append(g.otherInput, w.formatManifest())
}
