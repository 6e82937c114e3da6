package deploy

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestTempoTakesAWholeBacklog(t *testing.T) {
	var tempo struct {
		Distributor struct {
			RetryAfter string `json:"retry_after_on_resource_exhausted"`
		}
		Overrides struct {
			Defaults struct {
				Ingestion struct {
					MaxTraces int `json:"max_traces_per_user"`
				}
			}
		}
	}
	var collector struct {
		Exporters map[string]struct {
			Queue struct {
				Requests int `json:"queue_size"`
			} `json:"sending_queue"`
		}
	}
	if err := yaml.Unmarshal(read(t, "tempo/tempo.yaml"), &tempo); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(read(t, "collector/config.yaml"), &collector); err != nil {
		t.Fatal(err)
	}
	const requestBytes, smallTraceBytes = 1 << 20, 600
	backlog := collector.Exporters["otlp_grpc"].Queue.Requests * requestBytes / smallTraceBytes
	if live := tempo.Overrides.Defaults.Ingestion.MaxTraces; backlog == 0 || live < backlog {
		t.Errorf("Tempo takes %d live traces, and the Collector can hold %d", live, backlog)
	}
	if tempo.Distributor.RetryAfter == "" {
		t.Error("Tempo's rate limit does not ask for a retry")
	}
}

func TestTraceQLAvoidsTemposTraps(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Query string } }
	}
	if err := yaml.Unmarshal(read(t, "tempo/grafana/dashboard.json"), &dashboard); err != nil {
		t.Fatal(err)
	}
	queries := regexp.MustCompile(`(?m)^\{.*`).FindAllString(string(read(t, "../docs/backends.md")), -1)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if target.Query != "" {
				queries = append(queries, target.Query)
			}
		}
	}
	if len(queries) < 10 {
		t.Fatalf("found only the queries %q", queries)
	}
	for _, query := range queries {
		if strings.Contains(query, "by (event") {
			t.Errorf("%s counts only the first event of a span", query)
		}
		isMetric := strings.Contains(query, "rate()") || strings.Contains(query, "_over_time()")
		if !isMetric && !strings.HasSuffix(query, " with (most_recent=true)") {
			t.Errorf("%s returns any matches, not the newest", query)
		}
	}
}
