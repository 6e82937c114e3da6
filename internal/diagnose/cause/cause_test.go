package cause

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// newEvidenceOfEachKind returns, by field name, an Evidence for each pointer field, in which only that field is set.
func newEvidenceOfEachKind() map[string]schema.Evidence {
	all := map[string]schema.Evidence{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[schema.Evidence]()) {
		if field.Type.Kind() == reflect.Pointer {
			var evidence schema.Evidence
			reflect.ValueOf(&evidence).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
			all[field.Name] = evidence
		}
	}
	return all
}

func TestEveryKindOfEvidenceHasACauseAndAText(t *testing.T) {
	all := newEvidenceOfEachKind()
	if len(all) == 0 {
		t.Fatal("schema.Evidence has no pointer field")
	}
	for name, evidence := range all {
		if reason := getReason(evidence); reason.Kind == "" {
			t.Errorf("getReason has no case for Evidence.%s: return a Reason, or detail", name)
		} else if reason != detail && NewReasonSet(reason).String() == "" {
			t.Errorf("the kind %s of Evidence.%s has no format", reason.Kind, name)
		}
		if narrate.Fact(evidence) == narrate.Fact(schema.Evidence{}) {
			t.Errorf("otel/narrate has no text for Evidence.%s", name)
		}
	}
}

func TestEveryKindHasOneFormat(t *testing.T) {
	for _, path := range []string{"cause.go", "reason.go"} {
		source, err := os.ReadFile(path)
		constants := regexp.MustCompile(`Kind = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
		if err != nil || len(constants) == 0 {
			t.Fatalf("%s has no constants: %v", path, err)
		}
		for _, match := range constants {
			kind := Kind(match[1])
			formats := []string{causeFormats[kind], insufficientFormats[kind], constraintFormats[kind]}
			sandboxtest.Equal(t, "the number of formats of "+match[1], len(slices.DeleteFunc(formats, func(f string) bool { return f == "" })), 1)
		}
	}
}

var (
	cpu    = Reason{Kind: InsufficientResource, Name: "cpu"}
	memory = Reason{Kind: InsufficientResource, Name: "memory"}
	cordon = Reason{Kind: Cordon}
)

func TestReasonSetsCompareByContents(t *testing.T) {
	set := NewReasonSet(memory, cordon, cpu, memory)
	if set != NewReasonSet(cpu, memory, cordon) || set == NewReasonSet(cpu, cordon) {
		t.Errorf("%v compares by order, or not by all its elements", set.List())
	}
	sandboxtest.Equal(t, "the text", set.String(), "short of cpu and memory, and blocked by a cordon")
}

func TestParametersAreNotExpanded(t *testing.T) {
	sandboxtest.Equal(t, "the text", Cause{Kind: ReportedUnschedulable, Name: "{detail}", Detail: "100%"}.String(), "rejected by {detail}: 100%")
}

// newCycle returns an attempt that rejected, for each of evidence, the corresponding number of nodeCounts.
func newCycle(nodeCounts []int, evidence ...schema.Evidence) *schema.Cycle {
	c := &schema.Cycle{Result: schema.Unschedulable}
	for i, e := range evidence {
		node := fmt.Sprint("node-", i)
		e.Plugin = fmt.Sprint("plugin-", i)
		c.Nodes.Total += nodeCounts[i]
		c.Causes = append(c.Causes, schema.Cause{Plugin: e.Plugin, Count: nodeCounts[i], Nearest: node})
		c.RejectedNodes = append(c.RejectedNodes, schema.RejectedNode{Node: node, Plugin: e.Plugin, Reasons: []string{"rejected."}, Evidence: []schema.Evidence{e}})
	}
	return c
}

func TestGetForCycle(t *testing.T) {
	insufficientCPU := schema.Evidence{Shortfall: &schema.Shortfall{Resource: "cpu"}}
	cordoned := schema.Evidence{Cordon: &schema.Cordon{}}
	newTaint := func(key string) schema.Evidence {
		return schema.Evidence{Taint: &schema.Taint{Key: key, Effect: "NoSchedule"}}
	}
	mixed := Cause{Kind: MixedRejections, Rejections: NewReasonSet(cpu), OtherRejections: NewReasonSet(cordon)}
	for name, test := range map[string]struct {
		cycle    *schema.Cycle
		expected Cause
	}{
		"no nodes":                    {newCycle(nil), Cause{Kind: NoNodes}},
		"a rare reason is omitted":    {newCycle([]int{9, 1}, insufficientCPU, cordoned), newCause(Rejected, []Reason{cpu})},
		"mostly cpu":                  {newCycle([]int{3, 2}, insufficientCPU, cordoned), mixed},
		"mostly cordons":              {newCycle([]int{2, 3}, insufficientCPU, cordoned), mixed},
		"dedicated nodes are omitted": {newCycle([]int{1, 9}, insufficientCPU, newTaint("gpu")), newCause(Rejected, []Reason{cpu})},
		"a node state taint counts": {
			newCycle([]int{1, 9}, insufficientCPU, newTaint("karpenter.sh/disrupted")),
			newCause(Rejected, []Reason{{Kind: UntoleratedTaint, Name: "karpenter.sh/disrupted:NoSchedule"}}),
		},
		"only detail": {newCycle([]int{1}, schema.Evidence{Note: &schema.Note{}}), newCause(Rejected, []Reason{{PluginRejection, "plugin-0", "rejected"}})},
	} {
		if actual := GetForCycle(test.cycle, nil); actual != test.expected {
			t.Errorf("%s: the cause is %s (%s), expected %s (%s)", name, actual.Kind, actual, test.expected.Kind, test.expected)
		}
	}
}
