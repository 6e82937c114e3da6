package simulate

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateCustomResource checks object against its version's schema in definition, a CustomResourceDefinition, with
// strict field validation as kubectl requests it. current is nil for a new object. It changes object.
func (s *Simulation) ValidateCustomResource(definition, current, object *unstructured.Unstructured) error {
	var typed apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, &typed); err != nil {
		return err
	}
	kind := object.GroupVersionKind()
	index := slices.IndexFunc(typed.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name == kind.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil
	})
	if index < 0 {
		return newValidationError(kind.GroupKind(), object.GetName(), field.ErrorList{field.Invalid(field.NewPath("apiVersion"), object.GetAPIVersion(), "its definition has no schema of that version")})
	}
	var properties apiextensions.JSONSchemaProps
	conversionErr := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(typed.Spec.Versions[index].Schema.OpenAPIV3Schema, &properties, nil)
	structural, structuralErr := structuralschema.NewStructural(&properties)
	validator, _, validatorErr := validation.NewSchemaValidator(&properties)
	if err := cmp.Or(conversionErr, structuralErr, validatorErr); err != nil {
		return err
	}
	var failures field.ErrorList
	for _, path := range pruning.PruneWithOptions(object.Object, structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		failures = append(failures, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structural)
	defaulting.Default(object.Object, structural)
	strategy := customresource.NewStrategy(nil, object.GetNamespace() != "", kind, validator, nil, structural, nil, nil, nil)
	if current == nil {
		object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+"00000"))
		failures = append(failures, strategy.Validate(s.ctx, object)...)
	} else {
		failures = append(failures, strategy.ValidateUpdate(s.ctx, object, current)...)
	}
	if s.hasMutatingWebhook(kind.Group) {
		// The webhook runs before validation, and may set a required field.
		failures = failures.Filter(field.NewErrorTypeMatcher(field.ErrorTypeRequired))
	}
	if !slices.ContainsFunc(failures, func(failure *field.Error) bool { return failure.Field != "<nil>" || failure.BadValue != nil }) {
		return nil // The result notes that the CEL rules were skipped.
	}
	return newValidationError(kind.GroupKind(), object.GetName(), failures)
}

func (s *Simulation) hasMutatingWebhook(group string) bool {
	for _, configuration := range List[*admissionv1.MutatingWebhookConfiguration](s, "") {
		for _, webhook := range configuration.Webhooks {
			if slices.ContainsFunc(webhook.Rules, func(rule admissionv1.RuleWithOperations) bool { return slices.Contains(rule.APIGroups, group) }) {
				s.caveats.Insert(Caveat{WebhookNotRun, webhook.Name})
				return true
			}
		}
	}
	return false
}
