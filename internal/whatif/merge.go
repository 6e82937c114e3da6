package whatif

import (
	"encoding/json"
	"errors"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/schedtrace/schedtrace/sandbox"
)

// errMergeFailed replaces the library's errors, which quote list items, env values included.
var errMergeFailed = errors.New("kubectl apply could not merge it with the live object: " +
	"check the file and the last-applied annotation for a list, such as env or ports, with a duplicate or missing name")

// replacedKinds have no spec fields that the API server or a controller sets, apart from defaults.
var replacedKinds = []string{
	"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "CronJob",
	"HorizontalPodAutoscaler", "PodDisruptionBudget", "ResourceQuota", "LimitRange",
}

// merge returns current as it would be after d is applied, by kubectl's three-way merge. Without the last-applied
// annotation, as after Helm, it is not known who set a field of the spec. For replacedKinds the file's spec then
// replaces it, apart from what an autoscaler or kubectl rollout restart has set.
func merge(d document, current sandbox.Object) (sandbox.Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(current)
	if err != nil {
		return nil, err
	}
	written := d.written.DeepCopy().Object
	lastApplied, wasApplied := current.GetAnnotations()[v1.LastAppliedConfigAnnotation]
	if !wasApplied && slices.Contains(replacedKinds, d.written.GetKind()) {
		for _, path := range [][]string{{"spec", "replicas"}, {"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"}} {
			given, _, _ := unstructured.NestedFieldNoCopy(written, path...)
			if value, found, _ := unstructured.NestedFieldNoCopy(fields, path...); found && given == nil {
				_ = unstructured.SetNestedField(written, value, path...) // It fails below a null, which clears the field.
			}
		}
		fields["spec"] = written["spec"]
		delete(written, "spec")
	}
	delete(fields, "status")
	delete(written, "status")
	unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	// What was read as JSON can be written as JSON.
	modified, _ := json.Marshal(written)
	stored, _ := json.Marshal(fields)
	rules, err := strategicpatch.NewPatchMetaFromStruct(current)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(lastApplied), modified, stored, rules, true)
	if err != nil {
		return nil, errMergeFailed
	}
	if stored, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(stored, patch, rules); err != nil {
		return nil, errMergeFailed
	}
	return decodeStrictly(stored)
}

// mergeCustomResource is merge for a kind without a strategic merge. current is nil for a new object.
func mergeCustomResource(d document, current *unstructured.Unstructured) *unstructured.Unstructured {
	merged := d.written.DeepCopy()
	if current == nil {
		return merged
	}
	// Both were read as JSON. With a malformed last-applied annotation, the file replaces the object.
	modified, _ := merged.MarshalJSON()
	stored, _ := current.MarshalJSON()
	if patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(current.GetAnnotations()[v1.LastAppliedConfigAnnotation]), modified, stored); err == nil {
		stored, _ = jsonpatch.MergePatch(stored, patch)
		_ = merged.UnmarshalJSON(stored)
	}
	return merged
}
