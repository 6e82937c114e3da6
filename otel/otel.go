// Package otel makes a kube-scheduler trace its decisions. The scheduler must be built with schedtrace-build,
// which patches upstream to call package hook:
//
//	command := app.NewSchedulerCommand(app.WithPlugin(myplugin.Name, myplugin.New))
//	otel.Instrument(command)
//	os.Exit(cli.Run(command))
package otel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/metrics/legacyregistry"
	kubeversion "k8s.io/component-base/version"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"

	"github.com/schedtrace/schedtrace/internal/version"
	"github.com/schedtrace/schedtrace/otel/export"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/otel/settings"
)

var errUnpatched = errors.New("this scheduler was built on unpatched Kubernetes and cannot trace: " +
	"build it with `make build` in a clone of schedtrace, or with schedtrace-build")

// Instrument makes upstream's command read tracing's settings from the environment when it runs.
// It adds no flag. Call it once in a process.
func Instrument(command *cobra.Command) {
	run := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if !hook.Patched {
			return errUnpatched
		}
		verflag.PrintAndExitIfRequested() // --version works with any environment.
		s, err := settings.Load(os.Getenv)
		if err != nil {
			return fmt.Errorf("invalid tracing settings: %w", err)
		}
		start(s)
		// Without leader election upstream returns. With it, a patch flushes before os.Exit.
		defer hook.Exiting()
		return run(cmd, args)
	}
}

// NewRecorder is for a program that explains what another scheduler does. It reads the same settings, has the same
// metrics, and exports in the same way. It fails if tracing is off. Call it once in a process, and Exiting at its end.
func NewRecorder(logger klog.Logger) (*recorder.Tracer, error) {
	s, err := settings.Load(os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("invalid tracing settings: %w", err)
	}
	tracer := open(&s)
	announce(logger, s)
	if tracer == nil {
		return nil, errors.New("there is nothing to do with tracing off: " + s.Off)
	}
	return tracer, nil
}

// open registers the metrics. It returns nil if tracing is off, and the settings then say why.
func open(s *settings.Settings) *recorder.Tracer {
	metrics := &collector{invalid: s.Invalid}
	if s.Off == "" {
		hostname, _ := os.Hostname()
		source := schema.Source{
			Instance: fmt.Sprintf("%s_%d", hostname, os.Getpid()), Kubernetes: kubernetesVersion(), Schedtrace: version.Get(), SchemaVersion: schema.Version,
		}
		pipeline, err := export.New(s.Export, source, func(value any, stack []byte) { metrics.tracer.Panicked(nil, value, stack) })
		if err != nil {
			s.Off = "the exporter cannot start: " + err.Error()
		} else {
			metrics.pipeline = pipeline
			metrics.tracer = recorder.New(s.Recorder, metrics.pipeline)
		}
	}
	legacyregistry.CustomMustRegister(metrics)
	return metrics.tracer
}

func start(s settings.Settings) {
	if tracer := open(&s); tracer != nil {
		hook.CommandHooks = hook.New(tracer)
		gate := &writeGate{}
		hook.WrapTransport = gate.wrap
		hook.OnExit = gate.close
	}
	// Nothing is logged before upstream has applied its logging flags.
	hook.OnStart = func(ctx context.Context, serverVersion func() (*apiversion.Info, error)) {
		announce(klog.FromContext(ctx), s)
		go warnOfSkew(ctx, serverVersion)
	}
}

func kubernetesVersion() string {
	release, _, _ := strings.Cut(kubeversion.Get().GitVersion, "+")
	return release
}

func announce(logger klog.Logger, s settings.Settings) {
	for _, problem := range s.Invalid {
		logger.Error(problem, "Invalid tracing setting", "variable", problem.Variable, "tracingGoesOn", s.Off == "")
	}
	if s.Off != "" {
		logger.Info("Tracing is off", "reason", s.Off)
		return
	}
	logger.Info("Tracing is on", "level", s.Recorder.Sampling.Level, "sampled", s.Recorder.Sampling.Sampler.Ratio, "protocol", s.Export.Protocol, "endpoint", s.Export.Endpoint.String())
}
