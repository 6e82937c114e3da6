package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/internal/report"
)

// causeReport has the fields on causes that the reports of pods, workloads, nodes and the cluster share.
type causeReport struct {
	Cause     string
	RootCause report.RootCause
	Groups    []report.Group
}

func (p *controlPlane) getCauseReport(question string) (r causeReport) {
	p.Helper()
	check(p, json.Unmarshal([]byte(p.runCommand(p.readerKubeconfig, "kubectl "+question+" -o json").stdout), &r))
	return r
}

// getRootCauseKind returns the kind of r's own root cause, or else of that of its first group.
func (r causeReport) getRootCauseKind() report.RootCauseKind {
	if r.RootCause.Kind == "" && len(r.Groups) > 0 && r.Groups[0].RootCause != nil {
		return r.Groups[0].RootCause.Kind
	}
	return r.RootCause.Kind
}

func TestRootCauses(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	pool := &controlPlanePool{owner: t}
	for _, path := range must(filepath.Glob("testdata/cases/causes/*.yaml"))(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			c := clusterCase(must(os.ReadFile(path))(t))
			p := pool.acquireFor(t, c)
			if c.getDirectives("Stop") != nil {
				p.stopScheduler()
				defer p.restartScheduler("")
			}
			p.createCase(c)
			p.askCase(c, p.readerKubeconfig)
			kind := p.getCauseReport(c.getDirectives("Ask")[0]).getRootCauseKind()
			equal(t, "the root cause", string(kind), strings.Join(c.getDirectives("Cause"), ""))
			p.checkViewsAgree()
		})
	}
}

// checkViewsAgree compares the causes in the cluster's report with those in the reports on pods and workloads.
func (p *controlPlane) checkViewsAgree() {
	p.Helper()
	for _, group := range p.getCauseReport("why -A").Groups {
		expectedKind := causeReport{Groups: []report.Group{group}}.getRootCauseKind()
		_, name, _ := strings.Cut(group.Example.Pod, "/")
		pod := p.getCauseReport("why " + name)
		equal(p, "the cause of pod "+name, pod.Cause, group.Cause)
		equal(p, "the root cause of pod "+name, pod.RootCause.Kind, expectedKind)
		if workload := group.Workloads[0].Workload; workload.Kind != "Pod" {
			r := p.getCauseReport("why " + workload.String())
			equal(p, "the cause of "+workload.String(), r.Groups[0].Cause, group.Cause)
			equal(p, "the root cause of "+workload.String(), causeReport{Groups: r.Groups}.getRootCauseKind(), expectedKind)
		}
	}
}
