package simulate

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/extendedresourcetoleration"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/podnodeselector"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/security/podsecurity"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/kubernetes/plugin/pkg/admission/storage/storageclass/setdefault"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// admissionPlugin is one of upstream's.
type admissionPlugin struct {
	name     string
	register func(*admission.Plugins)
	// appliesTo, if set, reports whether the plugin runs for a new pod. Such a plugin runs for nothing else.
	appliesTo func(*Simulation, *core.Pod) bool
}

// listAdmissionPlugins returns those that affect pods and their claims, in upstream's order.
func listAdmissionPlugins() []admissionPlugin {
	return []admissionPlugin{
		{lifecycle.PluginName, lifecycle.Register, nil},
		{limitranger.PluginName, limitranger.Register, nil},
		{serviceaccount.PluginName, serviceaccount.Register, (*Simulation).checksServiceAccount},
		{podsecurity.PluginName, podsecurity.Register, nil},
		{podnodeselector.PluginName, podnodeselector.Register, podNodeSelector.isEnabledFor},
		{priority.PluginName, priority.Register, (*Simulation).resolvesPriority},
		{defaulttolerationseconds.PluginName, defaulttolerationseconds.Register, nil},
		{podtolerationrestriction.PluginName, podtolerationrestriction.Register, podTolerationRestriction.isEnabledFor},
		{extendedresourcetoleration.PluginName, extendedresourcetoleration.Register, extendedResourceToleration.isEnabledFor},
		{setdefault.PluginName, setdefault.Register, nil},
		{runtimeclass.PluginName, runtimeclass.Register, (*Simulation).resolvesRuntimeClass},
	}
}

// admissionChain is created by the first request.
type admissionChain struct {
	plugins   []admissionPlugin
	instances []admission.Interface
	objects   admission.ObjectInterfaces
	matcher   *matching.Matcher
	// detected has the optional plugins that were looked for.
	detected map[string]bool
	// dynamic is nil until it is needed, and after a change to a policy or a webhook.
	dynamic *dynamicAdmission
}

func (s *Simulation) getAdmission(namespace string) (*admissionChain, error) {
	if s.admission != nil {
		return s.admission, nil
	}
	var keys []objectKey
	for _, prototype := range append(dynamicAdmissionTypes, &schedulingv1.PriorityClass{}) {
		keys = append(keys, objectKey{kind: s.kinds.getByType(prototype)})
	}
	if namespace != metav1.NamespaceNone {
		keys = append(keys, s.getKey(&v1.LimitRange{Namespace: namespace}), s.getKey(&v1.ResourceQuota{Namespace: namespace}))
	}
	s.reader.prefetch(keys...)

	factory, _ := s.newInformers()
	chain := &admissionChain{
		plugins:  listAdmissionPlugins(),
		objects:  admission.NewObjectInterfacesFromScheme(legacyscheme.Scheme),
		matcher:  matching.NewMatcher(factory.Core().V1().Namespaces().Lister(), s.readClient),
		detected: map[string]bool{},
	}
	version := compatibility.DefaultBuildEffectiveVersion()
	version.SetEmulationVersion(utilfeature.DefaultMutableFeatureGate.EmulationVersion())
	dependencies := initializer.New(s.readClient, nil, factory, nil, utilfeature.DefaultFeatureGate, version, s.ctx.Done(), nil)
	registry := admission.NewPlugins()
	for _, plugin := range chain.plugins {
		plugin.register(registry)
		instance, err := registry.InitPlugin(plugin.name, nil, dependencies)
		if err != nil {
			return nil, fmt.Errorf("creating the admission plugin %s: %w", plugin.name, err)
		}
		chain.instances = append(chain.instances, instance)
	}
	s.admission = chain
	return chain, nil
}

var dynamicAdmissionTypes = []sandbox.Object{
	&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{}, &admissionv1.MutatingAdmissionPolicy{},
	&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfiguration{},
}

// invalidate has the policies and webhooks read again if written is one of them.
func (c *admissionChain) invalidate(written sandbox.Object) {
	if c != nil && cluster.GetKind(written).Group == admissionv1.GroupName {
		c.dynamic = nil
	}
}

