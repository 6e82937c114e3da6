package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/test/cluster"
)

const (
	chart      = repository + "deploy/helm/schedtrace"
	chartImage = "--set=image.repository=example.invalid/schedtrace,image.tag=test"
)

func runHelm(t *testing.T, kubeconfig string, args ...string) (string, error) {
	t.Helper()
	program, err := exec.LookPath("helm")
	optional(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func renderChart(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return runHelm(t, filepath.Join(t.TempDir(), "none"), append([]string{"template", "second", chart, chartImage}, args...)...)
}

// stockRules are the default scheduler's rights with every feature gate on, as upstream's own test records them.
func stockRules(t *testing.T, version string) (rules []rbacv1.PolicyRule) {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", "k8s.io/kubernetes@"+version)
	download.Dir = t.TempDir() // In the module, it would add to go.sum.
	output, err := download.Output()
	optional(t, err)
	var module struct{ Dir string }
	check(t, json.Unmarshal(output, &module))
	var roles rbacv1.ClusterRoleList
	check(t, yaml.Unmarshal(must(os.ReadFile(module.Dir+"/plugin/pkg/auth/authorizer/rbac/bootstrappolicy/testdata/cluster-roles-featuregates.yaml"))(t), &roles))
	for _, role := range roles.Items {
		if role.Name == "system:kube-scheduler" || role.Name == "system:volume-scheduler" {
			rules = append(rules, role.Rules...)
		}
	}
	return rules
}

// beyond lists the resources, as group/resource, on which rules allow more than others do.
func beyond(rules, others []rbacv1.PolicyRule) (resources []string) {
	_, uncovered := validation.Covers(others, rules)
	for _, rule := range uncovered {
		resources = append(resources, rule.APIGroups[0]+"/"+rule.Resources[0])
	}
	slices.Sort(resources)
	return slices.Compact(resources)
}

func TestChartHasTheRightsOfStock(t *testing.T) {
	// The chart has a Lease of its own, in a Role. No supported scheduler uses the other two.
	unused := []string{"/bindings", "coordination.k8s.io/leases", "extensions/replicasets"}
	// These resources do not exist yet in the minor, so a right to them gives nothing.
	composite := []string{"scheduling.k8s.io/compositepodgroups", "scheduling.k8s.io/compositepodgroups/status"}
	later := map[string][]string{
		"35": slices.Concat([]string{"resource.k8s.io/resourceclaims/binding"}, composite, []string{"scheduling.k8s.io/podgroups", "scheduling.k8s.io/podgroups/status"}),
		"36": composite,
	}
	for version := range strings.FieldsSeq(string(must(os.ReadFile(repository + "patches/versions.txt"))(t))) {
		t.Run(version, func(t *testing.T) {
			var rules []rbacv1.PolicyRule
			rendered := must(renderChart(t, "--set=podGroups=true", "--kube-version="+version+"-gke.1", "--show-only=templates/rbac.yaml"))(t)
			for document := range strings.SplitSeq(rendered, "\n---\n") {
				var role rbacv1.ClusterRole
				check(t, yaml.Unmarshal([]byte(document), &role))
				if role.Kind == "ClusterRole" {
					rules = role.Rules
				}
			}
			stock := stockRules(t, version)
			equal(t, "only stock has", beyond(stock, rules), unused)
			equal(t, "only the chart has", beyond(rules, stock), later[strings.Split(version, ".")[1]])
		})
	}
}

func TestChartNeverStandsForTheDefaultSchedulersLease(t *testing.T) {
	for gates, refused := range map[string]bool{
		"CoordinatedLeaderElection=true":               true,
		"GenericWorkload=true,AllBeta=True":            true,
		"AllBeta=true,CoordinatedLeaderElection=false": false,
		"GenericWorkload=true":                         false,
	} {
		output, err := renderChart(t, `--set-json=extraArgs=["--feature-gates=`+gates+`"]`)
		equal(t, gates, []bool{err != nil, strings.Contains(output, "default scheduler's Lease\n")}, []bool{refused, refused})
	}
}

// limitSystemPriorities is the admission configuration with which GKE guards the system's priority classes.
const limitSystemPriorities = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}]
`

func TestChartPodsAreAdmittedWherePriorityNeedsAQuota(t *testing.T) {
	admission := filepath.Join(t.TempDir(), "admission.yaml")
	check(t, os.WriteFile(admission, []byte(limitSystemPriorities), 0o600))
	e := newOwnEnv(t, "--admission-control-config-file="+admission)
	critical := pod("critical", "").Obj()
	critical.Spec.PriorityClassName = "system-cluster-critical"
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	if _, err := e.pods.Create(e.ctx, critical, dryRun); err == nil || !strings.Contains(err.Error(), "insufficient quota to match these scopes") {
		t.Fatalf("without the chart, the API server says %v", err)
	}

	must(runHelm(t, e.Kubeconfig, "install", "second", chart, chartImage, "--namespace", cluster.Namespace))(t)
	// This is the quota controller's part.
	quotas := e.Client.CoreV1().ResourceQuotas(cluster.Namespace)
	quota := must(quotas.Get(e.ctx, "second", metav1.GetOptions{}))(t)
	quota.Status = v1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: v1.ResourceList{v1.ResourcePods: resource.MustParse("5000")}}
	must(quotas.UpdateStatus(e.ctx, quota, metav1.UpdateOptions{}))(t)
	critical.Spec = must(e.Client.AppsV1().Deployments(cluster.Namespace).Get(e.ctx, "second", metav1.GetOptions{}))(t).Spec.Template.Spec
	e.eventually("the chart's pod to be admitted", func() bool {
		_, err := e.pods.Create(e.ctx, critical, dryRun)
		return err == nil
	})

	for _, needsNone := range []string{"--set=priorityClassName=", "--set=priorityClassName=high", "--namespace=kube-system"} {
		lacks(t, must(renderChart(t, needsNone))(t), "ResourceQuota")
	}
}
