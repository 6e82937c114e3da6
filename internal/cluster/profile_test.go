package cluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/report"
	. "github.com/schedtrace/schedtrace/sandbox/sandboxtest"
	testcluster "github.com/schedtrace/schedtrace/test/cluster"
)

func TestUnavailablePluginsAndExtendersAreOmitted(t *testing.T) {
	s := newServer(t, node("a", "cpu=1"), withDefaults(testcluster.Pod("web", "example.invalid/licence=1").SchedulerName("second")))
	s.HandleFunc("/extender/", func(http.ResponseWriter, *http.Request) { t.Error("the extender was called") })
	c := s.open(writeConfigFile(t, configHeader+fmt.Sprintf(`
extenders:
- {urlPrefix: "%s/extender?token=secret", filterVerb: filter, managedResources: [{name: example.invalid/licence, ignoredByScheduler: true}]}
profiles:
- schedulerName: second
  plugins:
    multiPoint: {enabled: [{name: Coscheduling}]}
    queueSort: {enabled: [{name: Coscheduling}], disabled: [{name: "*"}]}
    score: {enabled: [{name: Cheapest}]}
  pluginConfig: [{name: Coscheduling, args: {permitWaitingTimeSeconds: 10}}]
`, s.config.Host)))
	Equal(t, "omitted", c.Assumed.Omitted, report.Omitted{Extenders: []string{s.config.Host + "/extender"}, Plugins: []string{"Cheapest", "Coscheduling"}})
	Equal(t, "the node, with the extender's resource ignored", explain(t, c, "web", "").Node, "a")
	Equal(t, "its profile", c.GetCoverage("second"), cluster.Coverage{Covered: true})
	Contains(t, c.GetCoverage(v1.DefaultSchedulerName).Caveat, "default was assumed")
}

func TestCooldownAppliesToAStrippedPod(t *testing.T) {
	young := withDefaults(testcluster.Pod("young", "cpu=1").Node("a").Phase(v1.PodRunning).Annotation("volcano.sh/cooldown-time", "5m"))
	young.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now())}}
	c := newServer(t, node("a", "cpu=1"), young, withDefaults(testcluster.Pod("urgent", "cpu=1").Priority(9))).open(writeConfigFile(t, configHeader+
		"profiles: [{plugins: {multiPoint: {enabled: [{name: CooldownPreemption}], disabled: [{name: DefaultPreemption}]}}}]"))
	explained := explain(t, c, "urgent", "")
	Equal(t, "victims and cooldowns", []int{len(explained.Victims), explained.Cycle.Preemption.CooldownsFound}, []int{0, 1})
}

func TestABadFileIsNamedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                "kind: KubeSchedulerConfiguration",
		"apiVersion: v1\nkind: ConfigMap": "kind: KubeSchedulerConfiguration",
		configHeader + "profile: []":      `unknown field "profile"`,
		configHeader + "profiles: [":      "line 3",
		configHeader + "parallelism: -1":  "parallelism",
		strings.Repeat("#", 1<<20+1):      "over 1 MiB",
		configHeader + "profiles: [{plugins: {filter: {enabled: [{name: ImageLocality}]}}}]": "ImageLocality",
	} {
		_, err := newServer(t).tryOpen(writeConfigFile(t, text))
		Contains(t, fmt.Sprint(err), "scheduler.yaml", cause)
	}
}

func TestOpenShiftsProfile(t *testing.T) {
	open := func(t *testing.T, code int, text string) report.Assumptions {
		t.Helper()
		s := newServer(t)
		s.addDiscovery("config.openshift.io/v1", "schedulers")
		s.setResponse("/api/v1/namespaces/openshift-kube-scheduler/configmaps/config", code, fmt.Sprintf(`{"data": {"config.yaml": %q}}`, text))
		return s.open(cluster.Options{}).Assumed
	}
	t.Run("readable", func(t *testing.T) {
		assumed := open(t, http.StatusOK, configHeader+"profiles: [{schedulerName: packing}]")
		Equal(t, "the profile", []any{assumed.Profile, assumed.Profiles}, []any{report.OpenShiftProfile, []string{"packing"}})
	})
	t.Run("forbidden", func(t *testing.T) {
		Contains(t, fmt.Sprint(open(t, http.StatusForbidden, "").FormatCaveats()), "default profile was assumed", "get configmaps -n openshift-kube-scheduler")
	})
	t.Run("of a later minor", func(t *testing.T) {
		Contains(t, fmt.Sprint(open(t, http.StatusOK, configHeader+"later: true").FormatCaveats()), "default profile was assumed", `unknown field "later"`)
	})
}
