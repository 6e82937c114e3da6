package evidence

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

type taintPlugin interface {
	fwk.Plugin
	TraceTolerates(pod *v1.Pod, taint *v1.Taint) bool
}

var taintToleration = explainer[taintPlugin]{
	name:     names.TaintToleration,
	pure:     true,
	cost:     tolerationCost,
	rejected: forbiddingTaints,
	obstacle: taintObstacle,
	scored:   discouragingTaints,
}

// tolerationsPerUnit are held against a taint in one unit of Work.
const tolerationsPerUnit = 8

func tolerationCost(_ taintPlugin, v view) int {
	taints := 1
	if v.node != nil {
		taints = len(v.node.Node().Spec.Taints)
	}
	return taints * (len(v.Pod.Spec.Tolerations) / tolerationsPerUnit)
}

// taintKey is a taint without its time.
type taintKey struct {
	key, value string
	effect     v1.TaintEffect
}

func taintObstacle(plugin taintPlugin, v view) (all obstacle) {
	taints := v.node.Node().Spec.Taints
	for i := range taints {
		taint := &taints[i]
		one := v.memo.taints.get(taintKey{taint.Key, taint.Value, taint.Effect}, func() obstacle { return obstacleOf(plugin, v, taint) })
		if all.name != "" && one.name != "" {
			all.name += ", "
		}
		all.name += one.name
		all.reserves = all.reserves || one.reserves
	}
	return all
}

// obstacleOf is zero for a taint that does not keep the pod off.
func obstacleOf(plugin taintPlugin, v view, taint *v1.Taint) obstacle {
	if taint.Effect == v1.TaintEffectPreferNoSchedule || !v.Work.spend(len(v.Pod.Spec.Tolerations)/tolerationsPerUnit) || plugin.TraceTolerates(v.Pod, taint) {
		return obstacle{}
	}
	if kube.IsNodeStateTaint(taint.Key) {
		return obstacle{name: taint.Key + ":" + string(taint.Effect)} // Its value is often a time, which no two nodes share.
	}
	return obstacle{name: taint.ToString(), reserves: true}
}

func forbiddingTaints(plugin taintPlugin, v view) []schema.Evidence {
	return untoleratedTaints(plugin, v, v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute)
}

func discouragingTaints(plugin taintPlugin, v view) []schema.Evidence {
	return untoleratedTaints(plugin, v, v1.TaintEffectPreferNoSchedule)
}

func untoleratedTaints(plugin taintPlugin, v view, effects ...v1.TaintEffect) (facts []schema.Evidence) {
	if !v.Work.spend(tolerationCost(plugin, v)) {
		return nil
	}
	node := v.node.Node()
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if !slices.Contains(effects, taint.Effect) || plugin.TraceTolerates(v.Pod, taint) {
			continue
		}
		fact := &schema.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect), Condition: mirroredCondition(node, taint.Key)}
		// Admission gives every pod timed NoExecute tolerations for a node that is down. Those are no near miss.
		if at := slices.IndexFunc(v.Pod.Spec.Tolerations, func(t v1.Toleration) bool { return t.Key == taint.Key && t.TolerationSeconds == nil }); at >= 0 {
			fact.NearMiss = describeToleration(v.Pod.Spec.Tolerations[at])
		}
		facts = append(facts, schema.Evidence{Taint: fact})
	}
	return facts
}

func describeToleration(t v1.Toleration) string {
	text := t.Key
	switch cmp.Or(t.Operator, v1.TolerationOpEqual) {
	case v1.TolerationOpEqual:
		text += "=" + t.Value
	case v1.TolerationOpExists:
	default:
		text += fmt.Sprintf(" %s %s", t.Operator, t.Value)
	}
	if t.Effect != "" {
		text += ":" + string(t.Effect)
	}
	return text
}
