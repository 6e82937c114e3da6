package replaybench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/test/cluster"
)

var (
	smallNodeCount = flag.Int("small-nodes", 100, "the node count of the small cluster")
	largeNodeCount = flag.Int("large-nodes", 1000, "the node count of the large cluster")
	runTimeout     = flag.Duration("run-timeout", 2*time.Minute, "the timeout of one what-if run")
	shouldServe    = flag.Bool("serve", false, "measure nothing: print the kubeconfig or each shape's commands, and serve until interrupted")
)

// shape is a what-if command whose size is proportional to the cluster's.
type shape struct {
	name string
	// prepare writes the command's input, and returns its arguments and the number of pods that it schedules.
	prepare func(b *testing.B, c *deploymentCluster) (args []string, podCount int)
}

var shapes = []shape{
	{"rollout", func(b *testing.B, c *deploymentCluster) ([]string, int) {
		return writeApplyInput(b, c, "rollout", updateImages(c.large)), c.nodeCount
	}},
	{"new-deployments", func(b *testing.B, c *deploymentCluster) ([]string, int) {
		var deployments []*appsv1.Deployment
		for i := range c.nodeCount {
			deployments = append(deployments, newDeployment(c.generator.newPodTemplate("ReplicaSet", fmt.Sprint("team-", i%namespaces), fmt.Sprint("new-", i)), 1))
		}
		return writeApplyInput(b, c, "new-deployments", deployments), c.nodeCount
	}},
	{"drain-zone", func(_ *testing.B, c *deploymentCluster) ([]string, int) {
		// Every third node is in zone-0.
		return []string{"drain", "-l", v1.LabelTopologyZone + "=zone-0"}, (c.nodeCount + 2) / 3 * podsPerNode
	}},
	{"update-deployments", func(b *testing.B, c *deploymentCluster) ([]string, int) {
		return writeApplyInput(b, c, "update-deployments", updateImages(c.small...)), len(c.small) * podsPerNode
	}},
	{"config", func(b *testing.B, c *deploymentCluster) ([]string, int) {
		path := c.Path("most-allocated.yaml")
		checkError(b, os.WriteFile(path, []byte(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]`), 0o600))
		// Each pod is scheduled under the current profile and under the proposed one.
		return []string{"config", path}, 2 * c.nodeCount * podsPerNode
	}},
	{"local-volumes", func(b *testing.B, c *deploymentCluster) ([]string, int) {
		spec := newDeployment(c.generator.newPodTemplate("StatefulSet", cluster.Namespace, "db"), c.nodeCount).Spec
		claim := v1.PersistentVolumeClaim{Name: "data", Spec: v1.PersistentVolumeClaimSpec{
			StorageClassName: new(localStorageClass), AccessModes: []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce},
			Resources: v1.VolumeResourceRequirements{Requests: cluster.Resources("storage=10Gi")},
		}}
		return writeApplyInput(b, c, "local-volumes", []*appsv1.StatefulSet{{
			APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: cluster.Namespace, Name: "db",
			Spec: appsv1.StatefulSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template, VolumeClaimTemplates: []v1.PersistentVolumeClaim{claim}},
		}}), c.nodeCount
	}},
}

// updateImages returns copies of deployments with a new image tag.
func updateImages(deployments ...*appsv1.Deployment) (updated []*appsv1.Deployment) {
	for _, deployment := range deployments {
		deployment = deployment.DeepCopy()
		deployment.Spec.Template.Spec.Containers[0].Image += ".1"
		updated = append(updated, deployment)
	}
	return updated
}

// writeApplyInput writes objects to name.yaml, and returns the arguments that apply it.
func writeApplyInput[T any](b *testing.B, c *deploymentCluster, name string, objects []T) []string {
	var documents []string
	for _, object := range objects {
		document, err := yaml.Marshal(object)
		checkError(b, err)
		documents = append(documents, string(document))
	}
	path := c.Path(name + ".yaml")
	checkError(b, os.WriteFile(path, []byte(strings.Join(documents, "---\n")), 0o600))
	return []string{"apply", "-f", path}
}

// shapeSamples has the runs of one shape on one cluster, with a value for each round.
type shapeSamples struct {
	cluster                    *deploymentCluster
	command                    []string
	podCount                   int
	whatIfSeconds, listSeconds []float64
}

func prepareSamples(b *testing.B, s shape, c *deploymentCluster) *shapeSamples {
	args, podCount := s.prepare(b, c)
	return &shapeSamples{cluster: c, command: append([]string{cluster.Program("../kubectl-what_if")}, args...), podCount: podCount}
}

// addRound runs a plain List and then what-if, which must exit with 0. It logs what-if's first result.
func (s *shapeSamples) addRound(b *testing.B) {
	list, _, err := measureCommand(b.Context(), s.cluster.Kubeconfig, cluster.Program("plainlist"))
	checkError(b, err)
	ctx, cancel := context.WithTimeout(b.Context(), *runTimeout)
	defer cancel()
	whatIf, output, err := measureCommand(ctx, s.cluster.Kubeconfig, s.command...)
	if err != nil {
		b.Fatalf("%d nodes, -run-timeout=%s: %.2000v", s.cluster.nodeCount, *runTimeout, err)
	}
	if len(s.whatIfSeconds) == 0 {
		summary, _, _ := strings.Cut(output, "\n\n")
		b.Logf("%d nodes: %s", s.cluster.nodeCount, summary)
	}
	s.listSeconds, s.whatIfSeconds = append(s.listSeconds, list.seconds), append(s.whatIfSeconds, whatIf.seconds)
}

// formatColumns includes the time to read the cluster in the milliseconds per pod.
func (s *shapeSamples) formatColumns() string {
	var millisecondsPerPod []float64
	for _, seconds := range s.whatIfSeconds {
		millisecondsPerPod = append(millisecondsPerPod, 1000*seconds/float64(s.podCount))
	}
	return fmt.Sprintf("%d\t%d\t%s\t%s\t%s", s.cluster.nodeCount, s.podCount, formatMedianAndRange(s.whatIfSeconds), formatMedianAndRange(millisecondsPerPod), formatMedianAndRange(s.listSeconds))
}

// BenchmarkWhatIf times kubectl what-if on each shape, on a small and a large cluster in turn. -benchtime=5x sets the
// number of rounds. Read the table that it prints: ns/op is the sum of a round's four runs.
func BenchmarkWhatIf(b *testing.B) {
	smallCluster, largeCluster := startDeploymentCluster(b, *smallNodeCount), startDeploymentCluster(b, *largeNodeCount)
	if *shouldServe {
		serveShapes(b, smallCluster, largeCluster)
		return
	}
	for _, c := range []*deploymentCluster{smallCluster, largeCluster} {
		_, _, err := measureCommand(b.Context(), c.Kubeconfig, cluster.Program("plainlist")) // It waits for the watch cache.
		checkError(b, err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SHAPE\tNODES\tSCHEDULED PODS\tSECONDS\tMS/POD\tPLAIN LIST SECONDS\tLARGE/SMALL")
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			small, large := prepareSamples(b, s, smallCluster), prepareSamples(b, s, largeCluster)
			var ratios []float64
			for b.Loop() {
				small.addRound(b)
				large.addRound(b)
				ratios = append(ratios, large.whatIfSeconds[len(ratios)]/small.whatIfSeconds[len(ratios)])
			}
			fmt.Fprintf(table, "%s\t%s\t\n\t%s\t%s\n", s.name, small.formatColumns(), large.formatColumns(), formatMedianAndRange(ratios))
		})
	}
	fmt.Println("\nMedians, with the minimum and the maximum")
	checkError(b, table.Flush())
}

// serveShapes prints the command of each shape on each cluster, and returns on SIGINT or SIGTERM.
func serveShapes(b *testing.B, clusters ...*deploymentCluster) {
	for _, c := range clusters {
		for _, s := range shapes {
			fmt.Printf("KUBECONFIG=%s %s # %s, %d nodes\n", c.Kubeconfig, strings.Join(prepareSamples(b, s, c).command, " "), s.name, c.nodeCount)
		}
	}
	fmt.Printf("Serving until process %d is interrupted\n", os.Getpid())
	<-newInterruptContext(b).Done()
	b.SkipNow()
}

// newInterruptContext returns a context that SIGINT or SIGTERM cancels, so that the cleanup of b still runs.
func newInterruptContext(b *testing.B) context.Context {
	ctx, stop := signal.NotifyContext(b.Context(), os.Interrupt, syscall.SIGTERM)
	b.Cleanup(stop)
	return ctx
}
