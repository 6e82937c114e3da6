package cause

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// minNodeFraction is the fraction of a pod's eligible nodes below which their rejection reason is omitted from the
// cause. One cordoned node among a hundred full ones is not why the pod is Pending.
const minNodeFraction = 0.2

// GetForCycle returns the cause of c, an attempt that found no node. cluster is the sandbox that ran c, or nil.
func GetForCycle(c *schema.Cycle, cluster *sandbox.Sandbox) Cause {
	switch group := c.Group; {
	case group != nil && (group.TrialNode != "" || group.NotTried):
		return Cause{Kind: PodGroupUnschedulable, Name: c.PodGroup}
	case c.Result == schema.Error:
		return Cause{Kind: SchedulerError, Detail: c.Message}
	case c.Nodes.Total == 0:
		return Cause{Kind: NoNodes}
	case c.FailedPhase != "" || len(c.Causes) == 0:
		return newCause(Rejected, getPluginReasons(cmp.Or(c.FailedPlugin, c.MainPlugin, "the scheduler"), slices.Concat(c.Evidence, c.Underlying), c.Message))
	}
	var absent, tooLarge []Reason
	for _, evidence := range c.Underlying {
		if o := evidence.Oversized; o != nil && o.Largest == "" {
			absent = append(absent, getResourceReason(o.Resource))
		} else if o != nil {
			tooLarge = append(tooLarge, getResourceReason(o.Resource))
		}
	}
	all := getNodeSets(c, cluster)
	switch nearest := slices.MinFunc(all, func(a, b nodeSet) int { return cmp.Compare(a.eligibility, b.eligibility) }); {
	case len(absent) > 0:
		return newCause(ResourceAbsent, absent)
	case len(tooLarge) > 0:
		return newCause(ExceedsAllocatable, tooLarge)
	case nearest.eligibility == eligible:
		return getForEligibleNodes(c, all)
	case nearest.eligibility == unselected:
		return newCause(NoNodeSelected, getPluginReasons(nearest.Plugin, nearest.evidence, "no node is selected"))
	case nearest.eligibility < volumeUnreachable:
		return Cause{Kind: Rejected, Rejections: NewReasonSet(nearest.reasons...), Scope: getVolumeScope(all)}
	default:
		return newCause(Rejected, nearest.reasons)
	}
}

// GetForNode returns why c, an attempt in which the node called name was not feasible, did not select that node.
func GetForNode(c *schema.Cycle, name string) Cause {
	node := narrate.RejectedNode(c, name)
	switch {
	case c.FailedPhase != "":
		return GetForCycle(c, nil)
	case node == nil && len(c.Narrowings) > 0:
		return Cause{Kind: ExcludedAtPreFilter, Name: c.Narrowings[0].Plugin}
	case node == nil:
		return Cause{Kind: NominatedElsewhere}
	}
	// If the pod does not select the node, the other rejection reasons are irrelevant.
	for _, evidence := range slices.Concat(node.Evidence, node.AlsoEvidence) {
		if evidence.NodeTerm != nil {
			return newCause(Rejected, []Reason{getReason(evidence)})
		}
	}
	return newCause(Rejected, getNodeReasons(c, node))
}

// GetFirstFilterReasons returns the reasons of the first filter that rejected the node called name in c. They apply to
// all nodes with the same filter result. The set is empty if c has no evidence for the node.
func GetFirstFilterReasons(c *schema.Cycle, name string) ReasonSet {
	node := narrate.RejectedNode(c, name)
	if node == nil {
		return ReasonSet{}
	}
	return NewReasonSet(getPluginReasons(node.Plugin, slices.Concat(node.Evidence, c.Underlying), strings.Join(node.Reasons, ", "))...)
}

func newCause(kind Kind, rejections []Reason) Cause {
	return Cause{Kind: kind, Rejections: NewReasonSet(rejections...)}
}

