package nodeports

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

func (pl *NodePorts) TracePorts(state fwk.CycleState) []v1.ContainerPort {
	ports, _ := getPreFilterState(state)
	return ports
}
