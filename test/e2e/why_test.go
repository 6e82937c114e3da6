package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	"sigs.k8s.io/yaml"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

func TestWhyTellsEmptyResultsApart(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	e.start()
	e.placed(e.add(pod("web", "")))
	e.add(pod("foreign", "").SchedulerName("volcano"))
	e.add(pod("pinned", "").Node("a"))
	e.startWith(cluster.SchedulerOptions{Env: []string{onlyOnExit}, Config: "profiles: [{schedulerName: slow}]"})
	e.event(e.add(pod("queued", "").SchedulerName("slow")), "Scheduled")

	var authorization string
	denying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization += r.Header.Get("Authorization")
		w.WriteHeader(http.StatusForbidden)
	}))
	contains(t, e.whyExits(6, "--recorded", "web", "--query-url", denying.URL), "denied access", "next:", "SCHEDTRACE_QUERY_TOKEN")
	denying.Close()
	equal(t, "credentials sent to the backend", authorization, "")

	contains(t, e.whyExits(2, "--recorded", "no-such"), "no such pod: default/no-such", "next:")
	contains(t, e.whyExits(2, "--recorded", "web", "-n", "kube-system"), "no such pod: kube-system/web")
	contains(t, e.whyExits(3, "--recorded", "foreign"), `belongs to the scheduler "volcano"`, "next:")
	contains(t, e.whyExits(3, "--recorded", "pinned"), "no scheduler saw it")
	contains(t, e.whyExits(4, "--recorded", "queued"), "was traced", "not exported yet", "next:")
	contains(t, e.whyExits(4, "--recorded", "foreign", "--service", "other"), "has none at all")
	contains(t, e.whyExits(5, "--recorded", "web", "--query-url", "http://user:hunter2@"+cluster.FreeAddress()), "cannot reach the trace backend at http://127.0.0.1", "port-forward")
	contains(t, e.whyExits(5, "--recorded", "web", "--backend", "tempo"), "does not answer as tempo's API does")
	contains(t, e.whyExits(5, "--recorded", "web", "--server", "https://"+cluster.FreeAddress()), "check the cluster")
	contains(t, e.whyExits(6, "--recorded", "web", "--token", e.NobodyToken), "forbidden", "name the pod by its UID")
	contains(t, e.whyExits(1, "--recorded", "web", "--attempt", "7"), "the trace has no attempt 7; it has 1")
	contains(t, e.whyExits(1, "--recorded", "default/web"), `no resource type "default"`)
	contains(t, e.whyExits(2, "--recorded", "deploy/none"), "not found")
}

func TestWhyFindsPodsThatAreGone(t *testing.T) {
	e := newEnv(t)
	e.addNodes(node("a", "cpu=4"))
	e.start()
	const name = "reused-0"
	older := e.add(pod(name, "cpu=8"))
	e.pending(older)
	e.remove(older)
	newer := e.add(pod(name, ""))
	e.placed(newer)
	contains(t, e.recorded("Pod/"+name+" "), "Chose a", string(older.UID))

	e.remove(newer)
	contains(t, e.why(name), "The pod is gone. Chose a")
	contains(t, e.recorded(name), "Chose a", "the pod is gone", "other pods had this name", string(older.UID))
	contains(t, e.recorded(strings.ToUpper(string(older.UID))), "No node of 1 fits")
	contains(t, e.recorded("event/"+e.event(older, "FailedScheduling").Name), "No node of 1 fits")
	contains(t, e.recorded(idOf(older).String(), "--kubeconfig", os.DevNull), "No node of 1 fits", "the timeline has only the scheduler's Events", "FailedScheduling")
}

