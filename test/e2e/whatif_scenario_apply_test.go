package e2e

import (
	"cmp"
	"fmt"
	"strings"
)

// operation is what a change does to a workload.
type operation int

const (
	operationCreate operation = iota
	operationScale
	operationUpdate
)

func (g *scenarioGenerator) drawKindAndOperation(pool *nodePool) (string, operation) {
	kind := pickOne(g, "Deployment", "Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "StatefulSet",
		"DaemonSet", "DaemonSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "Pod")
	if g.verb == "scale" {
		kind = pickOne(g, "Deployment", "StatefulSet", "ReplicaSet")
	}
	if pool.bottleneck == bottleneckLocalVolumes {
		kind = "StatefulSet"
	}
	switch {
	case g.verb == "scale":
		return kind, operationScale
	case kind == "Pod":
		return kind, operationCreate
	case kind == "Job":
		return kind, pickOne(g, operationCreate, operationScale)
	case kind == "DaemonSet":
		return kind, pickOne(g, operationCreate, operationUpdate, operationUpdate, operationUpdate)
	}
	return kind, pickOne(g, operationCreate, operationScale, operationUpdate, operationUpdate, operationUpdate)
}

// addApplyPool adds the workloads of pool and their changes. The first that it appends to g.workloads is the one that
// competes for the bottleneck. If isOverloaded, that workload needs more capacity than the pool has.
func (g *scenarioGenerator) addApplyPool(pool *nodePool, isOverloaded bool) {
	kind, op := g.drawKindAndOperation(pool)
	w := g.newWorkload(pool, kind, "app", 1)
	// capacity is the number of pods of w that fit before the change.
	capacity := g.drawInt(2, 5)
	nodeCount := len(pool.nodeNames)
	switch {
	case pool.bottleneck == bottleneckHostPort || pool.bottleneck == bottleneckAntiAffinity:
		capacity = nodeCount
	case kind == "DaemonSet" && !isOverloaded:
		capacity = 2 * nodeCount
	case kind == "DaemonSet" && op == operationUpdate:
		capacity = nodeCount + pickOne(g, 0, 0, 1)
	case kind == "DaemonSet":
		capacity = nodeCount - 1
	case kind == "Pod" && isOverloaded:
		capacity = 0
	}
	if pool.bottleneck == bottleneckCPU {
		capacity = min(capacity, sumCPUs(pool.nodeCPUs))
	}
	g.addBottleneck(pool, &w, capacity)
	if pool.bottleneck == bottleneckNone && isOverloaded && op == operationScale {
		g.addQuota(pool, capacity)
	}

	w.replicas = max(1, capacity-g.IntN(2))
	switch op {
	case operationCreate:
		if isOverloaded {
			w.replicas = capacity + g.drawInt(1, 2)
			isBounded := kind == "Pod" || kind == "DaemonSet"
			if pool.bottleneck == bottleneckNone || isBounded && pool.bottleneck != bottleneckCPU && pool.bottleneck != bottleneckQuota {
				w.cpuRequest = oversizedCPURequest
			}
		}
	case operationScale:
		w.replicas = g.drawInt(1, capacity)
		if (pool.bottleneck == bottleneckHostPort || pool.bottleneck == bottleneckAntiAffinity) && g.drawOneIn(2) {
			// One pod is Pending before the change.
			w.replicas, w.isKeptRacy = capacity+1, true
		}
		g.addExistingWorkload(w)
		if w.replicas = g.drawInt(0, capacity); isOverloaded {
			w.replicas = capacity + g.drawInt(1, 2)
		}
	case operationUpdate:
		g.updateWorkload(pool, &w, capacity, isOverloaded)
	}
	g.workloads = append(g.workloads, w)

	switch {
	case pool.bottleneck == bottleneckCPU:
		g.addCPUConsumers(pool, capacity, isOverloaded)
	case pool.bottleneck != bottleneckQuota && (pool.bottleneck != bottleneckNone || !isOverloaded):
		for index := range g.IntN(3) {
			g.addUnconstrainedChange(pool, fmt.Sprint("other", index))
		}
	}
}

// addBottleneck limits w to capacity pods, except under bottleneckCPU, where addCPUConsumers does.
func (g *scenarioGenerator) addBottleneck(pool *nodePool, w *workloadSpec, capacity int) {
	switch pool.bottleneck {
	case bottleneckHostPort:
		w.addHostPort()
	case bottleneckAntiAffinity:
		w.addAntiAffinity()
	case bottleneckQuota:
		g.addQuota(pool, capacity)
	case bottleneckLocalVolumes:
		g.addLocalVolumes(pool, capacity)
		w.addVolume("local")
	}
	if pool.bottleneck != bottleneckLocalVolumes && w.Kind == "StatefulSet" && g.drawOneIn(2) {
		w.addVolume("dynamic")
	}
}

func (g *scenarioGenerator) addExistingWorkload(w workloadSpec) {
	if w.Kind == "DaemonSet" {
		g.addObjects(stageNodes, w.formatManifest())
	} else {
		g.addObjects(stageWorkloads, w.formatManifest())
	}
}

// updateWorkload adds w to the cluster, and then changes its template.
func (g *scenarioGenerator) updateWorkload(pool *nodePool, w *workloadSpec, capacity int, isOverloaded bool) {
	cpuRequest := w.cpuRequest
	// Only surge pods need more capacity than the old pods have.
	canSurge := w.Kind == "Deployment" || strings.Contains(w.specFields, "maxSurge")
	switch {
	case pool.bottleneck != bottleneckQuota && g.drawOneIn(6):
		// No old pod is on a node, and the update fixes that.
		w.cpuRequest, w.isKeptRacy = oversizedCPURequest, true
	case !isOverloaded:
	case w.Kind == "Deployment" && pool.bottleneck == bottleneckCPU && g.drawOneIn(4):
		w.specFields, cpuRequest = recreateStrategy, "2"
	case pool.bottleneck != bottleneckQuota && (!canSurge || pool.bottleneck == bottleneckNone || g.drawOneIn(3)):
		cpuRequest = oversizedCPURequest
	case w.Kind == "Deployment":
		w.specFields, w.replicas = pickOne(g, "", surgeOnlyStrategy, surgeOnlyStrategy), capacity
	}
	g.addExistingWorkload(*w)
	w.revision++
	w.cpuRequest = cpuRequest
	// The DaemonSet controller surges on nodes in map order, and stops when maxSurge pods are Pending.
	w.isKeptRacy = w.isKeptRacy || w.Kind == "DaemonSet" && canSurge && pool.bottleneck == bottleneckCPU
	if w.Kind == "Deployment" && g.drawOneIn(10) {
		w.specFields, w.keepsOldPods = w.specFields+"paused: true,", true
	}
}

// addCPUConsumers requests all but capacity of the pool's CPUs, and may add preemptible pods for the rest.
func (g *scenarioGenerator) addCPUConsumers(pool *nodePool, capacity int, isOverloaded bool) {
	if replicas := sumCPUs(pool.nodeCPUs) - capacity; replicas > 0 {
		consumer := g.newWorkload(pool, pickOne(g, g.drawReplicatedKind(), "Job"), "consumer", replicas)
		g.addObjects(stageWorkloads, consumer.formatManifest())
		// Scaling to 0 frees the same CPUs in any order. It rescues an overloaded workload.
		if isOverloaded && g.drawOneIn(4) {
			consumer.replicas = 0
		}
		if consumer.replicas == 0 || g.drawOneIn(4) {
			g.workloads = append(g.workloads, consumer)
		}
	}
	if g.drawOneIn(2) {
		preemptible := g.newLowPriorityWorkload(pool, g.drawInt(1, 3))
		g.addObjects(stageConstraints, preemptible.formatManifest())
		if g.drawOneIn(3) {
			g.addObjects(stageConstraints, formatPDB(preemptible, "maxUnavailable: 0"))
		}
		if g.drawOneIn(5) {
			g.workloads = append(g.workloads, preemptible)
		}
	}
}

// addUnconstrainedChange adds a workload that no bottleneck limits, so its template and its replicas may both change.
func (g *scenarioGenerator) addUnconstrainedChange(pool *nodePool, name string) {
	unconstrainedPool := *pool
	unconstrainedPool.bottleneck = bottleneckNone
	kind, op := g.drawKindAndOperation(&unconstrainedPool)
	w := g.newWorkload(pool, kind, name, g.drawInt(1, 3))
	if op != operationCreate {
		g.addExistingWorkload(w)
		w.replicas = g.drawInt(0, 4)
	} else if kind != "DaemonSet" && g.drawOneIn(3) {
		w.addVolume("dynamic")
	}
	if op == operationUpdate {
		w.revision++
		w.cpuRequest = cmp.Or(pickOne(g, "", "30m"), w.cpuRequest)
	}
	g.workloads = append(g.workloads, w)
}
