package recorder

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
)

var tainted = fwk.NewStatus(fwk.Unschedulable, "tainted").WithPlugin("TaintToleration")

func TestHooksAllocateNothingWhenOff(t *testing.T) {
	s, pod := newHookCaller(t, schema.Off, 40, 500), newPod()
	if allocs := testing.AllocsPerRun(10, func() {
		s.place(pod)
		s.reject(pod, tainted, 5000)
		s.hooks.Held(pod, "SchedulingGates", tainted)
		s.hooks.HeldWithGroup(pod, pod, "GangScheduling")
		s.hooks.CycleOf(pod).CallExtender(nil, hook.BindVerb, 1).Done(1, nil)
		ctx, evictions := s.hooks.Evicting(t.Context(), nil, nil)
		hook.EvictionsFrom(ctx).Done(pod, nil)
		evictions.End()
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestChurnLeavesTheHeapFlat(t *testing.T) {
	s := newHookCaller(t, schema.Top, 40, 5)
	s.tracer.leading = true
	before := liveHeap()
	for i := range 100_000 {
		switch pod := newPod(); i % 3 {
		case 0:
			s.place(pod)
		case 1:
			s.reject(pod, tainted, 5)
			s.hooks.Left(pod)
		default:
			s.hooks.Held(pod, "SchedulingGates", tainted)
			s.hooks.Left(pod)
		}
	}
	if growth, pods := liveHeap()-before, s.tracer.Stats().Pods; growth > 100_000 || pods != 0 {
		t.Errorf("the heap grew by %d bytes, and %d pods are left", growth, pods)
	}
	runtime.KeepAlive(s)
}

func TestSweepFreesAPodThatWasRequeuedAfterItsDeletion(t *testing.T) {
	s, gone, waiting := newHookCaller(t, schema.Top, 40, 5), newPod(), newPod()
	s.hooks.Left(gone)
	s.reject(gone, tainted, 5)
	s.reject(waiting, tainted, 5)
	informer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	if err := informer.Add(waiting); err != nil {
		t.Fatal(err)
	}
	if s.tracer.sweep(corelisters.NewPodLister(informer)); len(s.tracer.pods) != 1 || s.tracer.pods[waiting.UID] == nil {
		t.Errorf("these are left: %v", s.tracer.pods)
	}
}

func TestNoHistoryMakesATraceTooLarge(t *testing.T) {
	for name, fail := range map[string]func(s *hookCaller, pod *v1.Pod, attempt int){
		"a new reason each time": func(s *hookCaller, pod *v1.Pod, attempt int) {
			s.reject(pod, fwk.NewStatus(fwk.Unschedulable, fmt.Sprintf("%0900d", attempt)).WithPlugin("Odd"), 5000)
		},
		"bindings that fail": func(s *hookCaller, pod *v1.Pod, attempt int) {
			if attempt < 300 {
				s.reserve(pod).Failed(fwk.AsStatus(errors.New("conflict")), nil)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, pod := newHookCaller(t, schema.Full, 253, 5000), newPod()
			for attempt := range 1100 {
				fail(s, pod, attempt)
			}
			failures := s.bytes
			if s.place(pod); s.bytes > 5e6 || s.bytes-failures < 5000*253 || s.tracer.Stats().Skipped == 0 {
				t.Errorf("the trace has %d bytes, %d of them for the success, and %+v", s.bytes, s.bytes-failures, s.tracer.Stats())
			}
		})
	}
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		"no URL? user@host":                                    "no URL? user@host",
		"https://user:p@ss@host:8443/path?token=a@b":           "https://host:8443/path",
		`Post "http://user:***@host/x?key=1/filter": refused`:  `Post "http://host/x": refused`,
		"at URL http://a:b@one, and http://two?secret, code 5": "at URL http://one, and http://two code 5",
	} {
		if got := scrub(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestAPodThatIsNotSampledIsNotRankedAndSaysSo(t *testing.T) {
	s := newHookCaller(t, schema.Detail, 40, 500)
	s.tracer.config.Sampling = sampling.Policy{Level: schema.Detail, Sampler: sampling.Sampler{ByRatio: true}, KeepFailures: true}
	s.place(newPod())
	if s.last != nil {
		t.Fatalf("a pod that was placed has a record: %+v", s.last)
	}

	pod := newPod()
	s.reserve(pod).Failed(fwk.AsStatus(errors.New("the binding was refused")), nil)
	if c := s.last; c.SelectedNode == "" || c.Nodes.Scored != 500 || c.Top != nil || c.LevelReduced != schema.ReducedBySampler {
		t.Errorf("the cycle before a binding that failed is %+v", c)
	}
	s.place(pod)
	if c := s.last; c.Level != schema.Detail || len(c.Top) == 0 || c.LevelReduced != "" {
		t.Errorf("the next cycle is %+v", c)
	}
}

// BenchmarkHooks is what an attempt costs the scheduler's goroutines at 5,000 nodes, with 500 scored.
func BenchmarkHooks(b *testing.B) {
	for _, level := range []schema.Level{schema.Off, schema.Top, schema.Detail, schema.Full} {
		for _, kind := range []string{"placed", "rejected"} {
			b.Run(string(level)+"/"+kind, func(b *testing.B) {
				s, pod := newHookCaller(b, level, 40, 500), newPod()
				b.ReportAllocs()
				for b.Loop() {
					if kind == "rejected" {
						s.reject(pod, tainted, 5000)
						s.hooks.Left(pod)
					} else {
						s.place(pod)
					}
				}
			})
		}
	}
}
