package evidence_test

import (
	"fmt"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// requires takes the expressions of each term.
func requires(terms ...string) string {
	list := sequence(len(terms), func(i int) string { return "{matchExpressions: [" + terms[i] + "]}" })
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + list + "]}}}"
}

func TestNodeAffinity(t *testing.T) {
	run(t, "NodeAffinity", []example{{
		name:    "a selector, and each alternative",
		cluster: []string{node("a", "disk: hdd, cores: '4'")},
		pod:     "nodeSelector: {pool: db}, " + requires("{key: disk, operator: In, values: [ssd, nvme]}, {key: cores, operator: Gt, values: ['2']}", "{key: disk, operator: NotIn, values: [tape, hdd]}"),
		rejected: byNode{"a": {
			"nodeSelector wants pool=db, but the node lacks the label",
			"nodeAffinity term 1 wants disk In (ssd,nvme), but the node has disk=hdd",
			"nodeAffinity term 2 wants disk NotIn (tape,hdd), but the node has disk=hdd",
		}},
	}, {
		name:     "one alternative is enough",
		cluster:  []string{node("a", "disk: nvme")},
		pod:      "nodeSelector: {pool: db}, " + requires("{key: gpu, operator: Exists}", "{key: disk, operator: In, values: [ssd, nvme]}"),
		rejected: byNode{"a": {"nodeSelector wants pool=db, but the node lacks the label"}},
	}, {
		name:     "the profile's affinity",
		config:   "profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}}]}]",
		cluster:  []string{node("a", "")},
		rejected: byNode{"a": {"addedAffinity wants pool Exists, but the node lacks the label"}},
	}, {
		name:     "a thousand hostnames",
		cluster:  []string{node("a", "")},
		pod:      requires("{key: kubernetes.io/hostname, operator: In, values: [" + sequence(1000, func(i int) string { return fmt.Sprint("h", i) }) + "]}"),
		rejected: byNode{"a": {"nodeAffinity wants kubernetes.io/hostname In (h0,h1,h2,h3,h4,h5,h6,h7,h8,h9,990 more), but the node has kubernetes.io/hostname=a"}},
	}, {
		name:       "a selector that contradicts the affinity",
		cluster:    []string{node("a", "zone: a"), node("b", "zone: b")},
		pod:        "nodeSelector: {zone: a}, " + requires("{key: zone, operator: In, values: [b, c]}"),
		futile:     []string{"the required node affinity wants zone In (b,c), which contradicts nodeSelector zone=a"},
		underlying: []string{"the required node affinity wants zone In (b,c), which contradicts nodeSelector zone=a"},
	}, {
		name:       "alternatives that were written as one term",
		cluster:    []string{node("a", "zone: a")},
		pod:        requires("{key: zone, operator: In, values: [a]}, {key: zone, operator: In, values: [b]}"),
		futile:     []string{"the required node affinity wants zone In (a), which contradicts zone In (b)"},
		underlying: []string{"the required node affinity wants zone In (a), which contradicts zone In (b)"},
	}, {
		name:    "a selector that only narrows the affinity",
		cluster: []string{node("a", "zone: a")},
		pod:     "nodeSelector: {zone: a}, " + requires("{key: zone, operator: In, values: [b]}", "{key: zone, operator: In, values: [c, a]}"),
		placed:  true,
	}, {
		name:    "preferences, of which no node meets one",
		cluster: []string{node("a", "disk: ssd"), node("b", "")},
		pod: "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [" +
			"{weight: 5, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}, {weight: 9, preference: {matchExpressions: [{key: dsik, operator: Exists}]}}]}}",
		scored: byNode{"a": {"meets the preference for disk In (ssd) (weight 5)", "misses the preference for dsik Exists (weight 9)"}},
		futile: []string{"the preferred node affinity for dsik Exists has no effect, since no node meets it"},
	}})
}

func TestManyNodeTermsAreCountedAndNotRead(t *testing.T) {
	c := open(t, schema.Top, "")
	terms := each(300, func(i int) string { return fmt.Sprintf("{key: rack, operator: In, values: [r%d]}", i) })
	load(c, append(each(50, func(i int) string { return node(fmt.Sprint("n", i), "") }), pod("subject", "", requires(terms...)))...)
	facts := words(c.Attempt("subject").Cycle.RejectedNodes[0].Evidence, nil)
	sandboxtest.Equal(t, "the last facts", facts[11:], []string{"nodeAffinity term 12 wants rack In (r11), but the node lacks the label", "288 more not recorded"})
}
