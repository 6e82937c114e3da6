// Package controllers runs upstream's controllers in this process, with stand-ins for what runs on nodes.
// It names them one by one, since kube-controller-manager as a whole takes too long to build.
package controllers

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"

	"github.com/schedtrace/schedtrace/test/cluster"
)

const (
	workers = 2
	// volumeResync is how long an unbound claim may take to notice a volume. Upstream's 15 s would slow tests.
	volumeResync = 500 * time.Millisecond
)

// manager is what the controllers share. They run once all have asked for their informers.
type manager struct {
	*cluster.Cluster
	informers informers.SharedInformerFactory
	anyKind   informerfactory.InformerFactory
	metadata  metadata.Interface
	mapper    meta.ResettableRESTMapper
	started   chan struct{}
	runners   []func(ctx context.Context, workers int)
}

// Start runs the controllers of workloads, PDBs, volumes, quotas and garbage collection until ctx ends. Stubs start and
// terminate pods, provision volumes, and taint cordoned nodes.
func Start(ctx context.Context, c *cluster.Cluster) error {
	metadataClient, err := metadata.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	m := &manager{
		Cluster:   c,
		informers: factory,
		anyKind:   informerfactory.NewInformerFactory(factory, metadatainformer.NewSharedInformerFactory(metadataClient, 0)),
		metadata:  metadataClient,
		mapper:    restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Client.Discovery())),
		started:   make(chan struct{}),
	}
	core := factory.Core().V1()
	err = errors.Join(m.addWorkloads(ctx), m.addDisruptionController(ctx), m.addVolumes(ctx), m.addQuotas(ctx), m.addGarbageCollector(ctx),
		addKubeletStub(ctx, c.Client, core.Pods().Informer()),
		addProvisionerStub(ctx, c.Client, core.PersistentVolumeClaims().Informer()),
		addNodeLifecycleStub(ctx, c.Client, core.Nodes().Informer()))
	if err != nil {
		return err
	}
	m.anyKind.Start(ctx.Done())
	close(m.started)
	for _, run := range m.runners {
		go run(ctx, workers)
	}
	return nil
}

func (m *manager) addWorkloads(ctx context.Context) error {
	apps := m.informers.Apps().V1()
	core := m.informers.Core().V1()
	batch := m.informers.Batch().V1()
	replicaSets := replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), m.Client, replicaset.BurstReplicas)
	replicationControllers := replication.NewReplicationManager(ctx, core.Pods(), core.ReplicationControllers(), m.Client, replication.BurstReplicas)
	statefulSets := statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), m.Client)
	deployments, deploymentsErr := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), m.Client)
	daemonSets, daemonSetsErr := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), m.Client, flowcontrol.NewBackOff(time.Second, time.Minute))
	jobs, jobsErr := job.NewController(ctx, m.Client, core.Pods(), batch.Jobs(), nil, nil)
	cronJobs, cronJobsErr := cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), m.Client)
	m.runners = append(m.runners, replicaSets.Run, replicationControllers.Run, statefulSets.Run, deployments.Run, daemonSets.Run, jobs.Run, cronJobs.Run)
	return errors.Join(deploymentsErr, daemonSetsErr, jobsErr, cronJobsErr)
}

func (m *manager) addDisruptionController(ctx context.Context) error {
	apps := m.informers.Apps().V1()
	core := m.informers.Core().V1()
	// scale.NewForConfig modifies its config.
	scales, err := scale.NewForConfig(new(*m.Config), m.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(m.Client.Discovery()))
	disruptions := disruption.NewDisruptionController(ctx, core.Pods(), m.informers.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
		apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), m.Client, m.mapper, scales, m.Client.Discovery())
	m.runners = append(m.runners, disruptions.Run)
	return err
}

func (m *manager) addVolumes(ctx context.Context) error {
	core := m.informers.Core().V1()
	volumes, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient:                m.Client,
		SyncPeriod:                volumeResync,
		VolumeInformer:            core.PersistentVolumes(),
		ClaimInformer:             core.PersistentVolumeClaims(),
		ClassInformer:             m.informers.Storage().V1().StorageClasses(),
		PodInformer:               core.Pods(),
		NodeInformer:              core.Nodes(),
		EnableDynamicProvisioning: true,
	})
	ephemeralVolumes, ephemeralErr := ephemeral.NewController(ctx, m.Client, core.Pods(), core.PersistentVolumeClaims())
	if err := errors.Join(err, ephemeralErr); err != nil {
		return err
	}
	m.runners = append(m.runners, ephemeralVolumes.Run, func(ctx context.Context, _ int) { volumes.Run(ctx) })
	return nil
}

func (m *manager) addQuotas(ctx context.Context) error {
	config, err := quotainstall.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(m.informers.ForResource), m.informers)
	if err != nil {
		return err
	}
	quotas, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient:               m.Client.CoreV1(),
		ResourceQuotaInformer:     m.informers.Core().V1().ResourceQuotas(),
		ResyncPeriod:              controller.StaticResyncPeriodFunc(time.Minute),
		ReplenishmentResyncPeriod: controller.NoResyncPeriodFunc,
		Registry:                  generic.NewRegistry(config.Evaluators()),
		DiscoveryFunc:             m.Client.Discovery().ServerPreferredNamespacedResources,
		IgnoredResourcesFunc:      config.IgnoredResources,
		InformersStarted:          m.started,
		InformerFactory:           m.anyKind,
		UpdateFilter:              quotainstall.DefaultUpdateFilter(),
	})
	m.runners = append(m.runners, quotas.Run)
	return err
}

func (m *manager) addGarbageCollector(ctx context.Context) error {
	garbage, err := garbagecollector.NewGarbageCollector(ctx, m.Client, m.metadata, m.mapper, garbagecollector.DefaultIgnoredResources(), m.anyKind, m.started)
	m.runners = append(m.runners,
		func(ctx context.Context, workers int) { garbage.Run(ctx, workers, time.Minute) },
		func(ctx context.Context, _ int) { garbage.Sync(ctx, m.Client.Discovery(), time.Minute) })
	return err
}
