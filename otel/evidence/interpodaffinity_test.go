package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/component-base/featuregate"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

const (
	host          = "kubernetes.io/hostname"
	noOnePod      = "the required pod affinity needs one pod that matches all its terms, and none can match both app=db and app=cache"
	twoNamespaces = "the required pod affinity needs one pod that matches all its terms, and none can match both namespace one and namespace two"
)

func term(key, labels, more string) string {
	return fields("topologyKey: "+key, "labelSelector: {matchLabels: {"+labels+"}}", more)
}

func affinity(kind string, terms ...string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [" + strings.Join(terms, ", ") + "]}}"
}

func TestInterPodAffinity(t *testing.T) {
	run(t, "InterPodAffinity", []example{{
		name:    "two terms that two pods match",
		cluster: []string{node("n1", "zone: a"), pod("db", "labels: {app: db}", "nodeName: n1"), pod("cache", "labels: {app: cache}", "nodeName: n1")},
		pod:     affinity("podAffinity", term("zone", "app: db", ""), term("zone", "app: cache", "")),
		rejected: byNode{"n1": {
			"this pod's affinity wants a pod matching app=db (namespace default) in the same zone, but only a pod that matches all 2 terms counts, and a has none: default/db matches this term, but not all",
			"this pod's affinity wants a pod matching app=cache (namespace default) in the same zone, but only a pod that matches all 2 terms counts, and a has none: default/cache matches this term, but not all",
		}},
		futile:     []string{noOnePod},
		underlying: []string{noOnePod},
	}, {
		name:    "two terms that one pod matches",
		cluster: []string{node("n1", "zone: a"), pod("db", "labels: {app: db, tier: data}", "nodeName: n1")},
		pod:     affinity("podAffinity", term("zone", "app: db", ""), term("zone", "tier: data", "")),
		placed:  true,
	}, {
		name:    "two terms on the fast path",
		gates:   []featuregate.Feature{"InterPodAffinityHostnameFastPath"},
		cluster: []string{node("n1", ""), pod("db", "labels: {app: db}", "nodeName: n1")},
		pod:     affinity("podAffinity", term(host, "app: db", ""), term(host, "tier: data", "")),
		rejected: byNode{"n1": {
			"this pod's affinity wants a pod matching app=db (namespace default) in the same kubernetes.io/hostname, but only a pod that matches all 2 terms counts, and n1 has none: default/db matches this term, but not all",
			"this pod's affinity wants a pod matching tier=data (namespace default) in the same kubernetes.io/hostname, but only a pod that matches all 2 terms counts, and n1 has none",
		}},
	}, {
		name:     "anti-affinity on the fast path",
		gates:    []featuregate.Feature{"InterPodAffinityHostnameFastPath"},
		cluster:  []string{node("n1", ""), pod("db", "labels: {app: db}", "nodeName: n1")},
		pod:      affinity("podAntiAffinity", term(host, "app: web", ""), term(host, "app: db", "")),
		rejected: byNode{"n1": {"this pod's anti-affinity to app=db (namespace default) meets default/db in kubernetes.io/hostname=n1"}},
	}, {
		name:    "the wanted pod is in another namespace",
		cluster: []string{node("n1", "zone: a"), node("n2", "zone: a"), node("n3", ""), pod("db", "namespace: data, labels: {app: db}", "nodeName: n2")},
		pod:     affinity("podAffinity", term("zone", "app: db", "")),
		rejected: byNode{
			"n1": {"this pod's affinity wants a pod matching app=db (namespace default) in the same zone, and a has none: data/db is in another namespace"},
			"n3": {"this pod's affinity wants a pod matching app=db (namespace default) in the same zone, and the node lacks that label"},
		},
	}, {
		name:       "terms for two namespaces",
		cluster:    []string{node("n1", "zone: a")},
		pod:        affinity("podAffinity", term("zone", "app: db", "namespaces: [one]"), term("zone", "app: db", "namespaces: [two]")),
		futile:     []string{twoNamespaces},
		underlying: []string{twoNamespaces},
	}, {
		name:    "terms that differ only in their namespaces have their own blockers",
		cluster: []string{node("n1", "zone: a"), node("n2", "zone: a"), pod("db", "namespace: two, labels: {app: db}", "nodeName: n2")},
		pod:     affinity("podAntiAffinity", term("zone", "app: db", "namespaces: [one]"), term("zone", "app: db", "namespaces: [two, three]"), term("zone", "app: db", "namespaceSelector: {}")),
		rejected: byNode{"n1": {
			"this pod's anti-affinity to app=db (namespace three,two) meets two/db in zone=a",
			"this pod's anti-affinity to app=db (any namespace) meets two/db in zone=a",
		}},
	}, {
		name: "another pod's anti-affinity",
		cluster: []string{
			object("v1", "Namespace", "default", "labels: {team: web}", ""), node("n1", "zone: a"), node("n2", "zone: a"),
			pod("hermit", "namespace: quiet", "nodeName: n2, "+affinity("podAntiAffinity", term("zone", "app: noisy", "namespaceSelector: {matchLabels: {team: web}}"))),
		},
		meta:     "labels: {app: noisy}",
		rejected: byNode{"n1": {"the anti-affinity of quiet/hermit keeps pods matching app=noisy (namespace labelled team=web) out of zone=a"}},
	}, {
		name:    "anti-affinity that does nothing",
		cluster: []string{node("n1", "zone: a")},
		pod: "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + term("rack", "app: db", "") + ", {topologyKey: zone}, " + term("zone", "app: db", "") + "], " +
			"preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: " + term("row", "app: db", "") + "}]}}",
		placed: true,
		futile: []string{
			"the required anti-affinity over rack has no effect, since no node has that label",
			"the required anti-affinity over zone matches no pod, since it has no labelSelector",
			"the preferred anti-affinity over row has no effect, since no node has that label",
		},
	}, {
		name:    "a preference",
		cluster: []string{node("n1", "zone: a"), node("n2", "zone: b"), pod("db", "labels: {app: db}", "nodeName: n1")},
		pod:     "affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, podAffinityTerm: " + term("zone", "app: db", "") + "}]}}",
		scored:  byNode{"n1": {"meets the preference for pods in zone=a (weight 7)"}, "n2": nil},
	}})
}

