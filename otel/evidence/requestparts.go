package evidence

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/util"
	"k8s.io/utils/ptr"

	"github.com/schedtrace/schedtrace/otel/internal/resources"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// maxParts are recorded of each resource.
const maxParts = 3

// limitRangerAnnotation has clauses such as "cpu, memory request for init container setup".
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

type requestPart struct {
	source    schema.RequestSource
	container *v1.Container
	amount    int64
}

// requestParts gives the largest parts of the plugin's total, or nothing if one container simply asks for it all.
func (in *Inspector) requestParts(name v1.ResourceName, total int64) (facts []schema.Evidence) {
	if !in.Work.spend(len(in.Pod.Spec.InitContainers) + len(in.Pod.Spec.Containers)) {
		return nil
	}
	parts := slices.DeleteFunc(partsOf(&in.Pod.Spec, name, total), func(p requestPart) bool { return p.amount == 0 })
	slices.SortStableFunc(parts, func(a, b requestPart) int { return cmp.Compare(b.amount, a.amount) })
	for _, part := range parts[:min(len(parts), maxParts)] {
		shown := resources.Quantities(name, total, part.amount)
		fact := &schema.Request{Resource: string(name), Total: shown[0], Source: part.source, Amount: shown[1]}
		if part.container != nil {
			fact.Container = part.container.Name
			fact.Default = in.defaultOf(part, name)
		}
		if len(parts) == 1 && part.source == schema.FromContainer && fact.Default == "" {
			return nil
		}
		facts = append(facts, schema.Evidence{Request: fact})
	}
	if len(parts) > maxParts {
		facts = append(facts, cut(len(parts)-maxParts))
	}
	return facts
}

// partsOf finds the parts that add up to the total: the pod's own request, what runs together once it has started,
// or one init container with the sidecars before it. It gives nothing if none do.
func partsOf(spec *v1.PodSpec, name v1.ResourceName, total int64) []requestPart {
	partOf := func(source schema.RequestSource, c *v1.Container) requestPart {
		return requestPart{source: source, container: c, amount: resources.AmountIn(c.Resources.Requests, name)}
	}
	overhead := requestPart{source: schema.FromOverhead, amount: resources.AmountIn(spec.Overhead, name)}
	if spec.Resources != nil {
		own := requestPart{source: schema.FromPodLevel, amount: resources.AmountIn(spec.Resources.Requests, name)}
		if own.amount > 0 && own.amount+overhead.amount == total {
			return []requestPart{own, overhead}
		}
	}

	var atStartup []requestPart
	running := []requestPart{overhead}
	sum := overhead.amount
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		if ptr.Deref(c.RestartPolicy, "") == v1.ContainerRestartPolicyAlways {
			sidecar := partOf(schema.FromSidecar, c)
			running = append(running, sidecar)
			sum += sidecar.amount
		} else if part := partOf(schema.FromInitContainer, c); atStartup == nil && sum+part.amount == total {
			atStartup = append(slices.Clone(running), part)
		}
	}
	for i := range spec.Containers {
		part := partOf(schema.FromContainer, &spec.Containers[i])
		running = append(running, part)
		sum += part.amount
	}
	if sum == total {
		return running
	}
	return atStartup
}

func (in *Inspector) defaultOf(part requestPart, name v1.ResourceName) schema.RequestDefault {
	kind := "init container"
	if part.source == schema.FromContainer {
		kind = "container"
	}
	clauses := strings.TrimPrefix(in.Pod.Annotations[limitRangerAnnotation], "LimitRanger plugin set: ")
	if !in.Work.spend(len(clauses) / 256) {
		return ""
	}
	suffix := " request for " + kind + " " + part.container.Name
	for clause := range strings.SplitSeq(clauses, "; ") {
		if set, ours := strings.CutSuffix(clause, suffix); ours && slices.Contains(strings.Split(set, ", "), string(name)) {
			return schema.DefaultOfLimitRange
		}
	}
	// The request for any other resource must equal its limit.
	if !util.IsScalarResourceName(name) && resources.AmountIn(part.container.Resources.Limits, name) == part.amount {
		return schema.DefaultOfLimit
	}
	return ""
}
