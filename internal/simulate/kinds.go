package simulate

import (
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install" // These register defaults and conversions.
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	"k8s.io/kubernetes/pkg/registry/core/node"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolume"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/resource/deviceclass"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/sandbox"
)

// access is how the objects of a kind are read from the Source, if the sandbox was not loaded with them.
type access int

const (
	// notRead objects do not affect pods. A request for one is validated as a creation.
	notRead access = iota
	readByGet
	// readByList objects are few, and the ClusterRole may only list them.
	readByList
)

// kind is one of client-go's types.
type kind struct {
	prototype sandbox.Object
	access    access
	// strategy is nil for a rare kind, or where upstream's needs clients. Such objects get only defaults and admission.
	strategy rest.RESTCreateUpdateStrategy

	gvk      schema.GroupVersionKind
	resource schema.GroupVersionResource
	// store is the sandbox's, or nil. It has all objects if isLoaded, and otherwise those that were written.
	store    cache.Indexer
	isLoaded bool
}

func listKnownKinds() []kind {
	return []kind{
		{prototype: &v1.Pod{}, access: readByGet, strategy: pod.Strategy},
		{prototype: &v1.ReplicationController{}, access: readByGet, strategy: replicationcontroller.Strategy},
		{prototype: &appsv1.Deployment{}, access: readByGet, strategy: deployment.Strategy},
		{prototype: &appsv1.ReplicaSet{}, access: readByGet, strategy: replicaset.Strategy},
		{prototype: &appsv1.StatefulSet{}, access: readByGet, strategy: statefulset.Strategy},
		{prototype: &appsv1.DaemonSet{}, access: readByGet, strategy: daemonset.Strategy},
		{prototype: &appsv1.ControllerRevision{}, access: readByList},
		{prototype: &batchv1.Job{}, access: readByGet, strategy: job.Strategy},
		{prototype: &batchv1.CronJob{}, access: readByGet, strategy: cronjob.Strategy},
		{prototype: &autoscalingv2.HorizontalPodAutoscaler{}, access: readByList, strategy: horizontalpodautoscaler.Strategy},
		{prototype: &policyv1.PodDisruptionBudget{}, access: readByList, strategy: poddisruptionbudget.Strategy},

		{prototype: &v1.Node{}, access: readByGet, strategy: node.Strategy},
		{prototype: &v1.Namespace{}, access: readByList, strategy: namespace.Strategy},
		{prototype: &v1.Service{}, access: readByList, strategy: service.Strategy},
		{prototype: &v1.PersistentVolume{}, access: readByGet, strategy: persistentvolume.Strategy},
		{prototype: &v1.PersistentVolumeClaim{}, access: readByGet, strategy: persistentvolumeclaim.Strategy},
		{prototype: &storagev1.StorageClass{}, access: readByGet, strategy: storageclass.Strategy},
		{prototype: &resourcev1.ResourceClaim{}, access: readByList},
		{prototype: &resourcev1.ResourceClaimTemplate{}, access: readByList},

		{prototype: &v1.LimitRange{}, access: readByList, strategy: limitrange.Strategy},
		{prototype: &v1.ResourceQuota{}, access: readByList, strategy: resourcequota.Strategy},
		{prototype: &v1.ServiceAccount{}, access: readByList, strategy: serviceaccount.Strategy},
		{prototype: &schedulingv1.PriorityClass{}, access: readByList, strategy: priorityclass.Strategy},
		{prototype: &nodev1.RuntimeClass{}, access: readByList, strategy: runtimeclass.Strategy},
		{prototype: &admissionv1.ValidatingAdmissionPolicy{}, access: readByList},
		{prototype: &admissionv1.ValidatingAdmissionPolicyBinding{}, access: readByList},
		{prototype: &admissionv1.MutatingAdmissionPolicy{}, access: readByList},
		{prototype: &admissionv1.ValidatingWebhookConfiguration{}, access: readByList, strategy: validatingwebhookconfiguration.Strategy},
		{prototype: &admissionv1.MutatingWebhookConfiguration{}, access: readByList, strategy: mutatingwebhookconfiguration.Strategy},

		{prototype: &autoscalingv1.HorizontalPodAutoscaler{}, strategy: horizontalpodautoscaler.Strategy},
		{prototype: &v1.ConfigMap{}, strategy: configmap.Strategy},
		{prototype: &v1.Secret{}, strategy: secret.Strategy},
		{prototype: &networkingv1.Ingress{}, strategy: ingress.Strategy},
		{prototype: &networkingv1.NetworkPolicy{}, strategy: networkpolicy.Strategy},
		{prototype: &networkingv1.IngressClass{}, strategy: ingressclass.Strategy},
		{prototype: &storagev1.CSIDriver{}, strategy: csidriver.Strategy},
		{prototype: &resourcev1.DeviceClass{}, strategy: deviceclass.Strategy},
		{prototype: &rbacv1.Role{}, strategy: role.Strategy},
		{prototype: &rbacv1.RoleBinding{}, strategy: rolebinding.Strategy},
		{prototype: &rbacv1.ClusterRole{}, strategy: clusterrole.Strategy},
		{prototype: &rbacv1.ClusterRoleBinding{}, strategy: clusterrolebinding.Strategy},
	}
}

// kindTable has all of client-go's kinds, and does not change.
type kindTable struct {
	byType     map[reflect.Type]*kind
	byResource map[schema.GroupVersionResource]*kind
}

func newKindTable(box *sandbox.Sandbox) kindTable {
	table := kindTable{byType: map[reflect.Type]*kind{}, byResource: map[schema.GroupVersionResource]*kind{}}
	for _, known := range listKnownKinds() {
		table.byType[reflect.TypeOf(known.prototype)] = &known
	}
	loaded := box.Kinds()
	for _, objectType := range scheme.Scheme.AllKnownTypes() {
		pointerType := reflect.PointerTo(objectType)
		prototype, isObject := reflect.Zero(pointerType).Interface().(sandbox.Object)
		if !isObject {
			continue
		}
		if table.byType[pointerType] == nil {
			table.byType[pointerType] = &kind{prototype: prototype}
		}
		k := table.byType[pointerType]
		k.gvk = cluster.GetKind(prototype)
		k.resource, _ = meta.UnsafeGuessKindToResource(k.gvk) // It is correct for Kubernetes' own kinds.
		k.store = box.Indexer(prototype)
		k.isLoaded = slices.Contains(loaded, k.gvk)
		table.byResource[k.resource] = k
	}
	return table
}

// getByType takes an object of one of client-go's types, or a nil pointer to one.
func (t kindTable) getByType(object runtime.Object) *kind { return t.byType[reflect.TypeOf(object)] }

// getByName returns nil for a kind that client-go does not have.
func (t kindTable) getByName(apiVersion, name string) *kind {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, name))
	return t.byResource[resource]
}

func (k *kind) newObject() sandbox.Object {
	return reflect.New(reflect.TypeOf(k.prototype).Elem()).Interface().(sandbox.Object)
}
