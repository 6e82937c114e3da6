package cli

import (
	"bytes"
	"os"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/schedtrace/schedtrace/internal/diagnose"
)

func TestSinceAcceptsDays(t *testing.T) {
	for text, expected := range map[string]time.Duration{"1d": 24 * time.Hour, "2D12h": 60 * time.Hour, "1.5d": 36 * time.Hour, "90m": 90 * time.Minute} {
		var actual dayDuration
		if err := actual.Set(text); err != nil || time.Duration(actual) != expected {
			t.Errorf("%q is %v (%v), expected %v", text, time.Duration(actual), err, expected)
		}
	}
	for _, text := range []string{"d", "1dd", "1d1", "1hd", "1md", "1h1d", "1 day", "999999d"} {
		if new(dayDuration).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseTarget(t *testing.T) {
	for text, expected := range map[string]target{
		"pods/web": {podKind, "web"}, "pods/": {podKind, ""}, "pods": {podKind, ""}, "pod/pods": {podKind, "pods"}, "no/n1": {nodeKind, "n1"},
	} {
		if actual, err := parseTarget([]string{text}); err != nil || actual != expected {
			t.Errorf("%q is %v (%v), expected %v", text, actual, err, expected)
		}
	}
	invocation{args: []string{"help"}}.expect(t, 0, "Usage:", "--scheduler-config")
}

func TestOutputTemplates(t *testing.T) {
	for _, format := range []string{"jsonpath={.pod.name} {.attempt.nodes.total}", "go-template={{.pod.name}} {{.attempt.nodes.total}}"} {
		if out, _ := newFileInvocation(readStored(t, "api"), "-o", format).run(); out != "api 6" {
			t.Errorf("%s gives %q", format, out)
		}
	}
}

func TestProgressIsDelayedAndErased(t *testing.T) {
	var out bytes.Buffer
	line := progressLine{out: &out, nextUpdate: time.Now().Add(time.Hour)}
	line.printf("%d nodes", 1)
	line.clear()
	line.nextUpdate = time.Now()
	line.printf("%d nodes", 2)
	line.clear()
	if expected := eraseLine + "2 nodes" + eraseLine; out.String() != expected {
		t.Errorf("the output is %q, expected %q", out.String(), expected)
	}
}

func TestCompleteTranslatesFlags(t *testing.T) {
	o := &whyOptions{commonOptions: newCommonOptions(genericiooptions.NewTestIOStreamsDiscard(), func(string) string { return "" })}
	o.newCommand()
	o.node, o.now, o.output, *o.configFlags.KubeConfig = " Node/N1", true, "wide", os.DevNull
	if err := o.Complete([]string{"po", "Web"}); err != nil {
		t.Fatal(err)
	}
	if d := o.diagnosis; o.target != (target{podKind, "web"}) || d.Node != "n1" || !d.ReplayOnly || !d.Verbose || !d.IsStoreOptional {
		t.Errorf("the target is %v, and the options are %+v", o.target, d)
	}
	if _, ok := o.source.(diagnose.NoCluster); !ok {
		t.Errorf("the source without a kubeconfig is a %T", o.source)
	}
}
