package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/test/cluster"
	"github.com/schedtrace/schedtrace/test/controllers"
)

// clusterCase is the text of a file in testdata/cases: YAML documents to create in order, with directives in comments.
//
//	# Ask: ARGS        the arguments of kubectl, as a shell reads them
//	# Says: REGEXP     must match the output, whose white space is collapsed
//	# Never: REGEXP    must not match it, nor the JSON output
//	# Exit: REGEXP     must match the whole exit code; the default is 0
//	# Cause: KIND      the kind of the root cause in the JSON output
//	# Stop: scheduler  no scheduler runs, and no pod is waited for
//	# Wait: no         the pods of the document that it is in are not waited for
//	# Server: FLAG     a flag for kube-apiserver
//	# Binds: PREFIX    after the printed commands, a pod whose name starts with PREFIX is Ready
//	# Completes: TYPE/NAME...   after the first fix, these workloads have all their pods Ready
//	# Pending: PREFIX  before the question, the scheduler has rejected a pod whose name starts with PREFIX
//	# Run: COMMAND     a shell command to run before the document that it is in
//	# Input            the documents after this line are not created; they are the file $INPUT
//
// In a document, $UID(KIND/NAME) is the UID of that object and $NOW is the current time. The status of a Pod, PV or PVC
// is written through its status subresource. No kubelet acts on a pod annotated stub/ignore, and a provisioner with
// "broken" in its name never provisions. The expectations are model-labelled.
type clusterCase string

