// Command train writes the CPU profile that guides the compiler for the shipped build. Its clusters and pods are
// not those of the benchmark, so that the reported figures are not fitted to the profile.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/internal/fork"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/collector"
	"github.com/schedtrace/schedtrace/test/synthetic"
)

// A small cluster spends its time in the API client and the exporter, and a large one in the plugins.
var scenarios = []scenario{
	{seed: 1, nodes: 3000, duration: 70 * time.Second, protocol: "grpc"},
	{seed: 2, nodes: 60, duration: 90 * time.Second, protocol: "grpc"},
	{seed: 3, nodes: 800, duration: 50 * time.Second, protocol: "http/protobuf", config: batching},
}

// batching is a profile without default spreading, which allows opportunistic batching.
const batching = "profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List}}]}]"

func main() {
	output := flag.String("output", fork.Profile, "`FILE` to write")
	flag.Parse()
	cluster.RunMain("train", func(ctx context.Context) error { return train(ctx, *output) })
}

func train(ctx context.Context, output string) error {
	var profiles []*profile.Profile
	for _, s := range scenarios {
		fmt.Fprintf(os.Stderr, "Profiling on %d nodes for %s\n", s.nodes, s.duration)
		p, err := s.profile(ctx)
		if err != nil {
			return err
		}
		profiles = append(profiles, p)
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	return errors.Join(withoutMachine(merged).Write(file), file.Close())
}

// withoutMachine leaves out the program's path and addresses. The compiler reads only functions and lines.
func withoutMachine(p *profile.Profile) *profile.Profile {
	p.Mapping = nil
	for _, location := range p.Location {
		location.Mapping = nil
		location.Address = 0
	}
	return p.Compact()
}

const (
	// A wave has so many ordinary pods, and a few with rules, claims or no room, which cost far more each.
	ordinaryPods, demandingPods = 200, 8
	// demandingKinds is how many of those the waves take in turn.
	demandingKinds = 26 * demandingPods
	waveLabel      = "wave"
)

// scenario is a synthetic cluster, in which waves of pods come and go.
type scenario struct {
	seed     uint64
	nodes    int
	duration time.Duration
	protocol string
	config   string
}

func (s scenario) profile(ctx context.Context) (*profile.Profile, error) {
	c, err := cluster.Start(ctx, cluster.NoControllerAdmission+",Priority")
	if err != nil {
		return nil, err
	}
	defer c.Stop()
	contents := synthetic.New(s.seed, s.nodes, demandingKinds)
	if err := contents.Create(ctx, c); err != nil {
		return nil, err
	}
	spans := &collector.Collector{CountOnly: true}
	if err := spans.Listen("127.0.0.1:0"); err != nil {
		return nil, err
	}
	defer spans.Close()
	scheduler, err := c.StartScheduler(ctx, cluster.SchedulerOptions{Config: s.config, Args: []string{"-v=2"}, Env: []string{
		"SCHEDTRACE_LEVEL_RATIOS=detail=0.15,full=0.1", "OTEL_EXPORTER_OTLP_PROTOCOL=" + s.protocol, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + spans.Address(),
	}})
	if err != nil {
		return nil, err
	}
	defer scheduler.Kill()

	var data []byte
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		data, err = scheduler.Get(ctx, fmt.Sprintf("/debug/pprof/profile?seconds=%.0f", s.duration.Seconds()))
		return err
	})
	group.Go(func() error { return s.runWaves(ctx, c, contents.Pending) })
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, scheduler.LogTail())
	}
	return profile.ParseData(data)
}

func (s scenario) runWaves(ctx context.Context, c *cluster.Cluster, demanding []*v1.Pod) error {
	random := rand.New(rand.NewPCG(s.seed, 0))
	for wave, start := 0, time.Now(); time.Since(start) < s.duration; wave++ {
		replica := ordinaryPod(random)
		_, err := c.CreatePods(ctx, demandingPods+ordinaryPods, func(i int) *st.PodWrapper {
			template, kind := replica, "ordinary"
			if i < demandingPods {
				template = demanding[(wave*demandingPods+i)%len(demanding)]
				kind = "demanding"
			}
			pod := &st.PodWrapper{Pod: *template.DeepCopy()}
			return pod.Name(fmt.Sprintf("wave-%d-%d", wave, i)).Label(waveLabel, kind)
		})
		if err != nil {
			return err
		}
		if err := awaitOrdinaryPods(ctx, c); err != nil {
			return err
		}
		if err := c.DeletePods(ctx, cluster.Namespace, waveLabel); err != nil {
			return err
		}
	}
	return nil
}

// ordinaryPod is small enough to fit. A Service selects the app api, so its pods are spread by default.
func ordinaryPod(random *rand.Rand) *v1.Pod {
	apps := []string{"api", "worker", "job", "cache"}
	requests := fmt.Sprintf("cpu=%dm memory=%dMi", 10+random.IntN(60), 32+random.IntN(96))
	return cluster.Pod("", requests).Label("app", apps[random.IntN(len(apps))]).Obj()
}

// awaitOrdinaryPods does not wait for the others, some of which need a controller.
func awaitOrdinaryPods(ctx context.Context, c *cluster.Cluster) error {
	unplaced := metav1.ListOptions{LabelSelector: waveLabel + "=ordinary", FieldSelector: "spec.nodeName="}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := c.Client.CoreV1().Pods(cluster.Namespace).List(ctx, unplaced)
		return err == nil && len(pods.Items) == 0, err
	})
}
