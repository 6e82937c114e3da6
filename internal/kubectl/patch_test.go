package kubectl

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
)

func TestAPatchGetsTheShortestExactCommand(t *testing.T) {
	const prefix, template = "kubectl patch deployment/web ", "/spec/template/spec"
	oneCPU := v1.ResourceList{v1.ResourceCPU: resource.MustParse("1")}
	before := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))}}
	before.Spec.Template.Spec = v1.PodSpec{
		NodeSelector:              map[string]string{"pool": "web"},
		Containers:                []v1.Container{{Name: "a", Args: []string{"secret"}}, {Name: "b"}},
		TopologySpreadConstraints: []v1.TopologySpreadConstraint{{TopologyKey: "zone", WhenUnsatisfiable: v1.ScheduleAnyway}, {TopologyKey: "zone", MaxSkew: 1}},
	}
	for _, c := range []struct {
		paths    []string
		edit     func(*appsv1.Deployment, *v1.PodSpec)
		expected string
	}{
		{[]string{"/spec/replicas"}, func(d *appsv1.Deployment, _ *v1.PodSpec) { *d.Spec.Replicas = 2 }, "kubectl scale deployment/web --current-replicas=1 --replicas=2"},
		{[]string{template + "/containers/1/resources/requests"}, func(_ *appsv1.Deployment, spec *v1.PodSpec) { spec.Containers[1].Resources.Requests = oneCPU },
			"kubectl set resources deployment/web -c b --requests=cpu=1"},
		{[]string{template + "/containers/0/resources/requests", template + "/containers/1/resources/requests"}, func(_ *appsv1.Deployment, spec *v1.PodSpec) {
			spec.Containers[0].Resources.Requests, spec.Containers[1].Resources.Requests = oneCPU, oneCPU
		}, prefix + `-p '{"spec":{"template":{"spec":{"containers":[{"name":"a","resources":{"requests":{"cpu":"1"}}},{"name":"b","resources":{"requests":{"cpu":"1"}}}]}}}}'`},
		{[]string{template + "/tolerations/-"}, func(*appsv1.Deployment, *v1.PodSpec) {}, prefix + `--type json -p '[{"op":"add","path":"/spec/template/spec/tolerations/-"}]'`},
		{[]string{template + "/nodeSelector"}, func(_ *appsv1.Deployment, spec *v1.PodSpec) { spec.NodeSelector = nil },
			prefix + `-p '{"spec":{"template":{"spec":{"nodeSelector":{"pool":null}}}}}'`},
		// A merge patch would change the first constraint with that key.
		{[]string{template + "/topologySpreadConstraints/1/maxSkew"}, func(_ *appsv1.Deployment, spec *v1.PodSpec) { spec.TopologySpreadConstraints[1].MaxSkew = 2 },
			prefix + `--type json -p '[{"op":"test","path":"/guard"},{"op":"add","path":"/spec/template/spec/topologySpreadConstraints/1/maxSkew"}]'`},
	} {
		after := before.DeepCopy()
		c.edit(after, &after.Spec.Template.Spec)
		change := Change{Kind: "Deployment", Name: "web", Before: before, After: after, Patch: []advice.Operation{{Op: "test", Path: "/guard"}}}
		for _, path := range c.paths {
			change.Patch = append(change.Patch, advice.Operation{Op: "add", Path: path})
		}
		if actual := FormatChanges([]Change{change}, Target{})[0]; actual != c.expected {
			t.Errorf("got      %s\nexpected %s", actual, c.expected)
		}
	}
}

func TestADeletionAfterAManagedChangeDoesNotRun(t *testing.T) {
	lines := FormatChanges([]Change{{Kind: "StatefulSet", Name: "db", Manager: &advice.Manager{Name: unusualText}}, {Kind: "Pod", Name: "db-0", Delete: true}}, Target{})
	if output := runInShell(t, "echo ran", lines); len(output) > 0 || len(lines) != 2 {
		t.Errorf("the shell printed %q for %q", output, lines)
	}
}
