package storage

import api "k8s.io/kubernetes/pkg/apis/core"

func (*REST) TraceNormalize(service, old *api.Service) {
	if old != nil {
		patchAllocatedValues(After{service}, Before{old})
	}
	normalizeClusterIPs(After{service}, Before{old})
}
