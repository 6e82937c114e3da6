package settings

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// load takes variables that are separated by "|". $ stands for OTEL_EXPORTER_OTLP_.
func load(variables string) (Settings, error) {
	env := map[string]string{}
	for variable := range strings.SplitSeq(variables, "|") {
		name, value, _ := strings.Cut(variable, "=")
		env[strings.Replace(name, "$", otlpPrefix, 1)] = value
	}
	return Load(func(name string) string { return env[name] })
}

func TestWhereSpansGo(t *testing.T) {
	for variables, want := range map[string]string{
		"$ENDPOINT=http://jaeger:4317":                                      "grpc http://jaeger:4317",
		"$ENDPOINT= HTTP://jaeger:4317/\r\n":                                "grpc http://jaeger:4317",
		"$ENDPOINT=http://jaeger:4318":                                      "http/protobuf http://jaeger:4318/v1/traces",
		"$ENDPOINT=https://host/otlp/":                                      "http/protobuf https://host/otlp/v1/traces",
		"$ENDPOINT=http://a:4317|$TRACES_ENDPOINT=https://b/custom":         "http/protobuf https://b/custom",
		"$TRACES_ENDPOINT=http://b:4318":                                    "http/protobuf http://b:4318/",
		"$ENDPOINT=http://a:4317|$PROTOCOL=HTTP/Protobuf":                   "http/protobuf http://a:4317/v1/traces",
		"$ENDPOINT=https://a|$PROTOCOL=http/protobuf|$TRACES_PROTOCOL=grpc": "grpc https://a",
		"$ENDPOINT=jaeger:4317":                                             "grpc https://jaeger:4317",
		"$ENDPOINT=jaeger:4317|$INSECURE=True":                              "grpc http://jaeger:4317",
		"OTEL_TRACES_EXPORTER=otlp":                                         "http/protobuf http://localhost:4318/v1/traces",
		"OTEL_TRACES_EXPORTER=otlp|$PROTOCOL=grpc":                          "grpc http://localhost:4317",
		"OTEL_TRACES_EXPORTER=Console|$HEADERS=junk":                        "console ",
	} {
		s, err := load(variables)
		if got := fmt.Sprint(s.Export.Protocol, " ", s.Export.Endpoint.String()); got != want || err != nil || s.Off != "" {
			t.Errorf("%q gives %q, off: %q, error: %v", variables, got, s.Off, err)
		}
	}
}

func TestWaysToBeOff(t *testing.T) {
	for _, variables := range []string{"", "$ENDPOINT= ", "$ENDPOINT=http://a|SCHEDTRACE_LEVEL= OFF", "$ENDPOINT=http://a|OTEL_SDK_DISABLED=TRUE", "$ENDPOINT=http://a|OTEL_TRACES_EXPORTER=none"} {
		if s, err := load(variables); s.Off == "" || s.Invalid != nil || err != nil {
			t.Errorf("%q gives off: %q, invalid: %v, error: %v", variables, s.Off, s.Invalid, err)
		}
	}
}

func TestBadOwnValuesAreErrors(t *testing.T) {
	for _, variable := range []string{
		"SCHEDTRACE_LEVEL=10", "SCHEDTRACE_KEEP_FAILURES=yes", "SCHEDTRACE_TOP_NODES=0", "SCHEDTRACE_TOP_PLUGINS=3.5", "SCHEDTRACE_HEADROOM_GRADES=1",
		"SCHEDTRACE_LEVEL_RATIOS=detail=0,1", "SCHEDTRACE_LEVEL_RATIOS=detail=10%", "SCHEDTRACE_LEVEL_RATIOS=full=NaN", "SCHEDTRACE_LEVEL_RATIOS=off=0.5",
		"SCHEDTRACE_LEVEL_RATIOS=full=0.1,full=0.2", "SCHEDTRACE_LEVEL_RATIOS=detail=0.6,full=0.6",
		"SCHEDTRACE_EVENT_LINK=http://jaeger/trace/", "SCHEDTRACE_EVENT_LINK=javascript:{trace_id}", "SCHEDTRACE_EVENT_LINK=http://u:secret@j/{trace_id}",
		"SCHEDTRACE_EVENT_LINK=http://j/?a b={trace_id}", "SCHEDTRACE_EVENT_LINK=http://j/" + strings.Repeat("{trace_id}", 20),
	} {
		name, _, _ := strings.Cut(variable, "=")
		if _, err := load(variable); err == nil || !strings.HasPrefix(err.Error(), name+": ") || !strings.Contains(err.Error(), "want") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", variable, err)
		}
	}
}

