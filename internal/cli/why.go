package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/tracestore"
)

// whyOptions is one invocation of kubectl why.
type whyOptions struct {
	*commonOptions
	backend                      backendFlags
	node, selector, file         string
	attempt                      int
	allNamespaces, now, recorded bool

	// These are set by Complete. store is nil with --file.
	target    target
	store     *tracestore.Backend
	diagnosis diagnose.Options
}

// Run executes kubectl why with args, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams, getenv func(string) string) int {
	o := &whyOptions{commonOptions: newCommonOptions(streams, getenv)}
	if err := o.execute(ctx, o.newCommand(), "kubectl why", args); err != nil {
		return o.printError(err, diagnose.Classify(err))
	}
	return 0
}

func (o *whyOptions) newCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "kubectl-why [POD | UID | TYPE/NAME | -l SELECTOR | --file FILE]",
		Short: "Explain where the scheduler put a pod, or why it could not",
		Example: `  kubectl why -A                       # all Pending pods, by cause
  kubectl why web-0                    # why it is Pending and what fixes that, or why it is on its node
  kubectl why web-0 --node node-7      # why not that node?
  kubectl why deployment/web           # where its pods went, and what holds the rest
  kubectl why node/node-7              # why it is full, or empty
  kubectl why event/web-0.18a3f2c1     # the pod that an Event is about
  kubectl why --file trace.json        # a saved trace, with no cluster`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: o.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && args[0] == "help" {
				return cmd.Help()
			}
			if err := o.Complete(args); err != nil {
				return err
			}
			if err := o.Validate(); err != nil {
				return err
			}
			return o.Run(cmd.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.node, "node", "", "explain what became of this `NODE`")
	flags.IntVar(&o.attempt, "attempt", 0, "explain attempt `N`, counted from 1, instead of the last")
	flags.StringVarP(&o.selector, "selector", "l", "", "explain the pods with these labels")
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	flags.BoolVar(&o.details, "details", false, "show all the evidence, instead of one screen")
	flags.BoolVar(&o.now, "now", false, "only replay the cluster as it is now, and read no trace")
	flags.BoolVar(&o.recorded, "recorded", false, "only read traces, and fail if there is none")
	flags.StringVar(&o.schedulerConfig, "scheduler-config", "", "replay with the KubeSchedulerConfiguration in `FILE`")
	flags.StringVarP(&o.file, "file", "f", "", "read a saved trace or a scheduler's log from `FILE`, or - for standard input")
	o.backend.addTo(flags)
	return command
}

// Complete parses args and the flags, and creates the clients. It sends no request.
func (o *whyOptions) Complete(args []string) (err error) {
	if o.target, err = parseTarget(args); err != nil {
		return err
	}
	if err := o.completeOutput(); err != nil {
		return err
	}
	o.diagnosis = diagnose.Options{
		Namespace: *o.configFlags.Namespace, Node: parseNodeName(o.node), Attempt: o.attempt, ReplayOnly: o.now, TracesOnly: o.recorded,
		IsStoreOptional: !o.backend.isConfigured(o.getenv), SchedulerConfig: o.schedulerConfig, Verbose: o.details || o.dataPrinter != nil,
	}
	if o.diagnosis.Link, err = o.backend.getLinkTemplate(o.getenv); err != nil || o.file != "" {
		return err
	}
	if err := o.connect(); err != nil {
		o.source = diagnose.NoCluster{Err: err} // A UID can be explained without a cluster.
	}
	o.diagnosis.Namespace, o.diagnosis.Target = o.namespace, o.getTarget()
	if o.allNamespaces {
		o.diagnosis.Namespace = ""
	}
	// The store has its own transport, so it never gets the cluster's credentials.
	config, err := o.backend.toConfig(o.getenv)
	o.store = tracestore.New(config)
	return err
}

// Validate rejects combinations of flags and arguments that conflict.
func (o *whyOptions) Validate() error {
	isOnePod := o.file != "" || o.target.name != "" && (o.target.kind == podKind || o.target.kind == eventKind)
	needsTrace := o.recorded || o.file != "" || o.attempt != 0
	switch {
	case o.attempt < 0:
		return errors.New("--attempt counts from 1")
	case o.selector != "" && (o.target.name != "" || o.file != ""):
		return errors.New("--selector takes neither a name nor --file")
	case o.allNamespaces && (o.target.name != "" || o.file != ""):
		return errors.New("--all-namespaces goes with --selector, or with no name")
	case !isOnePod && (o.diagnosis.Node != "" || o.attempt != 0):
		return errors.New("--node and --attempt are about one pod")
	case needsTrace && (o.now || o.schedulerConfig != ""):
		return errors.New("--now and --scheduler-config are for a replay, but --recorded, --attempt and --file read only a trace")
	case o.file != "" && o.target.kind != podKind:
		return errors.New("--file explains one pod")
	}
	return nil
}

// Run prints the report. It may also return an error, if the report is incomplete.
func (o *whyOptions) Run(ctx context.Context) error {
	switch name := o.target.name; {
	case o.file != "":
		return o.explainFile(ctx)
	case o.selector != "":
		r, err := diagnose.ExplainSelector(ctx, o.source, o.store, o.diagnosis, o.selector)
		return errors.Join(writeReport(o.commonOptions, r, render.Workload), err)
	case name == "":
		r, err := diagnose.ExplainPending(ctx, o.source, o.store, o.diagnosis)
		return errors.Join(writeReport(o.commonOptions, r, render.Groups), err)
	case o.target.kind == podKind:
		r, err := diagnose.ExplainPod(ctx, o.source, o.store, o.diagnosis, name)
		return errors.Join(writeReport(o.commonOptions, r, render.Pod), err)
	case o.target.kind == eventKind:
		r, err := diagnose.ExplainEvent(ctx, o.source, o.store, o.diagnosis, name)
		return errors.Join(writeReport(o.commonOptions, r, render.Pod), err)
	case o.target.kind == nodeKind:
		r, err := diagnose.ExplainNode(ctx, o.source, o.store, o.diagnosis, name)
		return errors.Join(writeReport(o.commonOptions, r, render.Node), err)
	default:
		r, err := diagnose.ExplainWorkload(ctx, o.source, o.store, o.diagnosis, o.target.kind, name)
		return errors.Join(writeReport(o.commonOptions, r, render.Workload), err)
	}
}

func (o *whyOptions) explainFile(ctx context.Context) error {
	input := o.In
	if o.file != "-" {
		file, err := os.Open(o.file)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	r, err := diagnose.ExplainFile(ctx, input, o.file, o.diagnosis, o.target.name)
	return errors.Join(writeReport(o.commonOptions, r, render.Pod), err)
}
