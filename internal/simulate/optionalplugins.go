package simulate

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/apis/core"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/plugin/pkg/admission/extendedresourcetoleration"
	"k8s.io/kubernetes/plugin/pkg/admission/podnodeselector"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// maxComparedTemplates bounds the workloads that are read to detect one plugin.
const maxComparedTemplates = 20

// optionalPlugin is an admission plugin that is off by default, and that managed clouds turn on. The API does not
// list the enabled plugins, so it is detected from its effect on existing pods.
type optionalPlugin struct {
	name string
	// providers run the plugin in every cluster.
	providers []provider
	// affects reports whether the plugin could change or refuse a new pod.
	affects func(*Simulation, *core.Pod) bool
	// hasEffect reports whether spec has what the plugin adds to pod.
	hasEffect func(s *Simulation, pod *v1.Pod, spec *v1.PodSpec) bool
}

var extendedResourceToleration = optionalPlugin{
	name:      extendedresourcetoleration.PluginName,
	providers: []provider{eks, gke, aks},
	affects: func(_ *Simulation, pod *core.Pod) bool {
		return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container core.Container) bool {
			for name := range container.Resources.Requests {
				if v1helper.IsExtendedResourceName(v1.ResourceName(name)) {
					return true
				}
			}
			return false
		})
	},
	hasEffect: func(_ *Simulation, pod *v1.Pod, spec *v1.PodSpec) bool {
		return slices.ContainsFunc(spec.Tolerations, func(t v1.Toleration) bool {
			return isNoScheduleForAnyValue(t) && slices.ContainsFunc(kube.GetContainers(&pod.Spec), func(container *v1.Container) bool {
				_, requests := container.Resources.Requests[v1.ResourceName(t.Key)]
				return requests
			})
		})
	},
}

var podNodeSelector = optionalPlugin{
	name:      podnodeselector.PluginName,
	providers: []provider{aks},
	affects:   func(s *Simulation, pod *core.Pod) bool { return len(s.getNamespaceSelector(pod.Namespace)) > 0 },
	hasEffect: func(s *Simulation, pod *v1.Pod, spec *v1.PodSpec) bool {
		if len(spec.NodeSelector) == 0 {
			return false
		}
		selector := s.getNamespaceSelector(pod.Namespace)
		return len(selector) > 0 && selector.AsSelector().Matches(labels.Set(spec.NodeSelector))
	},
}

var podTolerationRestriction = optionalPlugin{
	name:      podtolerationrestriction.PluginName,
	providers: []provider{aks},
	affects:   func(*Simulation, *core.Pod) bool { return true },
	hasEffect: func(_ *Simulation, pod *v1.Pod, spec *v1.PodSpec) bool {
		// The DaemonSet controller adds this toleration too.
		return slices.ContainsFunc(spec.Tolerations, func(t v1.Toleration) bool {
			return t.Key == v1.TaintNodeMemoryPressure && isNoScheduleForAnyValue(t)
		}) && !kube.IsPerNodePod(pod)
	},
}

func isNoScheduleForAnyValue(t v1.Toleration) bool {
	return t.Operator == v1.TolerationOpExists && t.Effect == v1.TaintEffectNoSchedule
}

func (s *Simulation) getNamespaceSelector(name string) (selector labels.Set) {
	if namespace := Get[*v1.Namespace](s, "", name); namespace != nil {
		// The plugin reports a selector that does not parse.
		selector, _ = labels.ConvertSelectorToLabelsMap(namespace.Annotations[podnodeselector.NamespaceNodeSelectors[0]])
	}
	return selector
}

func (p optionalPlugin) isEnabledFor(s *Simulation, pod *core.Pod) bool {
	if !p.affects(s, pod) {
		return false
	}
	isEnabled, isKnown := s.admission.detected[p.name]
	if !isKnown {
		isEnabled = slices.Contains(p.providers, s.detectProvider()) || p.isSeenInPods(s)
		s.admission.detected[p.name] = isEnabled
	}
	if isEnabled {
		s.caveats.Insert(Caveat{PluginDetected, p.name})
	}
	return isEnabled
}

// isSeenInPods reports whether an existing pod has the plugin's effect although its template does not.
func (p optionalPlugin) isSeenInPods(s *Simulation) bool {
	pods := slices.DeleteFunc(sandbox.List[*v1.Pod](s.cluster.Sandbox), func(pod *v1.Pod) bool { return !p.hasEffect(s, pod, &pod.Spec) || s.IsNew(pod) })
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return strings.Compare(string(a.UID), string(b.UID)) })
	compared := sets.New[types.UID]()
	for _, pod := range pods {
		owner := s.GetOwner(pod)
		if owner.Kind == "Pod" || compared.Has(owner.UID) || len(compared) == maxComparedTemplates {
			continue
		}
		compared.Insert(owner.UID)
		if template := s.findSourceTemplate(pod); template != nil && !p.hasEffect(s, pod, &template.Spec) {
			return true
		}
	}
	return false
}

// provider is a managed Kubernetes service.
type provider int

const (
	otherProvider provider = iota
	eks
	gke
	aks
)

func (s *Simulation) detectProvider() provider {
	switch version, nodes := s.cluster.Assumed.ServerVersion, s.cluster.Nodes(); {
	case strings.Contains(version, "-eks-"):
		return eks
	case strings.Contains(version, "-gke."):
		return gke
	case len(nodes) > 0 && nodes[0].Node().Labels["kubernetes.azure.com/cluster"] != "":
		return aks
	}
	return otherProvider
}
