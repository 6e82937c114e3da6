package whatif

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Input has the flags of kubectl apply that name manifests.
type Input struct {
	resource.FilenameOptions
	Stdin io.Reader
	// Namespace is for objects that name none. With EnforceNamespace, as by -n, no object may name another.
	Namespace        string
	EnforceNamespace bool
}

// document is one object of a manifest.
type document struct {
	file string
	// written has only the fields that the file sets.
	written *unstructured.Unstructured
	// object is typed and has the API server's defaults. It is nil for a kind that client-go does not have.
	object sandbox.Object
}

func (d document) getWorkload() kube.Workload {
	return kube.Workload{Kind: d.written.GetKind(), Namespace: d.written.GetNamespace(), Name: d.written.GetName() + d.written.GetGenerateName()}
}

// wrapError does not wrap err: whatever the API server's reason, the input is at fault.
func (d document) wrapError(err error) error {
	return fmt.Errorf("%s: %s: %s", d.file, d.getWorkload(), err.Error())
}

// quotedInput matches from where a library's error quotes the input: the document, or the value that it could not parse.
var quotedInput = regexp.MustCompile(`(?s)(?: in '\{|(unknown anchor|invalid map key|unsupported map key|cannot decode)).*`)

// readDocuments fails on the first object that kubectl could not send, or that has too many replicas.
func readDocuments(input Input, source cluster.Source) (documents []document, err error) {
	files := input.FilenameOptions
	files.Filenames = slices.DeleteFunc(slices.Clone(files.Filenames), func(name string) bool { return name == "-" })
	builder := resource.NewLocalBuilder().Unstructured().Flatten().FilenameParam(false, &files)
	if len(files.Filenames) < len(input.Filenames) {
		// The builder would decode only the process's own standard input like this.
		builder.Stream(transform.NewReader(input.Stdin, unicode.BOMOverride(unicode.UTF8.NewDecoder())), "standard input")
	}
	infos, err := builder.Do().Infos()
	if err != nil {
		return nil, errors.New(quotedInput.ReplaceAllString(err.Error(), "$1")) // The quote may have env values.
	}
	if len(infos) == 0 {
		return nil, errors.New("the manifests hold no object")
	}
	podCount := 0
	for _, info := range infos {
		d := document{file: info.Source, written: info.Object.(*unstructured.Unstructured)}
		if !isCreatedByInstall(d.written) {
			continue
		}
		if err := d.decode(); err != nil {
			return nil, d.wrapError(err)
		}
		podCount += countDesiredPods(d.object)
		if err := CheckLimit(podCount); err != nil {
			return nil, d.wrapError(err)
		}
		documents = append(documents, d)
	}
	return documents, setNamespaces(documents, input, source)
}

// helmHookAnnotation lists the events at which Helm creates an object.
const helmHookAnnotation = "helm.sh/hook"

// isCreatedByInstall is false for Helm's test, delete and rollback hooks, which helm template prints too.
func isCreatedByInstall(object metav1.Object) bool {
	events, isHook := object.GetAnnotations()[helmHookAnnotation]
	return !isHook || strings.Contains(strings.ToLower(events), "install") || strings.Contains(strings.ToLower(events), "upgrade")
}

func (d *document) decode() (err error) {
	kind := d.written.GroupVersionKind()
	switch {
	case kind.Version == "":
		return errors.New("it has no apiVersion")
	case d.written.GetName()+d.written.GetGenerateName() == "":
		return errors.New("it has no name")
	case kind.Kind == strings.ToLower(kind.Kind):
		return fmt.Errorf("%s has no kind %q", kind.GroupVersion(), kind.Kind) // Discovery would accept it.
	}
	// An exported object has these fields, and the API server sets them.
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation", "managedFields"} {
		unstructured.RemoveNestedField(d.written.Object, "metadata", field)
	}
	if kind.Kind != "Node" {
		delete(d.written.Object, "status")
	}
	if !scheme.Scheme.Recognizes(kind) {
		return nil
	}
	text, err := d.written.MarshalJSON()
	if err == nil {
		d.object, err = decodeStrictly(text)
	}
	return err
}

// decodeStrictly refuses an unknown field, as kubectl does: a misspelt request would change the result.
func decodeStrictly(text []byte) (sandbox.Object, error) {
	decoded, kind, err := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme.Scheme, scheme.Scheme, json.SerializerOptions{Strict: true}).Decode(text, nil, nil)
	if err != nil {
		return nil, err
	}
	object, isObject := decoded.(sandbox.Object)
	if !isObject {
		return nil, fmt.Errorf("a %s cannot be applied", kind.Kind)
	}
	legacyscheme.Scheme.Default(object)
	return object, nil
}

// setNamespaces also fails for a kind that neither the cluster nor a CustomResourceDefinition in documents has.
func setNamespaces(documents []document, input Input, source cluster.Source) error {
	mapper, err := source.ToRESTMapper()
	if err != nil {
		return err
	}
	isNamespaced := map[schema.GroupVersionKind]bool{}
	for _, d := range documents {
		kind := d.written.GroupVersionKind()
		if _, isKnown := isNamespaced[kind]; !isKnown {
			mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
			switch definition := findDefinition(documents, kind); {
			case err == nil:
				isNamespaced[kind] = mapping.Scope == meta.RESTScopeNamespace
			case !meta.IsNoMatchError(err):
				return err
			case definition == nil:
				return d.wrapError(fmt.Errorf("%w: check its apiVersion, or install its CustomResourceDefinition first", err))
			default:
				isNamespaced[kind] = getField(definition.Object, "spec", "scope") != "Cluster"
			}
		}
		switch namespace := d.written.GetNamespace(); {
		case !isNamespaced[kind]:
			d.written.SetNamespace(metav1.NamespaceNone)
		case namespace == "":
			d.written.SetNamespace(input.Namespace)
		case input.EnforceNamespace && namespace != input.Namespace:
			return d.wrapError(fmt.Errorf("its namespace is %q, but --namespace is %q", namespace, input.Namespace))
		}
		if d.object != nil {
			d.object.SetNamespace(d.written.GetNamespace())
		}
	}
	return nil
}

// countDesiredPods returns how many pods object is to run at once, or 0 for a DaemonSet, whose nodes decide that.
func countDesiredPods(object sandbox.Object) int {
	switch object := object.(type) {
	case *v1.Pod:
		return 1
	case *batchv1.Job:
		return kube.CountDesiredJobPods(object)
	case *batchv1.CronJob:
		return kube.CountDesiredJobPods(&batchv1.Job{Spec: object.Spec.JobTemplate.Spec})
	}
	if replicas := kube.GetReplicas(object); replicas != nil {
		return max(0, int(*replicas))
	}
	return 0
}
