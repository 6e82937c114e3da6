package simulate_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/simulate"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

func TestNewPodsGetWhatAdmissionAddedToExistingOnes(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			f := newFixture(t)
			web := f.create(formatWorkload(kind, "web", "", "cpu: 1"))
			f.restart()
			f.check(f.Try(func() error {
				f.patch(web, newImage)
				Equal(t, "the caveats without additions", f.Caveats(), nil)
				return nil
			}))
			toleration := v1.Toleration{Key: "injected", Operator: v1.TolerationOpExists}
			f.editPods(func(pod *v1.Pod) {
				pod.Labels["mesh"] = "on"
				pod.Spec.NodeSelector = map[string]string{v1.LabelHostname: pod.Spec.NodeName}
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
				pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{Name: "proxy", Image: "proxy", Resources: v1.ResourceRequirements{Requests: v1.ResourceList{"cpu": resource.MustParse("1")}}})
			})
			pod := f.patch(web, newImage).Pods[0]
			Equal(t, "the images", []string{pod.Spec.Containers[0].Image, pod.Spec.Containers[1].Image}, []string{"app2", "proxy"})
			Equal(t, "the label, selector and toleration", []bool{pod.Labels["mesh"] == "on", len(pod.Spec.NodeSelector) == 1, slices.Contains(pod.Spec.Tolerations, toleration)}, []bool{true, true, true})
			Equal(t, "the caveats", f.Caveats(), []simulate.Caveat{{Kind: simulate.AdditionsInherited, Subject: f.GetOwner(web).String()}})
		})
	}
}

func TestAManagedCloudsPluginIsDetectedFromAnotherWorkload(t *testing.T) {
	for _, isSeen := range []bool{false, true} {
		f := newFixture(t)
		f.create(formatWorkload("Deployment", "existing", "", "example.invalid/gpu: 1"))
		f.editPods(func(pod *v1.Pod) {
			if isSeen {
				pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: "example.invalid/gpu", Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoSchedule})
			}
		})
		const taints = "taints: [{key: example.invalid/gpu, effect: NoSchedule}]"
		f.box.Load(formatNode("a", taints) + formatNode("b", taints))
		added := f.create(formatWorkload("Deployment", "added", "", "example.invalid/gpu: 1"))
		Equal(t, fmt.Sprint("the pod has a node, with evidence: ", isSeen), f.listNodes(added)[0] != "", isSeen)
	}
}

var podRule = admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Create}, APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}}

func TestMatchingWebhooksAreNamed(t *testing.T) {
	f := newFixture(t)
	f.box.Apply(&admissionv1.MutatingWebhookConfiguration{Name: "mesh", Webhooks: []admissionv1.MutatingWebhook{
		{Name: "all.example.invalid", Rules: []admissionv1.RuleWithOperations{podRule}},
		{Name: "other.example.invalid", Rules: []admissionv1.RuleWithOperations{podRule}, NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"mesh": "on"}}},
	}})
	f.create(formatWorkload("Deployment", "web", "", "cpu: 1"))
	Equal(t, "the caveats", f.Caveats(), []simulate.Caveat{{Kind: simulate.WebhookNotRun, Subject: "all.example.invalid"}})
}

func TestValidatingAdmissionPolicies(t *testing.T) {
	for expression, c := range map[string]struct {
		missingCount int
		caveats      []simulate.Caveat
	}{
		"'app' in object.metadata.labels":              {},
		"'team' in object.metadata.labels":             {missingCount: 1},
		"namespaceObject.metadata.name != 'default'":   {missingCount: 1},
		"request.userInfo.username == 'administrator'": {caveats: []simulate.Caveat{{Kind: simulate.PolicyNotRun, Subject: "policy"}}},
	} {
		t.Run(expression, func(t *testing.T) {
			f := newFixture(t)
			_, policyErr := f.Create(&admissionv1.ValidatingAdmissionPolicy{Name: "policy", Spec: admissionv1.ValidatingAdmissionPolicySpec{
				MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: podRule}}},
				Validations:      []admissionv1.Validation{{Expression: expression}},
			}})
			_, bindingErr := f.Create(&admissionv1.ValidatingAdmissionPolicyBinding{Name: "binding", Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: "policy", ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			}})
			f.check(errors.Join(policyErr, bindingErr))
			web := f.create(formatWorkload("Deployment", "web", "", "cpu: 1"))
			Equal(t, "the missing pods", f.GetStatus(f.GetOwner(web)).MissingCount(), c.missingCount)
			Equal(t, "the caveats", f.Caveats(), c.caveats)
		})
	}
}

func TestPodSecurityRefusesPodsAndNotTheirWorkload(t *testing.T) {
	f := newFixture(t)
	f.box.Load("{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	status := f.GetStatus(f.GetOwner(f.create(formatWorkload("Deployment", "web", "replicas: 2,", "cpu: 1"))))
	Equal(t, "the missing pods", status.MissingCount(), 2)
	Contains(t, status.CreateFailure.Err.Error(), "PodSecurity")
}
