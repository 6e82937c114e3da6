package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/internal/whatif"
)

var manifestExtensions = []string{"yaml", "yml", "json"}

type applyOptions struct {
	*whatIfOptions
	input whatif.Input
}

func newApplyCommand(common *whatIfOptions) *cobra.Command {
	o := &applyOptions{whatIfOptions: common}
	command := &cobra.Command{
		Use:               "apply (-f FILE | -k DIRECTORY)",
		Short:             "Say how many of the manifests' pods fit, where, and whom they would preempt",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.Run,
	}
	flags := command.Flags()
	flags.StringSliceVarP(&o.input.Filenames, "filename", "f", nil, "a `FILE`, directory or URL of manifests, or - for standard input; repeatable")
	flags.BoolVarP(&o.input.Recursive, "recursive", "R", false, "read the directories below those of -f too")
	flags.StringVarP(&o.input.Kustomize, "kustomize", "k", "", "build the kustomization in `DIRECTORY`")
	cobra.CheckErr(errors.Join(command.MarkFlagFilename("filename", manifestExtensions...), command.MarkFlagDirname("kustomize")))
	return command
}

func (o *applyOptions) Run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 || len(o.input.Filenames) == 0 && o.input.Kustomize == "" {
		return errors.New("give the manifests with -f FILE, -f DIRECTORY, -f - or -k DIRECTORY")
	}
	return runSimulation(o.whatIfOptions, func(options whatif.Options) (*report.Fit, error) {
		o.input.Stdin, o.input.Namespace, o.input.EnforceNamespace = o.In, o.namespace, *o.configFlags.Namespace != ""
		return whatif.Apply(cmd.Context(), options, o.input)
	}, render.Fit, func(fit *report.Fit) int {
		if fit.Succeeds() && len(fit.Unchecked) > 0 && !o.allowUnchecked {
			return exitUnchecked
		}
		return getExitCode(fit.Succeeds())
	})
}

type scaleOptions struct {
	*whatIfOptions
	replicas int
}

func newScaleCommand(common *whatIfOptions) *cobra.Command {
	o := &scaleOptions{whatIfOptions: common}
	command := &cobra.Command{
		Use:   "scale TYPE/NAME [--replicas N]",
		Short: "Say how many of a workload's replicas fit; with no number, how many more, and what runs out first",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, toComplete string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 && !strings.Contains(toComplete, "/") {
				return filterByPrefix([]string{"deployment/", "replicaset/", "statefulset/"}, toComplete)
			}
			return o.completeTarget(cmd, args, toComplete)
		},
		RunE: o.Run,
	}
	command.Flags().IntVar(&o.replicas, "replicas", 0, fmt.Sprintf("the new number `N` of replicas, at most %d", whatif.MaxPods))
	return command
}

func (o *scaleOptions) Run(cmd *cobra.Command, args []string) error {
	t, err := parseTarget(args)
	switch {
	case err != nil || t.kind == podKind:
		return errors.New("name one workload as TYPE/NAME, such as deployment/web")
	case o.replicas < 0:
		return errors.New("--replicas must not be negative")
	case o.replicas > whatif.MaxPods:
		return whatif.CheckLimit(o.replicas)
	}
	return runSimulation(o.whatIfOptions, func(options whatif.Options) (*report.Fit, error) {
		mapper, err := o.source.ToRESTMapper()
		if err != nil {
			return nil, err
		}
		kind, err := mapper.KindFor(schema.ParseGroupResource(t.kind).WithVersion(""))
		name := kube.Workload{Kind: kind.Kind, Namespace: o.namespace, Name: t.name}
		switch {
		case meta.IsNoMatchError(err):
			return nil, fmt.Errorf("the server has no resource type %q", t.kind)
		case err != nil:
			return nil, err
		case kind.Group != "apps" && kind.Group != "":
			return nil, fmt.Errorf("the controller of %s is not simulated", kind.GroupKind())
		case cmd.Flags().Changed("replicas"):
			return whatif.Scale(cmd.Context(), options, name, o.replicas)
		}
		return whatif.FindCapacity(cmd.Context(), options, name)
	}, render.Fit, func(fit *report.Fit) int { return getExitCode(fit.Succeeds()) })
}

