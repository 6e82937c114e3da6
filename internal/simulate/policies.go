package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// dynamicAdmission is the admission that a cluster configures through its API.
type dynamicAdmission struct {
	// policies is nil if no ValidatingAdmissionPolicy can be run.
	policies *validating.Plugin
	skipped  []skippedCheck
}

// skippedCheck is a webhook or a policy that cannot be run. It implements matching.MatchCriteria.
type skippedCheck struct {
	caveat    Caveat
	resources admissionv1.MatchResources
}

func (c *skippedCheck) GetMatchResources() admissionv1.MatchResources { return c.resources }

func (c *skippedCheck) GetParsedNamespaceSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(cmp.Or(c.resources.NamespaceSelector, &metav1.LabelSelector{}))
}

func (c *skippedCheck) GetParsedObjectSelector() (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(cmp.Or(c.resources.ObjectSelector, &metav1.LabelSelector{}))
}

// runDynamicAdmission runs the ValidatingAdmissionPolicies, and records the checks that match r and cannot be run.
func (s *Simulation) runDynamicAdmission(r *apiRequest) error {
	chain := s.admission
	if r.kind.gvk.Group == admissionv1.GroupName {
		return nil // The API server exempts these too.
	}
	for _, prototype := range dynamicAdmissionTypes {
		s.isReadable(prototype)
	}
	if chain.dynamic == nil {
		dynamic := &dynamicAdmission{skipped: s.listSkippedChecks()}
		if err := s.startPolicies(dynamic); err != nil {
			return fmt.Errorf("starting ValidatingAdmissionPolicy: %w", err)
		}
		chain.dynamic = dynamic
	}
	for i := range chain.dynamic.skipped {
		check := &chain.dynamic.skipped[i]
		if s.caveats.Has(check.caveat) {
			continue
		}
		if matches, _, _, _ := chain.matcher.Matches(r, chain.objects, check); matches {
			s.caveats.Insert(check.caveat)
		}
	}
	if chain.dynamic.policies == nil {
		return nil
	}
	return chain.dynamic.policies.Validate(r.ctx, r, chain.objects)
}

func (s *Simulation) listSkippedChecks() (checks []skippedCheck) {
	addWebhook := func(name string, rules []admissionv1.RuleWithOperations, namespaces, objects *metav1.LabelSelector) {
		resources := admissionv1.MatchResources{NamespaceSelector: namespaces, ObjectSelector: objects}
		for _, rule := range rules {
			resources.ResourceRules = append(resources.ResourceRules, admissionv1.NamedRuleWithOperations{RuleWithOperations: rule})
		}
		if len(rules) > 0 {
			checks = append(checks, skippedCheck{Caveat{WebhookNotRun, name}, resources})
		}
	}
	for _, configuration := range List[*admissionv1.MutatingWebhookConfiguration](s, "") {
		for _, webhook := range configuration.Webhooks {
			addWebhook(webhook.Name, webhook.Rules, webhook.NamespaceSelector, webhook.ObjectSelector)
		}
	}
	for _, configuration := range List[*admissionv1.ValidatingWebhookConfiguration](s, "") {
		for _, webhook := range configuration.Webhooks {
			addWebhook(webhook.Name, webhook.Rules, webhook.NamespaceSelector, webhook.ObjectSelector)
		}
	}
	for _, policy := range List[*admissionv1.MutatingAdmissionPolicy](s, "") {
		checks = append(checks, newSkippedPolicy(policy.Name, policy.Spec.MatchConstraints))
	}
	return checks
}

func newSkippedPolicy(name string, constraints *admissionv1.MatchResources) skippedCheck {
	return skippedCheck{Caveat{PolicyNotRun, name}, *cmp.Or(constraints, &admissionv1.MatchResources{})}
}

// dependsOnUser matches the CEL variables that differ by who sends a request, which the simulation does not know.
var dependsOnUser = regexp.MustCompile(`\b(authorizer|userInfo)\b`)

// startPolicies gives upstream's plugin a copy of the policies and their parameters, which it reads on its own goroutines.
func (s *Simulation) startPolicies(dynamic *dynamicAdmission) error {
	parameters := policyParameters{mapper: meta.NewDefaultRESTMapper(nil), listKinds: map[schema.GroupVersionResource]string{}, custom: map[schema.GroupVersionResource][]sandbox.Object{}}
	bindings := List[*admissionv1.ValidatingAdmissionPolicyBinding](s, "")
	var objects []runtime.Object
	for _, policy := range List[*admissionv1.ValidatingAdmissionPolicy](s, "") {
		switch {
		case !slices.ContainsFunc(bindings, func(b *admissionv1.ValidatingAdmissionPolicyBinding) bool {
			return b.Spec.PolicyName == policy.Name && slices.Contains(b.Spec.ValidationActions, admissionv1.Deny)
		}):
		case dependsOnUser.MatchString(policy.Spec.String()) || s.readParameters(policy.Spec.ParamKind, &parameters) != nil:
			dynamic.skipped = append(dynamic.skipped, newSkippedPolicy(policy.Name, policy.Spec.MatchConstraints))
		default:
			objects = append(objects, policy)
		}
	}
	if len(objects) == 0 {
		return nil
	}
	for _, binding := range bindings {
		objects = append(objects, binding)
	}
	client := fake.NewSimpleClientset(append(objects, parameters.typed...)...) // NewClientset takes 100 ms to load schemas.
	factory := informers.NewSharedInformerFactory(client, 0)
	addInformer(factory, &v1.Namespace{}, s.kinds.getByType(&v1.Namespace{}).store)
	plugin, err := validating.NewPlugin(nil)
	if err != nil {
		return err
	}
	customClient := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), parameters.listKinds)
	for resource, items := range parameters.custom {
		for _, item := range items {
			err = errors.Join(err, customClient.Tracker().Create(resource, item, item.GetNamespace()))
		}
	}
	initializer.New(client, customClient, factory, authorizerfactory.NewAlwaysDenyAuthorizer(), utilfeature.DefaultFeatureGate, nil, s.ctx.Done(), parameters.mapper).Initialize(plugin)
	dynamic.policies = plugin
	err = errors.Join(err, plugin.ValidateInitialization())
	factory.Start(s.ctx.Done())
	return err
}

// policyParameters are the objects that policies take as parameters.
type policyParameters struct {
	mapper    *meta.DefaultRESTMapper
	listKinds map[schema.GroupVersionResource]string
	typed     []runtime.Object
	custom    map[schema.GroupVersionResource][]sandbox.Object
}

func (s *Simulation) readParameters(reference *admissionv1.ParamKind, into *policyParameters) error {
	if reference == nil {
		return nil
	}
	gvk := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	if s.cluster.Source == nil || gvk.Kind == "Secret" {
		return fmt.Errorf("%s is not read", gvk.Kind)
	}
	mapper, err := s.cluster.Source.ToRESTMapper()
	if err != nil {
		return err
	}
	mapping, err := mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil || into.listKinds[mapping.Resource] != "" {
		return err
	}
	objects, err := s.cluster.Source.List(s.ctx, gvk, cluster.Filter{})
	if err != nil {
		return err
	}
	into.mapper.AddSpecific(gvk, mapping.Resource, mapping.Resource, mapping.Scope)
	into.listKinds[mapping.Resource] = gvk.Kind + "List"
	for _, object := range objects {
		if _, isCustom := object.(*unstructured.Unstructured); isCustom {
			into.custom[mapping.Resource] = append(into.custom[mapping.Resource], object)
		} else {
			into.typed = append(into.typed, object)
		}
	}
	return nil
}
