package e2e

import (
	"fmt"
	"strings"
)

// drainSpec has the arguments of a drain. Every pool loses its node in zone-0.
type drainSpec struct {
	nodeNames                                  []string
	usesSelector                               bool
	force, deleteEmptyDirData, disableEviction bool
	// hasFailingJob is true if an eviction fails a Job. Such a pod has no replacement to count.
	hasFailingJob bool
}

func (d drainSpec) formatArgs() string {
	targets := strings.Join(d.nodeNames, " ")
	if d.usesSelector {
		targets = "-l topology.kubernetes.io/zone=zone-0"
	}
	return fmt.Sprintf("%s --force=%t --delete-emptydir-data=%t --disable-eviction=%t", targets, d.force, d.deleteEmptyDirData, d.disableEviction)
}

// addDrainPool adds the workloads of pool, and drains its first node. If isOverloaded, the drain is likely to fail.
func (g *scenarioGenerator) addDrainPool(pool *nodePool, isOverloaded bool) {
	if len(g.drain.nodeNames) == 0 {
		g.drain = drainSpec{usesSelector: g.drawOneIn(2), force: g.drawOneIn(2), deleteEmptyDirData: g.drawOneIn(2), disableEviction: g.drawOneIn(8)}
	}
	g.drain.nodeNames = append(g.drain.nodeNames, pool.nodeNames[0])
	w := g.newWorkload(pool, g.drawReplicatedKind(), "app", g.drawInt(2, 4))
	// capacity is the number of pods of w that fit before the drain, and remainingCapacity the number after it.
	capacity, remainingCapacity := w.replicas, w.replicas
	switch pool.bottleneck {
	case bottleneckCPU:
		capacity, remainingCapacity = sumCPUs(pool.nodeCPUs), sumCPUs(pool.nodeCPUs[1:])
	case bottleneckHostPort, bottleneckAntiAffinity:
		capacity, remainingCapacity = len(pool.nodeNames), len(pool.nodeNames)-1
	case bottleneckLocalVolumes:
		w = g.newWorkload(pool, "StatefulSet", "app", w.replicas)
		if !isOverloaded {
			pool.nodeNames = pool.nodeNames[1:] // No PV is on the drained node.
		}
	}
	if w.replicas = remainingCapacity; isOverloaded {
		w.replicas = g.drawInt(min(capacity, remainingCapacity+1), capacity)
	}
	g.addBottleneck(pool, &w, capacity)

	isShared := pool.bottleneck == bottleneckCPU && w.replicas > 1 && g.drawOneIn(3)
	switch {
	case isShared:
		other := g.newWorkload(pool, pickOne(g, g.drawReplicatedKind(), "Job"), "other", g.drawInt(1, w.replicas-1))
		w.replicas -= other.replicas
		g.addExistingWorkload(other)
	case isOverloaded && pool.bottleneck == bottleneckQuota:
		g.addObjects(stageConstraints, formatPDB(w, pickOne(g, "maxUnavailable: 0", "minAvailable: 100%", fmt.Sprint("minAvailable: ", w.replicas))))
	case g.drawOneIn(2):
		g.addObjects(stageConstraints, formatPDB(w, pickOne(g, "maxUnavailable: 1", "maxUnavailable: 2", "maxUnavailable: 30%", fmt.Sprint("minAvailable: ", w.replicas-1))))
	}
	g.addExistingWorkload(w)

	if pool.bottleneck == bottleneckCPU && g.drawOneIn(3) {
		// It avoids the drained node, so each of its replacements is that of a preempted pod.
		preemptible := g.newLowPriorityWorkload(pool, g.drawInt(1, 2))
		preemptible.podFields += "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
			"[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: NotIn, values: [zone-0]}]}]}}},"
		g.addObjects(stageConstraints, preemptible.formatManifest())
	}
	// A pod that prefers the drained node needs free CPU and quota.
	if pool.bottleneck == bottleneckNone || pool.bottleneck == bottleneckHostPort || pool.bottleneck == bottleneckAntiAffinity {
		g.addSpecialPod(pool, isOverloaded && (pool.bottleneck == bottleneckNone || g.drawOneIn(2)))
	}
}

// addSpecialPod adds a pod that a drain treats differently from a replica. It prefers the drained node.
func (g *scenarioGenerator) addSpecialPod(pool *nodePool, isOverloaded bool) {
	w := g.newWorkload(pool, pickOne(g, "Pod", "Job", "Deployment", "Deployment"), "special", 1)
	w.podFields += "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
		"[{weight: 100, preference: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-0]}]}}]}},"
	switch {
	case w.Kind == "Pod":
		g.drain.force = g.drain.force || !isOverloaded
	case w.Kind == "Job" && isOverloaded:
		w.specFields, g.drain.hasFailingJob = "backoffLimit: 0,", true
	case w.Kind == "Job":
		w.specFields = pickOne(g, "", "podReplacementPolicy: Failed,")
	case isOverloaded && g.drawOneIn(2):
		w.podFields += "nodeName: " + pool.nodeNames[0] + ","
	default:
		w.podFields += "volumes: [{name: scratch, emptyDir: {}}],"
		g.drain.deleteEmptyDirData = g.drain.deleteEmptyDirData || !isOverloaded
	}
	g.addExistingWorkload(w)
}
