package report_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// getKeys returns the sorted keys of the JSON object for value.
func getKeys(t *testing.T, value any) string {
	t.Helper()
	var object map[string]any
	if encoded, err := json.Marshal(value); err != nil || json.Unmarshal(encoded, &object) != nil {
		t.Fatalf("%T is not a JSON object: %v", value, err)
	}
	return strings.Join(slices.Sorted(maps.Keys(object)), " ")
}

// Scripts depend on these keys, many of which differ from the names of the Go fields.
func TestJSONKeys(t *testing.T) {
	gate, pods, reasons := &schema.Hold{}, []*v1.Pod{{}}, []report.NodeReason{{}}
	for expected, value := range map[string]any{
		"answer apiVersion heldNow holds kind missingRights now pod recordedAnswer source": report.Pod{
			Replay: &schema.Cycle{}, ReplayGate: gate, ActiveGate: gate, Gates: []schema.Hold{{}}, RecordedSummary: "x", MissingPermissions: []report.Permission{{}},
		},
		"answer apiVersion cut groups kind":                         report.Groups{Truncations: []string{"x"}},
		"answer apiVersion groups kind pods status subject":         report.Workload{Diagnosis: &report.Diagnosis{}},
		"cause causeKind count example pods source state workloads": report.Group{Members: pods},
		"ended existing name pending ready wanted":                  report.Revision{Desired: new(1), Terminal: 1, Pods: pods},
		"name standing":             report.NodeResult{},
		"count kind last text time": report.Entry{Outcome: "x"},
		"answer apiVersion holders kind load name passedOver pods resources sentBy": report.Node{
			Consumers: []report.Consumer{{}}, SelectedBy: reasons, SkippedBy: reasons, Namespace: "x",
		},
		"builtOn leftOut profile profileUnread profiles serverVersion support version": report.Assumed{ProfileError: "x", Omitted: report.Omitted{APIs: []string{"x"}}},
	} {
		sandboxtest.Equal(t, fmt.Sprintf("the keys of %T", value), getKeys(t, value), expected)
	}
}

func TestGetDetailedAttempt(t *testing.T) {
	attempt, evidence, replay := &schema.Cycle{Attempt: 2}, &schema.Cycle{Attempt: 1}, &schema.Cycle{}
	for p, expected := range map[*report.Pod]*schema.Cycle{
		{Attempt: attempt}:                                                                 attempt,
		{Attempt: attempt, Evidence: evidence}:                                             evidence,
		{Attempt: attempt, Evidence: evidence, EvidenceOutdated: true}:                     attempt,
		{Attempt: attempt, Evidence: evidence, Replay: replay, Assumed: &report.Assumed{}}: replay,
	} {
		sandboxtest.Equal(t, "the number of the attempt", p.GetDetailedAttempt().Attempt, expected.Attempt)
	}
}

func TestPairScoresSumToTheTotals(t *testing.T) {
	result := report.NodeResult{
		Scores:  &schema.RankedNode{Score: 10, Plugins: []schema.PluginScore{{Plugin: "A", Value: 7}}},
		Against: &schema.RankedNode{Score: 20, Plugins: []schema.PluginScore{{Plugin: "A", Value: 9}}},
	}
	sandboxtest.Equal(t, "pairs", result.PairScores(), []report.ScorePair{{Plugin: "A", Own: 7, Against: 9}, {Plugin: "plugins not recorded", Own: 3, Against: 11}})
}

func TestFormatPermissions(t *testing.T) {
	permissions := []report.Permission{{Verb: "list", Resource: "replicasets", Group: "apps"}, {Verb: "get", Resource: "pods", Namespace: "shop"}}
	sandboxtest.Equal(t, "all", report.FormatPermissions(permissions, 2), "list replicasets.apps, get pods -n shop")
	sandboxtest.Equal(t, "one", report.FormatPermissions(permissions, 1), "list replicasets.apps and 1 more")
}
