package whatif

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/sandbox"
)

var definitionKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// podFields are the fields that configure pods, scale a workload or install other manifests, with the greatest depth
// below spec at which each counts. Deeper ones are mostly the patterns of policies.
var podFields = map[string]int{
	"containers": 3, "image": 3, "replicas": 3, "instances": 2, "nodeSelector": 3, "tolerations": 3, "podTemplate": 2, "jobTemplate": 2,
	"affinity": 2, "requests": 2, "scaleTargetRef": 1, "chart": 1, "chartRef": 1, "sourceRef": 1, "repoURL": 2,
}

// checkCustomResources validates the custom resources in documents. It returns TYPE/NAME of those that are new or
// changed, and may create pods.
func (s *session) checkCustomResources(documents []document) (unchecked []string, err error) {
	documents = slices.DeleteFunc(slices.Clone(documents), func(d document) bool { return d.object != nil })
	for _, group := range kube.GroupBy(documents, func(d document) schema.GroupVersionKind { return d.written.GroupVersionKind() }) {
		kind := group[0].written.GroupVersionKind()
		if kind.Group == definitionKind.Group || kind.Group == "apiregistration.k8s.io" {
			continue
		}
		definition := s.getDefinition(kind, documents)
		mayCreatePods := s.ownsWorkloads(kind) || definition != nil && definesPodFields(definition)
		for _, d := range group {
			object, _ := s.options.Source.Get(s.ctx, kind, d.written.GetNamespace(), d.written.GetName()) // One that cannot be read counts as new.
			current, _ := object.(*unstructured.Unstructured)
			if definition != nil {
				if err := s.ValidateCustomResource(definition, current, mergeCustomResource(d, current)); err != nil {
					return nil, d.wrapError(err)
				}
			}
			isChanged := current == nil || !kube.IsEqual(d.written.Object["spec"], current.Object["spec"])
			if isChanged && (mayCreatePods || hasPodField(d.written.Object["spec"], 1, listChildren)) {
				unchecked = append(unchecked, d.getWorkload().String())
			}
		}
	}
	return unchecked, nil
}

// ownsWorkloads reports whether an object of kind owns a pod or a workload in the cluster.
func (s *session) ownsWorkloads(kind schema.GroupVersionKind) bool {
	isOwned := func(object sandbox.Object) bool {
		return object != nil && slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.Kind == kind.Kind && schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group == kind.Group
		})
	}
	owners := sets.New[simulate.Owner]()
	for _, pod := range sandbox.List[*v1.Pod](s.Cluster().Sandbox) {
		if isOwned(pod) {
			return true
		}
		owners.Insert(s.GetOwner(pod))
	}
	return slices.ContainsFunc(owners.UnsortedList(), func(owner simulate.Owner) bool { return isOwned(s.GetWorkload(owner)) })
}

// getDefinition returns the CustomResourceDefinition of kind from documents or from the cluster, or nil.
func (s *session) getDefinition(kind schema.GroupVersionKind, documents []document) *unstructured.Unstructured {
	if definition := findDefinition(documents, kind); definition != nil {
		return definition
	}
	mapper, _ := s.options.Source.ToRESTMapper() // setNamespaces has used it for this kind.
	mapping, _ := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	object, err := s.options.Source.Get(s.ctx, definitionKind, "", mapping.Resource.GroupResource().String())
	if err != nil {
		s.notes = append(s.notes, "The schema of "+kind.Kind+" could not be read, so its objects were not validated, and only their own fields show whether they may create pods.")
		return nil
	}
	return object.(*unstructured.Unstructured)
}

// definesPodFields reports whether definition has a scale subresource, or one of podFields.
func definesPodFields(definition *unstructured.Unstructured) bool {
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	list, _ := versions.([]any)
	return slices.ContainsFunc(list, func(version any) bool {
		spec := getField(version, "schema", "openAPIV3Schema", "properties", "spec")
		return getField(version, "subresources", "scale") != nil || hasPodField(spec, 1, listProperties)
	})
}

// hasPodField searches value, which is at depth below spec. getFields returns the named children of a value.
func hasPodField(value any, depth int, getFields func(any) map[string]any) bool {
	for name, child := range getFields(value) {
		isLabelMap := name == "labels" || name == "annotations" || name == "matchLabels"
		if depth <= podFields[name] || depth < 3 && !isLabelMap && hasPodField(child, depth+1, getFields) {
			return true
		}
	}
	return false
}

// listChildren returns the fields of an object, or those of all items of a list.
func listChildren(value any) map[string]any {
	fields, _ := value.(map[string]any)
	if items, isList := value.([]any); isList {
		fields = map[string]any{}
		for _, item := range items {
			maps.Copy(fields, listChildren(item))
		}
	}
	return fields
}

// listProperties is listChildren for an OpenAPI schema.
func listProperties(schema any) map[string]any {
	if items := getField(schema, "items"); items != nil {
		schema = items
	}
	return listChildren(getField(schema, "properties"))
}

func findDefinition(documents []document, kind schema.GroupVersionKind) *unstructured.Unstructured {
	for _, d := range documents {
		if d.written.GroupVersionKind() == definitionKind && getField(d.written.Object, "spec", "group") == kind.Group && getField(d.written.Object, "spec", "names", "kind") == kind.Kind {
			return d.written
		}
	}
	return nil
}

// getField returns nil if value has no field at path.
func getField(value any, path ...string) any {
	object, _ := value.(map[string]any)
	field, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return field
}