func TestWhyOutputFormsAndFiles(t *testing.T) {
	e := newEnv(t)
	e.addVariety(2, 20)
	e.start(full)
	p := e.add(pod("saved", "cpu=3"))
	c := e.placed(p)
	must(e.Client.CoreV1().Events(p.Namespace).Create(e.ctx, &v1.Event{
		Name: "pull", Reason: "BackOff", Message: "pulling \x1b]0;owned\a", Count: 7, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
		InvolvedObject: v1.ObjectReference{Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID},
	}, metav1.CreateOptions{}))(t)
	text := e.recorded("po", "saved")
	contains(t, text, `Event BackOff: pulling \x1b]0;owned\a (7 times`, "Trace "+e.jaeger.Query+"/trace/"+idOf(p).String())
	lacks(t, text, "\x1b")

	// Times differ between the forms, in their precision.
	type ranking struct {
		Plugins []string
		Rows    []schema.Row
	}
	type answer struct {
		Kind, Answer string
		Attempt      struct {
			Ranking       ranking
			RejectedNodes []schema.RejectedNode
			ScoredNodes   []schema.ScoredNode
		}
	}
	read := func(output string) (a answer) {
		check(t, yaml.Unmarshal([]byte(output), &a))
		return a
	}
	asJSON := e.recorded("saved", "-o", "JSON")
	want := read(asJSON)
	equal(t, "JSON", []string{want.Kind, want.Answer, fmt.Sprint(json.Valid([]byte(asJSON)), want.Attempt.Ranking)}, []string{"PodExplanation", c.Summary, fmt.Sprint(true, ranking{c.Ranking.Plugins, c.Ranking.Rows})})
	equal(t, "YAML", read(e.recorded("saved", "-o", "yaml")), want)
	for _, contents := range [][]byte{[]byte(e.rawTrace(p)), e.jaegerDownload(p)} {
		file := filepath.Join(t.TempDir(), "trace.json")
		check(t, os.WriteFile(file, contents, 0o600))
		equal(t, "from a file", read(e.recorded("--file", file, "-o", "json", "--kubeconfig", "/no/such", "--query-url", cluster.FreeAddress())), want)
	}
}

func TestWhyColorsOnlyATerminal(t *testing.T) {
	e := newEnv(t)
	script, err := exec.LookPath("script")
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("needs util-linux's script, for a terminal")
	}
	e.start()
	e.pending(e.add(pod("web", "")))
	onTerminal := func(variables ...string) string {
		why := e.whyCommand("web")
		cmd := exec.CommandContext(e.ctx, script, "--quiet", "--command", why.String(), os.DevNull)
		cmd.Env = slices.Concat(why.Env, variables)
		return string(must(cmd.Output())(t))
	}
	contains(t, onTerminal("TERM=xterm"), "\x1b[1mThe cluster has no nodes.")
	lacks(t, onTerminal("TERM=xterm", "NO_COLOR=1"), "\x1b")
}

func TestWhyEndsOnCtrlCWhileItReadsTheCluster(t *testing.T) {
	e := newEnv(t)
	reading := make(chan struct{}, 1)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/pods/web") {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "default", "name": "web"}}`)
			return
		}
		select {
		case reading <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	defer slow.Close()
	why := e.whyCommand("web", "--now", "--kubeconfig", os.DevNull, "--server", slow.URL)
	check(t, why.Start())
	<-reading
	check(t, why.Process.Signal(os.Interrupt))
	equal(t, "its end", fmt.Sprint(why.Wait()), "signal: interrupt")
}

// BenchmarkWhy times the program from start to exit, against Jaeger.
func BenchmarkWhy(b *testing.B) {
	e := newOwnEnv(b)
	check(b, e.CreateNodes(e.ctx, 5000, func(i int) *st.NodeWrapper {
		return node(fmt.Sprintf("%040d", i), fmt.Sprintf("cpu=%d memory=64Gi", 4+i%60))
	}))
	s := e.startWith(cluster.SchedulerOptions{Config: "profiles: [{schedulerName: default-scheduler}, {schedulerName: all, percentageOfNodesToScore: 100}]"})
	owned := e.replicaSet("web")
	must(e.CreatePods(e.ctx, 500, func(i int) *st.PodWrapper { return owned(pod(fmt.Sprint("web-", i), "cpu=1")) }))(b)
	e.add(pod("single", "cpu=1"))
	equal(b, "rows", len(e.placed(e.add(pod("large", "cpu=1").SchedulerName("all").Annotation(schema.LevelAnnotation, "full"))).Ranking.Rows), 5000)
	e.drained(s, 502)
	for _, args := range []string{"single", "large", fmt.Sprintf("large --node %040d", 4000), "large -o json", "large -o yaml", "replicaset/web-5d8f7c"} {
		b.Run(args[:min(len(args), 16)], func(b *testing.B) {
			var times []time.Duration
			var peak int64
			for b.Loop() {
				cmd, start := e.whyCommand(strings.Fields(args)...), time.Now()
				check(b, cmd.Run())
				times, peak = append(times, time.Since(start)), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(slices.Min(times).Milliseconds()), "min-ms")
			b.ReportMetric(float64(slices.Max(times).Milliseconds()), "max-ms")
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}
