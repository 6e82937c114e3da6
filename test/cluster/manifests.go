package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// CreateManifests calls CreateObject for each YAML document in manifests, in order, and joins the errors.
// It first replaces each placeholder in replacements with the value after it.
func (c *Cluster) CreateManifests(ctx context.Context, manifests string, replacements ...string) (err error) {
	for document := range strings.SplitSeq(strings.NewReplacer(replacements...).Replace(manifests), "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return err
		}
		err = errors.Join(err, c.CreateObject(ctx, object))
	}
	return err
}

// CreateObject creates object, of a built-in kind, and then writes its status. A namespaced object must have its namespace.
func (c *Cluster) CreateObject(ctx context.Context, object runtime.Object) error {
	desired := &unstructured.Unstructured{}
	if err := scheme.Scheme.Convert(object, desired, nil); err != nil {
		return err
	}
	plural, _ := meta.UnsafeGuessKindToResource(desired.GroupVersionKind())
	resource := dynamic.NewForConfigOrDie(c.Config).Resource(plural).Namespace(desired.GetNamespace())
	// A typed object has the empty fields of the newest minor, which an older server does not know.
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationIgnore}
	if _, isManifest := object.(*unstructured.Unstructured); isManifest {
		options.FieldValidation = metav1.FieldValidationStrict
	}
	created, err := resource.Create(ctx, desired, options)
	if status, _ := desired.Object["status"].(map[string]any); err == nil && len(status) > 0 {
		created.Object["status"] = status
		_, err = resource.UpdateStatus(ctx, created, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("creating %s %s: %w", desired.GetKind(), desired.GetName(), err)
	}
	return nil
}
