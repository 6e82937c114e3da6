package fix_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// getAdviceByWorkload takes the Pending pods of each workload as a group.
func (f *fixture) getAdviceByWorkload() []advice.Advice {
	all, err := f.newFinder().ForGroups(f.t.Context(), kube.GroupBy(f.Pending(), kube.GetWorkload))
	f.check(err)
	return all
}

func TestTwoGroupsDoNotCountOnTheSameCapacity(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Label("pool", "batch").Taints([]v1.Taint{{Key: "batch", Effect: v1.TaintEffectNoSchedule}}).Obj())
	env.deploy(1, pod("api", "cpu=3").NodeSelector(map[string]string{"pool": "batch"}))
	env.deploy(1, pod("web", "cpu=3").NodeSelector(map[string]string{"pool": "batch"}))
	all := env.getAdviceByWorkload()
	first, second := all[0].Fixes[0], all[1].Fixes[0]
	Equal(t, "the kinds", []advice.Kind{first.Kind, second.Kind}, []advice.Kind{advice.Tolerate, advice.AddNode})
	Equal(t, "the nodes", []string{first.Node, second.Node}, []string{"n1", "n1-new-1"})
	Equal(t, "the number of earlier fixes", []int{len(first.After), len(second.After)}, []int{0, 1})
	Equal(t, "the number of pods that are still Pending", len(env.Pending()), 2)
}

func TestAGroupThatAnEarlierFixSchedulesGetsNoChange(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Unschedulable(true).Obj())
	env.deploy(1, pod("api", "cpu=1"))
	env.deploy(2, pod("web", "cpu=1"))
	second := env.getAdviceByWorkload()[1].Fixes[0]
	Equal(t, "the changes", second.Changes, nil)
	Equal(t, "the node and the counts", fmt.Sprint(second.Node, *second.Together), "n1{2 2 0 0}")
}

func TestAFixForOnePodCoversItsSiblings(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=2").Obj())
	env.deploy(6, pod("web", "cpu=1"))
	subject := env.Pending()[0]
	a, err := env.newFinder().For(t.Context(), subject, env.Attempt(subject.Name))
	env.check(err)
	Equal(t, "the counts", *a.Fixes[0].Together, advice.Together{Pods: 4, Placed: 4, NodesAdded: 2})
}

// Halving the request schedules one more pod, and its rollout then stalls with more Pending pods than before.
func TestALowerRequestThatLeavesPodsPendingIsNoFix(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4500m").Obj())
	env.deploy(16, pod("web", "cpu=1"))
	fixes := env.getAdvice().Fixes
	Equal(t, "the number of fixes", len(fixes), 1)
	Equal(t, "the kind", fixes[0].Kind, advice.AddNode)
}

func TestAnOutrankedDaemonSetPreemptsOnlyPodsThatRunAgain(t *testing.T) {
	for name, c := range map[string]struct {
		replicas      int32
		spareCPU      string
		expectedKinds []advice.Kind
	}{
		"another node has capacity": {4, "cpu=2", []advice.Kind{advice.RaisePriority}},
		"no node has capacity":      {4, "cpu=500m", []advice.Kind{advice.AddNode}},
		"a PDB":                     {4, "cpu=2", nil},
		"an only replica":           {1, "cpu=8", nil},
	} {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.add(node("n1", "cpu=4").Obj())
			env.deploy(c.replicas, pod("api", fmt.Sprint("cpu=", 4/c.replicas)).Priority(1000))
			if name == "a PDB" {
				env.add(&policyv1.PodDisruptionBudget{Namespace: cluster.Namespace, Name: "api", Spec: policyv1.PodDisruptionBudgetSpec{
					MaxUnavailable: new(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "api"}},
				}})
			}
			agent := env.deploy(0, pod("agent", "cpu=200m"))
			env.add(node("n2", c.spareCPU).Obj(), &appsv1.DaemonSet{
				Namespace: agent.Namespace, Name: agent.Name, Spec: appsv1.DaemonSetSpec{Selector: agent.Spec.Selector, Template: agent.Spec.Template},
			})
			var kinds []advice.Kind
			for _, f := range env.getAdvice().Fixes {
				kinds = append(kinds, f.Kind)
				Equal(t, "the restarts", f.Restarts, []advice.Restart{
					{Kind: "DaemonSet", Namespace: cluster.Namespace, Name: "agent", Count: 1}, {Kind: "Deployment", Namespace: cluster.Namespace, Name: "api", Count: 1},
				})
			}
			Equal(t, "the kinds", kinds, c.expectedKinds)
		})
	}
}