func TestASearchForBlockersStopsShortAndInventsNone(t *testing.T) {
	c := open(t, schema.Top, "")
	load(c, each(10, func(i int) string { return node(fmt.Sprint("n", i), "zone: a") })...)
	load(c, each(300, func(i int) string {
		return pod(fmt.Sprint("p", i), "labels: {app: db}", fmt.Sprint("nodeName: n", i%10))
	})...)
	terms := each(100, func(i int) string { return term("zone", fmt.Sprint("app: none", i), "") })
	load(c, pod("subject", "", affinity("podAntiAffinity", append(terms, term("zone", "app: db", ""))...)))
	cycle := c.Attempt("subject").Cycle
	sandboxtest.Equal(t, "stopped short", cycle.StoppedShort, true)
	for _, node := range cycle.RejectedNodes {
		for _, fact := range node.Evidence {
			if fact.PodTerm != nil && fact.PodTerm.Selector != "app=db" {
				t.Errorf("%s: %s", node.Node, narrate.Fact(fact))
			}
		}
	}
}

func TestOnlyAntiAffinityToItselfLimitsReplicas(t *testing.T) {
	c := open(t, schema.Detail, "")
	load(c, node("n1", ""), node("n2", ""),
		pod("wary", "labels: {app: web}", affinity("podAntiAffinity", term(host, "app: db", ""))),
		pod("alone", "labels: {app: x}", affinity("podAntiAffinity", term(host, "app: x", ""))))
	sandboxtest.Equal(t, "headroom of a pod that avoids others", c.Attempt("wary").Cycle.Headroom.Replicas, 220)
	sandboxtest.Equal(t, "headroom of one that avoids its like", c.Attempt("alone").Cycle.Headroom, nil)
}