// getNodeReasons returns the reasons of every filter that node is known to fail.
func getNodeReasons(c *schema.Cycle, node *schema.RejectedNode) []Reason {
	evidence := slices.Concat(node.Evidence, node.AlsoEvidence, c.Underlying, c.Evidence)
	reasons := getPluginReasons(node.Plugin, evidence, strings.Join(node.Reasons, ", "))
	for _, failure := range node.AlsoFails {
		reasons = append(reasons, getPluginReasons(failure.Plugin, evidence, failure.Reason)...)
	}
	return reasons
}

// getPluginReasons returns the reasons in the evidence of plugin or, if there are none, upstream's message.
func getPluginReasons(plugin string, evidence []schema.Evidence, message string) (reasons []Reason) {
	for _, e := range evidence {
		if reason := getReason(e); e.Plugin == plugin && reason.Kind != "" && reason != detail {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return []Reason{{PluginRejection, plugin, strings.TrimRight(message, ".")}}
	}
	return reasons
}

// eligibility is whether a pod could use a node that had enough free resources. A greater value is further from that.
type eligibility int

const (
	eligible eligibility = iota
	// dedicated nodes are tainted for other pods.
	dedicated
	// missingHardware nodes have none of a resource or a device that the pod requests.
	missingHardware
	volumeUnreachable
	unselected
)

// nodeSet is the nodes of one schema.Cause. Its evidence and reasons are those of the node that is nearest to fitting.
type nodeSet struct {
	schema.Cause
	eligibility eligibility
	evidence    []schema.Evidence
	reasons     []Reason
}

func getNodeSets(c *schema.Cycle, cluster *sandbox.Sandbox) (all []nodeSet) {
	for _, recorded := range c.Causes {
		node := cmp.Or(narrate.RejectedNode(c, recorded.Nearest), &schema.RejectedNode{Plugin: recorded.Plugin, Reasons: recorded.Reasons})
		set := nodeSet{Cause: recorded, evidence: slices.Concat(node.Evidence, node.AlsoEvidence), reasons: getNodeReasons(c, node)}
		for _, evidence := range set.evidence {
			set.eligibility = max(set.eligibility, getEligibility(evidence))
		}
		if recorded.Unselected {
			set.eligibility = unselected
		} else if cluster != nil && set.eligibility <= missingHardware {
			set.excludeNodesWithoutResource(c, cluster)
		}
		all = append(all, set)
	}
	return all
}

func getEligibility(e schema.Evidence) eligibility {
	switch {
	case e.Taint != nil && e.Taint.Condition == nil && e.Taint.NearMiss == "" && !kube.IsNodeStateTaint(e.Taint.Key):
		return dedicated
	case e.Shortfall != nil && e.Shortfall.Absent, e.DeviceClaim != nil && e.DeviceClaim.Devices != nil && e.DeviceClaim.Devices.OfClass == 0:
		return missingHardware
	case e.Volume != nil && e.Volume.Volume != "" && e.Volume.Problem == "":
		return volumeUnreachable
	}
	return eligible
}

// excludeNodesWithoutResource applies to a set that was rejected for insufficient resources. Upstream gives one reason
// to nodes that have none of a resource and to nodes where it is all allocated, and only the latter are eligible.
func (set *nodeSet) excludeNodesWithoutResource(c *schema.Cycle, cluster *sandbox.Sandbox) {
	var resources []v1.ResourceName
	for _, evidence := range set.evidence {
		if evidence.Shortfall != nil && evidence.Plugin == set.Plugin {
			resources = append(resources, v1.ResourceName(evidence.Shortfall.Resource))
		}
	}
	nodeCount := 0
	for _, group := range c.AllRejected {
		if len(resources) == 0 || group.Plugin != set.Plugin || !slices.Equal(group.Reasons, set.Reasons) {
			continue
		}
		for _, name := range group.Nodes {
			node, found := cluster.Node(name)
			if found && !slices.ContainsFunc(resources, func(r v1.ResourceName) bool { return new(node.Node().Status.Allocatable[r]).IsZero() }) {
				nodeCount++
			}
		}
	}
	if nodeCount > 0 {
		set.eligibility = eligible
		set.Count = min(set.Count, nodeCount)
	}
}

// getForEligibleNodes returns the one or two most common rejection reasons of the eligible sets in all.
func getForEligibleNodes(c *schema.Cycle, all []nodeSet) Cause {
	eligibleSets := slices.DeleteFunc(slices.Clone(all), func(set nodeSet) bool { return set.eligibility != eligible })
	total := 0
	for _, set := range eligibleSets {
		total += set.Count
	}
	scope := getScope(c, all, eligibleSets)
	first, _, remaining := findMostCommonReasons(eligibleSets)
	second, nodeCount, _ := findMostCommonReasons(remaining)
	if nodeCount == 0 || float64(nodeCount) < minNodeFraction*float64(total) {
		return Cause{Kind: Rejected, Rejections: first, Scope: scope}
	}
	// The value must not depend on which of the two is more common.
	if first.String() < second.String() {
		first, second = second, first
	}
	return Cause{Kind: MixedRejections, Rejections: first, OtherRejections: second, Scope: scope}
}

// findMostCommonReasons returns the reason that rejects the most nodes, with those that always accompany it. It also
// returns the number of those nodes, and the sets that do not have the reason.
func findMostCommonReasons(all []nodeSet) (_ ReasonSet, nodeCount int, remaining []nodeSet) {
	var best Reason
	counts := map[Reason]int{}
	for _, set := range all {
		for i, reason := range set.reasons {
			if !slices.Contains(set.reasons[:i], reason) {
				counts[reason] += set.Count
			}
			if counts[reason] > counts[best] {
				best = reason
			}
		}
	}
	common := sets.KeySet(counts)
	for _, set := range all {
		if slices.Contains(set.reasons, best) {
			common = common.Intersection(sets.New(set.reasons...))
		} else {
			remaining = append(remaining, set)
		}
	}
	return NewReasonSet(common.UnsortedList()...), counts[best], remaining
}

// getScope returns the value of Cause.Scope.
func getScope(c *schema.Cycle, all, eligibleSets []nodeSet) Reason {
	index := slices.IndexFunc(all, func(set nodeSet) bool { return set.eligibility == unselected })
	switch volumeScope := getVolumeScope(all); {
	case c.Nodes.Evaluated == 1 && strings.HasPrefix(c.Workload, "DaemonSet/"):
		return Reason{Kind: OnDaemonSetNode}
	case volumeScope.Kind != "":
		return volumeScope
	case index < 0 && c.Nodes.Excluded == 0:
		return Reason{}
	case index >= 0:
		if pool := findOnlyDomain(eligibleSets, all[index], func(set nodeSet) []schema.PlaceCount { return set.Pools }); pool != "" {
			return Reason{Kind: InPool, Name: pool}
		}
		if zone := findOnlyDomain(eligibleSets, all[index], func(set nodeSet) []schema.PlaceCount { return set.Zones }); zone != "" {
			return Reason{Kind: InZone, Name: zone}
		}
	}
	return Reason{Kind: OnSelectedNodes}
}

// getVolumeScope returns the zero Reason unless a bound volume excludes some of all. It names a zone and no node,
// since the pods of one group may each have their own local volume.
func getVolumeScope(all []nodeSet) Reason {
	index := slices.IndexFunc(all, func(set nodeSet) bool { return set.eligibility == volumeUnreachable })
	if index < 0 {
		return Reason{}
	}
	for _, evidence := range all[index].evidence {
		if getEligibility(evidence) == volumeUnreachable && strings.Contains(evidence.Volume.Requires, "/zone") {
			return Reason{Kind: InVolumeZone, Detail: evidence.Volume.Requires}
		}
	}
	return Reason{Kind: OnVolumeNodes}
}

// findOnlyDomain returns the zone or pool that has all nodes of eligibleSets and none of excluded, or "".
func findOnlyDomain(eligibleSets []nodeSet, excluded nodeSet, getDomains func(nodeSet) []schema.PlaceCount) (name string) {
	for _, set := range eligibleSets {
		domains := getDomains(set)
		if len(domains) != 1 || domains[0].Nodes < set.Count || name != "" && domains[0].Name != name {
			return ""
		}
		name = domains[0].Name
	}
	if slices.ContainsFunc(getDomains(excluded), func(domain schema.PlaceCount) bool { return domain.Name == name }) {
		return ""
	}
	return name
}
