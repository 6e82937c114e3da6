package fix

import (
	"fmt"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/otel/schema"
)

// No fix drops a host port: it may be all that the pod exists for.
var nodePorts = proposer{plugin: names.NodePorts, forNode: freePorts, nextStep: describePortConflict, newNodeHelps: alwaysTrue}

func getPortConflicts(s proposalContext) []*schema.Port {
	return filterEvidence(s.evidence, func(e schema.Evidence) *schema.Port { return e.Port })
}

func freePorts(s proposalContext) []plan {
	var consumers []*v1.Pod
	for _, conflict := range getPortConflicts(s) {
		consumers = append(consumers, s.getPodByFullName(conflict.Holder))
	}
	return s.proposeDeletion(consumers...)
}

// describePortConflict names the two objects that ask for the same ports.
func describePortConflict(s proposalContext) string {
	conflicts := getPortConflicts(s)
	if len(conflicts) == 0 || s.getPodByFullName(conflicts[0].Holder) == nil {
		return ""
	}
	var ports []string
	for _, conflict := range conflicts {
		if conflict.Holder == conflicts[0].Holder {
			ports = append(ports, strconv.Itoa(int(conflict.Port)))
		}
	}
	consumer, portList := s.getPodByFullName(conflicts[0].Holder), joinWords(slices.Compact(ports))
	if s.Simulation.GetOwner(consumer) != s.Simulation.GetOwner(s.pod) {
		return fmt.Sprintf("Give %s other host ports than %s, or remove %s, which has them on %s.", s.describeSource(s.pod), portList, s.describeSource(consumer), s.node.Name)
	}
	if getRevision(consumer) != getRevision(s.pod) || s.pod.Spec.HostNetwork {
		return ""
	}
	return fmt.Sprintf("Each replica needs a node of its own for hostPort %s. If no client connects to the nodes' addresses, replace it by a Service.", portList)
}

// describeSource names the object in which the spec of pod is written.
func (c *clusterState) describeSource(pod *v1.Pod) string {
	owner := c.Simulation.GetOwner(pod)
	text := owner.Kind + " " + owner.Namespace + "/" + owner.Name
	if workload := c.Simulation.GetWorkload(owner); workload != nil && !kube.IsMirrorPod(pod) {
		if manager := findManager(workload); manager != nil && manager.Kind == "Service" {
			return manager.String()
		} else if manager != nil {
			text += " (" + manager.String() + ")"
		}
	}
	return text
}
