package rootcause

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"

	"github.com/schedtrace/schedtrace/internal/diagnose/cause"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/otel/narrate"
	"github.com/schedtrace/schedtrace/sandbox"
)

// ForSkew explains why pods are unevenly spread. They are the unstripped, scheduled pods of workload, which may be nil.
// It needs a Sandbox.
func (f Finder) ForSkew(workload sandbox.Object, pods []*v1.Pod) *report.RootCause {
	if len(pods) < 2 || !f.Sandbox.Serves(pods[0].Spec.SchedulerName) {
		return nil
	}
	if len(pods[0].Spec.TopologySpreadConstraints) == 0 {
		return f.explainMissingSpreading(pods)
	}
	for _, constraint := range pods[0].Spec.TopologySpreadConstraints {
		if root := f.explainConstraint(workload, pods, constraint); root != nil {
			return root
		}
	}
	return nil
}

// explainConstraint returns nil if pods are spread as constraint intends.
func (f Finder) explainConstraint(workload sandbox.Object, pods []*v1.Pod, constraint v1.TopologySpreadConstraint) *report.RootCause {
	key := constraint.TopologyKey
	domain, members := f.findFullestDomain(pods, key)
	if len(members) <= int(constraint.MaxSkew) {
		return nil
	}
	isRequired := constraint.WhenUnsatisfiable == v1.DoNotSchedule
	if isRequired && len(members) == len(pods) && f.findSelectedNode(pods[0], func(node *v1.Node) bool { return node.Labels[key] != "" && node.Labels[key] != domain }) == nil {
		return newRootCause(report.Skew, "Add nodes in another domain. With minDomains: 2, a pod stays Pending until an autoscaler adds one.",
			"All are in %s=%s, the only domain that has nodes, so the scheduler sees no skew", key, domain)
	}
	if !f.violatesConstraint(members[0], constraint) {
		return nil
	}
	skew := fmt.Sprintf("%d of them are in %s=%s, which exceeds maxSkew %d", len(members), key, domain, constraint.MaxSkew)
	switch missingKey := f.findMissingSoftKey(members[0]); {
	case !isRequired && missingKey != "":
		return newRootCause(report.Skew, "Label the nodes, or remove the constraint over "+missingKey+".",
			"%s. Their node has no label %s, and a node that lacks the key of one ScheduleAnyway constraint is scored for none", skew, missingKey)
	case !isRequired:
		return newRootCause(report.Skew, "Set whenUnsatisfiable: DoNotSchedule, with matchLabelKeys for the revision. A pod then stays Pending if its domain is full.",
			"%s. ScheduleAnyway is only a score, which others can outweigh", skew)
	case hasRolledOut(workload) && !slices.Contains(constraint.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey):
		return newRootCause(report.SkewAfterRollout, "Add matchLabelKeys: [pod-template-hash] to the constraint, so that it counts each revision by itself. That starts a rollout.",
			"%s. A rollout leaves such a skew, since the constraint also counts the old revision's pods", skew)
	}
	return newRootCause(report.Skew, "Restart the workload, or run the descheduler's RemovePodsViolatingTopologySpreadConstraint.",
		"%s. The constraint applies only when a pod is scheduled, not after a scale-down or when nodes are added", skew)
}

// findMissingSoftKey returns the topologyKey of a ScheduleAnyway constraint of pod that its node lacks, or "".
func (f Finder) findMissingSoftKey(pod *v1.Pod) string {
	node, found := f.Sandbox.Node(pod.Spec.NodeName)
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		if found && constraint.WhenUnsatisfiable == v1.ScheduleAnyway && !metav1.HasLabel(node.Node().ObjectMeta, constraint.TopologyKey) {
			return constraint.TopologyKey
		}
	}
	return ""
}

