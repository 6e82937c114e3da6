package evidence

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/schedtrace/schedtrace/otel/schema"
)

type portsPlugin interface {
	fwk.Plugin
	TracePorts(state fwk.CycleState) []v1.ContainerPort
}

var nodePorts = explainer[portsPlugin]{
	name:           names.NodePorts,
	pure:           true,
	rejected:       takenPorts,
	cost:           func(plugin portsPlugin, v view) int { return len(plugin.TracePorts(v.state)) },
	limitsReplicas: unlessSkipped[portsPlugin],
}

func takenPorts(plugin portsPlugin, v view) (facts []schema.Evidence) {
	wanted := plugin.TracePorts(v.state)
	if !v.Work.spend(len(v.node.GetPods())) {
		return nil
	}
	for _, pod := range v.node.GetPods() {
		ports := util.GetHostPorts(pod.GetPod())
		if len(ports) == 0 {
			continue
		}
		if !v.Work.spend(len(ports) + len(wanted)) {
			break
		}
		held := fwk.HostPortInfo{}
		for _, port := range ports {
			held.Add(port.HostIP, string(port.Protocol), port.HostPort)
		}
		for _, port := range wanted {
			if held.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
				facts = append(facts, schema.Evidence{Port: &schema.Port{Port: port.HostPort, Protocol: string(port.Protocol), IP: port.HostIP, Holder: Name(pod.GetPod())}})
			}
		}
	}
	return facts
}