type drainOptions struct {
	*whatIfOptions
	drain                 whatif.DrainOptions
	selector, podSelector string
}

func newDrainCommand(common *whatIfOptions) *cobra.Command {
	o := &drainOptions{whatIfOptions: common}
	command := &cobra.Command{
		Use:   "drain (NODE... | -l SELECTOR)",
		Short: "Say which pods find another node, which do not, and what would stop the drain",
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, toComplete string) ([]string, cobra.ShellCompDirective) {
			return filterByPrefix(o.listNames(cmd.Context(), "nodes", "", false), toComplete)
		},
		RunE: o.Run,
	}
	flags := command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "drain the nodes with these labels")
	flags.StringVar(&o.podSelector, "pod-selector", "", "evict only the pods with these labels")
	flags.BoolVar(&o.drain.IgnoreDaemonSets, "ignore-daemonsets", true, "leave the pods of DaemonSets; kubectl drain must be told so")
	flags.BoolVar(&o.drain.Force, "force", false, "go on although some pods have no controller")
	flags.BoolVar(&o.drain.DeleteEmptyDirData, "delete-emptydir-data", false, "go on although some pods have an emptyDir")
	flags.BoolVar(&o.drain.DisableEviction, "disable-eviction", false, "delete pods, which bypasses disruption budgets")
	return command
}

func (o *drainOptions) Run(cmd *cobra.Command, args []string) (err error) {
	if (len(args) == 0) == (strings.TrimSpace(o.selector) == "") {
		return errors.New("name nodes, or give a --selector for a pool or a zone, but not both")
	}
	if o.drain.PodSelector, err = labels.Parse(o.podSelector); err != nil {
		return fmt.Errorf("--pod-selector: %w", err)
	}
	return runSimulation(o.whatIfOptions, func(options whatif.Options) (*report.Drain, error) {
		if err := o.findNodes(cmd.Context(), args); err != nil {
			return nil, err
		}
		return whatif.Drain(cmd.Context(), options, o.drain)
	}, render.Drain, func(drain *report.Drain) int { return getExitCode(drain.Succeeds()) })
}

// findNodes takes NODE and node/NODE, or else the selector. It needs no RBAC permission beyond a replay's.
func (o *drainOptions) findNodes(ctx context.Context, args []string) error {
	o.drain.Nodes = sets.New[string]()
	find := func(filter cluster.Filter, notFound *diagnose.Error) error {
		nodes, err := cluster.List[*v1.Node](ctx, o.source, filter)
		if err == nil && len(nodes) == 0 {
			return notFound
		}
		for _, node := range nodes {
			o.drain.Nodes.Insert(node.Name)
		}
		return err
	}
	if len(args) == 0 {
		return find(cluster.Filter{Labels: o.selector}, &diagnose.Error{Kind: diagnose.NotFound, Message: fmt.Sprintf("no node has the labels %q", o.selector),
			NextStep: "list the nodes' labels", Command: []string{"get", "nodes", "--show-labels"}})
	}
	for _, arg := range args {
		name := parseNodeName(arg)
		notFound := &diagnose.Error{Kind: diagnose.NotFound, Message: apierrors.NewNotFound(v1.Resource("nodes"), name).Error(), NextStep: "list the nodes", Command: diagnose.ListNodesCommand}
		if err := find(cluster.Filter{Fields: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}, notFound); err != nil {
			return err
		}
	}
	return nil
}

func newConfigCommand(o *whatIfOptions) *cobra.Command {
	return &cobra.Command{
		Use:               "config FILE",
		Short:             "Schedule the workloads' pods again under today's scheduler profile and under a KubeSchedulerConfiguration",
		ValidArgsFunction: cobra.FixedCompletions(manifestExtensions, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name the file of one KubeSchedulerConfiguration")
			}
			proposed, err := cluster.ReadProfile(args[0])
			if err != nil {
				return err
			}
			return runSimulation(o, func(options whatif.Options) (*report.Comparison, error) {
				return whatif.Compare(cmd.Context(), options, proposed)
			}, render.Comparison, func(c *report.Comparison) int { return getExitCode(c.Pending == 0) })
		},
	}
}
