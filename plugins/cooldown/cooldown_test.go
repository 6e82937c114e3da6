package cooldown

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestCooldownOf(t *testing.T) {
	type set = map[string]string
	newer, older, scheduled := keys[0], keys[1], time.Unix(1.8e9, 0)
	for name, test := range map[string]struct {
		labels, annotations set
		phase               v1.PodPhase
		want                string
	}{
		"none":                         {nil, nil, v1.PodRunning, "none"},
		"not Running":                  {set{newer: "5m"}, nil, v1.PodPending, "none"},
		"the newer name wins":          {nil, set{newer: "300s", older: "1m"}, v1.PodRunning, "5m0s"},
		"a label wins, under any name": {set{older: "1m"}, set{newer: "5m"}, v1.PodRunning, "1m0s"},
		"as people type":               {nil, set{newer: " 1M30S\n"}, v1.PodRunning, "1m30s"},
		"capped":                       {set{newer: "24h"}, nil, v1.PodRunning, "10m0s capped"},
		"no unit":                      {set{newer: "600"}, set{newer: "5m"}, v1.PodRunning, "invalid"},
		"empty":                        {set{newer: ""}, nil, v1.PodRunning, "invalid"},
		"negative":                     {nil, set{older: "-1s"}, v1.PodRunning, "invalid"},
	} {
		cooldown, ok := cooldownOf(&v1.Pod{
			Labels: test.labels, Annotations: test.annotations,
			Status: v1.PodStatus{Phase: test.phase, Conditions: []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: metav1.NewTime(scheduled)}}},
		}, 10*time.Minute)
		got := cooldown.Until.Sub(scheduled).String()
		switch {
		case !ok:
			got = "none"
		case cooldown.Invalid != "" && cooldown.Until.IsZero():
			got = "invalid"
		case cooldown.Capped:
			got += " capped"
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestArguments(t *testing.T) {
	if limit, base, err := parseArgs(nil); err != nil || limit != 10*time.Minute || base.MinCandidateNodesAbsolute != 100 {
		t.Errorf("the defaults are %s, %+v, %v", limit, base, err)
	}
	if limit, base, err := parseArgs(&runtime.Unknown{Raw: []byte(`{"maxCooldown": "90s", "minCandidateNodesPercentage": 50}`)}); err != nil || limit != 90*time.Second || base.MinCandidateNodesPercentage != 50 {
		t.Errorf("got %s, %+v, %v", limit, base, err)
	}
	for _, bad := range []string{`{"maxCooldown": "-1s"}`, `{"maxCooldown": 600}`, `{"maxColdown": "1m"}`} {
		if _, _, err := parseArgs(&runtime.Unknown{Raw: []byte(bad)}); err == nil || !strings.Contains(err.Error(), Name) {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}
