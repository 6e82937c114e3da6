package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/resourceclaim"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/utils/clock"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// The default handlers log and sleep for each refused request, which WorkloadStatus reports instead.
func init() { utilruntime.ErrorHandlers = nil }

// drivable is the accessor that the fork adds to each controller. It replaces each work queue with one from newQueue,
// which gets the kind of the queue's keys and the function that processes one, and sets the controller's clock.
type drivable interface {
	TraceDrive(newQueue func(kind string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string], clock clock.Clock)
}

// futureClock lets minReadySeconds and backoffs pass without waiting.
type futureClock struct{ clock.RealClock }

func (futureClock) Now() time.Time                    { return time.Now().AddDate(1, 0, 0) }
func (c futureClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// controllerSet is one instance of each of upstream's controllers.
type controllerSet struct {
	stop      context.CancelFunc
	informers map[*kind]*informer
	// queues has the first queue of each kind of key.
	queues map[string]*controllerQueue
}

func (s *Simulation) newControllers() (*controllerSet, error) {
	ctx, stop := context.WithCancel(s.ctx)
	factory, informers := s.newInformers()
	set := &controllerSet{stop: stop, informers: informers, queues: map[string]*controllerQueue{}}
	core, apps, devices := factory.Core().V1(), factory.Apps().V1(), factory.Resource().V1()
	pods, claims := core.Pods(), core.PersistentVolumeClaims()

	deployments, deploymentsErr := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, s.client)
	daemonSets, daemonSetsErr := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, core.Nodes(), s.client, flowcontrol.NewBackOff(0, 0))
	jobs, jobsErr := job.NewController(ctx, s.client, pods, factory.Batch().V1().Jobs(), nil, nil)
	ephemeralVolumes, ephemeralVolumesErr := ephemeral.NewController(ctx, s.client, pods, claims)
	resourceClaims, resourceClaimsErr := resourceclaim.NewController(klog.FromContext(ctx), s.client, pods, factory.Scheduling().V1beta1().PodGroups(),
		devices.ResourceClaims(), devices.ResourceClaimTemplates())
	volumes, volumesErr := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient: s.client, EnableDynamicProvisioning: true, VolumeInformer: core.PersistentVolumes(), ClaimInformer: claims,
		ClassInformer: factory.Storage().V1().StorageClasses(), PodInformer: pods, NodeInformer: core.Nodes(),
	})
	if err := errors.Join(deploymentsErr, daemonSetsErr, jobsErr, ephemeralVolumesErr, resourceClaimsErr, volumesErr); err != nil {
		return set, fmt.Errorf("creating the controllers: %w", err)
	}
	for _, controller := range []any{
		deployments, daemonSets, jobs, ephemeralVolumes, resourceClaims, volumes,
		replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, s.client, replicaset.BurstReplicas),
		replication.NewReplicationManager(ctx, pods, core.ReplicationControllers(), s.client, replication.BurstReplicas),
		statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), claims, apps.ControllerRevisions(), s.client),
		disruption.NewDisruptionController(ctx, pods, factory.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
			apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), s.client, guessingMapper{}, s.newScaleClient(), s.client.Discovery()),
	} {
		controller.(drivable).TraceDrive(func(kindName string, processNext func(context.Context) bool) workqueue.TypedRateLimitingInterface[string] {
			queue := &controllerQueue{work: &s.work, process: func() { processNext(ctx) }}
			for k := range informers {
				if k.gvk.Kind == kindName {
					queue.kind = k
				}
			}
			set.queues[kindName] = queue
			return queue
		}, futureClock{})
	}
	return set, nil
}

// getControllers creates the controllers on first use.
func (s *Simulation) getControllers() *controllerSet {
	if s.controllers == nil {
		var err error
		s.controllers, err = s.newControllers()
		s.reader.err = errors.Join(s.reader.err, err)
	}
	return s.controllers
}

// Sync queues object for its controller although it has not changed.
func (s *Simulation) Sync(object sandbox.Object) {
	s.changedDaemonSets.Insert(object.GetUID())
	s.enqueue(s.getKey(object))
}

func (s *Simulation) enqueue(key objectKey) {
	if queue := s.getControllers().queues[key.kind.gvk.Kind]; queue != nil && key.kind.gvk.Kind != "Pod" {
		queue.Add(cache.NewObjectName(key.namespace, key.name).String())
	}
}

// runControllers processes work items until there are none, apart from those of skippedKinds.
func (s *Simulation) runControllers(ctx context.Context, skippedKinds ...string) error {
	for s.dispatchEvents(); ctx.Err() == nil; s.dispatchEvents() {
		item, found := s.work.pop(skippedKinds)
		if !found {
			break
		}
		s.syncCount++
		if !s.continueOrderedBatch(item) {
			s.process(item)
		}
	}
	return ctx.Err()
}

// CreateDaemonPods runs the controllers that give a new node its pods. Those of other workloads stay queued, since each
// of their syncs walks all their pods.
func (s *Simulation) CreateDaemonPods(ctx context.Context) error {
	return cmp.Or(s.runControllers(ctx, append([]string{"Deployment"}, templateKinds...)...), s.reader.err)
}

func (s *Simulation) process(item workItem) {
	s.scope, s.work.current = s.get(item.getObjectKey()), item.key
	item.queue.process()
	if s.scope != nil {
		s.syncedUIDs.Insert(s.scope.GetUID())
	}
	s.scope, s.work.current = nil, ""
	s.client.ClearActions()
	s.readClient.ClearActions()
	sortEvents(s.events)
}

// dispatchEvents passes the queued events to the controllers and the stubs, which may cause more.
func (s *Simulation) dispatchEvents() {
	for len(s.events) > 0 {
		e := s.events[0]
		s.events = s.events[1:]
		s.scope = e.getObject()
		s.notifyScheduler(e)
		if !s.scheduler.runsAlone {
			s.notifyControllers(e)
			s.notifyKubelet(e)
			s.notifyProvisioner(e)
		}
		s.scope = nil
	}
}

func (s *Simulation) notifyControllers(e event) {
	key := s.getKey(e.getObject())
	informer := s.getControllers().informers[key.kind]
	if informer == nil {
		return
	}
	if e.isOwnStatus {
		s.work.deferredKind = key.kind
		defer func() { s.work.deferredKind = nil }()
	}
	for _, handler := range informer.handlers {
		sandbox.Notify(handler, e.before, e.after)
	}
	// NewReplicationManager copies its controller, so its handlers add to a queue that the accessor cannot replace.
	switch object := e.getObject().(type) {
	case *v1.ReplicationController:
		s.enqueue(key)
	case *v1.Node:
		s.touchedNodes.Insert(object.Name)
	case *v1.Pod:
		switch ref := metav1.GetControllerOfNoCopy(object); kube.GetControllerKind(object) {
		case "v1 ReplicationController":
			s.enqueue(objectKey{s.kinds.getByName(ref.APIVersion, ref.Kind), object.Namespace, ref.Name})
		case "apps/v1 DaemonSet":
			node, _ := daemonutil.GetTargetNodeName(object) // The name "" matches no node.
			s.touchedNodes.Insert(node)
		}
	}
}
