// Package placement counts pods by zone and pool, and explains an imbalance between zones with dry runs.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// CountByDomain counts pods in the zones and pools of cluster. podNodes has the node name of each pod.
func CountByDomain(cluster *sandbox.Sandbox, podNodes []string) report.Placement {
	podCounts := map[string]int{}
	for _, name := range podNodes {
		podCounts[name]++
	}
	countBy := func(getDomain func(fwk.NodeInfo) string) (domains []report.Domain) {
		groups := kube.GroupBy(cluster.Nodes(), getDomain)
		for _, nodes := range groups {
			domain := report.Domain{Name: getDomain(nodes[0]), Nodes: len(nodes)}
			for _, node := range nodes {
				domain.Pods += podCounts[node.Node().Name]
			}
			if domain.Name != "" || domain.Pods > 0 && len(groups) > 1 {
				domains = append(domains, domain)
			}
		}
		slices.SortFunc(domains, func(a, b report.Domain) int { return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Name, b.Name)) })
		return domains
	}
	return report.Placement{Zones: countBy(getZone), Pools: countBy(func(node fwk.NodeInfo) string { return kube.GetTopology(node.Node()).Pool })}
}

func getZone(node fwk.NodeInfo) string { return kube.GetTopology(node.Node()).Zone }

// ExplainImbalance returns nil unless the last of zones has at least two pods fewer than the first, and at most two
// thirds as many. It does a dry run of the last of pods in the first zone. pods are the unstripped pods that zones
// count, oldest first. cluster is left unchanged.
func ExplainImbalance(cluster *sandbox.Sandbox, zones []report.Domain, pods []*v1.Pod, traces map[types.UID]*schema.Trace) (*report.Imbalance, error) {
	zones = slices.DeleteFunc(slices.Clone(zones), func(zone report.Domain) bool { return zone.Name == "" })
	if len(zones) < 2 {
		return nil, nil
	}
	fullest, emptiest := zones[0], zones[len(zones)-1]
	if fullest.Pods-emptiest.Pods < 2 || 3*emptiest.Pods > 2*fullest.Pods {
		return nil, nil
	}
	for _, pod := range slices.Backward(pods) {
		if node, found := cluster.Node(pod.Spec.NodeName); found && getZone(node) == fullest.Name && cluster.Serves(pod.Spec.SchedulerName) {
			nodes := slices.DeleteFunc(slices.Clone(cluster.Nodes()), func(node fwk.NodeInfo) bool { return getZone(node) != emptiest.Name })
			return zoneAnalysis{cluster, pod, emptiest.Name, nodes}.run(pods[len(pods)-1].CreationTimestamp.Time, traces)
		}
	}
	return nil, nil
}

// zoneAnalysis finds why pod is not scheduled in zone, which consists of nodes.
type zoneAnalysis struct {
	cluster *sandbox.Sandbox
	pod     *v1.Pod
	zone    string
	nodes   []fwk.NodeInfo
}

func (a zoneAnalysis) run(newestPodTime time.Time, traces map[types.UID]*schema.Trace) (*report.Imbalance, error) {
	imbalance := &report.Imbalance{Zone: a.zone, Pod: kube.FormatName(a.pod)}
	result, err := a.cluster.DryRun(a.pod, sandbox.DryRunOptions{})
	if err != nil || result.Cycle == nil {
		imbalance.Text = "A pod would now be held back: " + result.Message
		return imbalance, err
	}
	ranked := result.Cycle.Ranked()
	feasible := slices.DeleteFunc(slices.Clone(ranked), func(node schema.RankedNode) bool { return !a.isInZone(node.Node) })
	imbalance.History = formatPastRejections(traces, feasible)
	switch {
	case a.isInZone(result.Node) || len(feasible) > 0 && feasible[0].Score == ranked[0].Score:
		imbalance.Text = fmt.Sprintf("Nothing keeps pods out of %s now: one that is scheduled again can go there. ", a.zone)
		if !slices.ContainsFunc(a.nodes, func(node fwk.NodeInfo) bool { return !node.Node().CreationTimestamp.After(newestPodTime) }) {
			imbalance.Text += "Its nodes are all newer than the pods. "
		}
		imbalance.Text += "The scheduler does not move running pods."
	case len(feasible) > 0:
		imbalance.Text = fmt.Sprintf("Pods fit in %s, but its best node scores %d below %s, mostly by %s.",
			a.zone, ranked[0].Score-feasible[0].Score, ranked[0].Node, FindLeadingPlugin(ranked[0], feasible[0]))
	default:
		imbalance.Text, err = a.formatRejections(result.Cycle)
	}
	return imbalance, err
}

