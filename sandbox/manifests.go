package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	resourcev1 "k8s.io/kubernetes/pkg/apis/resource/v1"
	storagev1 "k8s.io/kubernetes/pkg/apis/storage/v1"
	"sigs.k8s.io/yaml"
)

// clusterScoped are the kinds that a scheduler reads, and that have no namespace.
var clusterScoped = sets.New("Node", "Namespace", "PersistentVolume", "StorageClass", "CSINode", "CSIDriver", "VolumeAttachment",
	"DeviceClass", "DeviceTaintRule", "ResourceSlice", "PriorityClass")

// Read decodes YAML or JSON documents, such as those of kubectl get -o yaml, and gives the objects the API server's
// defaults. No admission plugin is run.
func Read(manifests io.Reader) (objects []Object, err error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, corev1.RegisterDefaults, resourcev1.RegisterDefaults, storagev1.RegisterDefaults)
	utilruntime.Must(builder.AddToScheme(scheme))
	reader := manifestReader{scheme: scheme, decoder: serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()}

	documents := utilyaml.NewYAMLReader(bufio.NewReader(manifests))
	for number := 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return reader.objects, nil
		}
		if err == nil {
			err = reader.add(document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

type manifestReader struct {
	scheme  *runtime.Scheme
	decoder runtime.Decoder
	objects []Object
}

func (r *manifestReader) add(document []byte) error {
	text, err := yaml.YAMLToJSON(document)
	if err != nil || string(text) == "null" {
		return err // It is damaged, or has only comments.
	}
	decoded, kind, err := r.decoder.Decode(text, nil, nil)
	if err != nil {
		return err
	}
	if list, ok := decoded.(*v1.List); ok {
		for _, item := range list.Items {
			if err := r.add(item.Raw); err != nil {
				return err
			}
		}
		return nil
	}
	object, ok := decoded.(Object)
	if !ok {
		return fmt.Errorf("a %s is no object of a cluster", kind.Kind)
	}
	if object.GetNamespace() == "" && !clusterScoped.Has(kind.Kind) {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	r.scheme.Default(object)
	r.objects = append(r.objects, object)
	return nil
}
