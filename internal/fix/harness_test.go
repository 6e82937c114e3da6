package fix_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/fix"
	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/simulate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/fixcases"
)

var (
	node = cluster.Node
	pod  = cluster.Pod
)

// fixture is a sandbox whose workloads get their pods from a simulation.
type fixture struct {
	*Cluster
	t          testing.TB
	simulation *simulate.Simulation
	// admit stands in for a mutating webhook: it changes each pod that a controller creates.
	admit func(*v1.Pod)
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{Cluster: NewWith(t, sandbox.Options{Level: schema.Full, Thorough: true}), t: t, admit: func(*v1.Pod) {}}
	f.Apply(&v1.Namespace{Name: cluster.Namespace})
	f.simulation = f.newSimulation(nil)
	return f
}

func (f *fixture) newSimulation(source replay.Source) *simulate.Simulation {
	return simulate.New(f.t.Context(), &replay.Cluster{Sandbox: f.Sandbox, Source: source})
}

// newFinder returns a Finder for which all objects so far are the real cluster's.
func (f *fixture) newFinder() fix.Finder { return fix.Finder{Simulation: f.newSimulation(nil)} }

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// add creates or updates each workload, and converges. It stores other objects as they are, with their status.
func (f *fixture) add(objects ...sandbox.Object) {
	f.t.Helper()
	for _, object := range objects {
		_, isPDB := object.(*policyv1.PodDisruptionBudget)
		if kube.GetPodTemplate(object) == nil && !isPDB {
			legacyscheme.Scheme.Default(object)
			object.SetUID(cmp.Or(object.GetUID(), types.UID(replay.GetKind(object).Kind+"-"+object.GetName())))
			f.Apply(object)
			continue
		}
		if template := kube.GetPodTemplate(object); template != nil && template.Spec.Priority != nil {
			class := &schedulingv1.PriorityClass{Name: fmt.Sprint("priority-", *template.Spec.Priority), Value: *template.Spec.Priority}
			template.Spec.PriorityClassName, template.Spec.PreemptionPolicy = class.Name, nil
			f.add(class)
		}
		_, err := f.simulation.Create(object)
		if apierrors.IsAlreadyExists(err) {
			_, err = f.simulation.Update(object)
		}
		f.check(err)
		f.check(f.simulation.Reconcile(f.t.Context()))
		for _, p := range f.Pending() {
			if f.simulation.IsNew(p) {
				// Another simulation would derive the same UID for the successor of a StatefulSet's pod.
				p = p.DeepCopy()
				p.UID += "-admitted"
				f.admit(p)
				f.Apply(p)
				f.simulation.Requeue(p)
			}
		}
		f.check(f.simulation.Converge(f.t.Context()))
	}
}

// forbiddingSource is a Source that has the objects of a sandbox, and refuses requests for forbiddenKind.
type forbiddingSource struct {
	replay.Source
	objects       []sandbox.Object
	forbiddenKind string
}

func (s forbiddingSource) List(_ context.Context, kind runtimeschema.GroupVersionKind, _ replay.Filter) ([]sandbox.Object, error) {
	if kind.Kind == s.forbiddenKind {
		return nil, apierrors.NewForbidden(runtimeschema.GroupResource{Resource: kind.Kind}, "", errors.New("no RBAC permission"))
	}
	return slices.DeleteFunc(slices.Clone(s.objects), func(o sandbox.Object) bool { return replay.GetKind(o) != kind }), nil
}

func (s forbiddingSource) Get(ctx context.Context, kind runtimeschema.GroupVersionKind, _, name string) (sandbox.Object, error) {
	objects, err := s.List(ctx, kind, replay.Filter{})
	if index := slices.IndexFunc(objects, func(o sandbox.Object) bool { return o.GetName() == name }); index >= 0 {
		return objects[index], nil
	}
	return nil, cmp.Or[error](err, apierrors.NewNotFound(runtimeschema.GroupResource{Resource: kind.Kind}, name))
}

// newForbiddenFinder is newFinder for a user who may not read kind.
func (f *fixture) newForbiddenFinder(kind string) fix.Finder {
	return fix.Finder{Simulation: f.newSimulation(forbiddingSource{objects: f.Objects(), forbiddenKind: kind})}
}

func (f *fixture) deploy(replicas int32, p *st.PodWrapper) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.GetNamespace(), Name: p.GetName()}}
	d.Spec.Replicas = &replicas
	d.Spec.Template.Labels = p.Label("app", p.GetName()).GetLabels()
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: p.GetLabels()}
	d.Spec.Template.Spec = p.Spec
	f.add(d)
	return simulate.Get[*appsv1.Deployment](f.simulation, d.Namespace, d.Name)
}

// getAdvice returns the advice for all Pending pods.
func (f *fixture) getAdvice() advice.Advice { return f.getAdviceFrom(f.newFinder()) }

func (f *fixture) getAdviceFrom(finder fix.Finder) advice.Advice {
	f.t.Helper()
	all, err := finder.ForGroups(f.t.Context(), [][]*v1.Pod{f.Pending()})
	f.check(err)
	return all[0]
}

func assertAdvice(t testing.TB, a advice.Advice, expected fixcases.Case) {
	t.Helper()
	var fixes, nextSteps []string
	for _, f := range a.Fixes {
		fixes = append(fixes, f.Node+": "+f.Text)
	}
	for _, next := range a.NextSteps {
		nextSteps = append(nextSteps, next.Text)
	}
	if !slices.EqualFunc(fixes, expected.Fixes, strings.HasPrefix) || !slices.EqualFunc(nextSteps, expected.NextSteps, strings.HasPrefix) {
		t.Errorf("got fixes %q\nand next steps %q;\nexpected %q\nand %q", fixes, nextSteps, expected.Fixes, expected.NextSteps)
	}
}

func findLowerRequest(t testing.TB, a advice.Advice) advice.Fix {
	t.Helper()
	index := slices.IndexFunc(a.Fixes, func(f advice.Fix) bool { return f.Kind == advice.LowerRequest })
	if index < 0 {
		t.Fatalf("no fix lowers a request in %+v", a)
	}
	return a.Fixes[index]
}