func TestAManagedWorkloadGetsADiffAndNoCommand(t *testing.T) {
	helm := map[string]string{"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "apps"}
	tracking := func(id string) map[string]string { return map[string]string{"argocd.argoproj.io/tracking-id": id} }
	instance := map[string]string{"app.kubernetes.io/instance": "shop"}
	for name, c := range map[string]struct {
		metadata metav1.ObjectMeta
		expected *advice.Manager
	}{
		"Helm": {metav1.ObjectMeta{Annotations: helm}, &advice.Manager{Tool: "Helm", Kind: "release", Namespace: "apps", Name: "shop"}},
		"Flux, through Helm": {metav1.ObjectMeta{Annotations: helm, Labels: map[string]string{"helm.toolkit.fluxcd.io/name": "store", "helm.toolkit.fluxcd.io/namespace": "flux"}},
			&advice.Manager{Tool: "Flux", Kind: "HelmRelease", Namespace: "flux", Name: "store"}},
		"Flux": {metav1.ObjectMeta{Labels: map[string]string{"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}},
			&advice.Manager{Tool: "Flux", Kind: "Kustomization", Namespace: "flux", Name: "apps"}},
		"Argo CD":             {metav1.ObjectMeta{Annotations: tracking("team_shop:apps/Deployment:default/web")}, &advice.Manager{Tool: "ArgoCD", Kind: "Application", Namespace: "team", Name: "shop"}},
		"a copied annotation": {metav1.ObjectMeta{Annotations: tracking("shop:apps/Deployment:default/api")}, nil},
		"Argo CD's label": {metav1.ObjectMeta{Labels: instance, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}},
			&advice.Manager{Tool: "ArgoCD", Kind: "Application", Name: "shop"}},
		"that label alone": {metav1.ObjectMeta{Labels: instance}, nil},
		"an operator": {metav1.ObjectMeta{Annotations: helm, OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.invalid/v1", Kind: "Model", Name: "llama", UID: "1", Controller: new(true)}}},
			&advice.Manager{Tool: "Model", Kind: "Model", Namespace: "default", Name: "llama"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			env.add(node("n1", "cpu=4").Obj())
			subject := pod("web", "cpu=5")
			subject.Spec.Containers[0].Env = []v1.EnvVar{{Name: "PASSWORD", Value: secretMarker}}
			d := env.deploy(1, subject).DeepCopy()
			d.Labels, d.Annotations, d.OwnerReferences, d.ManagedFields = c.metadata.Labels, c.metadata.Annotations, c.metadata.OwnerReferences, c.metadata.ManagedFields
			env.Apply(d)
			lower := findLowerRequest(t, env.getAdvice())
			Equal(t, "the manager", lower.ManagedBy, c.expected)
			if c.expected == nil {
				Equal(t, "the commands", lower.Commands, []string{"kubectl set resources deployment/web -n default -c app --requests=cpu=4 --limits=cpu=4"})
				return
			}
			Equal(t, "the commands", lower.Commands, []string{"# Change deployment/web through " + c.expected.String()})
			Equal(t, "the diff", strings.Split(lower.Changes[0].Diff, "\n"), []string{
				"# deployment/web, in spec.template.spec", "  containers:", "  - name: app", "    resources:",
				"      limits:", `-       cpu: "5"`, `+       cpu: "4"`, "      requests:", `-       cpu: "5"`, `+       cpu: "4"`, "",
			})
		})
	}
}

func TestTheChangeToAnOperatorsPodsIsTried(t *testing.T) {
	env := newFixture(t)
	env.add(node("n1", "cpu=4").Obj(), node("n2", "cpu=3").Obj())
	for _, p := range []sandbox.Object{pod("db-1", "cpu=4").Node("n1").Obj(), pod("db-2", "cpu=4").Obj()} {
		p.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "example.invalid/v1", Kind: "Cluster", Name: "db", UID: "db", Controller: new(true)}})
		env.add(p)
	}
	lower := findLowerRequest(t, env.getAdvice())
	Equal(t, "the node", lower.Node, "n2")
	Equal(t, "the commands", lower.Commands, []string{"# Change pod/db-2 through Cluster default/db"})
	Equal(t, "the restarts", lower.Restarts, []advice.Restart{{Kind: "Cluster", Namespace: cluster.Namespace, Name: "db", Count: 1}})
}
