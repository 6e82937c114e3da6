package cluster

import (
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/schedtrace/schedtrace/sandbox"
)

// decoder makes an object from an item of a list. It is not safe for concurrent use.
type decoder func(item []byte) (sandbox.Object, error)

// unmarshaler is what the API's types have. Unmarshal adds to what is there, and keeps none of its argument.
type unmarshaler interface{ Unmarshal([]byte) error }

var (
	metadataOfAny = without[metav1.ObjectMeta]("ManagedFields").
			where("Annotations", func(entry []byte) bool { return string(keyOf(entry)) != v1.LastAppliedConfigAnnotation })
	// All kinds have their metadata in the same field.
	anyObject = without[v1.Namespace]().within("ObjectMeta", metadataOfAny)
	// A cluster has many old ReplicaSets, and only their selectors are read.
	replicaSet = without[appsv1.ReplicaSet]().within("ObjectMeta", metadataOfAny).within("Spec", without[appsv1.ReplicaSetSpec]("Template"))

	nodeButImages = without[v1.Node]().within("ObjectMeta", metadataOfAny).
			within("Status", without[v1.NodeStatus]("Images", "Addresses", "VolumesInUse", "VolumesAttached"))
	nodeStatusField = numberOf(reflect.TypeFor[v1.Node](), "Status")
	imagesField     = numberOf(reflect.TypeFor[v1.NodeStatus](), "Images")
)

// keyOf returns the key of a map's entry, or the type of a condition.
func keyOf(element []byte) []byte { return contentsOf(element, 1) }

// newDecoder adds to stripped the pods that it strips.
func newDecoder(kind schema.GroupVersionKind, keepsAllFields func(*v1.Pod) bool, stripped sets.Set[types.UID]) decoder {
	isReplicaSet := false
	switch kind.Kind {
	case "Pod":
		return newPodDecoder(keepsAllFields, stripped).decode
	case "Node":
		return (&nodeDecoder{images: shared[v1.ContainerImage, *v1.ContainerImage]{}}).decode
	case "ReplicaSet":
		isReplicaSet = true
	}
	var scratch buffer
	return func(item []byte) (sandbox.Object, error) {
		selected := anyObject
		if isReplicaSet && !hasPods(item) {
			selected = replicaSet
		}
		object, err := scheme.Scheme.New(kind)
		if err != nil {
			return nil, err
		}
		return object.(sandbox.Object), scratch.unmarshal(item, selected, object.(unmarshaler))
	}
}

// hasPods reports whether an encoded ReplicaSet has replicas in its spec or its status.
func hasPods(replicaSet []byte) bool {
	// All kinds have spec and status in the same fields, and a ReplicaSet's replicas are the first field of both.
	for _, number := range []protowire.Number{specField, statusField} {
		message := contentsOf(replicaSet, number)
		if first, _, size := protowire.ConsumeTag(message); first == 1 {
			if replicas, _ := protowire.ConsumeVarint(message[size:]); replicas > 0 {
				return true
			}
		}
	}
	return false
}

// buffer holds the selected part of one message at a time.
type buffer []byte

func (b *buffer) fill(message []byte, selected *selection) (err error) {
	*b, err = selected.appendTo((*b)[:0], message)
	return err
}

func (b *buffer) unmarshal(message []byte, selected *selection, into unmarshaler) error {
	if err := b.fill(message, selected); err != nil {
		return err
	}
	return into.Unmarshal(*b)
}

// shared decodes equal messages once. Their values then share all strings, slices and maps.
type shared[T any, P interface {
	*T
	unmarshaler
}] map[string]*T

func (s shared[T, P]) decode(message []byte) (*T, error) {
	if known := s[string(message)]; known != nil {
		return known, nil
	}
	value := new(T)
	if err := P(value).Unmarshal(message); err != nil {
		return nil, err
	}
	s[string(message)] = value
	return value, nil
}

func (s shared[T, P]) decodePart(message []byte, selected *selection, scratch *buffer) (*T, error) {
	if err := scratch.fill(message, selected); err != nil {
		return nil, err
	}
	return s.decode(*scratch)
}

// nodeDecoder shares the names of images, which are most of a node.
type nodeDecoder struct {
	scratch buffer
	images  shared[v1.ContainerImage, *v1.ContainerImage]
}

func (d *nodeDecoder) decode(item []byte) (sandbox.Object, error) {
	node := &v1.Node{}
	if err := d.scratch.unmarshal(item, nodeButImages, node); err != nil {
		return nil, err
	}
	for status := contentsOf(item, nodeStatusField); len(status) > 0; {
		f, err := firstField(status)
		if err != nil {
			return nil, err
		}
		status = status[f.size:]
		if f.number == imagesField {
			image, err := d.images.decode(f.contents)
			if err != nil {
				return nil, err
			}
			node.Status.Images = append(node.Status.Images, *image)
		}
	}
	return node, nil
}
