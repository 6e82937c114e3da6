package fix

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The budget of a search is in scheduling cycles: costBudget divided by the size of the cluster, within these limits.
// A pod has the size 1, and a node nodeCost.
const (
	minCycles  = 12
	maxCycles  = 150
	costBudget = 1_000_000
	nodeCost   = 10
)

// clusterState is what the parts of one search share.
type clusterState struct {
	Finder
	*sandbox.Sandbox
	ctx                     context.Context
	cycleCount, cycleBudget int
	// isTruncated is true if a budget or a timeout may have hidden a fix.
	isTruncated bool
	// readErr is the first error of a request to the real cluster.
	readErr error

	// These describe the cluster before any change. nodes is sorted by name.
	nodes          []*v1.Node
	hardware       map[string]bool
	readyReplicas  map[types.UID]int
	pendingAtStart sets.Set[types.UID]
}

// newClusterState takes the namespace of the pod that the fixes are for.
func newClusterState(ctx context.Context, f Finder, namespace string) *clusterState {
	c := &clusterState{Finder: f, Sandbox: f.Simulation.Cluster().Sandbox, ctx: ctx, pendingAtStart: sets.New[types.UID]()}
	size := 1
	for _, node := range c.Nodes() {
		c.nodes = append(c.nodes, node.Node())
		size += nodeCost + len(node.GetPods())
	}
	c.cycleBudget = min(max(costBudget/size, minCycles), maxCycles)
	c.hardware, c.readyReplicas = c.findHardware(), c.countReadyReplicas(namespace)
	for _, pod := range c.Pending() {
		c.pendingAtStart.Insert(pod.UID)
	}
	return c
}

func formatObject(object sandbox.Object) string {
	return cluster.GetKind(object).Kind + " " + object.GetName()
}

// getOriginal returns the unstripped object that prototype names, as the real cluster has it. The result is read-only.
func getOriginal[T sandbox.Object](c *clusterState, prototype T) (T, error) {
	object, err := c.Simulation.GetOriginal(prototype)
	c.readErr = cmp.Or(c.readErr, err)
	typed, _ := object.(T)
	return typed, err
}

// reconcile runs the controllers until they have nothing to do.
func (c *clusterState) reconcile() error { return c.recordReadError(c.Simulation.Reconcile(c.ctx)) }

// recordReadError returns err, an error of the controllers.
func (c *clusterState) recordReadError(err error) error {
	if c.ctx.Err() == nil {
		c.readErr = cmp.Or(c.readErr, err)
	}
	return err
}

// listSorted returns the sandbox's objects of a cluster-scoped kind, sorted by name.
func listSorted[T sandbox.Object](c *clusterState) []T {
	return slices.SortedFunc(slices.Values(sandbox.List[T](c.Sandbox)), func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

func clone[T sandbox.Object](object T) T { return object.DeepCopyObject().(T) }

// getNode returns nil if no node has name.
func (c *clusterState) getNode(name string) *v1.Node {
	node, _ := sandbox.Get[*v1.Node](c.Sandbox, "", name)
	return node
}

func (c *clusterState) listPodsOnNode(name string) (pods []*v1.Pod) {
	if node, found := c.Node(name); found {
		for _, pod := range node.GetPods() {
			pods = append(pods, pod.GetPod())
		}
	}
	return pods
}

func (c *clusterState) listPerNodePods(nodeName string) []*v1.Pod {
	return slices.DeleteFunc(c.listPodsOnNode(nodeName), func(pod *v1.Pod) bool { return !kube.IsPerNodePod(pod) })
}

// listClaims returns the PVCs of pod that exist.
func (c *clusterState) listClaims(pod *v1.Pod) (claims []*v1.PersistentVolumeClaim) {
	for _, name := range kube.GetPVCNames(pod) {
		if claim, exists := sandbox.Get[*v1.PersistentVolumeClaim](c.Sandbox, pod.Namespace, name); exists {
			claims = append(claims, claim)
		}
	}
	return claims
}

// bindPod runs a scheduling cycle for pod on node alone, and reports whether pod was bound.
func (c *clusterState) bindPod(pod *v1.Pod, node string) bool {
	outcome, err := c.Simulation.Schedule(pod, node)
	return err == nil && outcome.Node != ""
}
