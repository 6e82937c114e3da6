package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var taintToleration = proposer{
	plugin:     names.TaintToleration,
	forNode:    tolerateTaints,
	nextStep:   describeNodeRepair,
	lastResort: describeTaint,
	newNodeHelps: func(s proposalContext) bool {
		return !slices.ContainsFunc(getTaints(s), func(taint *schema.Taint) bool { return taint.Key != v1.TaintNodeUnschedulable })
	},
}

func getTaints(s proposalContext) []*schema.Taint {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.Taint { return e.Taint })
}

// isConditionTaint is false for the taint of a cordon, which an administrator sets.
func isConditionTaint(key, _ string) bool {
	return key != v1.TaintNodeUnschedulable && kube.IsNodeStateTaint(key)
}

func tolerateTaints(s proposalContext) []plan {
	var steps []step
	for _, item := range getTaints(s) {
		if item.Key == v1.TaintNodeUnschedulable && s.node.Spec.Unschedulable {
			continue // Uncordoning removes it.
		}
		taint := v1.Taint{Key: item.Key, Value: item.Value, Effect: v1.TaintEffect(item.Effect)}
		isIntended := s.selectsTaint(taint)
		switch {
		case item.Condition != nil || isConditionTaint(taint.Key, "") || taint.Key == v1.TaintNodeUnschedulable:
			return nil
		case isIntended:
		case len(s.findPlatformKeys(taint)) > 0 || taint.Key == "CriticalAddonsOnly" || !s.nodePolicy.selects(s.node):
			return nil
		default:
			// A toleration of another value is for another pool, unless no node has that value.
			isIntended = item.NearMiss != "" && !s.toleratesOtherPool(taint) || isHardwareTaint(taint.Key, taint.Value) && requestsDevices(s.pod)
		}
		steps = append(steps, s.newTolerationStep(taint, isIntended))
	}
	return singlePlan(steps...)
}

func hasEqualTaint(node *v1.Node, taint v1.Taint) bool {
	return hasTaint(node, func(key, value string) bool { return key == taint.Key && value == taint.Value })
}

// selectsTaint reports whether the pod asks for the nodes with taint: by their platform if taint names that, or else by
// a selection that matches no node without it.
func (s proposalContext) selectsTaint(taint v1.Taint) bool {
	policy := s.nodePolicy
	if keys := s.findPlatformKeys(taint); len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return !policy.selectsByPlatform(key) }) {
		return policy.selects(s.node)
	}
	return policy.selects(s.node) && policy.selectsOnly(s.nodes, func(node *v1.Node) bool { return hasEqualTaint(node, taint) })
}

// findPlatformKeys returns the label keys of the architecture and of the OS, each if taint names that of the node.
func (s proposalContext) findPlatformKeys(taint v1.Taint) []string {
	return slices.DeleteFunc([]string{v1.LabelArchStable, v1.LabelOSStable}, func(key string) bool {
		platform := s.node.Labels[key]
		return strings.TrimPrefix(taint.Key, "beta.") != key && (platform == "" || !strings.Contains(strings.ToLower(taint.ToString()), platform))
	})
}

// toleratesOtherPool reports whether the pod tolerates the key of taint with a value that some node has, or that is no typo.
func (s proposalContext) toleratesOtherPool(taint v1.Taint) bool {
	return toleratesByKey(s.pod, func(key, value string) bool {
		return key == taint.Key && value != taint.Value && value != "" && (!isTypoOf(value, taint.Value) ||
			slices.ContainsFunc(s.nodes, func(node *v1.Node) bool { return hasEqualTaint(node, v1.Taint{Key: key, Value: value}) }))
	})
}

// newTolerationStep takes whether the pod's spec shows that it is intended for nodes with taint. If not, and the taint
// sets a pool apart from other nodes, the step is only a next step.
func (s proposalContext) newTolerationStep(taint v1.Taint, isIntended bool) step {
	added := v1.Toleration{Key: taint.Key, Operator: v1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	tolerate := step{kind: advice.Tolerate, target: "taint " + taint.ToString(), text: fmt.Sprintf("Tolerate the taint %s.", taint.ToString())}
	var pool label
	if !isIntended {
		tolerate.kind = advice.TolerateOther
		tolerate.text = fmt.Sprintf("Tolerate the taint %s, if its nodes are meant for this pod too.", taint.ToString())
		if strings.Contains(taint.Key, "dedicated") || slices.ContainsFunc(s.nodes, func(node *v1.Node) bool { return !hasEqualTaint(node, taint) && !s.nodePolicy.isReserved(node) }) {
			tolerate.blocker = "The pod does not select them, and they may be reserved for another workload."
			if pool = s.findPoolLabel(taint); pool.key != "" {
				tolerate.text += fmt.Sprintf(" Add the nodeSelector %s beside it: a toleration alone does not keep the pod there.", pool)
			}
		}
	}
	tolerate.editSpec = func(spec *v1.PodSpec) {
		if !slices.Contains(spec.Tolerations, added) {
			spec.Tolerations = append(spec.Tolerations, added)
		}
		if pool.key != "" {
			spec.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{pool.key: pool.value})
		}
	}
	return tolerate
}

// findPoolLabel returns a label that exactly the nodes with taint have, or the zero label.
func (s proposalContext) findPoolLabel(taint v1.Taint) label {
	for _, key := range slices.Insert(slices.Sorted(maps.Keys(s.node.Labels)), 0, taint.Key) {
		value, found := s.node.Labels[key]
		isPoolName := key != v1.LabelHostname && (key == taint.Key || value != "" && (value == taint.Value || value == kube.GetTopology(s.node).Pool))
		if found && isPoolName && !slices.ContainsFunc(s.nodes, func(node *v1.Node) bool { return (node.Labels[key] == value) != hasEqualTaint(node, taint) }) {
			return label{key, value}
		}
	}
	return label{}
}

func describeTaint(s proposalContext) string {
	for _, item := range getTaints(s) {
		if taint := (v1.Taint{Key: item.Key, Value: item.Value, Effect: v1.TaintEffect(item.Effect)}); len(s.findPlatformKeys(taint)) > 0 {
			return fmt.Sprintf("Check that the pod's images are built for the platform of %s before you tolerate its taint %s: they crash there otherwise.", s.node.Name, taint.ToString())
		} else if taint.Key == "CriticalAddonsOnly" {
			return fmt.Sprintf("Add a pool for workloads: the taint CriticalAddonsOnly reserves %s for the cluster's own add-ons.", s.node.Name)
		}
	}
	return ""
}

func (c *clusterState) describeTaintCount(taint string) string {
	tainted := 0
	for _, node := range c.nodes {
		if hasTaint(node, func(key, _ string) bool { return key == taint }) {
			tainted++
		}
	}
	if tainted < 2 {
		return ""
	}
	return fmt.Sprintf(" In all, %d nodes have the taint %s.", tainted, taint)
}

func describeNodeRepair(s proposalContext) string {
	for _, taint := range getTaints(s) {
		if !isConditionTaint(taint.Key, "") {
			continue
		}
		for _, condition := range s.node.Status.Conditions {
			healthy := (condition.Type == v1.NodeReady) == (condition.Status == v1.ConditionTrue)
			if !healthy {
				text := fmt.Sprintf("Repair node %s, whose condition %s is %s", s.node.Name, condition.Type, condition.Status)
				return strings.TrimRight(text+": "+condition.Message, ":. ") + "." + s.describeTaintCount(taint.Key)
			}
		}
		return fmt.Sprintf("Find out why node %s has the taint %s, which tells of its state.", s.node.Name, taint.Key)
	}
	return ""
}