func (a zoneAnalysis) isInZone(name string) bool {
	node, found := a.cluster.Node(name)
	return found && getZone(node) == a.zone
}

// FindLeadingPlugin returns the plugin whose score for node most exceeds that for other, or "" if none does.
func FindLeadingPlugin(node, other schema.RankedNode) (plugin string) {
	var maxLead int64
	for _, score := range node.Plugins {
		lead := score.Value
		if index := slices.IndexFunc(other.Plugins, func(s schema.PluginScore) bool { return s.Plugin == score.Plugin }); index >= 0 {
			lead -= other.Plugins[index].Value
		}
		if lead > maxLead {
			maxLead = lead
			plugin = score.Plugin
		}
	}
	return plugin
}

// formatPastRejections returns the most common reason for which traces rejected a node that is now feasible, or "".
func formatPastRejections(traces map[types.UID]*schema.Trace, feasible []schema.RankedNode) string {
	podCounts := map[string]int{}
	for _, trace := range traces {
		if len(trace.Cycles) == 0 {
			continue
		}
		for _, rejection := range trace.Cycles[len(trace.Cycles)-1].Rejections {
			if slices.ContainsFunc(feasible, func(node schema.RankedNode) bool { return slices.Contains(rejection.Nodes, node.Node) }) {
				podCounts[rejection.Reason]++
			}
		}
	}
	if len(podCounts) == 0 {
		return ""
	}
	reason := slices.MaxFunc(slices.Sorted(maps.Keys(podCounts)), func(a, b string) int { return podCounts[a] - podCounts[b] })
	return fmt.Sprintf("The traces of %s show that nodes there were rejected at the time: %s.", narrate.Count(podCounts[reason], "pod"), reason)
}

// maxRejectionGroups bounds the dry runs of formatRejections.
const maxRejectionGroups = 4

// formatRejections explains why c has no feasible node in the zone. If the pod selects only some of the zone's nodes,
// the others are ignored.
func (a zoneAnalysis) formatRejections(c *schema.Cycle) (string, error) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(a.pod)
	selected := sets.New[string]()
	for _, node := range a.nodes {
		if matches, _ := affinity.Match(node.Node()); matches {
			selected.Insert(node.Node().Name)
		}
	}
	isCandidate, qualifier := a.isInZone, ""
	if len(selected) > 0 && len(selected) < len(a.nodes) {
		isCandidate, qualifier = selected.Has, " that the pods select"
	}
	var groups [][]string
	for _, rejected := range c.AllRejected {
		candidates := slices.DeleteFunc(slices.Clone(rejected.Nodes), func(name string) bool { return !isCandidate(name) })
		// Upstream's reason does not name the taint, so nodes with different taints are separated here.
		groups = append(groups, kube.GroupBy(candidates, func(name string) (taints string) {
			if node, _ := a.cluster.Node(name); rejected.Plugin == names.TaintToleration {
				for _, taint := range node.Node().Spec.Taints {
					taints += taint.ToString() + " "
				}
			}
			return taints
		})...)
	}
	if len(groups) == 0 {
		return fmt.Sprintf("No node of %s is considered. %s", a.zone, c.Summary), nil
	}
	slices.SortStableFunc(groups, func(a, b []string) int { return len(b) - len(a) })
	var clauses []string
	for _, nodes := range groups[:min(len(groups), maxRejectionGroups)] {
		result, err := a.cluster.DryRun(a.pod, sandbox.DryRunOptions{FocusNode: nodes[0]})
		if err != nil {
			return "", err
		}
		clauses = append(clauses, fmt.Sprintf("%s (%s)", cause.GetFirstFilterReasons(result.Cycle, nodes[0]), narrate.Count(len(nodes), "node")))
	}
	if omitted := len(groups) - maxRejectionGroups; omitted > 0 {
		clauses = append(clauses, narrate.Count(omitted, "more cause"))
	}
	return fmt.Sprintf("No node of %s%s takes a pod now: it is %s.", a.zone, qualifier, strings.Join(clauses, "; ")), nil
}
