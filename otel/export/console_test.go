package export

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/otel/otlpjson"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	childVariable = "SCHEDTRACE_TEST_CONSOLE_CHILD"
	consoleSpans  = 200
)

// TestMain lets the test binary play a program that logs all the time while it exports to its console.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	p, err := New(Config{Protocol: Console, Delay: 1}, testSource, nil)
	if err != nil {
		klog.Fatal(err)
	}
	for i := range consoleSpans {
		record := withPhases(0, 0)
		// The longest lines are larger than a pipe's whole buffer.
		for range i / 4 {
			record.Cycle.Events = append(record.Cycle.Events, schema.Event{Text: strings.Repeat("x", 2000)})
		}
		p.Submit(record)
	}
	for p.Stats().Exported < consoleSpans {
		klog.InfoS("A line of the log")
	}
	p.Close(context.Background())
}

func TestConsoleLinesStayWhole(t *testing.T) {
	for name, onePipe := range map[string]bool{"2>&1": true, "apart": false} {
		t.Run(name, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env = append(os.Environ(), childVariable+"=1")
			output, err := child.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			if onePipe {
				child.Stderr = child.Stdout
			}
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			var spans, logged, damaged int
			lines := bufio.NewScanner(output)
			lines.Buffer(nil, 1<<20)
			for lines.Scan() {
				if line := lines.Bytes(); bytes.HasPrefix(line, []byte("I")) && bytes.HasSuffix(line, []byte(`"A line of the log"`)) {
					logged++
				} else if traces, err := otlpjson.Unmarshal(line); err != nil {
					damaged++
				} else {
					spans += len(schema.Decode(traces.GetResourceSpans()))
				}
			}
			if err := child.Wait(); err != nil || spans != consoleSpans || damaged > 0 || (logged > 0) != onePipe {
				t.Errorf("the output has %d spans, %d lines of the log and %d damaged ones; error: %v", spans, logged, damaged, err)
			}
		})
	}
}