// explainTaintedDomains reports that the unscheduled pod would fit if the spreading in reason ignored tainted nodes.
func (f Finder) explainTaintedDomains(_ context.Context, pod *v1.Pod, reason cause.Reason) *report.RootCause {
	pod = pod.DeepCopy()
	for i, constraint := range pod.Spec.TopologySpreadConstraints {
		if constraint.TopologyKey == reason.Name {
			pod.Spec.TopologySpreadConstraints[i].NodeTaintsPolicy = new(v1.NodeInclusionPolicyHonor)
		}
	}
	if result, err := f.Sandbox.DryRun(pod, sandbox.DryRunOptions{SkipPreemption: true}); err != nil || result.Node == "" {
		return nil
	}
	return newRootCause(report.TaintedDomain, "", "The constraint also counts domains whose nodes are all tainted or cordoned; with nodeTaintsPolicy: Honor the pod fits")
}

func hasRolledOut(workload sandbox.Object) bool {
	deployment, isDeployment := workload.(*appsv1.Deployment)
	if !isDeployment {
		return false
	}
	revision, _ := deploymentutil.Revision(deployment) // On an error, revision is 0.
	return revision > 1
}

// findFullestDomain returns the value of the node label topologyKey that the most of pods have, and those pods.
func (f Finder) findFullestDomain(pods []*v1.Pod, topologyKey string) (domain string, members []*v1.Pod) {
	getDomain := func(pod *v1.Pod) string {
		if node, found := f.Sandbox.Node(pod.Spec.NodeName); found {
			return node.Node().Labels[topologyKey]
		}
		return ""
	}
	members = slices.MaxFunc(kube.GroupBy(pods, getDomain), func(a, b []*v1.Pod) int { return len(a) - len(b) })
	return getDomain(members[0]), members
}

// violatesConstraint reports whether constraint, if it were required, would now reject the node that pod is on.
func (f Finder) violatesConstraint(pod *v1.Pod, constraint v1.TopologySpreadConstraint) bool {
	pod = pod.DeepCopy()
	constraint.WhenUnsatisfiable = v1.DoNotSchedule
	pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{constraint}
	result, err := f.Sandbox.DryRun(pod, sandbox.DryRunOptions{FocusNode: pod.Spec.NodeName, SkipPreemption: true})
	// If no node is feasible, the other domains are unusable, and the pods cannot be spread.
	return err == nil && result.Node != "" &&
		slices.Contains(cause.GetFirstFilterReasons(result.Cycle, pod.Spec.NodeName).List(), cause.Reason{Kind: cause.TopologySpread, Name: constraint.TopologyKey})
}

// explainMissingSpreading reports pods without constraints that are all on one of several feasible nodes.
func (f Finder) explainMissingSpreading(pods []*v1.Pod) *report.RootCause {
	pod := pods[0]
	if pod.Spec.Affinity != nil && (pod.Spec.Affinity.PodAffinity != nil || pod.Spec.Affinity.PodAntiAffinity != nil) ||
		slices.ContainsFunc(pods, func(other *v1.Pod) bool { return other.Spec.NodeName != pod.Spec.NodeName }) {
		return nil
	}
	result, err := f.Sandbox.DryRun(pod, sandbox.DryRunOptions{SkipPreemption: true})
	if err != nil || result.Cycle == nil || result.Cycle.Nodes.Feasible < 2 {
		return nil
	}
	spreading := "The default spreading is only a score, which others can outweigh"
	if helper.DefaultSelector(pod,
		corelisters.NewServiceLister(f.Sandbox.Indexer(&v1.Service{})), corelisters.NewReplicationControllerLister(f.Sandbox.Indexer(&v1.ReplicationController{})),
		appslisters.NewReplicaSetLister(f.Sandbox.Indexer(&appsv1.ReplicaSet{})), appslisters.NewStatefulSetLister(f.Sandbox.Indexer(&appsv1.StatefulSet{})),
	).Empty() {
		spreading = "The default spreading covers only the pods of a Service, ReplicaSet, ReplicationController or StatefulSet"
	}
	return newRootCause(report.NoSpreading, "Add a topologySpreadConstraint over "+v1.LabelHostname+".",
		"All are on %s, of %s, and they have no topologySpreadConstraints. %s", pod.Spec.NodeName, narrate.Count(result.Cycle.Nodes.Feasible, "feasible node"), spreading)
}