func TestBadEndpointsAndCredentialsTurnTracingOffAndKeepSecrets(t *testing.T) {
	for _, variable := range []string{
		"$TRACES_ENDPOINT=ftp://secret", "$TRACES_ENDPOINT=http://user:secret@host", "$TRACES_ENDPOINT=http://host/?token=secret",
		"$HEADERS=secret", "$HEADERS=Authorization: Bearer secret==", "$HEADERS=a=secret%zz", "$HEADERS=a=secret%0A%0Db", "$TRACES_HEADERS=secret|$HEADERS=a=b",
		"$CERTIFICATE=-----BEGIN secret", "$CLIENT_CERTIFICATE=/secret/missing", "$CLIENT_CERTIFICATE=|$CLIENT_KEY=/secret/missing",
	} {
		name, _, _ := strings.Cut(strings.Replace(variable, "$", otlpPrefix, 1), "=")
		s, err := load("$ENDPOINT=http://a|" + variable)
		if err != nil || s.Off == "" || len(s.Invalid) != 1 || s.Invalid[0].Variable != name || strings.Contains(s.Invalid[0].Error(), "secret") {
			t.Errorf("%s gives off: %q, invalid: %v, error: %v", variable, s.Off, s.Invalid, err)
		}
	}
}

func TestOtherBadStandardValuesAreReportedAndIgnored(t *testing.T) {
	for bad, same := range map[string]string{
		"$PROTOCOL=http/json": "", "$TIMEOUT=10s": "", "$COMPRESSION=zstd": "", "$INSECURE=yes": "", "OTEL_SDK_DISABLED=1": "",
		"OTEL_TRACES_EXPORTER=zipkin": "", "OTEL_TRACES_EXPORTER=otlp,console": "", "OTEL_TRACES_EXPORTER=Console, OTLP": "",
		"OTEL_TRACES_SAMPLER=jaeger_remote": "", "OTEL_BSP_SCHEDULE_DELAY=-1": "", "OTEL_RESOURCE_ATTRIBUTES=a=b,secret": "",

		"OTEL_TRACES_EXPORTER=zipkin,console":                          "OTEL_TRACES_EXPORTER=console",
		"OTEL_TRACES_EXPORTER=zipkin|$ENDPOINT=":                       "$ENDPOINT=",
		"OTEL_TRACES_SAMPLER_ARG=1.5|OTEL_TRACES_SAMPLER=traceidratio": "OTEL_TRACES_SAMPLER=traceidratio",
		"$TRACES_TIMEOUT=10s|$TIMEOUT=500":                             "$TIMEOUT=500",
		"$TRACES_PROTOCOL=http/json|$PROTOCOL=grpc":                    "$PROTOCOL=grpc",
		"$TRACES_INSECURE=no|$INSECURE=true":                           "",
	} {
		name, _, _ := strings.Cut(strings.Replace(bad, "$", otlpPrefix, 1), "=")
		got, err := load("$ENDPOINT=a:4318|" + bad)
		if err != nil || len(got.Invalid) != 1 || got.Invalid[0].Variable != name || strings.Contains(got.Invalid[0].Error(), "secret") {
			t.Errorf("%s gives invalid: %v, error: %v", bad, got.Invalid, err)
		}
		got.Invalid = nil
		if want, _ := load("$ENDPOINT=a:4318|" + same); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v", bad, got, want)
		}
	}
}

func TestSharesOfRealUIDs(t *testing.T) {
	const pods = 40_000
	for variables, want := range map[string][3]float64{
		"": {1, 0, 0},
		"OTEL_TRACES_SAMPLER=parentbased_always_off":                                                                            {0, 0, 0},
		"OTEL_TRACES_SAMPLER=traceidratio|OTEL_TRACES_SAMPLER_ARG=0.1":                                                          {0.1, 0, 0},
		"SCHEDTRACE_LEVEL_RATIOS= Detail = 0.1 , full=0.05,":                                                                    {0.85, 0.1, 0.05},
		"OTEL_TRACES_SAMPLER=always_off|SCHEDTRACE_LEVEL_RATIOS=detail=0.1,full=0.2":                                            {0, 0.1, 0.2},
		"SCHEDTRACE_LEVEL=full|SCHEDTRACE_LEVEL_RATIOS=detail=0.5":                                                              {0, 0, 1},
		"SCHEDTRACE_LEVEL=detail|OTEL_TRACES_SAMPLER=traceidratio|OTEL_TRACES_SAMPLER_ARG=0.5|SCHEDTRACE_LEVEL_RATIOS=full=0.1": {0, 0.4, 0.1},
	} {
		s, err := load(variables)
		if err != nil {
			t.Fatal(err)
		}
		random, got := rand.NewChaCha8([32]byte{}), map[schema.Level]float64{}
		for range pods {
			got[s.Recorder.Sampling.LevelOf(generateTraceID(random))] += 1.0 / pods
		}
		for i, level := range []schema.Level{schema.Top, schema.Detail, schema.Full} {
			if math.Abs(got[level]-want[i]) > 0.01 {
				t.Errorf("%q gives %v", variables, got)
			}
		}
	}
}

// generateTraceID returns a seeded version 4 UUID. Its version and variant bits are fixed, which sampling must allow for.
func generateTraceID(random *rand.ChaCha8) (id schema.TraceID) {
	_, _ = random.Read(id[:]) // ChaCha8 never fails.
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return id
}
