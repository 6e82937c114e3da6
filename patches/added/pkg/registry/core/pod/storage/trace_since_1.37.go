package storage

import (
	"k8s.io/apiserver/pkg/registry/rest"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
)

func (r *EvictionREST) TraceConnect(pods rest.StandardStorage, budgets policyclient.PodDisruptionBudgetsGetter) {
	*r = *newEvictionStorage(pods, budgets)
}
