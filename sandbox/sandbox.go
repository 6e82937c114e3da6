// Package sandbox runs upstream's patched scheduler in this process, on a copy of a cluster that is held in memory.
// It has no real client, so it cannot write to any cluster.
//
// Nothing happens on its own: a change is seen at once, and a pod is tried only when a call names it. There are three
// ways to try one, from the cheapest on:
//
//   - Filter asks the filters about some nodes, and changes nothing.
//   - Place runs the whole cycle, and tells the outcome.
//   - Schedule also makes the record that explains it.
//
// The same objects give the same answer, in whatever order they came and whatever was tried and undone before. To
// that end, where the real scheduler picks among equal nodes at random, this one takes the first by name.
package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/profile"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/plugins/tiebreak"
)

// ErrUnpatched is New's error in a program that was built on stock Kubernetes.
var ErrUnpatched = errors.New("this program was built on unpatched Kubernetes")

// Options says which scheduler to run.
type Options struct {
	// Config gives the profiles. Nil means upstream's default. Its extenders are someone's servers, and are left out.
	Config *config.KubeSchedulerConfiguration
	// LoadConfig, if set, gives Config once Features are in force. A configuration's defaults depend on them.
	LoadConfig func() (*config.KubeSchedulerConfiguration, error)
	Features   Features
	// Plugins are out-of-tree ones, for Config to enable.
	Plugins frameworkruntime.Registry
	// Level is that of the records.
	Level schema.Level
	// Source marks the records.
	Source schema.Provenance
	// Thorough has every node filtered, scored and searched for victims, and every record made whole. Without it,
	// the part of a large cluster that upstream looks at depends on timing. It also enforces DeviceSearchBudget.
	Thorough bool
}

// Sandbox is not safe for concurrent use. Several may be open and used concurrently, if their Features are equal.
type Sandbox struct {
	options   Options
	ctx       context.Context
	stop      context.CancelFunc
	client    *fake.Clientset
	informers informerSet
	scheduler *scheduler.Scheduler
	cache     *orderedCache
	tracer    *tracer
	images    *imageIndex
	pending   map[types.UID]*v1.Pod
	// only, if set, has the nodes to which the running cycle is narrowed.
	only sets.Set[string]
	// peers, if set, are those of the pod that a Series is placing.
	peers *peers
	// nodesByLabel has the label keys that peers have been selected by.
	nodesByLabel map[string]map[string]sets.Set[string]
	// watchers are called after each change.
	watchers []func(before, after Object)
	// ranking is that of the last cycle that scored nodes.
	ranking []fwk.NodePluginScores
	closed  bool

	opened          metav1.Time
	resourceVersion int
	// created counts the objects that were given a UID.
	created int
	// undo reverses the changes since the outermost Try, when run backwards.
	undo   []func()
	trying int
}

// New returns an empty cluster.
func New(ctx context.Context, options Options) (*Sandbox, error) {
	if !hook.Patched {
		return nil, ErrUnpatched
	}
	if err := acquireFeatures(options.Features); err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, client: &fake.Clientset{}, images: newImageIndex(), pending: map[types.UID]*v1.Pod{}, nodesByLabel: map[string]map[string]sets.Set[string]{}, opened: metav1.Now()}
	s.tracer = newTracer(options)
	ctx = klog.NewContext(tiebreak.WithNameOrder(ctx), logr.Discard())
	s.ctx, s.stop = context.WithCancel(hook.New(s.tracer).NewContext(ctx))
	if err := s.start(options); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) start(options Options) error {
	configuration, err := options.configuration()
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(s.client, 0)
	s.informers = newInformers(factory)
	// It is never started, so Events go nowhere.
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: s.client.EventsV1()})
	context.AfterFunc(s.ctx, broadcaster.Shutdown)
	s.scheduler, err = scheduler.New(s.ctx, s.client, factory, nil, profile.NewRecorderFactory(broadcaster),
		scheduler.WithProfiles(configuration.Profiles...),
		scheduler.WithFrameworkOutOfTreeRegistry(options.Plugins),
		scheduler.WithPercentageOfNodesToScore(configuration.PercentageOfNodesToScore),
		scheduler.WithParallelism(configuration.Parallelism),
	)
	if err != nil {
		return fmt.Errorf("creating the scheduler: %w", err)
	}
	var patched any = s.scheduler
	patched.(hook.Scheduler).TraceLeading(s.ctx)
	s.cache = newOrderedCache(s.scheduler, s.tracer)
	s.scheduler.Cache = s.cache
	for name, upstream := range s.scheduler.Profiles {
		if binding := findVolumeBinding(upstream); binding != nil {
			binding.Binder = &indexedBinder{SchedulerVolumeBinder: binding.Binder}
		}
		upstream.SetPodNominator(nominator{s.scheduler.SchedulingQueue, s})
		s.scheduler.Profiles[name] = &steeredProfile{Framework: upstream, sandbox: s}
	}
	return nil
}

// Options returns those that the sandbox was made with.
func (s *Sandbox) Options() Options { return s.options }

// Close stops the scheduler. Closing the last open sandbox resets the feature gates.
func (s *Sandbox) Close() {
	if s.closed {
		return
	}
	s.closed = true
	s.stop()
	releaseFeatures()
}

// Try runs do, and then undoes its changes and placements. Calls may nest.
func (s *Sandbox) Try(do func() error) error {
	mark := len(s.undo)
	created := s.created
	// Its only field that changes is the node at which the next search starts.
	atRest := *s.scheduler
	s.trying++
	defer func() {
		for i := len(s.undo) - 1; i >= mark; i-- {
			s.undo[i]()
		}
		s.undo = s.undo[:mark]
		s.created = created
		*s.scheduler = atRest
		s.trying--
	}()
	return do()
}

// OnUndo has undo called when the innermost running Try ends. Outside Try it does nothing.
func (s *Sandbox) OnUndo(undo func()) {
	if s.trying > 0 {
		s.undo = append(s.undo, undo)
	}
}
