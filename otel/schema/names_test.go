package schema_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/schedtrace/schedtrace/otel/schema"
)

func TestNamesTellTheOutcome(t *testing.T) {
	const url = "https://extender.example/v1"
	placed, rejected := Outcome{Result: Success}, Outcome{Result: Unschedulable}
	for want, record := range map[string]Record{
		"schedulingCycle Success ImageLocality":      {Cycle: &Cycle{Outcome: placed, Path: Scored, Decision: &Decision{DecidedBy: "ImageLocality"}}},
		"schedulingCycle Success Extender":           {Cycle: &Cycle{Outcome: placed, Path: Scored, Decision: &Decision{DecidedBy: url}}},
		"schedulingCycle Success nominated":          {Cycle: &Cycle{Outcome: placed, Path: Nominated}},
		"schedulingCycle Unschedulable":              {Cycle: &Cycle{Outcome: rejected}},
		"schedulingCycle Unschedulable NodePorts":    {Cycle: &Cycle{Outcome: rejected, MainPlugin: "NodePorts"}},
		"schedulingCycle Unschedulable Extender":     {Cycle: &Cycle{Outcome: rejected, MainPlugin: url}},
		"schedulingCycle Unschedulable PodGroup":     {Cycle: &Cycle{Outcome: rejected, Group: &Group{TrialNode: "a"}}},
		"schedulingCycle Unschedulable Fit preempts": {Cycle: &Cycle{Outcome: rejected, MainPlugin: "Fit", Preemption: &Preemption{Outcome: PreemptionNominated}}},
		"schedulingCycle Error Extender":             {Cycle: &Cycle{Outcome: Outcome{Result: Error, FailedPhase: Extender}, MainPlugin: "no-scheme:80"}},
		"bindingCycle":                               {Binding: &Binding{Outcome: placed}},
		"bindingCycle Error VolumeBinding":           {Binding: &Binding{Outcome: Outcome{Result: Error, FailedPlugin: "VolumeBinding"}}},
		"held SchedulingGates":                       {Hold: &Hold{Plugin: "SchedulingGates"}},
		"preempted":                                  {Eviction: &Eviction{Result: Evicted}},
		"preempted AlreadyGone":                      {Eviction: &Eviction{Result: EvictionAlreadyGone}},
	} {
		if got := encode(t, record)[0].GetName(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func afterWait(attempt int, queue Queue) Record {
	start := time.Unix(1.8e9, 0)
	return Record{Pod: testPod, Cycle: &Cycle{
		Span: Span{ID: NewSpanID(), Start: start, End: start}, Outcome: Outcome{Result: Unschedulable},
		Attempt: attempt, Queue: queue, Phases: []Phase{{Span: Span{ID: NewSpanID()}, Name: Filter}},
	}}
}

func TestOnlyARealWaitBetweenAttemptsHasASpan(t *testing.T) {
	for _, test := range []struct {
		record Record
		want   []string
	}{
		{afterWait(1, Queue{Wait: 5000, Active: 5000}), nil},
		{afterWait(2, Queue{Wait: 99, Active: 99}), nil},
		{afterWait(2, Queue{Wait: 5000, Parked: 4000, Backoff: 1000, WokenBy: "NodeAdd"}), []string{"waited until NodeAdd"}},
		{afterWait(2, Queue{Wait: 5000, Parked: 1000, Backoff: 4000, WokenBy: "NodeAdd"}), []string{"waited in backoff"}},
		{afterWait(2, Queue{Wait: 5000, Active: 5000}), []string{"waited in the active queue"}},
	} {
		spans := encode(t, test.record)
		var got []string
		for _, wait := range spans[2:] {
			got = append(got, wait.GetName())
			length := time.Duration(wait.GetEndTimeUnixNano() - wait.GetStartTimeUnixNano())
			if len(wait.GetParentSpanId()) > 0 || length != 5*time.Second || wait.GetEndTimeUnixNano() != spans[0].GetStartTimeUnixNano() {
				t.Errorf("not a root of 5 s that ends at its attempt: %v", wait)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%+v gives %q, want %q", test.record.Cycle.Queue, got, test.want)
		}
	}
}

func TestAWaitIsShedButIsNoChild(t *testing.T) {
	record := afterWait(2, Queue{Wait: 5000})
	if whole := Decode(resourceOf(t, Source{}, encode(t, record)))[0]; len(whole.Damage) > 0 {
		t.Errorf("the damage is %q", whole.Damage)
	}
	record.ShedDetails()
	spans := encode(t, record)
	shed := Decode(resourceOf(t, Source{}, spans))[0]
	want := []string{"1 of the 1 child spans of a schedulingCycle were shed, lost or not stored yet"}
	if len(spans) != 1 || !slices.Equal(shed.Damage, want) || shed.Cycles[0].Queue.Wait != 5000 {
		t.Errorf("%d spans are left, and give %+v", len(spans), shed)
	}
}
