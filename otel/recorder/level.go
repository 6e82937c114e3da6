package recorder

import (
	"maps"
	"math"
	"strings"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// Why a cycle has a lower level than was asked for.
const (
	reducedByRate     = "too many pods ask for a level with " + schema.LevelAnnotation
	reducedByTypo     = schema.LevelAnnotation + " is not top, detail or full"
	reducedByPressure = "the export queue is half full"
)

// Attempts that may get their level from the annotation. One namespace cannot use up the cluster's share.
const (
	namespaceRate, namespaceBurst = 2, 20
	clusterRate, clusterBurst     = 10, 50
)

type requestLimiter struct {
	cluster    *rate.Limiter
	namespaces map[string]*rate.Limiter
}

func newRequestLimiter() requestLimiter {
	return requestLimiter{cluster: rate.NewLimiter(clusterRate, clusterBurst), namespaces: map[string]*rate.Limiter{}}
}

func (l requestLimiter) allow(namespace string) bool {
	if l.cluster.Tokens() < 1 {
		return false // Checked first, so that the map grows no faster than the cluster's rate.
	}
	if l.namespaces[namespace] == nil {
		l.namespaces[namespace] = rate.NewLimiter(namespaceRate, namespaceBurst)
	}
	return l.namespaces[namespace].Allow() && l.cluster.Allow()
}

func (l requestLimiter) forgetIdle() {
	maps.DeleteFunc(l.namespaces, func(_ string, limiter *rate.Limiter) bool { return limiter.Tokens() >= namespaceBurst })
}

// selection is why an attempt is traced.
type selection int

const (
	sampled selection = iota
	// requested says that the pod's annotation raised the level.
	requested
	// onlyIfItFails is for a pod that the sampler passed over.
	onlyIfItFails
)

// levelChoice is the level of one attempt.
type levelChoice struct {
	level     schema.Level
	selection selection
	// reduced says why the level is lower than it might be.
	reduced string
}

// sampledLevel needs t.mu.
func (t *Tracer) sampledLevel(state *podState) schema.Level {
	level := t.config.Sampling.LevelOf(schema.TraceIDOf(state.identity.UID))
	if level == schema.Off && state.failed && t.config.Sampling.KeepsFailures() {
		return t.config.Sampling.Level
	}
	return level
}

// chooseLevel needs t.mu.
func (t *Tracer) chooseLevel(pod *v1.Pod, state *podState) levelChoice {
	choice := levelChoice{level: t.sampledLevel(state), selection: sampled}
	if text := strings.TrimSpace(pod.Annotations[schema.LevelAnnotation]); text != "" {
		switch asked, ok := schema.ParseLevel(text); {
		case !ok:
			choice.reduced = reducedByTypo
		case choice.level.AtLeast(asked):
		case t.sink.Pressured():
			choice.reduced = reducedByPressure
		case !t.requests.allow(pod.Namespace):
			choice.reduced = reducedByRate
		default:
			return levelChoice{level: asked, selection: requested}
		}
	}
	if choice.level.AtLeast(schema.Detail) && t.sink.Pressured() {
		return levelChoice{level: schema.Top, reduced: reducedByPressure}
	}
	return choice
}

// limits is what a level lists, and may spend.
type limits struct {
	nodes, plugins, rejected, narrowed int
	// effort multiplies baseWork, which pays for the listed nodes.
	effort int
	// perNode is the work for each node that the cycle evaluated.
	perNode int
}

const (
	// detailNodes is how many ranked nodes come with evidence.
	detailNodes = 6
	// The budget of work grows in step with the cycle's own.
	baseWork, workPerNode = 2000, 8
	// thoroughEffort still ends a search that would take seconds.
	thoroughEffort = 1 << 10
)

func (t *Tracer) limitsOf(level schema.Level) limits {
	l := limits{nodes: t.config.TopNodes, plugins: t.config.TopPlugins, rejected: 3, narrowed: 3, effort: 1}
	switch level {
	case schema.Full:
		l = limits{nodes: max(schema.MaxTop, l.nodes), plugins: math.MaxInt, rejected: 10, narrowed: 200, effort: 3}
	case schema.Detail:
		l = limits{nodes: max(detailNodes, l.nodes), plugins: math.MaxInt, rejected: 10, narrowed: 10, effort: 3}
	}
	l.perNode = workPerNode
	if t.config.Thorough {
		l.effort = thoroughEffort
		l.perNode *= thoroughEffort
	}
	return l
}

func (l limits) work(evaluated int) int { return l.effort*baseWork + l.perNode*evaluated }
