package evidence_test

import (
	"slices"
	"strings"
	"testing"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
	"github.com/schedtrace/schedtrace/sandbox/sandboxtest"
)

// example is a cluster, a pod named subject, and what its cycle says, in the words that a person reads.
type example struct {
	name string
	// gates are enabled. The example is skipped on a minor that lacks one.
	gates   []featuregate.Feature
	config  string
	cluster []string
	// pod has the fields of its spec, and meta those of its metadata.
	pod, meta string

	// rejected and scored are by node. The latter has only the facts of the plugin under test.
	rejected, scored byNode
	// These must be empty if they are not given.
	underlying, futile, atPreFilter []string
	// summary are parts of it.
	summary []string
	placed  bool
}

type byNode map[string][]string

func words(facts []schema.Evidence, keep func(schema.Evidence) bool) (texts []string) {
	for _, fact := range facts {
		if keep == nil || keep(fact) {
			texts = append(texts, narrate.Fact(fact))
		}
	}
	return texts
}

func skipWithout(t *testing.T, gates []featuregate.Feature) {
	t.Helper()
	for _, gate := range gates {
		if _, known := utilfeature.DefaultMutableFeatureGate.GetAll()[gate]; !known {
			t.Skipf("this minor has no %s", gate)
		}
	}
}

func open(t *testing.T, level schema.Level, config string, gates ...featuregate.Feature) *sandboxtest.Cluster {
	t.Helper()
	skipWithout(t, gates)
	options := sandbox.Options{Level: level, Features: sandbox.Features{Enabled: gates}}
	options.LoadConfig = func() (*schedulerconfig.KubeSchedulerConfiguration, error) { return sandboxtest.Config(t, config), nil }
	return sandboxtest.NewWith(t, options)
}

func load(c *sandboxtest.Cluster, objects ...string) { c.Load(strings.Join(objects, "\n---\n")) }

func run(t *testing.T, plugin string, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			level := schema.Top
			if e.scored != nil {
				level = schema.Detail
			}
			c := open(t, level, e.config, e.gates...)
			load(c, append(e.cluster, pod("subject", e.meta, e.pod))...)
			cycle := c.Attempt("subject").Cycle
			e.check(t, plugin, cycle)
			if cycle.SelectedNode == "" {
				sandboxtest.Equal(t, "the attempt that a repeat is the same as", c.Attempt("subject").Cycle.SameAs, 1)
			}
		})
	}
}

func (e example) check(t *testing.T, plugin string, cycle *schema.Cycle) {
	t.Log(cycle.Summary)
	sandboxtest.Equal(t, "placed", cycle.SelectedNode != "", e.placed || e.scored != nil)
	sandboxtest.Equal(t, "stopped short", cycle.StoppedShort, false)
	for name, want := range e.rejected {
		node := narrate.RejectedNode(cycle, name)
		if node == nil {
			t.Fatalf("%s is not listed", name)
		}
		sandboxtest.Equal(t, name, words(slices.Concat(node.Evidence, node.AlsoEvidence), nil), want)
	}
	for name, want := range e.scored {
		at := slices.IndexFunc(cycle.ScoredNodes, func(n schema.ScoredNode) bool { return n.Node == name })
		if at < 0 {
			t.Fatalf("%s was not scored", name)
		}
		sandboxtest.Equal(t, name, words(cycle.ScoredNodes[at].Evidence, func(e schema.Evidence) bool { return e.Plugin == plugin }), want)
	}
	sandboxtest.Equal(t, "underlying", words(cycle.Underlying, nil), e.underlying)
	sandboxtest.Equal(t, "futile", words(cycle.Evidence, func(e schema.Evidence) bool { return e.Futile != nil }), e.futile)
	sandboxtest.Equal(t, "at PreFilter", words(cycle.Evidence, func(schema.Evidence) bool { return cycle.FailedPhase == schema.PreFilter }), e.atPreFilter)
	sandboxtest.Contains(t, cycle.Summary, e.summary...)
}

// The functions below write manifests. Their arguments are the fields of a YAML mapping, without its braces.

func fields(parts ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ") + "}"
}

func object(apiVersion, kind, name, meta, rest string) string {
	return fields("apiVersion: "+apiVersion, "kind: "+kind, "metadata: "+fields("name: "+name, meta), rest)
}

const roomy = "allocatable: {cpu: 4, memory: 8Gi, pods: 110}"

func node(name, labels string) string { return nodeWith(name, labels, "", roomy) }

func nodeWith(name, labels, spec, status string) string {
	return object("v1", "Node", name, "labels: "+fields("kubernetes.io/hostname: "+name, labels), "spec: {"+spec+"}, status: {"+status+"}")
}

func pod(name, meta, spec string) string {
	if !strings.Contains(spec, "containers:") {
		spec = strings.TrimSuffix("containers: [{name: app}], "+spec, ", ")
	}
	return object("v1", "Pod", name, meta, "spec: {"+spec+"}")
}

func asks(requests string) string {
	return "containers: [{name: app, resources: {requests: {" + requests + "}}}]"
}

// sequence joins what item gives for each number below n.
func sequence(n int, item func(i int) string) string {
	return strings.Join(each(n, item), ", ")
}

func each(n int, item func(i int) string) (all []string) {
	for i := range n {
		all = append(all, item(i))
	}
	return all
}
