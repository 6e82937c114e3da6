package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

var differentialSeeds = flag.String("differential-seeds", "1-8", "the seeds of TestWhatIfDifferential, as FIRST-LAST or one seed")

// outcome is what the test compares. A field that ties or timing can change is zero in both outcomes.
type outcome struct {
	ExitCode int
	// Workloads and Stalls are those of an apply or a scale, by workloadKey.String.
	Workloads map[string]workloadCounts
	Stalls    []string
	// Placed, Pending and BlockedPodCount are the totals of a drain.
	Placed, Pending, BlockedPodCount int
}

// TestWhatIfDifferential runs what-if on a generated scenario, makes the change under the stock scheduler and upstream's
// controllers, and compares the outcomes.
func TestWhatIfDifferential(t *testing.T) { runSeeds(t, *differentialSeeds, runScenario) }

// runSeeds takes seeds as FIRST-LAST or one seed. Each parallel seed (-parallel) has a control plane.
func runSeeds(t *testing.T, seeds string, run func(*controlPlane, uint64)) {
	needSandbox(t)
	t.Parallel()
	pool := &controlPlanePool{owner: t}
	bounds := strings.SplitN(seeds, "-", 2)
	first, last := must(strconv.ParseUint(bounds[0], 10, 64))(t), must(strconv.ParseUint(bounds[len(bounds)-1], 10, 64))(t)
	if first > last {
		t.Fatalf("seeds %s: FIRST is greater than LAST", seeds)
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			run(pool.acquire(t), seed)
		})
	}
}

func runScenario(p *controlPlane, seed uint64) {
	s := generateScenario(seed)
	// debugOutput is logged on any failure, a timeout included.
	var debugOutput strings.Builder
	addSection := func(title, text string) { fmt.Fprintf(&debugOutput, "\n===== %s\n%s\n", title, text) }
	defer func() {
		if p.Failed() {
			p.Logf("rerun with: -run TestWhatIfDifferential -differential-seeds=%d\n%s", seed, debugOutput.String())
		}
	}()
	addSection("cluster", joinManifests(slices.Concat(s.stages[:]...)))
	var before *clusterState
	for _, manifests := range s.stages {
		if len(manifests) > 0 {
			p.createObjects(manifests)
			before = p.waitUntilConverged()
		}
	}
	addSection("pods before the change", before.formatPods())

	args, input := s.formatChange()
	p.writeInput(input)
	addSection("change: "+args, input)
	report, result := p.runWhatIf(args)
	addSection(fmt.Sprint("what-if: exit code ", result.exitCode), result.stdout+result.stderr)

	var change changeResult
	if s.verb == "drain" {
		change = p.runDrain(s.drain, before, report)
	} else {
		change = p.runApply(s, args, before, report)
	}
	change.predicted.ExitCode = result.exitCode
	addSection("kubectl", change.output)
	addSection("pods after the change", change.after.formatPods())
	p.Logf("seed %d, %s: %+v", seed, s.verb, change.actual)
	equal(p, "the outcome, real (-) and predicted (+)", change.predicted, change.actual)
	if p.Failed() {
		equal(p, "the test compared before convergence: pod versions", p.waitUntilConverged().getPodVersions(), change.after.getPodVersions())
	}
}

type changeResult struct {
	actual, predicted outcome
	output            string
	after             *clusterState
}

// formatChange returns the arguments that kubectl and what-if share, and the contents of $INPUT.
func (s *scenario) formatChange() (args, input string) {
	switch s.verb {
	case "drain":
		return "drain " + s.drain.formatArgs(), ""
	case "scale":
		w := s.workloads[0]
		return fmt.Sprintf("scale %s/%s -n %s --replicas %d", strings.ToLower(w.Kind), w.Name, w.Namespace, w.replicas), ""
	}
	var manifests []string
	for _, w := range s.workloads {
		manifests = append(manifests, w.formatManifest())
	}
	return "apply -f $INPUT", joinManifests(append(manifests, s.otherInput...))
}

