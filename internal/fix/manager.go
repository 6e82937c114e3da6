package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/sandbox"
)

// findManager returns what would revert a patch of object or conflict with it, or nil. object must be unstripped.
// An operator copies the labels of its custom resource, and Flux and Argo CD install charts, so those come first.
func findManager(object sandbox.Object) *advice.Manager {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		if scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)) {
			return nil // Its labels are those of a template.
		}
		return &advice.Manager{Tool: ref.Kind, Kind: ref.Kind, Namespace: object.GetNamespace(), Name: ref.Name}
	}
	// k3s generates a DaemonSet for each Service of type LoadBalancer.
	if name := labels["svccontroller.k3s.cattle.io/svcname"]; name != "" {
		return &advice.Manager{Tool: "Service", Kind: "Service", Namespace: labels["svccontroller.k3s.cattle.io/svcnamespace"], Name: name}
	}
	for _, flux := range [][2]string{{"HelmRelease", "helm.toolkit.fluxcd.io/"}, {"Kustomization", "kustomize.toolkit.fluxcd.io/"}} {
		if name := labels[flux[1]+"name"]; name != "" {
			return &advice.Manager{Tool: advice.Flux, Kind: flux[0], Namespace: labels[flux[1]+"namespace"], Name: name}
		}
	}
	if application := findArgoApplication(object); application != "" {
		// An Application outside Argo CD's own namespace is written NAMESPACE_NAME.
		namespace, name, hasNamespace := strings.Cut(application, "_")
		if !hasNamespace {
			namespace, name = "", application
		}
		return &advice.Manager{Tool: advice.ArgoCD, Kind: "Application", Namespace: namespace, Name: name}
	}
	if name := annotations["meta.helm.sh/release-name"]; name != "" {
		return &advice.Manager{Tool: advice.Helm, Kind: "release", Namespace: annotations["meta.helm.sh/release-namespace"], Name: name}
	}
	return nil
}

// findArgoApplication reads each of Argo CD's tracking methods, and returns "" if object has none.
func findArgoApplication(object sandbox.Object) string {
	// The annotation is APPLICATION:GROUP/KIND:NAMESPACE/NAME. One that names another object was copied.
	application, id, _ := strings.Cut(object.GetAnnotations()["argocd.argoproj.io/tracking-id"], ":")
	if strings.Contains(id, "/"+cluster.GetKind(object).Kind+":") && strings.HasSuffix(id, "/"+object.GetName()) {
		return application
	}
	// Most charts set the default tracking label too, so it counts only if Argo CD has written the object.
	var instance string
	if slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "argocd-") }) {
		instance = object.GetLabels()["app.kubernetes.io/instance"]
	}
	return cmp.Or(object.GetLabels()["argocd.argoproj.io/instance"], instance)
}

// describeManager returns the sentence that states why object has no command.
func describeManager(object sandbox.Object, manager *advice.Manager) string {
	consequence := "which would revert a patch"
	if manager.Tool == advice.Helm {
		consequence = "whose next upgrade would conflict with a patch"
	}
	return fmt.Sprintf("%s is managed by %s, %s: make the change there.", formatObject(object), manager, consequence)
}