func (c clusterCase) getDirectives(name string) (values []string) {
	for line := range strings.Lines(string(c)) {
		if value, found := strings.CutPrefix(line, "# "+name+": "); found {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// splitInput returns the documents to create, and the contents of $INPUT.
func (c clusterCase) splitInput() (documents []string, input string) {
	objects, input, _ := strings.Cut(string(c), "\n# Input\n")
	return strings.Split(objects, "\n---\n"), input
}

// inputFileName is the file $INPUT, in the cluster's directory.
const inputFileName = "input.yaml"

// getToolsPath returns a PATH that starts with kubectl, krew and the plugins.
func getToolsPath() string {
	return "PATH=" + strings.Join([]string{cluster.Program("../test-tools"), cluster.Program(".."), os.Getenv("PATH")}, string(filepath.ListSeparator))
}

// newShellCommand returns a shell that runs script with only the tools, a home directory, kubeconfig and $INPUT in its environment.
func (e *env) newShellCommand(kubeconfig, script string) *exec.Cmd {
	cmd := exec.CommandContext(e.ctx, "sh", "-c", script)
	cmd.Env = []string{getToolsPath(), "HOME=" + e.Dir, "KUBECONFIG=" + kubeconfig, "INPUT=" + e.Path(inputFileName)}
	return cmd
}

// runShell returns the output of script, which must succeed.
func (e *env) runShell(kubeconfig, script, input string) string {
	e.Helper()
	cmd := e.newShellCommand(kubeconfig, script)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		e.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

type commandResult struct {
	stdout, stderr string
	exitCode       int
}

// runCommand runs script, which may exit with any code.
func (e *env) runCommand(kubeconfig, script string) commandResult {
	e.Helper()
	var stdout, stderr strings.Builder
	cmd := e.newShellCommand(kubeconfig, script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		e.Fatalf("%s: %v", script, err)
	}
	return commandResult{stdout: stdout.String(), stderr: stderr.String(), exitCode: cmd.ProcessState.ExitCode()}
}

var uidReference = regexp.MustCompile(`\$UID\((.*?)\)`)

// createCase waits for the pods of each document before it creates the next.
func (e *env) createCase(c clusterCase) {
	e.Helper()
	documents, input := c.splitInput()
	for _, document := range documents {
		for _, command := range clusterCase(document).getDirectives("Run") {
			e.runShell(e.Kubeconfig, command, "")
		}
		document = e.expandVariables(document)
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     struct{ Replicas int }
			Status   json.RawMessage
		}
		check(e, yaml.Unmarshal([]byte(document), &object))
		if object.Kind != "" {
			e.runShell(e.Kubeconfig, "kubectl create -f -", document)
		}
		if object.Status != nil && slices.Contains([]string{"Pod", "PersistentVolume", "PersistentVolumeClaim"}, object.Kind) {
			patch := `{"status": ` + string(object.Status) + "}"
			e.runShell(e.Kubeconfig, "kubectl patch -f - --subresource=status --type=merge -p "+kubectl.Quote(patch), document)
		}
		if slices.Contains([]string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job"}, object.Kind) &&
			c.getDirectives("Stop") == nil && clusterCase(document).getDirectives("Wait") == nil {
			e.waitForPods(object.Metadata.Name, max(1, object.Spec.Replicas), isPodSettled)
		}
	}
	for _, prefix := range c.getDirectives("Pending") {
		e.waitForPods(prefix, 1, func(p *v1.Pod) bool { return kube.FindRejection(p) != nil })
	}
	if input != "" {
		e.writeInput(e.expandVariables(input))
	}
}

func (e *env) writeInput(manifests string) {
	e.Helper()
	check(e, os.WriteFile(e.Path(inputFileName), []byte(manifests), 0o600))
}

// expandVariables replaces $UID(KIND/NAME) and $NOW in document.
func (e *env) expandVariables(document string) string {
	e.Helper()
	document = strings.ReplaceAll(document, "$NOW", time.Now().UTC().Format(time.RFC3339))
	return uidReference.ReplaceAllStringFunc(document, func(reference string) string {
		return e.runShell(e.Kubeconfig, "kubectl get -o jsonpath={.metadata.uid} "+uidReference.FindStringSubmatch(reference)[1], "")
	})
}

func isReadyOrUnschedulable(p *v1.Pod) bool {
	return podutil.IsPodReady(p) || p.Spec.NodeName == "" && len(p.Status.Conditions) > 0
}

// isPodSettled reports whether the scheduler has rejected p, or the kubelet stub will not start it.
func isPodSettled(p *v1.Pod) bool {
	isIgnored := p.Spec.NodeName != "" && metav1.HasAnnotation(p.ObjectMeta, controllers.IgnoreAnnotation)
	return isReadyOrUnschedulable(p) || isIgnored || p.Status.Phase != v1.PodPending
}

// waitForPods waits until count pods, in any namespace, have the name prefix and satisfy condition.
func (e *env) waitForPods(prefix string, count int, condition func(*v1.Pod) bool) {
	e.Helper()
	e.eventually("the pods of "+prefix, func() bool {
		pods := must(e.Client.CoreV1().Pods(metav1.NamespaceAll).List(e.ctx, metav1.ListOptions{}))(e).Items
		return len(slices.DeleteFunc(pods, func(p v1.Pod) bool { return !strings.HasPrefix(p.Name, prefix) || !condition(&p) })) >= count
	})
}

// askCase runs the case's question, checks its exit code and its text and JSON output, and returns the text.
func (e *env) askCase(c clusterCase, kubeconfig string) string {
	e.Helper()
	question := "kubectl " + c.getDirectives("Ask")[0]
	expectedExitCode := append(c.getDirectives("Exit"), "0")[0]
	runQuestion := func(flags string) string {
		result := e.runCommand(kubeconfig, question+flags)
		if !regexp.MustCompile("^(" + expectedExitCode + ")$").MatchString(strconv.Itoa(result.exitCode)) {
			e.Errorf("%s%s: exit code %d, expected %s", question, flags, result.exitCode, expectedExitCode)
		}
		return result.stdout + result.stderr
	}
	output := runQuestion("")
	e.Logf("%s\n%s", question, output)
	collapsed := strings.Join(strings.Fields(output), " ")
	for _, pattern := range c.getDirectives("Says") {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(collapsed) {
			e.Errorf("the output does not match %q", pattern)
		}
	}
	bothOutputs := collapsed + runQuestion(" -o json")
	for _, pattern := range c.getDirectives("Never") {
		if match := regexp.MustCompile("(?i)" + pattern).FindString(bothOutputs); match != "" {
			e.Errorf("the output has %q", match)
		}
	}
	return output
}
