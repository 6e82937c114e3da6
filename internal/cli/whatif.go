package cli

import (
	"context"
	"errors"
	"net/url"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
)

// These exit codes follow those of diagnose.ErrorKind, which mean the same here.
const (
	exitChangeFails = 8
	exitUnchecked   = 9
)

// whatIfOptions are the flags that all what-if commands have.
type whatIfOptions struct {
	*commonOptions
	timeLimit      time.Duration
	allowUnchecked bool
	// exitCode is set once a report has been printed.
	exitCode int
}

// RunWhatIf is Run for the binary's second name, kubectl-what_if.
func RunWhatIf(ctx context.Context, args []string, streams genericiooptions.IOStreams, getenv func(string) string) int {
	o := &whatIfOptions{commonOptions: newCommonOptions(streams, getenv)}
	err := o.execute(ctx, newWhatIfCommand(o), "kubectl what-if", args)
	if err == nil {
		return o.exitCode
	}
	class := diagnose.Classify(err)
	// No UID or backend helps here.
	if _, isUnreachable := errors.AsType[*url.Error](err); isUnreachable {
		class.NextStep, class.Command = "check the cluster", diagnose.CheckClusterCommand
	} else if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		class.NextStep = report.PermissionsHint
	}
	return o.printError(err, class)
}

func newWhatIfCommand(o *whatIfOptions) *cobra.Command {
	command := &cobra.Command{
		Use:   "kubectl-what_if",
		Short: "Ask what the cluster would do after a change, without making it",
		Long: `Ask what the cluster would do after a change, without making it.

It runs Kubernetes' own admission, controllers and scheduler on a copy of the cluster, and only reads. The exit code
is 0 if the change works, 8 if it does not, and 9 if nothing fails but an object that may create pods was not checked.`,
		Example: `  kubectl what-if apply -f release/                    # do these manifests fit?
  helm template shop ./chart | kubectl what-if apply -f -
  kubectl what-if scale deployment/web --replicas 200
  kubectl what-if scale deployment/web                 # how many more fit?
  kubectl what-if drain -l topology.kubernetes.io/zone=eu-west-1a
  kubectl what-if config packing.yaml                  # what would this scheduler profile do?`,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if o.timeLimit <= 0 {
				return errors.New("--time-limit must be positive, such as 10m")
			}
			return o.completeOutput()
		},
	}
	flags := command.PersistentFlags()
	flags.BoolVar(&o.details, "details", false, "show every pod, victim and fix, instead of one screen")
	flags.StringVar(&o.schedulerConfig, "scheduler-config", "", "take the KubeSchedulerConfiguration in `FILE` for the cluster's")
	flags.DurationVar(&o.timeLimit, "time-limit", 10*time.Minute, "fail if the simulation takes longer than this")
	flags.BoolVar(&o.allowUnchecked, "allow-unchecked", false, "exit with 0 instead of 9 if a custom resource may create pods")
	command.AddCommand(newApplyCommand(o), newScaleCommand(o), newDrainCommand(o), newConfigCommand(o))
	return command
}

// runSimulation connects, and prints the report of simulate. getExitCode is called only if there is one.
func runSimulation[R any](o *whatIfOptions, simulate func(whatif.Options) (*R, error), formatText func(*R, string, render.View) string, getExitCode func(*R) int) error {
	if err := o.connect(); err != nil {
		return err
	}
	line := o.newProgressLine()
	result, err := simulate(whatif.Options{
		Source: o.source, SchedulerConfig: o.schedulerConfig, Target: o.getTarget(), TimeLimit: o.timeLimit,
		Progress: func(boundCount int) {
			reduceGC()
			line.printf("Simulating: %d pods scheduled", boundCount)
		},
	})
	line.clear()
	if err != nil {
		return err
	}
	o.exitCode = getExitCode(result)
	return writeReport(o.commonOptions, result, func(result *R, view render.View) string { return formatText(result, o.namespace, view) })
}

// reduceGC trades memory for time once the cluster has been read: controllers and scheduler produce mostly garbage.
var reduceGC = sync.OnceFunc(func() { debug.SetGCPercent(300) })

func getExitCode(succeeds bool) int {
	if succeeds {
		return 0
	}
	return exitChangeFails
}
