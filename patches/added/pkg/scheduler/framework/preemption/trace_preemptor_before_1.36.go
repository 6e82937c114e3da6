package preemption

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
)

// podPreemptor is a hook.Preemptor.
type podPreemptor struct{ *v1.Pod }

func (p podPreemptor) UID() types.UID           { return p.Pod.UID }
func (p podPreemptor) Priority() int32          { return corev1helpers.PodPriority(p.Pod) }
func (p podPreemptor) Type() string             { return "pod" }
func (p podPreemptor) Pods() map[string]*v1.Pod { return map[string]*v1.Pod{p.Name: p.Pod} }
