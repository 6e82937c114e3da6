package simulate

import (
	"encoding/json"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"

	"github.com/schedtrace/schedtrace/sandbox"
)

// Client returns a client whose requests the simulation serves.
func (s *Simulation) Client() kubernetes.Interface { return s.client }

// newClient returns a client that serves one request at a time, and passes a copy of each.
func (s *Simulation) newClient() *fake.Clientset {
	client := &fake.Clientset{}
	client.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		reply, err := s.serve(action)
		if err != nil || reply == nil {
			return true, nil, err
		}
		return true, reply.DeepCopyObject(), nil
	})
	return client
}

func (s *Simulation) serve(action clienttesting.Action) (runtime.Object, error) {
	k := s.kinds.byResource[action.GetResource()]
	var name string
	switch action := action.(type) {
	case clienttesting.ListActionImpl:
		return s.serveList(k, action)
	case clienttesting.CreateActionImpl:
		object := action.Object.(sandbox.Object)
		object.SetNamespace(action.Namespace)
		return s.createForController(object)
	case clienttesting.UpdateActionImpl:
		name = action.Object.(sandbox.Object).GetName()
	case interface{ GetName() string }:
		name = action.GetName()
	}
	current := s.get(objectKey{k, action.GetNamespace(), name})
	if current == nil {
		return nil, apierrors.NewNotFound(k.resource.GroupResource(), name)
	}
	switch action := action.(type) {
	case clienttesting.UpdateActionImpl:
		return s.serveUpdate(current, action.Object.(sandbox.Object), action.Subresource)
	case clienttesting.PatchActionImpl:
		patched, err := s.applyPatch(current, action.PatchType, action.Patch)
		if err != nil {
			return nil, err
		}
		return s.serveUpdate(current, patched, action.Subresource)
	case clienttesting.DeleteActionImpl:
		s.Delete(current)
		return nil, nil
	}
	return current, nil
}

func (s *Simulation) serveList(k *kind, action clienttesting.ListActionImpl) (runtime.Object, error) {
	var objects []sandbox.Object
	if node, found := action.ListRestrictions.Fields.RequiresExactMatch("spec.nodeName"); found {
		objects = s.listPodsOnNode(node)
	} else {
		objects = s.listInScope(k, action.Namespace)
	}
	items := make([]runtime.Object, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	list, err := scheme.Scheme.New(k.gvk.GroupVersion().WithKind(k.gvk.Kind + "List"))
	if err != nil {
		return nil, err
	}
	return list, meta.SetList(list, items)
}

// serveUpdate ignores resource versions: a controller's listers always have the current object.
func (s *Simulation) serveUpdate(current, desired sandbox.Object, subresource string) (sandbox.Object, error) {
	if pod, isPod := desired.(*v1.Pod); isPod {
		// Controllers change only a pod's metadata and status, and a stripped pod is not valid.
		pod.CreationTimestamp = current.GetCreationTimestamp()
		s.put(pod)
		return pod, nil
	}
	if subresource != "status" {
		return s.update(current, desired)
	}
	updated := s.kinds.getByType(current).newObject()
	fields := reflect.ValueOf(updated).Elem()
	fields.Set(reflect.ValueOf(current).Elem())
	fields.FieldByName("Status").Set(reflect.ValueOf(desired).Elem().FieldByName("Status"))
	updated.SetAnnotations(desired.GetAnnotations())
	s.put(updated)
	s.events[len(s.events)-1].isOwnStatus = cluster.GetKind(updated).Group == appsv1.GroupName
	return updated, nil
}

// applyPatch treats a server-side apply as a strategic merge, which is equal for the status lists that controllers apply.
func (s *Simulation) applyPatch(current sandbox.Object, patchType types.PatchType, patch []byte) (sandbox.Object, error) {
	text, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	switch patchType {
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err == nil {
			text, err = operations.Apply(text)
		}
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, patch)
	default:
		text, err = strategicpatch.StrategicMergePatch(text, patch, current)
	}
	if err != nil {
		return nil, fmt.Errorf("patching %s: %w", current.GetName(), err)
	}
	patched := s.kinds.getByType(current).newObject()
	return patched, json.Unmarshal(text, patched)
}
