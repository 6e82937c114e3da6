package whatif_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
	records "github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// fixture is a cluster.Source in memory. It starts with three nodes of 4 CPUs, a, b and c, each in a zone of its name.
type fixture struct {
	t       *testing.T
	objects []sandbox.Object
	// forbiddenKinds may not be read.
	forbiddenKinds []string
	serverVersion  string
	lastOpened     *cluster.Cluster
}

func newFixture(t *testing.T) *fixture {
	sandboxtest.SkipIfUnpatched(t)
	f := &fixture{t: t, objects: []sandbox.Object{&v1.Namespace{Name: "default"}}}
	for _, name := range []string{"a", "b", "c"} {
		f.objects = append(f.objects, newNode(name, name))
	}
	return f
}

func newNode(name, zone string) *v1.Node {
	return st.MakeNode().Name(name).Label(v1.LabelHostname, name).Label(v1.LabelTopologyZone, zone).
		Capacity(map[v1.ResourceName]string{"cpu": "4", "memory": "16Gi", "pods": "110"}).Obj()
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (f *fixture) Open(ctx context.Context, _ cluster.Options) (*cluster.Cluster, error) {
	box, err := sandbox.New(ctx, sandbox.Options{Level: records.Full, Thorough: true})
	if err != nil {
		return nil, err
	}
	loaded := box.Kinds()
	for _, object := range f.objects {
		if slices.Contains(loaded, cluster.GetKind(object)) {
			box.Apply(object.DeepCopyObject().(sandbox.Object))
		}
	}
	f.lastOpened = &cluster.Cluster{Sandbox: box, Source: f, Assumed: report.Assumptions{
		ServerVersion: f.serverVersion, Version: "1.37", Support: report.Supported, Profile: report.DefaultProfile, Profiles: []string{v1.DefaultSchedulerName},
	}}
	return f.lastOpened, nil
}

func (f *fixture) List(_ context.Context, kind schema.GroupVersionKind, filter cluster.Filter) (objects []sandbox.Object, err error) {
	if slices.Contains(f.forbiddenKinds, kind.Kind) {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: kind.Kind}, "", nil)
	}
	for _, object := range f.objects {
		if cluster.GetKind(object) == kind && (filter.Namespace == "" || object.GetNamespace() == filter.Namespace) {
			objects = append(objects, object.DeepCopyObject().(sandbox.Object))
			objects[len(objects)-1].GetObjectKind().SetGroupVersionKind(kind)
		}
	}
	return objects, nil
}

func (f *fixture) Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (sandbox.Object, error) {
	objects, err := f.List(ctx, kind, cluster.Filter{Namespace: namespace})
	if index := slices.IndexFunc(objects, func(object sandbox.Object) bool { return object.GetName() == name }); index >= 0 {
		return objects[index], nil
	}
	return nil, cmp.Or[error](err, apierrors.NewNotFound(schema.GroupResource{Resource: kind.Kind}, name))
}

// ToRESTMapper also has some kinds of the group example.invalid.
func (*fixture) ToRESTMapper() (meta.RESTMapper, error) {
	custom := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Database", "Rule"} {
		custom.Add(schema.GroupVersionKind{Group: "example.invalid", Version: "v1", Kind: kind}, meta.RESTScopeNamespace)
	}
	for _, kind := range []string{"node.k8s.io/v1 RuntimeClass", "resource.k8s.io/v1 DeviceClass", "apiextensions.k8s.io/v1 CustomResourceDefinition",
		"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration",
		"admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding"} {
		apiVersion, name, _ := strings.Cut(kind, " ")
		custom.Add(schema.FromAPIVersionAndKind(apiVersion, name), meta.RESTScopeRoot)
	}
	return meta.FirstHitRESTMapper{MultiRESTMapper: meta.MultiRESTMapper{custom, builtInMapper}}, nil
}

var builtInMapper = testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)

func (f *fixture) getOptions() whatif.Options {
	return whatif.Options{Source: f, TimeLimit: time.Minute}
}

func (f *fixture) apply(documents ...string) (*report.Fit, error) {
	input := whatif.Input{Filenames: []string{"-"}, Stdin: strings.NewReader(strings.Join(documents, "\n---\n")), Namespace: "default"}
	return whatif.Apply(f.t.Context(), f.getOptions(), input)
}

// load adds objects as they are written.
func (f *fixture) load(manifests string) {
	f.t.Helper()
	f.objects = append(f.objects, must(sandbox.Read(strings.NewReader(manifests)))(f.t)...)
}

// install applies each of documents in turn, and keeps the state that it converges to.
func (f *fixture) install(documents ...string) {
	f.t.Helper()
	for _, document := range documents {
		must(f.apply(document))(f.t)
		loaded, written := f.lastOpened.Kinds(), f.lastOpened.Objects()
		f.objects = append(slices.DeleteFunc(f.objects, func(object sandbox.Object) bool {
			return slices.Contains(loaded, cluster.GetKind(object)) || slices.ContainsFunc(written, func(other sandbox.Object) bool {
				return cluster.GetKind(other) == cluster.GetKind(object) && other.GetName() == object.GetName()
			})
		}), written...)
	}
}

// edit calls change for each object of type T.
func edit[T sandbox.Object](f *fixture, change func(T)) {
	for i, object := range f.objects {
		if typed, matches := object.DeepCopyObject().(T); matches {
			change(typed)
			f.objects[i] = typed
		}
	}
}

func object(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, strings.ReplaceAll(fields, "; ", "\n"))
}

// podSpec requests cpu, unless that is empty, and has more fields.
func podSpec(cpu, fields string) string {
	resources := ""
	if cpu != "" {
		resources = ", resources: {requests: {cpu: " + cpu + "}}"
	}
	return "{containers: [{name: app, image: app" + resources + "}], " + fields + "}"
}

func pod(name, spec string) string { return object("v1", "Pod", name, "spec: "+spec) }

// workload takes the fields beside the template, each with a comma after it.
func workload(kind, name, fields, spec string) string {
	return object("apps/v1", kind, name, fmt.Sprintf("spec: {%s selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s}}, spec: %s}}", fields, name, spec))
}

func deployment(name string, replicas int, spec string) string {
	return workload("Deployment", name, fmt.Sprintf("replicas: %d,", replicas), spec)
}

func job(fields, cpu string) string {
	return object("batch/v1", "Job", "work", fmt.Sprintf("spec: {%s template: {spec: %s}}", fields, podSpec(cpu, "restartPolicy: Never")))
}

func antiAffinity(app, fields string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}, " + fields + "}]}}"
}

func withNewImage(manifest string) string {
	return strings.Replace(manifest, "image: app", "image: app2", 1)
}

func listUntriedKinds(result report.WhatIf) (kinds []report.CauseKind) {
	for _, untried := range result.Untried {
		kinds = append(kinds, untried.CauseKind)
	}
	return kinds
}
