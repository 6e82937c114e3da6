package tainttoleration

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

func (pl *TaintToleration) TraceTolerates(pod *v1.Pod, taint *v1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, taint, pl.enableTaintTolerationComparisonOperators)
}
