package simulate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Create stores a copy of object as the API server would, and returns the result, which is read-only.
// Its errors are the API server's, such as Invalid and Forbidden, without env values and args.
func (s *Simulation) Create(object sandbox.Object) (sandbox.Object, error) {
	s.syncCount++
	created, err := s.create(object.DeepCopyObject().(sandbox.Object))
	if err == nil {
		s.changedDaemonSets.Insert(created.GetUID())
	}
	return created, err
}

// Update is Create for an object that exists. It ignores the resource version and the status of object.
func (s *Simulation) Update(object sandbox.Object) (sandbox.Object, error) {
	current := s.GetCurrent(object)
	if current == nil {
		return nil, apierrors.NewNotFound(s.kinds.getByType(object).resource.GroupResource(), object.GetName())
	}
	s.recordSample(s.GetOwner(current))
	s.changedDaemonSets.Insert(current.GetUID())
	return s.update(current, object.DeepCopyObject().(sandbox.Object))
}

// Patch is Update with a patch of the current version of the object that prototype names.
func (s *Simulation) Patch(prototype sandbox.Object, patchType types.PatchType, patch []byte) (sandbox.Object, error) {
	if current := s.GetCurrent(prototype); current != nil {
		var err error
		if prototype, err = s.applyPatch(current, patchType, patch); err != nil {
			return nil, err
		}
	}
	return s.Update(prototype)
}

// ValidateCreate returns the error that Create would, apart from an existing name and quotas. It changes nothing.
func (s *Simulation) ValidateCreate(object sandbox.Object) error {
	_, _, err := s.admit(nil, object.DeepCopyObject().(sandbox.Object))
	return err
}

// Delete removes object, and has a pod terminate first.
func (s *Simulation) Delete(object sandbox.Object) {
	current := s.get(s.getKey(object))
	pod, isPod := current.(*v1.Pod)
	switch {
	case current == nil || current.GetUID() != object.GetUID():
	case !isPod:
		s.remove(current)
	case pod.DeletionTimestamp != nil:
		s.kubeletQueue = append(s.kubeletQueue, pod)
	default:
		s.recordSample(s.GetOwner(pod))
		delete(s.orderedBatches, s.GetOwner(pod).UID)
		terminating := *pod
		terminating.DeletionTimestamp = &metav1.Time{Time: s.startTime}
		terminating.DeletionGracePeriodSeconds = new(int64(maxJobBackoff.Seconds()))
		s.put(&terminating)
		if pod.Spec.NodeName == "" {
			s.terminate(&terminating)
		}
	}
}

// CreateFailure is the last create request of a workload's controller that was refused.
type CreateFailure struct {
	Err error
	// Object is what was to be created.
	Object sandbox.Object
}

// FormatRefusal omits the name of the object from err, so that the text is the same for all replicas.
func FormatRefusal(err error) string {
	if _, reason, found := strings.Cut(err.Error(), " is forbidden: "); found {
		return reason
	}
	return err.Error()
}

// createForController records a failure under the workload that is being synced.
func (s *Simulation) createForController(object sandbox.Object) (sandbox.Object, error) {
	if s.requestLog != nil {
		*s.requestLog = append(*s.requestLog, object)
		return object, nil
	}
	if pod, isPod := object.(*v1.Pod); isPod {
		s.inheritAdditions(pod)
	}
	created, err := s.create(object)
	if err != nil && !apierrors.IsAlreadyExists(err) && s.scope != nil {
		s.createFailures[s.GetOwner(s.scope).Workload] = &CreateFailure{Err: err, Object: object}
	}
	return created, err
}

func (s *Simulation) create(object sandbox.Object) (sandbox.Object, error) {
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(s.generateName(object))
	}
	key := s.getKey(object)
	// Objects of one sync have one timestamp, since the order of its goroutines is random.
	object.SetCreationTimestamp(metav1.NewTime(s.startTime.Add(time.Duration(s.syncCount))))
	object.SetUID(s.generateUID(key))
	object.SetResourceVersion("")
	created, attributes, err := s.admit(nil, object)
	if err != nil {
		return nil, err
	}
	if key.kind.access != notRead && s.get(key) != nil {
		return nil, apierrors.NewAlreadyExists(key.kind.resource.GroupResource(), key.name)
	}
	if pod, isPod := created.(*v1.Pod); isPod && pod.Spec.NodeName != "" {
		if err := s.checkKubeletAdmission(pod); err != nil {
			return nil, err
		}
	}
	if err := s.chargeQuota(key.kind, attributes); err != nil {
		return nil, err
	}
	setUndoably(s, s.createdUIDs, created.GetUID(), true)
	s.store(created)
	return created, nil
}

