// Command kubectl-why explains a pod's scheduling from its trace.
// Under the name kubectl-what_if, it says what the scheduler would do after a change.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/schedtrace/schedtrace/internal/cli"
)

func main() {
	// Upstream's controllers log each refused request, which the report explains.
	klog.SetLogger(logr.Discard())
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running a binary of this name.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	run := cli.Run
	if strings.Contains(filepath.Base(os.Args[0]), "what_if") {
		run = cli.RunWhatIf
	}
	os.Exit(run(context.Background(), args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}, os.Getenv))
}
