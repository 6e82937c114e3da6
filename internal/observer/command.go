package observer

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	genericserver "k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	metricsfeatures "k8s.io/component-base/metrics/features"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/otel"
	"github.com/schedtrace/schedtrace/otel/hook"
	"github.com/schedtrace/schedtrace/sandbox"
)

const description = `schedtrace-observer follows the cluster's scheduler, explains each binding, failure and preemption from the
state just before it, and exports that as traces. It changes nothing in the cluster.

It takes kube-scheduler's flags. Give it the same --config and --feature-gates. Leader election and extenders are
ignored. Set OTEL_EXPORTER_OTLP_ENDPOINT to say where the traces go.`

// NewCommand takes kube-scheduler's own flags, so that its command line can be copied.
func NewCommand() *cobra.Command {
	utilruntime.Must(logsapi.AddFeatureGates(utilfeature.DefaultMutableFeatureGate))
	utilruntime.Must(metricsfeatures.AddFeatureGates(utilfeature.DefaultMutableFeatureGate))
	opts := options.NewOptions()
	command := &cobra.Command{
		Use:               "schedtrace-observer",
		Long:              description,
		Args:              cobra.NoArgs,
		PersistentPreRunE: func(*cobra.Command, []string) error { return opts.ComponentGlobalsRegistry.Set() },
		RunE: func(*cobra.Command, []string) error {
			verflag.PrintAndExitIfRequested()
			if err := logsapi.ValidateAndApply(opts.Logs, utilfeature.DefaultFeatureGate); err != nil {
				return err
			}
			return run(genericserver.SetupSignalContext(), opts)
		},
	}
	verflag.AddFlags(opts.Flags.FlagSet("global"))
	globalflag.AddGlobalFlags(opts.Flags.FlagSet("global"), command.Name(), logs.SkipLoggingConfigurationFlags())
	for _, flags := range opts.Flags.FlagSets {
		command.Flags().AddFlagSet(flags)
	}
	command.Flags().Lookup("kubeconfig").Usage = "Path to a kubeconfig. It overrides the one in --config. Empty means the pod's own ServiceAccount."
	cliflag.SetUsageAndHelpFunc(command, *opts.Flags, 0)
	return command
}

func run(ctx context.Context, opts *options.Options) error {
	logger := klog.FromContext(ctx)
	if !hook.Patched {
		return fmt.Errorf("%w: build it with `make build` in a clone of schedtrace", sandbox.ErrUnpatched)
	}
	if err := validate(opts); err != nil {
		return err
	}
	opts.Metrics.Apply()
	records, err := otel.NewRecorder(logger)
	if err != nil {
		return err
	}
	defer records.Exiting()

	client, err := clientConfig(logger, opts)
	if err != nil {
		return err
	}
	follower, err := cluster.Follow(ctx, client, opts.ConfigFile)
	if rights := (*cluster.PermissionError)(nil); errors.As(err, &rights) {
		return fmt.Errorf("the observer lacks these rights, and needs watch with each: %v", rights.Missing)
	}
	if err != nil {
		return err
	}
	assumed := follower.Assumed
	logger.Info("Observing", "schedulerNames", assumed.Profiles, "profile", assumed.Profile, "kubernetes", assumed.Version, "caveats", assumed.FormatCaveats())

	registerMetrics()
	o := newObserver(sandbox.Follow(follower.Sandbox, records), records, assumed)
	if err := serve(ctx, opts, o.ready.Load); err != nil {
		return err
	}
	for _, source := range follower.ListWatches {
		go watchSource(ctx, source, o.backlog.newFeed(source.Kind))
	}
	o.run(ctx)
	return nil
}

func validate(opts *options.Options) (err error) {
	if opts.WriteConfigTo != "" {
		return errors.New("--write-config-to is not supported")
	}
	// Validate needs one. The file is checked when it is read.
	if opts.ComponentConfig, err = latest.Default(); err != nil {
		return err
	}
	return errors.Join(opts.Validate()...)
}

// clientConfig lets --kubeconfig win, because the real scheduler's file names a path on the control plane.
func clientConfig(logger klog.Logger, opts *options.Options) (*rest.Config, error) {
	path := opts.Deprecated.Kubeconfig
	if opts.ConfigFile != "" && !opts.Flags.FlagSet("deprecated").Changed("kubeconfig") {
		config, err := options.LoadConfigFromFile(logger, opts.ConfigFile)
		if err != nil {
			return nil, fmt.Errorf("the scheduler's configuration %s: %w", opts.ConfigFile, err)
		}
		path = config.ClientConnection.Kubeconfig
	}
	client, err := clientcmd.BuildConfigFromFlags(opts.Master, path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a kubeconfig with --kubeconfig, or in a pod pass --kubeconfig= to use its ServiceAccount", err)
	}
	client.DisableCompression = true // As the scheduler, which is near the API server.
	client.UserAgent = rest.DefaultKubernetesUserAgent()
	return client, nil
}
