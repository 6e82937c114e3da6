package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/schedtrace/schedtrace/internal/fix/advice"
	"github.com/schedtrace/schedtrace/internal/kubectl"
)

// writeTwoClusterKubeconfig writes a kubeconfig to path. Its current context, contextName, selects the test's cluster.
// The returned function makes another context current, whose server fails the test on any request.
func (e *env) writeTwoClusterKubeconfig(path, contextName string) (switchContext func()) {
	e.Helper()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		e.Errorf("the other cluster got %s %s", request.Method, request.URL)
	}))
	e.Cleanup(other.Close)
	config := must(clientcmd.LoadFromFile(e.Kubeconfig))(e)
	config.Clusters["other"] = &clientcmdapi.Cluster{Server: other.URL}
	config.Contexts = map[string]*clientcmdapi.Context{contextName: config.Contexts[config.CurrentContext], "other": {Cluster: "other"}}
	config.CurrentContext = contextName
	check(e, clientcmd.WriteToFile(*config, path))
	return func() {
		config.CurrentContext = "other"
		check(e, clientcmd.WriteToFile(*config, path))
	}
}

func findCommands(output string) []string {
	return slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !commandLine.MatchString(line) })
}

// listPersistentObjects has a line for each object that no fix may delete, and for each PV the PVC that it belongs to.
func (e *env) listPersistentObjects() []string {
	e.Helper()
	return strings.Split(e.runShell(e.Kubeconfig, `
		kubectl get pods -A --field-selector spec.nodeName!= -o name
		kubectl get pods -A --no-headers -o custom-columns=:metadata.uid,:metadata.ownerReferences[0].kind | grep '<none>' | cut -d' ' -f1
		kubectl get jobs,pvc,configmaps,pv -A -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.uid} {.spec.claimRef.name}{"\n"}{end}'`, ""), "\n")
}

func TestPrintedCommandsLoseNothing(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	pool := &controlPlanePool{owner: t}
	for _, path := range must(filepath.Glob("testdata/cases/fixes/*.yaml"))(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			c := clusterCase(must(os.ReadFile(path))(t))
			e := pool.acquireFor(t, c).env
			e.createCase(c)
			before := e.listPersistentObjects()
			kubeconfig := e.Path("two-clusters")
			switchContext := e.writeTwoClusterKubeconfig(kubeconfig, "local")
			output := e.askCase(c, kubeconfig)

			if workloads := c.getDirectives("Completes"); len(workloads) > 0 {
				e.checkFirstFix(c, strings.Fields(workloads[0]))
				return
			}
			switchContext()
			for _, command := range findCommands(output) {
				e.runShell(kubeconfig, command, "")
			}
			for _, prefix := range c.getDirectives("Binds") {
				e.waitForPods(prefix, 1, podutil.IsPodReady)
			}
			after := e.listPersistentObjects()
			equal(t, "the lost objects", slices.DeleteFunc(before, func(object string) bool { return slices.Contains(after, object) }), nil)
		})
	}
}

// checkFirstFix runs the first fix of the case's question, and waits for the rollouts of workloads.
func (e *env) checkFirstFix(c clusterCase, workloads []string) {
	e.Helper()
	var report struct{ Groups []advice.Advice }
	check(e, json.Unmarshal([]byte(e.runShell(e.Kubeconfig, "kubectl "+c.getDirectives("Ask")[0]+" -o json", "")), &report))
	e.runFix(report.Groups[0].Fixes[0])
	for _, workload := range workloads {
		e.runShell(e.Kubeconfig, "kubectl rollout status --timeout=30s "+workload, "")
	}
}

func TestEveryCommandNamesTheCluster(t *testing.T) {
	e := newControlledEnv(t)
	e.startStockScheduler()
	e.addNodes(node("n1", "cpu=4").Unschedulable(true))
	e.addWorkload("Deployment", "web", "replicas: 1", asking("cpu: 1"))
	e.awaitPods("web", 0, 1)
	kubeconfig := e.Path("it's $(exit 1) a \x1b[1m file")
	const contextName = "-a 'b' \"c\" `exit 1`; \\ é\t*"
	switchContext := e.writeTwoClusterKubeconfig(kubeconfig, contextName)
	switchContext()
	flags := " --kubeconfig " + kubectl.Quote(kubeconfig) + " --context " + kubectl.Quote(contextName) + " --as operator --as-group system:masters --token " + e.Config.BearerToken

	podName := strings.TrimSpace(e.runShell(e.Kubeconfig, "kubectl get pods -o name", ""))
	for _, question := range []string{
		"why " + podName, "why deploy/web", "why -A", "what-if scale deploy/web --replicas 2",
		"why web", "why node/absent", "why " + podName + " --node absent", "what-if drain absent", "what-if drain -l pool=absent",
	} {
		output, _ := e.newShellCommand(os.DevNull, "kubectl "+question+flags).CombinedOutput() // Some have other exit codes than 0.
		lacks(t, string(output), e.Config.BearerToken, "\x1b")
		commands := findCommands(string(output))
		if len(commands) == 0 {
			t.Errorf("%s printed no command:\n%s", question, output)
		}
		for _, command := range commands {
			contains(t, command, "--as=operator --as-group=system:masters")
			if strings.Contains(command, "kubectl uncordon") {
				contains(t, string(output), "Add to each command: --token")
				command += " --dry-run=server"
			}
			e.runShell(os.DevNull, command, "")
		}
	}
}