// runPlugins calls run for each plugin that handles r, until one returns an error.
func (s *Simulation) runPlugins(r *apiRequest, run func(admission.Interface, admission.ObjectInterfaces) error) error {
	chain, err := s.getAdmission(r.GetNamespace())
	if err != nil {
		return err
	}
	pod, _ := r.GetObject().(*core.Pod)
	isNewPod := pod != nil && r.GetOperation() == admission.Create
	for i, plugin := range chain.plugins {
		if !chain.instances[i].Handles(r.GetOperation()) || plugin.appliesTo != nil && (!isNewPod || !plugin.appliesTo(s, pod)) {
			continue
		}
		if err := run(chain.instances[i], chain.objects); err != nil {
			return err
		}
	}
	return nil
}

func (s *Simulation) runMutatingAdmission(r *apiRequest) error {
	return s.runPlugins(r, func(plugin admission.Interface, objects admission.ObjectInterfaces) error {
		if mutator, mutates := plugin.(admission.MutationInterface); mutates {
			return mutator.Admit(r.ctx, r, objects)
		}
		return nil
	})
}

func (s *Simulation) runValidatingAdmission(r *apiRequest) error {
	err := s.runPlugins(r, func(plugin admission.Interface, objects admission.ObjectInterfaces) error {
		if validator, validates := plugin.(admission.ValidationInterface); validates {
			return validator.Validate(r.ctx, r, objects)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.runDynamicAdmission(r)
}

// isReadable lists the objects of the type of prototype in its namespace, and records a caveat if that is forbidden.
func (s *Simulation) isReadable(prototype sandbox.Object) bool {
	key := s.getKey(prototype)
	_, err := s.reader.list(key.kind, key.namespace)
	s.recordForbidden(key.kind, err)
	return err == nil
}

// checksServiceAccount is true only if the cluster has default ServiceAccounts, which a server without the plugin
// lacks. Their controller is not simulated, so a pod that uses one is not checked.
func (s *Simulation) checksServiceAccount(pod *core.Pod) bool {
	name := pod.Spec.ServiceAccountName
	return name != "" && name != serviceaccount.DefaultServiceAccountName && s.isReadable(&v1.ServiceAccount{Namespace: pod.Namespace}) &&
		Get[*v1.ServiceAccount](s, metav1.NamespaceDefault, serviceaccount.DefaultServiceAccountName) != nil
}

func (s *Simulation) resolvesRuntimeClass(pod *core.Pod) bool {
	return pod.Spec.RuntimeClassName == nil || s.isReadable(&nodev1.RuntimeClass{})
}

// resolvesPriority is false if PriorityClasses may not be read. The priority is then that of a pod of the same class.
func (s *Simulation) resolvesPriority(pod *core.Pod) bool {
	if s.isReadable(&schedulingv1.PriorityClass{}) {
		// Only a server that runs without the plugin has a pod with a priority and no class.
		hasPriorityWithoutClass := func(priority *int32, className string) bool { return ptr.Deref(priority, 0) != 0 && className == "" }
		return !hasPriorityWithoutClass(pod.Spec.Priority, pod.Spec.PriorityClassName) || !slices.ContainsFunc(sandbox.List[*v1.Pod](s.cluster.Sandbox), func(other *v1.Pod) bool {
			return hasPriorityWithoutClass(other.Spec.Priority, other.Spec.PriorityClassName)
		})
	}
	if pod.Spec.Priority == nil && pod.Spec.PriorityClassName != "" {
		pods := sandbox.List[*v1.Pod](s.cluster.Sandbox)
		if i := slices.IndexFunc(pods, func(other *v1.Pod) bool { return other.Spec.PriorityClassName == pod.Spec.PriorityClassName }); i >= 0 {
			pod.Spec.Priority = pods[i].Spec.Priority
			pod.Spec.PreemptionPolicy = (*core.PreemptionPolicy)(pods[i].Spec.PreemptionPolicy)
		}
	}
	return false
}
