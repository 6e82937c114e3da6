package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	replay "github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func (e *env) missingRights() (rights []string) {
	e.Helper()
	err := e.tryReplay(func(*replay.Cluster) {})
	lacking, isLacking := errors.AsType[*replay.PermissionError](err)
	if !isLacking {
		check(e, err)
		return nil
	}
	for _, right := range lacking.Missing {
		rights = append(rights, right.String())
	}
	slices.Sort(rights)
	return rights
}

func TestReplayRoleIsJustEnough(t *testing.T) {
	needSandbox(t)
	e := newOwnEnv(t)
	var role rbacv1.ClusterRole
	check(t, yaml.UnmarshalStrict(must(os.ReadFile("../../deploy/replay/clusterrole.yaml"))(t), &role))
	// The later rules are for a pod's own story, and for AKS.
	const schedulersRules = 6
	granted := sets.New[string]()
	for _, rule := range role.Rules[:schedulersRules] {
		for _, resource := range rule.Resources {
			granted.Insert(report.Permission{Verb: strings.Join(rule.Verbs, ","), Resource: resource, Group: rule.APIGroups[0]}.String())
		}
	}
	if minor < 37 {
		granted.Delete("list podgroups.scheduling.k8s.io", "list devicetaintrules.resource.k8s.io")
	}
	equal(t, "what a user without the role lacks", e.missingRights(), sets.List(granted))

	e.grantReplay()
	e.addLikeNodes(1, "cpu=1")
	e.add(pod("placed", "").Node("n000"))
	equal(t, "the node of a placed pod", e.explain("placed").Node, "n000")

	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Equal(rule.Verbs, []string{"get"}) })
	must(e.Client.RbacV1().ClusterRoles().Update(e.ctx, &role, metav1.UpdateOptions{}))(t)
	e.eventually("the right to get pods to be missed", func() (missed bool) {
		check(t, e.tryReplay(func(c *replay.Cluster) {
			_, err := c.Explain(e.ctx, cluster.Namespace, "placed", "")
			missed = strings.Contains(fmt.Sprint(err), "rights that you lack: get pods -n default")
		}))
		return missed
	})
}

func TestReplayReadsTheProfileOfAKS(t *testing.T) {
	needSandbox(t)
	e := newOwnEnv(t)
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: schedulerconfigurations.aks.azure.com}
spec:
  group: aks.azure.com
  scope: Cluster
  names: {plural: schedulerconfigurations, kind: SchedulerConfiguration}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`)
	const configuration = `{"apiVersion": "aks.azure.com/v1alpha1", "kind": "SchedulerConfiguration", "metadata": {"name": "upstream"},
		"spec": {"rawConfig": "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{schedulerName: packing}]"}}`
	e.eventually("the resource", func() bool {
		request := e.Client.Discovery().RESTClient().Post().AbsPath("/apis/aks.azure.com/v1alpha1/schedulerconfigurations")
		return request.SetHeader("Content-Type", "application/json").Body([]byte(configuration)).Do(e.ctx).Error() == nil
	})
	e.grantReplay()
	e.eventually("the profile", func() (read bool) {
		check(t, e.tryReplay(func(c *replay.Cluster) {
			read = c.Assumed.Profile == report.AKSProfile && c.GetCoverage("packing").Covered
		}))
		return read
	})
}

func TestReplayOfAGang(t *testing.T) {
	needSandbox(t)
	e := newOwnEnv(t)
	e.grantReplay()
	e.addLikeNodes(2, "cpu=2")
	e.addGang(3, 0)
	e.addMembers(0, 2, "2", 0)
	if minor < 37 {
		check(t, e.tryReplay(func(c *replay.Cluster) {
			contains(t, strings.Join(c.Assumed.FormatCaveats(), " "), "were not taken into account", "v1alpha")
		}))
		return
	}
	equal(t, "with a member missing", e.explain("member-0").Hold.Plugin, "GangScheduling")

	e.addMembers(2, 1, "2", 0)
	stock := must(e.StartScheduler(e.ctx, cluster.SchedulerOptions{Program: cluster.Program("stock-scheduler"), Args: []string{groupGates()}}))(t)
	var reported, replayed []string
	for i := range 3 {
		member := e.outcome(pod(fmt.Sprint("member-", i), "").Obj())
		explained := e.explain(member.Name)
		equal(t, "the node, with room for two", explained.Node, "")
		equal(t, "the group", []any{explained.Cycle.Group.Result, explained.Cycle.Group.Members}, []any{schema.Unschedulable, 3})
		reported = append(reported, explained.Check.Reported)
		replayed = append(replayed, explained.Check.Replayed)
	}
	// Which member stock tries last depends on the order in which it first heard of them.
	equal(t, "the members' messages", slices.Sorted(slices.Values(replayed)), slices.Sorted(slices.Values(reported)))
	stock.Kill()

	e.addNodes(node("third", "cpu=2"))
	equal(t, "the group, with room for all", e.explain("member-1").Cycle.Group.Result, schema.Success)
}

func TestReplayHonoursDeviceTaintRulesOfEachMinor(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	api := "resource.k8s.io/" + map[int]string{35: "v1alpha3", 36: "v1beta2", 37: "v1"}[min(minor, 37)]
	c := must(cluster.Start(t.Context(), "--feature-gates=DRADeviceTaints=true,DRADeviceTaintRules=true", "--runtime-config="+api+"=true"))(t)
	t.Cleanup(c.Stop)
	e := envOn(t, c)
	e.grantReplay()
	e.addNodes(node("a", "cpu=1"), node("b", "cpu=1"))
	e.apply(deviceClass + devices("a") + devices("b") + deviceClaim("card", "A") + fmt.Sprintf(`
---
{apiVersion: %s, kind: DeviceTaintRule, metadata: {name: broken}, spec: {deviceSelector: {pool: a}, taint: {key: example.invalid/broken, effect: NoSchedule}}}`, api))
	e.add(withDevice(pod("trainer", ""), "card"))
	explained := e.explain("trainer")
	equal(t, "the node, and how many fit", []any{explained.Node, explained.Cycle.Nodes.Feasible}, []any{"b", 1})
}
