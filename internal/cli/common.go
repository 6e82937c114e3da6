// Package cli has the commands of the kubectl plugins: flags, completion, output and exit codes.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/schedtrace/schedtrace/internal/cli/render"
	"github.com/schedtrace/schedtrace/internal/cluster"
	"github.com/schedtrace/schedtrace/internal/diagnose"
	"github.com/schedtrace/schedtrace/internal/kubectl"
	"github.com/schedtrace/schedtrace/internal/version"
)

// commonOptions are the streams, flags and cluster connection that all commands have.
type commonOptions struct {
	genericiooptions.IOStreams
	getenv                  func(string) string
	configFlags             *genericclioptions.ConfigFlags
	output, schedulerConfig string
	details                 bool

	// dataPrinter is set by completeOutput, and is nil for text.
	dataPrinter *render.Data
	// These are set by connect.
	restConfig *rest.Config
	source     cluster.Source
	namespace  string
}

func newCommonOptions(streams genericiooptions.IOStreams, getenv func(string) string) *commonOptions {
	return &commonOptions{IOStreams: streams, getenv: getenv, configFlags: genericclioptions.NewConfigFlags(true)}
}

// execute runs command, the root command of the plugin displayName, with args.
func (o *commonOptions) execute(ctx context.Context, command *cobra.Command, displayName string, args []string) error {
	command.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: displayName}
	command.Version = version.Get()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.CompletionOptions.DisableDefaultCmd = true
	command.PersistentFlags().StringVarP(&o.output, "output", "o", "", "json, yaml, jsonpath=TEMPLATE, go-template=TEMPLATE, or wide for --details")
	o.configFlags.AddFlags(command.PersistentFlags())
	o.registerCompletions(command)
	command.SetIn(o.In)
	command.SetOut(o.Out)
	command.SetErr(o.ErrOut)
	command.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	return command.ExecuteContext(ctx)
}

// completeOutput parses --output.
func (o *commonOptions) completeOutput() (err error) {
	switch normalize(o.output) {
	case "":
	case "wide":
		o.details = true
	default:
		o.dataPrinter, err = render.NewData(o.output)
	}
	return err
}

// connect reads the kubeconfig and sends no request.
func (o *commonOptions) connect() (err error) {
	loader := o.configFlags.ToRawKubeConfigLoader()
	// With no kubeconfig, client-go falls back to localhost:8080, which would give a misleading error.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *o.configFlags.APIServer == "" && o.getenv("KUBERNETES_SERVICE_HOST") == "" {
		return errors.New("no cluster is configured: set KUBECONFIG or --kubeconfig, or name the pod by its UID")
	}
	if o.namespace, _, err = loader.Namespace(); err != nil {
		return err
	}
	if o.restConfig, err = o.configFlags.ToRESTConfig(); err != nil {
		return err
	}
	live, err := cluster.NewLive(o.restConfig, o.configFlags.ToRESTMapper)
	o.source = progressSource{live, o}
	return err
}

// getTarget returns the cluster for the kubectl commands in the output.
func (o *commonOptions) getTarget() kubectl.Target { return kubectl.NewTarget(o.configFlags) }

// writeReport prints report in the format of --output, or nothing if it is nil.
func writeReport[R any](o *commonOptions, report *R, formatText func(*R, render.View) string) (err error) {
	switch {
	case report == nil:
	case o.dataPrinter != nil:
		err = o.dataPrinter.Print(o.Out, report)
	default:
		_, err = io.WriteString(o.Out, formatText(report, o.getView(o.Out)))
	}
	return err
}

// printError prints err with the next step of class, and returns the exit code.
func (o *commonOptions) printError(err error, class diagnose.Error) int {
	command := ""
	if class.Command != nil {
		command = o.getTarget().FormatCommand(class.Command...)
	}
	fmt.Fprint(o.ErrOut, render.Error(err, class.NextStep, command, o.getView(o.ErrOut)))
	return int(class.Kind)
}

// getView takes the width from stream if that is a terminal, and otherwise from $COLUMNS.
func (o *commonOptions) getView(stream io.Writer) render.View {
	columns, _ := strconv.Atoi(o.getenv("COLUMNS"))
	width, supportsEscapes := o.inspectTerminal(stream)
	return render.View{Color: supportsEscapes && o.getenv("NO_COLOR") == "", Width: cmp.Or(width, max(0, columns)), Details: o.details}
}

// inspectTerminal returns zero values if stream is not a terminal.
func (o *commonOptions) inspectTerminal(stream io.Writer) (width int, supportsEscapes bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return max(0, width), err == nil && o.getenv("TERM") != "dumb"
}

const (
	// progressDelay keeps a fast command from flickering.
	progressDelay    = 400 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progressLine is one line of a terminal, which each update overwrites.
type progressLine struct {
	out        io.Writer
	nextUpdate time.Time
	isVisible  bool
}

// newProgressLine returns a line that prints nothing unless standard error is a terminal. The caller clears it.
func (o *commonOptions) newProgressLine() *progressLine {
	if _, supportsEscapes := o.inspectTerminal(o.ErrOut); !supportsEscapes {
		return &progressLine{out: io.Discard}
	}
	return &progressLine{out: o.ErrOut, nextUpdate: time.Now().Add(progressDelay)}
}

func (l *progressLine) printf(format string, args ...any) {
	if time.Now().Before(l.nextUpdate) {
		return
	}
	l.nextUpdate, l.isVisible = time.Now().Add(progressInterval), true
	fmt.Fprintf(l.out, eraseLine+format, args...)
}

func (l *progressLine) clear() {
	if l.isVisible {
		fmt.Fprint(l.out, eraseLine)
	}
}

// progressSource shows a progress line during Open.
type progressSource struct {
	cluster.Source
	options *commonOptions
}

func (s progressSource) Open(ctx context.Context, options cluster.Options) (*cluster.Cluster, error) {
	line := s.options.newProgressLine()
	defer line.clear()
	options.Progress = func(p cluster.Progress) { line.printf("Reading the cluster: %d nodes, %d pods", p.Nodes, p.Pods) }
	return s.Source.Open(ctx, options)
}