func (s *Simulation) update(current, desired sandbox.Object) (sandbox.Object, error) {
	desired.SetResourceVersion(current.GetResourceVersion())
	desired.SetUID(current.GetUID())
	updated, attributes, err := s.admit(current, desired)
	if err == nil {
		err = s.chargeQuota(s.kinds.getByType(desired), attributes)
	}
	if err != nil {
		return nil, err
	}
	s.store(updated)
	return updated, nil
}

// store puts an admitted object, with what controllers that are not simulated would do to it at once.
func (s *Simulation) store(object sandbox.Object) {
	switch object := object.(type) {
	case *v1.Node:
		syncCordonTaint(object)
	case *v1.ResourceQuota:
		object.Status = v1.ResourceQuotaStatus{} // listQuotas computes it.
	}
	s.admission.invalidate(object)
	s.put(object)
}

// Cordon marks node, which the simulation owns from then on, as unschedulable.
func (s *Simulation) Cordon(node *v1.Node) {
	node.Spec.Unschedulable = true
	s.store(node)
}

// syncCordonTaint stands in for the node lifecycle controller, which cannot run without kubelets.
func syncCordonTaint(node *v1.Node) {
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeUnschedulable })
	if node.Spec.Unschedulable {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule})
	}
}

// apiRequest is a create or an update, in the internal types that admission and validation take.
type apiRequest struct {
	admission.Attributes
	ctx  context.Context
	kind *kind
}

// newRequest takes ownership of object. It takes nil for the current version of a new object.
func (s *Simulation) newRequest(current, object sandbox.Object) (*apiRequest, error) {
	key := s.getKey(object)
	legacyscheme.Scheme.Default(object)
	internal, err := legacyscheme.Scheme.UnsafeConvertToVersion(object, runtime.InternalGroupVersioner)
	if err != nil {
		return nil, err
	}
	var old, options runtime.Object = nil, &metav1.CreateOptions{}
	operation := admission.Create
	if current != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{}
		if old, err = legacyscheme.Scheme.ConvertToVersion(current, runtime.InternalGroupVersioner); err != nil {
			return nil, err
		}
	}
	resource := key.kind.resource
	info := &request.RequestInfo{IsResourceRequest: true, APIGroup: resource.Group, APIVersion: resource.Version, Resource: resource.Resource}
	return &apiRequest{
		Attributes: admission.NewAttributesRecord(internal, old, key.kind.gvk, key.namespace, key.name, resource, "", operation, options, false, &user.DefaultInfo{}),
		ctx:        request.WithRequestInfo(request.WithNamespace(s.ctx, key.namespace), info),
		kind:       key.kind,
	}, nil
}

// getResult returns the object of r in its versioned type.
func (r *apiRequest) getResult() (sandbox.Object, error) {
	result := r.kind.newObject()
	return result, legacyscheme.Scheme.Convert(r.GetObject(), result, nil)
}

// admit runs the API server's steps in its order: defaults, mutating admission, validation, validating admission.
func (s *Simulation) admit(current, object sandbox.Object) (sandbox.Object, admission.Attributes, error) {
	if !legacyscheme.Scheme.Recognizes(s.kinds.getByType(object).gvk) {
		return object, nil, nil
	}
	r, err := s.newRequest(current, object)
	if err != nil {
		return nil, nil, err
	}
	for _, step := range []func(*apiRequest) error{s.runMutatingAdmission, runStrategy, s.runValidatingAdmission} {
		if err := step(r); err != nil {
			return nil, nil, err
		}
	}
	result, err := r.getResult()
	return result, r.Attributes, err
}

// generateName has a counter where the API server has five random characters.
func (s *Simulation) generateName(object sandbox.Object) string {
	key := s.getKey(object)
	prefix := fmt.Sprintf("%.*s", names.MaxGeneratedNameLength, object.GetGenerateName())
	counter := objectKey{key.kind, key.namespace, prefix + "/"}
	format := func(count int) string { return fmt.Sprintf("%05d", count) }
	if pod, isPod := object.(*v1.Pod); isPod && kube.GetControllerKind(pod) == appsv1.SchemeGroupVersion.String()+" DaemonSet" {
		// The controller creates pods for different nodes concurrently.
		node, _ := daemonutil.GetTargetNodeName(pod)
		counter.name += node
		format = func(count int) string { return string(sandbox.DeriveUID(node + "/" + strconv.Itoa(count))[:5]) }
	}
	for {
		key.name = prefix + format(s.nameCounts[counter])
		setUndoably(s, s.nameCounts, counter, s.nameCounts[counter]+1)
		if getStored(key) == nil {
			return key.name
		}
	}
}

// generateUID returns a UID that is the same in every run, and differs from that of an earlier object of the name.
func (s *Simulation) generateUID(key objectKey) types.UID {
	for count := 0; ; count++ {
		uid := sandbox.DeriveUID(key.kind.gvk.Kind + "/" + key.namespace + "/" + key.name + "/" + strconv.Itoa(count))
		if _, isUsed := s.createdUIDs[uid]; !isUsed {
			return uid
		}
	}
}
