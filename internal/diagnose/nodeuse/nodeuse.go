// Package nodeuse reports which workloads use a node's resources, why they selected the node, and why others did not.
package nodeuse

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
)

// The percentages of the most allocated resource at which report.LoadBusy and report.LoadFull start.
const (
	busyPercent = 50
	fullPercent = 85
)

// NewReport returns the state and the allocation of node. pods are its non-terminal pods.
func NewReport(node *v1.Node, pods []*v1.Pod, now time.Time) *report.Node {
	topology := kube.GetTopology(node)
	r := &report.Node{
		APIVersion: report.APIVersion, Kind: "NodeExplanation",
		Name: node.Name, Zone: topology.Zone, Pool: topology.Pool, State: formatState(node, now), Pods: len(pods),
	}
	requested := sumRequests(pods)
	allocatable := toQuantities(framework.NewResource(node.Status.Allocatable))
	for _, name := range slices.Sorted(maps.Keys(allocatable)) {
		if requested[name] > 0 || name == v1.ResourceCPU || name == v1.ResourceMemory || strings.Contains(string(name), "/") && allocatable[name] > 0 {
			r.Resources = append(r.Resources, report.Resource{
				Name: name, Requested: formatQuantity(name, requested[name]), Allocatable: formatQuantity(name, allocatable[name]),
				Percent: int(100 * float64(requested[name]) / float64(max(1, allocatable[name]))),
			})
		}
	}
	slices.SortStableFunc(r.Resources, func(a, b report.Resource) int { return b.Percent - a.Percent })

	sortKeys := map[kube.Workload]int64{}
	for _, workload := range kube.GroupByWorkload(pods) {
		consumer := report.Consumer{WorkloadPods: workload, Requests: map[v1.ResourceName]string{}}
		requests := sumRequests(workload.Pods)
		for _, listed := range r.Resources {
			consumer.Requests[listed.Name] = formatQuantity(listed.Name, requests[listed.Name])
		}
		sortKeys[workload.Workload] = requests[r.Resources[0].Name]
		r.Consumers = append(r.Consumers, consumer)
	}
	slices.SortStableFunc(r.Consumers, func(a, b report.Consumer) int { return cmp.Compare(sortKeys[b.Workload], sortKeys[a.Workload]) })

	r.Load = getLoad(r.Resources[0].Percent, pods)
	r.Summary = "Node " + r.Name + " is "
	if len(r.State) > 0 {
		r.Summary += strings.Join(r.State, ", and ") + ". It is "
	}
	r.Summary += formatLoad(r) + "."
	return r
}

func getLoad(percent int, pods []*v1.Pod) report.Load {
	switch {
	case percent >= fullPercent:
		return report.LoadFull
	case !slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return !kube.IsPerNodePod(pod) }):
		return report.LoadEmpty
	case percent >= busyPercent:
		return report.LoadBusy
	}
	return report.LoadLight
}

func formatLoad(r *report.Node) string {
	pods := narrate.Count(r.Pods, "pod")
	allocation := fmt.Sprintf("%d%% of its %s is requested, by %s", r.Resources[0].Percent, r.Resources[0].Name, pods)
	if r.Resources[0].Name == v1.ResourcePods {
		allocation = fmt.Sprintf("it has %s of the %s that it allows", pods, r.Resources[0].Allocatable)
	}
	switch {
	case r.Pods == 0:
		return "empty"
	case r.Load == report.LoadEmpty:
		return "empty but for " + narrate.Count(r.Pods, "DaemonSet or static pod")
	case r.Load == report.LoadLight:
		return "lightly used: " + allocation
	}
	return string(r.Load) + ": " + allocation
}

// sumRequests returns the total requests of pods, as the scheduler computes them.
func sumRequests(pods []*v1.Pod) map[v1.ResourceName]int64 {
	quantities := toQuantities(framework.NewNodeInfo(pods...).GetRequested())
	quantities[v1.ResourcePods] = int64(len(pods))
	return quantities
}

func toQuantities(r fwk.Resource) map[v1.ResourceName]int64 {
	quantities := map[v1.ResourceName]int64{
		v1.ResourceCPU:              r.GetMilliCPU(),
		v1.ResourceMemory:           r.GetMemory(),
		v1.ResourceEphemeralStorage: r.GetEphemeralStorage(),
		v1.ResourcePods:             int64(r.GetAllowedPodNumber()),
	}
	maps.Copy(quantities, r.GetScalarResources())
	return quantities
}

// formatQuantity rounds bytes to a tenth of their unit.
func formatQuantity(name v1.ResourceName, quantity int64) string {
	isBytes := name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage || strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
	formatInUnit := func(unit float64) string {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(quantity)/unit), ".0")
	}
	switch {
	case name == v1.ResourceCPU && quantity < 1000:
		return resource.NewMilliQuantity(quantity, resource.DecimalSI).String()
	case name == v1.ResourceCPU:
		return strconv.FormatFloat(float64(quantity)/1000, 'f', -1, 64)
	case isBytes && quantity >= 1<<30:
		return formatInUnit(1<<30) + "Gi"
	case isBytes && quantity >= 1<<20:
		return formatInUnit(1<<20) + "Mi"
	}
	return strconv.FormatInt(quantity, 10)
}

// pressureTaints maps a node condition to the key of the taint that a node has while the condition is true.
var pressureTaints = map[v1.NodeConditionType]string{
	v1.NodeMemoryPressure:     v1.TaintNodeMemoryPressure,
	v1.NodeDiskPressure:       v1.TaintNodeDiskPressure,
	v1.NodePIDPressure:        v1.TaintNodePIDPressure,
	v1.NodeNetworkUnavailable: v1.TaintNodeNetworkUnavailable,
}

// formatState returns report.Node.State. It omits a taint that only mirrors a listed condition or the cordon.
func formatState(node *v1.Node, now time.Time) (state []string) {
	impliedTaints := sets.New[string]()
	if node.DeletionTimestamp != nil {
		state = append(state, "being deleted")
	}
	for _, c := range node.Status.Conditions {
		if c.Type == v1.NodeReady && c.Status != v1.ConditionTrue {
			state = slices.Insert(state, 0, "not Ready"+kube.FormatNodeCondition(c, now))
			impliedTaints.Insert(v1.TaintNodeNotReady, v1.TaintNodeUnreachable)
		} else if key, isPressure := pressureTaints[c.Type]; isPressure && c.Status == v1.ConditionTrue {
			state = append(state, "reporting "+string(c.Type)+kube.FormatNodeCondition(c, now))
			impliedTaints.Insert(key)
		}
	}
	if node.Spec.Unschedulable {
		state = append(state, "cordoned")
		impliedTaints.Insert(v1.TaintNodeUnschedulable)
	}
	var taints []string
	for _, taint := range node.Spec.Taints {
		if !impliedTaints.Has(taint.Key) {
			taints = append(taints, taint.ToString())
		}
	}
	if len(taints) > 0 {
		state = append(state, "tainted "+strings.Join(taints, ", "))
	}
	return state
}