// createObjects creates manifests with the annotation that kubectl apply sets, at less cost than a kubectl process.
func (p *controlPlane) createObjects(manifests []string) {
	p.Helper()
	client := must(dynamic.NewForConfigAndClient(p.Config, p.HTTP))(p)
	for _, manifest := range manifests {
		encoded := must(yaml.YAMLToJSONStrict([]byte(manifest)))(p)
		object := &unstructured.Unstructured{}
		check(p, object.UnmarshalJSON(encoded))
		object.SetAnnotations(map[string]string{v1.LastAppliedConfigAnnotation: string(encoded)})
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := client.Resource(resource).Namespace(object.GetNamespace()).Create(p.ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		// Namespaces and PriorityClasses remain from earlier seeds.
		if !apierrors.IsAlreadyExists(err) || slices.Contains(resettableResources, resource) {
			check(p, err)
		}
	}
}

// runApply runs kubectl with args, which apply or scale. If kubectl fails, the outcomes have only an exit code.
func (p *controlPlane) runApply(s *scenario, args string, before *clusterState, report whatIfReport) changeResult {
	result := p.runCommand(p.Kubeconfig, "kubectl "+args)
	change := changeResult{output: result.stdout + result.stderr, after: p.waitUntilConverged()}
	actual, predicted := &change.actual, &change.predicted
	switch {
	case result.exitCode == 0:
	case strings.Contains(result.stderr, `"immutable" is invalid`) || strings.Contains(result.stderr, "less than or equal to cpu limit"):
		actual.ExitCode = exitRefused
		return change
	case strings.Contains(result.stderr, "is forbidden"):
		actual.ExitCode = exitChangeFails
		return change
	default:
		p.Fatalf("kubectl %s failed unexpectedly:\n%s", args, change.output)
	}

	actual.Workloads, predicted.Workloads = map[string]workloadCounts{}, map[string]workloadCounts{}
	for _, w := range s.workloads {
		counts, isStalled := w.getActualCounts(before, change.after)
		actual.Workloads[w.String()] = w.omitRacyCounts(counts)
		if isStalled {
			actual.Stalls = append(actual.Stalls, w.String())
		}
		if isStalled || counts.Pending > 0 {
			actual.ExitCode = exitChangeFails
		}
		for _, row := range report.Workloads {
			if row.workloadKey == w.workloadKey {
				predicted.Workloads[w.String()] = w.omitRacyCounts(row.workloadCounts)
			}
		}
	}
	for _, stall := range report.Stalls {
		predicted.Stalls = append(predicted.Stalls, stall.String())
	}
	slices.Sort(actual.Stalls)
	slices.Sort(predicted.Stalls)
	return change
}

func (w workloadSpec) omitRacyCounts(counts workloadCounts) workloadCounts {
	if w.isKeptRacy {
		counts.Kept, counts.Removed = 0, 0
	}
	return counts
}

// getActualCounts counts the pods of w. isStalled is true if a pod remains that the rollout should have replaced.
func (w workloadSpec) getActualCounts(before, after *clusterState) (counts workloadCounts, isStalled bool) {
	isMember := func(pod *v1.Pod) bool { return pod.Namespace == w.Namespace && pod.Labels["app"] == w.Name }
	oldVersions := before.getPodVersions()
	for _, pod := range after.pods {
		if !isMember(&pod) {
			continue
		}
		if pod.Spec.NodeName == "" {
			counts.Pending++
		} else {
			counts.Placed++
			if oldVersions[pod.UID] != "" {
				counts.Kept++
			}
		}
		ordinal, _ := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel])
		isStalled = isStalled || pod.Spec.Containers[0].Image != w.getImage() && !w.keepsOldPods && ordinal >= w.partition
	}
	counts.Pending += max(0, w.getDesiredCount(after)-counts.Placed-counts.Pending)
	counts.Removed = countPods(before.pods, isMember) - counts.Kept
	return counts, isStalled
}

func (w workloadSpec) getDesiredCount(state *clusterState) int {
	if w.Kind == "Pod" {
		return 1
	}
	for _, daemonSet := range state.daemonSets {
		if daemonSet.Namespace == w.Namespace && daemonSet.Name == w.Name {
			return int(daemonSet.Status.DesiredNumberScheduled)
		}
	}
	return w.replicas
}
