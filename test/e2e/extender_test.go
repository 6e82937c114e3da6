package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// extender answers by node name. It needs nodeCacheCapable.
type extender struct {
	// reject gives a reason, "-" to drop the node without one, or nothing to keep it.
	reject func(node string) string
	score  func(node string) int64
}

func (x extender) serve(t testing.TB) (url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			return
		}
		if strings.HasSuffix(r.URL.String(), "prioritize") {
			var scores extenderv1.HostPriorityList
			for _, name := range *args.NodeNames {
				scores = append(scores, extenderv1.HostPriority{Host: name, Score: x.score(name)})
			}
			_ = json.NewEncoder(w).Encode(scores)
			return
		}
		result := extenderv1.ExtenderFilterResult{NodeNames: &[]string{}, FailedNodes: extenderv1.FailedNodesMap{}}
		for _, name := range *args.NodeNames {
			if reason := x.reject(name); reason == "" {
				*result.NodeNames = append(*result.NodeNames, name)
			} else if reason != "-" {
				result.FailedNodes[name] = reason
			}
		}
		_ = json.NewEncoder(w).Encode(result)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func extenderConfig(url, fields string) string {
	return `extenders: [{urlPrefix: "` + url + `", nodeCacheCapable: true, ` + fields + "}]\n"
}

func TestExtenderFiltersAndDecides(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(5, "cpu=4 memory=8Gi")
	url := extender{
		reject: func(node string) string { return map[string]string{"n000": "no licence", "n001": "-"}[node] },
		score:  func(node string) int64 { return map[string]int64{"n003": 7}[node] },
	}.serve(t)
	secretURL := strings.Replace(url, "://", "://user:hunter2@", 1) + "/x?token=s3cret"
	e.startWith(cluster.SchedulerOptions{Env: []string{detail}, Config: extenderConfig(secretURL, "filterVerb: filter, prioritizeVerb: prioritize, weight: 2")})
	p := e.add(pod("web", "cpu=1"))
	c := e.placed(p)

	name := url + "/x"
	equal(t, "counts", c.Nodes, schema.NodeCounts{Total: 5, Evaluated: 5, Feasible: 3, Scored: 3})
	equal(t, "choice", []string{c.SelectedNode, c.Decision.DecidedBy}, []string{"n003", name})
	equal(t, "the extender's weighted score", c.Top[0].Plugins[0], schema.PluginScore{Plugin: name, Value: 140})
	equal(t, "rejections", c.Rejections, []schema.Rejection{
		{Plugin: name, Reason: "(no reason given)", Count: 1, Nodes: []string{"n001"}},
		{Plugin: name, Reason: "no licence", Count: 1, Nodes: []string{"n000"}},
	})
	lacks(t, e.rawTrace(p), "hunter2", "s3cret")
	contains(t, e.recorded("web"), "to filter at "+name+", 5 nodes in and 3 out")
}

func TestExtenderErrorsKeepNoCredentials(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(2, "cpu=4")
	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	e.startWith(cluster.SchedulerOptions{Config: extenderConfig(strings.Replace(broken.URL, "://", "://user:hunter2@", 1)+"?token=s3cret", "filterVerb: filter")})
	p := e.add(pod("web", "").Annotation("private", "annotation-value").Containers(withEnv(pod("", ""), "env-value")))
	equal(t, "result", e.attempt(p, 1).Result, schema.Error)
	contains(t, e.rawTrace(p), "code 404")
	lacks(t, e.rawTrace(p), "hunter2", "s3cret", "annotation-value", "env-value")
}

func withEnv(p *st.PodWrapper, value string) []v1.Container {
	p.Spec.Containers[0].Env, p.Spec.Containers[0].Args = []v1.EnvVar{{Name: "SECRET", Value: value}}, []string{value}
	return p.Spec.Containers
}

// rawTrace is Jaeger's JSON.
func (e *env) rawTrace(p *v1.Pod) string {
	e.Helper()
	return string(must(cluster.Get(e.ctx, http.DefaultClient, e.jaeger.Query+"/api/v3/traces/"+idOf(p).String()))(e))
}
