package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

var screenshots = flag.String("screenshots", "", "the directory where TestBrowser saves pictures of Jaeger's pages; pending.png is docs/jaeger.png")

// optional skips a test whose tool is missing, except in CI, which installs them all.
func optional(t *testing.T, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	check(t, err)
}

// browser is a tab on a Jaeger of the test's own, whose search finds no other test's pods.
type browser struct {
	*env
	tab context.Context
}

func newBrowser(t *testing.T) browser {
	e := newEnv(t)
	chromium, err := exec.LookPath("chromium")
	optional(t, err)
	// Jaeger v2 reads the first, and the separate UI the second.
	for _, variable := range []string{"JAEGER_UI_CONFIG", "QUERY_UI_CONFIG"} {
		check(t, os.Setenv(variable, must(filepath.Abs(repository+"deploy/jaeger/ui.json"))(t)))
	}
	e.jaeger = must(cluster.StartJaeger(e.ctx))(t)
	t.Cleanup(e.jaeger.Stop)
	e.backend = tracestore.New(tracestore.Config{Kind: tracestore.Jaeger, URL: *must(url.Parse(e.jaeger.Query))(t)})
	optional(t, e.jaeger.WithUI(e.ctx))

	ctx, cancel := context.WithTimeout(e.ctx, 5*time.Minute)
	t.Cleanup(cancel)
	// Chromium may resolve no name, so it reaches nothing but the UI's loopback address.
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	t.Cleanup(stopBrowser)
	tab, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return browser{env: e, tab: tab}
}

// open waits for the element that shows that the page is drawn.
func (b browser) open(name, link, drawn string) {
	b.Helper()
	check(b, chromedp.Do(b.tab, chromedp.EmulateViewport(1800, 640), chromedp.Navigate(link), chromedp.WaitVisible(chromedp.CSS(drawn))))
	if *screenshots != "" {
		check(b, os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.tab, chromedp.CaptureScreenshot()))(b), 0o644))
	}
}

func (b browser) texts(selector string) []string {
	b.Helper()
	return must(chromedp.Run(b.tab, chromedp.Evaluate[[]string](fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))))(b)
}

// follow opens a link, checks that one span is open and leads with the summary, and returns the names of the rows.
func (b browser) follow(name, link, summary string) []string {
	b.Helper()
	b.open(name, link, ".detail-row")
	equal(b, "open spans", len(b.texts(".detail-row")), 1)
	contains(b, strings.Join(b.texts(".detail-row li"), "\n"), "scheduler.summary="+summary+" k8s.namespace.name")
	return b.texts(".endpoint-name")
}

func linkOf(event v1.Event) string {
	_, link, _ := strings.Cut(event.Message, schema.EventLinkPrefix)
	return link
}

// failsOn waits for an attempt that a plugin is the main cause of, and until the wait after it deserves a span.
func (e *env) failsOn(p *v1.Pod, plugin string) *schema.Cycle {
	e.Helper()
	return e.cycleWhen(p, func(c *schema.Cycle) bool { return c.MainPlugin == plugin && time.Since(c.End) > 200*time.Millisecond })
}

func TestBrowserShowsOutcomesWithoutAClick(t *testing.T) {
	b := newBrowser(t)
	pool := map[string]string{"pool": "db"}
	b.addNodes(node("general-1", "cpu=8 memory=16Gi"), node("general-2", "cpu=16 memory=32Gi"), node("gpu-1", "cpu=4 memory=4Gi").Label("pool", "gpu"))
	victim := b.run(pod("notebook", "cpu=4"), "gpu-1", time.Hour)
	template := b.jaeger.UI + "/trace/{trace_id}?uiFind={span_id}"
	b.start("SCHEDTRACE_EVENT_LINK=" + template)

	web := b.add(pod("web", "cpu=2 memory=2Gi"))
	chosen := b.placed(web)

	database := b.add(pod("database", "cpu=2 memory=28Gi").NodeSelector(pool))
	b.failsOn(database, "NodeAffinity")
	b.addNodes(node("db-1", "cpu=8 memory=16Gi").Label("pool", "db"))
	b.failsOn(database, "NodeResourcesFit")
	check(t, b.Client.CoreV1().Nodes().Delete(b.ctx, "db-1", metav1.DeleteOptions{}))
	b.addNodes(node("db-2", "cpu=8 memory=64Gi").Label("pool", "db").Taints([]v1.Taint{{Key: "maintenance", Effect: v1.TaintEffectNoSchedule}}))
	last := b.failsOn(database, "TaintToleration")

	preemptor := b.add(pod("training", "cpu=4").NodeSelector(map[string]string{"pool": "gpu"}).Priority(100))
	eviction := b.eviction(victim)
	nominated := b.placed(preemptor)

	rows := b.follow("placed", linkOf(b.event(web, "Scheduled")), chosen.Summary)
	equal(t, "the placed pod's rows", rows, []string{"schedulingCycle Success NodeResourcesFit"})
	// Only the scores take a click.
	check(t, chromedp.Do(b.tab, chromedp.Click(chromedp.CSS(".AccordianKeyValues--header")), chromedp.WaitVisible(chromedp.CSS(".KeyValueTable"))))
	best := chosen.Top[0]
	contains(t, must(chromedp.Run(b.tab, chromedp.Text(chromedp.CSS(".KeyValueTable"))))(t), "scheduler.top.1.node general-2",
		fmt.Sprintf("scheduler.top.1.score %d", best.Score), fmt.Sprintf("%s=%d", best.Plugins[0].Plugin, best.Plugins[0].Value))

	rows = b.follow("pending-event", linkOf(b.event(database, "FailedScheduling")), b.pending(database).Summary)
	equal(t, "the Pending pod's first rows", rows[:min(5, len(rows))], []string{
		"schedulingCycle Unschedulable NodeAffinity", "waited until NodeAdd",
		"schedulingCycle Unschedulable NodeResourcesFit", "waited until NodeAdd",
		"schedulingCycle Unschedulable TaintToleration",
	})
	answer := strings.Fields(b.recorded("database", "--attempt", "3", "--link", template))
	b.follow("pending", answer[slices.Index(answer, "Trace")+1], last.Summary)

	rows = b.follow("preemptor", linkOf(b.event(preemptor, "Scheduled")), nominated.Summary)
	contains(t, strings.Join(rows, "\n"), "pod Scheduled after waiting", "schedulingCycle Unschedulable NodeResourcesFit preempts", "schedulingCycle Success nominated")
	equal(t, "the victim's rows", b.follow("victim", linkOf(b.event(victim, "Preempted")), eviction.Summary), []string{"preempted"})

	b.open("search", b.jaeger.UI+"/search?service=kube-scheduler&lookback=1h&limit=20", ".ResultItemTitle--title")
	titles := b.texts(".ResultItemTitle--title")
	equal(t, "results", len(titles), 4)
	contains(t, strings.Join(titles, "\n"), ": schedulingCycle Success NodeResourcesFit", ": schedulingCycle Unschedulable NodeAffinity", ": pod Scheduled after waiting", ": preempted")
}
