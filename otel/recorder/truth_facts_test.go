package recorder_test

import (
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/sandbox"
)

// These checks read the cluster's objects, and share no code with the explainers.

func (t truth) allNodes() []*v1.Node { return sandbox.List[*v1.Node](t.Sandbox) }

func (t truth) node(name string) *v1.Node {
	node, _ := sandbox.Get[*v1.Node](t.Sandbox, "", name)
	return node
}

func (t truth) named(pod string) *v1.Pod { return t.Pod(strings.TrimPrefix(pod, "default/")) }

func (t truth) podsIn(key, value string) (pods []*v1.Pod) {
	for _, pod := range sandbox.List[*v1.Pod](t.Sandbox) {
		if pod.Spec.NodeName != "" && value != "" && t.node(pod.Spec.NodeName).Labels[key] == value {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (t truth) matches(selector string, pod *v1.Pod) bool {
	parsed, err := labels.Parse(selector)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Matches(labels.Set(pod.Labels))
}

func requestOf(pod *v1.Pod, name string) float64 {
	request := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})[v1.ResourceName(name)]
	return request.AsApproximateFloat64()
}

func allocatableOf(node *v1.Node, name string) float64 {
	return node.Status.Allocatable.Name(v1.ResourceName(name), resource.DecimalSI).AsApproximateFloat64()
}

// about allows for rounding to three digits.
func about(shown schema.Quantity, exact float64) bool {
	quantity := resource.MustParse(string(shown))
	return math.Abs(quantity.AsApproximateFloat64()-exact) <= 0.006*math.Abs(exact)+1e-6
}

func (t truth) checkNodeFact(node *v1.Node, fact schema.Evidence) {
	said := node.Name + ": " + narrate.Fact(fact)
	switch {
	case fact.Shortfall != nil:
		s := fact.Shortfall
		used := 0.0
		for _, pod := range t.podsIn(v1.LabelHostname, node.Name) {
			used += requestOf(pod, s.Resource)
		}
		asked, allocatable := requestOf(t.subject, s.Resource), allocatableOf(node, s.Resource)
		t.that(about(s.Asked, asked) && about(s.Used, used) && about(s.Allocatable, allocatable) && about(s.Short, asked+used-allocatable) &&
			s.Absent == (allocatable == 0), "shortfall", said, used)
	case fact.Taint != nil:
		tolerated := slices.ContainsFunc(t.subject.Spec.Tolerations, func(toleration v1.Toleration) bool { return toleration.Key == fact.Taint.Key })
		t.that(!tolerated && slices.Contains(node.Spec.Taints, v1.Taint{Key: fact.Taint.Key, Value: fact.Taint.Value, Effect: v1.TaintEffect(fact.Taint.Effect)}), "taint", said)
	case fact.Cordon != nil:
		t.that(node.Spec.Unschedulable, "cordon", said)
	case fact.NodeTerm != nil:
		key, value, _ := strings.Cut(fact.NodeTerm.NodeHas, "=")
		t.that(fact.NodeTerm.NodeHas != fact.NodeTerm.Requires && (node.Labels[key] == value || value == node.Name), "nodeTerm", said)
	case fact.Port != nil:
		holder := t.named(fact.Port.Holder)
		holds := slices.ContainsFunc(slices.Concat(holder.Spec.Containers, holder.Spec.InitContainers), func(c v1.Container) bool {
			return len(c.Ports) > 0 && c.Ports[0].HostPort == fact.Port.Port
		})
		t.that(holds && holder.Spec.NodeName == node.Name, "port", said)
	case fact.Skew != nil:
		s := fact.Skew
		t.that(s.Value == node.Labels[s.Key] && (s.MissingLabel || s.Skew > int(s.MaxSkew) && s.Pods <= len(t.podsIn(s.Key, s.Value))), "skew", said)
	case fact.PodTerm != nil:
		t.checkPodTerm(node, fact.PodTerm, said)
	case fact.Volume != nil:
		key, value, _ := strings.Cut(fact.Volume.NodeHas, "=")
		t.that(t.mounts(fact.Volume.Claim) && node.Labels[key] == value, "volume", said)
	case fact.AttachLimit != nil:
		limit, inUse := fact.AttachLimit, 0
		for _, pod := range t.podsIn(v1.LabelHostname, node.Name) {
			inUse += t.disksOf(pod)
		}
		t.that(limit.InUse == inUse && limit.Added == t.disksOf(t.subject) && int64(limit.InUse+limit.Added) > limit.Limit, "attachLimit", said, inUse)
	}
}

// disksOf counts a pod's bound claims. The others get local volumes, which have no driver.
func (t truth) disksOf(pod *v1.Pod) (disks int) {
	for _, volume := range pod.Spec.Volumes {
		if claim, _ := sandbox.Get[*v1.PersistentVolumeClaim](t.Sandbox, pod.Namespace, volume.PersistentVolumeClaim.ClaimName); claim.Spec.VolumeName != "" {
			disks++
		}
	}
	return disks
}

func (t truth) mounts(claim string) bool {
	return slices.ContainsFunc(t.subject.Spec.Volumes, func(v v1.Volume) bool { return "default/"+v.PersistentVolumeClaim.ClaimName == claim })
}

func (t truth) checkPodTerm(node *v1.Node, term *schema.PodTerm, said string) {
	domain := t.podsIn(term.Key, node.Labels[term.Key])
	holds := term.Value == node.Labels[term.Key] && (term.Pod == "" || slices.Contains(domain, t.named(term.Pod)))
	switch {
	case term.Rule == schema.TheirAntiAffinity:
		holds = holds && t.matches(term.Selector, t.subject) && t.named(term.Pod).Spec.Affinity.PodAntiAffinity != nil
	case term.Pod != "":
		holds = holds && t.matches(term.Selector, t.named(term.Pod))
	default: // It says that the domain has none.
		holds = holds && !slices.ContainsFunc(domain, func(pod *v1.Pod) bool { return t.matches(term.Selector, pod) })
	}
	t.that(holds, string(term.Rule), said)
}

func (t truth) checkClusterFact(fact schema.Evidence) {
	said := narrate.Fact(fact)
	switch {
	case fact.Oversized != nil:
		name := fact.Oversized.Resource
		t.that(!slices.ContainsFunc(t.allNodes(), func(node *v1.Node) bool { return allocatableOf(node, name) >= requestOf(t.subject, name) }), "oversized", said)
	case fact.Volume != nil && fact.Volume.Problem == schema.VolumeUnreachable:
		t.that(!slices.ContainsFunc(t.allNodes(), func(node *v1.Node) bool { return !slices.Contains(t.fails[node.Name], fact.Plugin) }), "unreachable volume", said)
	case fact.Futile != nil:
		t.that(t.isFutile(fact.Futile), "futile", said)
	}
}

func (t truth) isFutile(f *schema.Futile) bool {
	domains, eligible := sets.New[string](), sets.New[string]()
	for _, node := range t.allNodes() {
		if value, ok := node.Labels[f.Key]; ok {
			domains.Insert(value)
			if !slices.Contains(t.fails[node.Name], "NodeAffinity") {
				eligible.Insert(value)
			}
		}
	}
	switch f.Flaw {
	case schema.UnknownKey:
		return len(domains) == 0
	case schema.SelectsOthers:
		return !t.matches(f.Term, t.subject)
	case schema.OneDomain:
		return len(eligible) <= 1
	case schema.TooFewDomains:
		return len(eligible) == f.Domains && f.Domains < int(f.MinDomains)
	case schema.Contradiction:
		return !slices.ContainsFunc(sandbox.List[*v1.Pod](t.Sandbox), func(pod *v1.Pod) bool { return t.matches(f.Term, pod) && t.matches(f.Against, pod) })
	}
	return true
}
