package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/schedtrace/schedtrace/deploy"
)

// Jaeger is Jaeger v2, with the configuration in deploy/jaeger.
type Jaeger struct {
	// These are URLs. UI is empty unless WithUI found one.
	GRPC, HTTP, Query, UI string

	dir       string
	storage   string
	processes []*Process
}

// StartJaeger prefers a jaeger on PATH, because official builds have the UI and ours does not.
func StartJaeger(ctx context.Context) (_ *Jaeger, err error) {
	grpc, otlpHTTP, query := FreeAddress(), FreeAddress(), FreeAddress()
	j := &Jaeger{GRPC: "http://" + grpc, HTTP: "http://" + otlpHTTP, Query: "http://" + query, storage: FreeAddress()}
	if j.dir, err = os.MkdirTemp("", "schedtrace-jaeger-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			j.Stop()
		}
	}()
	config := filepath.Join(j.dir, "config.yaml")
	if err := os.WriteFile(config, deploy.JaegerConfig, 0o600); err != nil {
		return nil, err
	}
	program := Program("../jaeger-headless")
	args := []string{"--config", config}
	if official, err := exec.LookPath("jaeger"); err == nil {
		program = official
		j.UI = j.Query
	} else {
		// The second configuration lets a separate UI read the same traces.
		args = append(args, "--config", fmt.Sprintf(`yaml:{extensions: {remote_storage: {endpoint: %q, storage: memory}}, service: {extensions: [jaeger_storage, jaeger_query, remote_storage]}}`, j.storage))
	}
	// Every Jaeger v2 has API v3, while the UI's own API is being removed.
	err = j.start(ctx, program, j.Query+"/api/v3/services", []string{
		"JAEGER_OTLP_GRPC=" + grpc, "JAEGER_OTLP_HTTP=" + otlpHTTP, "JAEGER_QUERY_HTTP=" + query, "JAEGER_QUERY_GRPC=" + FreeAddress(),
	}, args...)
	return j, err
}

func (j *Jaeger) start(ctx context.Context, program, readyURL string, env []string, args ...string) error {
	process, err := StartProcess(j.dir, program, env, args...)
	if err != nil {
		return err
	}
	j.processes = append(j.processes, process)
	return process.WaitReady(ctx, http.DefaultClient, readyURL)
}

// ErrNoUI says how to get Jaeger's UI.
var ErrNoUI = errors.New("for Jaeger's UI, put the jaeger program from https://www.jaegertracing.io/download/ on PATH, or install micromamba")

// WithUI sets UI. Without an official jaeger it installs conda-forge's jaeger-query beside the other programs.
func (j *Jaeger) WithUI(ctx context.Context) error {
	if j.UI != "" {
		return nil
	}
	prefix := Program("../jaeger-ui")
	program := filepath.Join(prefix, "bin", "jaeger-query")
	if _, err := os.Stat(program); err != nil {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return ErrNoUI
		}
		if out, err := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "jaeger-query=1.31").CombinedOutput(); err != nil {
			return fmt.Errorf("installing jaeger-query failed (%w: %s); %w", err, out, ErrNoUI)
		}
	}
	ui := FreeAddress()
	// Its own tracer would send to a default port.
	err := j.start(ctx, program, "http://"+ui+"/api/services", []string{"SPAN_STORAGE_TYPE=grpc-plugin", "JAEGER_DISABLED=true"}, "--grpc-storage.server="+j.storage,
		"--query.http-server.host-port="+ui, "--query.grpc-server.host-port="+FreeAddress(), "--admin.http.host-port="+FreeAddress())
	if err == nil {
		j.UI = "http://" + ui
	}
	return err
}

// Env sends a scheduler's traces here, with little delay.
func (j *Jaeger) Env() []string {
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + j.GRPC, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_BSP_SCHEDULE_DELAY=50"}
}

// Stop ends Jaeger and removes its files.
func (j *Jaeger) Stop() {
	for _, process := range j.processes {
		process.Kill()
	}
	_ = os.RemoveAll(j.dir)
}
