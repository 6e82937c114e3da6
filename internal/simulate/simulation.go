// Package simulate runs a control plane over a sandbox. Requests pass upstream's defaulting, admission and
// validation, and then upstream's controllers and scheduler run, on the caller's goroutine, until nothing changes.
//
// Only what a change touches is synced. The kubelet, CSI provisioners and operators have no upstream code to run: each
// has a stub in a file of its name, which states what it assumes.
package simulate

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Simulation is not safe for concurrent use. It sends only read requests, to the cluster's Source.
// Changes that are made directly to the sandbox are visible to it, but wake no controller.
type Simulation struct {
	// Progress, if set, is called after each scheduling attempt with the number of pods that were bound so far.
	Progress func(boundCount int)

	ctx     context.Context
	cluster *cluster.Cluster
	reader  *reader
	kinds   kindTable
	indexes map[objectKey]map[string]*index
	// client serves the controllers, and readClient the admission plugins, which run within a request of client.
	client, readClient *fake.Clientset
	admission          *admissionChain
	// samples has, by the UID of each workload, the pod that shows what admission adds to its template.
	samples map[types.UID]*sample
	// failingProvisioners and topologyKeys have what the provisioner stub has learned about each driver.
	failingProvisioners map[string]bool
	topologyKeys        map[string][]string

	startTime time.Time
	// scope is the object whose sync or event is running. Lists return only what relates to it.
	scope sandbox.Object
	// isObserving is true while changes to the sandbox are the simulation's own.
	isObserving bool

	// The sandbox undoes changes to these.
	written map[objectKey]bool
	// createdUIDs also has false for each original object that was deleted.
	createdUIDs map[types.UID]bool
	nameCounts  map[objectKey]int

	*run
}

// run is the state of the controllers, the scheduler's queue and the stubs. Each Try has its own.
type run struct {
	// controllers is nil until the first event.
	controllers *controllerSet
	events      []event
	work        workQueue
	// syncCount orders the creation timestamps.
	syncCount  int
	syncedUIDs sets.Set[types.UID]
	// changedDaemonSets are synced on all nodes, and other DaemonSets only on touchedNodes.
	changedDaemonSets sets.Set[types.UID]
	touchedNodes      sets.Set[string]

	// orderedBatches are by the UID of their StatefulSet. If requestLog is set, it replaces the creates of controllers.
	orderedBatches map[types.UID]*orderedBatch
	requestLog     *[]sandbox.Object

	scheduler schedulerState
	// kubeletQueue has the pods that may need to start or to terminate.
	kubeletQueue []*v1.Pod

	createFailures map[kube.Workload]*CreateFailure
	caveats        sets.Set[Caveat]
}

func newRun(syncCount int) *run {
	return &run{
		work:              workQueue{queued: sets.New[workItem]()},
		syncCount:         syncCount,
		changedDaemonSets: sets.New[types.UID](),
		syncedUIDs:        sets.New[types.UID](),
		touchedNodes:      sets.New[string](),
		orderedBatches:    map[types.UID]*orderedBatch{},
		scheduler:         newSchedulerState(),
		createFailures:    map[kube.Workload]*CreateFailure{},
		caveats:           sets.New[Caveat](),
	}
}

// New reads nothing yet. If clusterCopy has no Source, its sandbox must have all objects, unstripped.
// The goroutines of upstream's constructors end with ctx.
func New(ctx context.Context, clusterCopy *cluster.Cluster) *Simulation {
	s := &Simulation{
		ctx:                 klog.NewContext(ctx, logr.Discard()),
		cluster:             clusterCopy,
		reader:              newReader(ctx, clusterCopy.Source),
		kinds:               newKindTable(clusterCopy.Sandbox),
		indexes:             map[objectKey]map[string]*index{},
		samples:             map[types.UID]*sample{},
		failingProvisioners: map[string]bool{},
		topologyKeys:        map[string][]string{},
		// The ReplicaSet controller divides by the age of its newest pod, in milliseconds.
		startTime:   time.Now().Add(-10 * time.Millisecond),
		written:     map[objectKey]bool{},
		createdUIDs: map[types.UID]bool{},
		nameCounts:  map[objectKey]int{},
		run:         newRun(0),
	}
	s.client, s.readClient = s.newClient(), s.newClient()
	clusterCopy.Watch(s.handleChange)
	return s
}

// Cluster returns the argument of New.
func (s *Simulation) Cluster() *cluster.Cluster { return s.cluster }

// Try runs do, and then reverts its changes. Calls may nest. Within do, the controllers start with empty queues, pods
// that are Pending count as already rejected, and Victims and Caveats have only what do causes.
func (s *Simulation) Try(do func() error) error {
	outer := s.run
	s.run = newRun(outer.syncCount)
	defer func() {
		if s.controllers != nil {
			s.controllers.stop()
		}
		s.run = outer
	}()
	return s.cluster.Try(do)
}

// Converge runs the controllers, the scheduler and the stubs until nothing changes, or until ctx ends.
func (s *Simulation) Converge(ctx context.Context) error {
	return s.repeatRounds(ctx, s.SchedulePods)
}

// Reconcile is Converge without the scheduler: new pods stay Pending until the caller binds them with Schedule.
func (s *Simulation) Reconcile(ctx context.Context) error {
	return s.repeatRounds(ctx, func(context.Context) error { return nil })
}

// repeatRounds ends after a round without changes that follows a retry of all delayed and failed syncs.
func (s *Simulation) repeatRounds(ctx context.Context, schedule func(context.Context) error) error {
	for hasRetried := false; ; {
		if err := cmp.Or(s.runControllers(ctx), schedule(ctx), s.reader.err); err != nil {
			return err
		}
		s.dispatchEvents()
		switch hasChanged := s.runKubelets() || len(s.work.queued) > 0 || s.scheduler.hasNewEvents; {
		case hasChanged:
			hasRetried = false
			s.scheduler.hasNewEvents = false
		case hasRetried:
			return nil
		default:
			hasRetried = true
			for _, batch := range s.orderedBatches {
				if batch != nil {
					batch.pods = nil // It is stuck, so the controller takes over and writes the status.
				}
			}
			s.work.retry()
		}
	}
}

// setUndoably sets m[key] until the sandbox's innermost Try ends.
func setUndoably[K comparable, V any](s *Simulation, m map[K]V, key K, value V) {
	previous, existed := m[key]
	m[key] = value
	s.cluster.OnUndo(func() {
		if existed {
			m[key] = previous
		} else {
			delete(m, key)
		}
	})
}
