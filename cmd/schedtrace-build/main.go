// Command schedtrace-build fetches Kubernetes, applies schedtrace's patches and builds the scheduler.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schedtrace/schedtrace/internal/fork"
	"github.com/schedtrace/schedtrace/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// builder holds the flags that all subcommands share.
type builder struct{ kubernetes string }

func newCommand() *cobra.Command {
	var (
		b      builder
		target fork.Target
		module string
		quick  bool
	)
	root := &cobra.Command{
		Use:   "schedtrace-build",
		Short: "Fetch Kubernetes, apply schedtrace's patches and build the traced kube-scheduler",
		Example: `  schedtrace-build --kubernetes 1.36 --output kube-scheduler
  schedtrace-build --module ./my-scheduler --output my-scheduler
  schedtrace-build why --output kubectl-why`,
		Version:           version.Get(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: b.withFork(func(cmd *cobra.Command, f fork.Fork) error {
			if module != "" {
				dir, err := filepath.Abs(module)
				if err != nil {
					return err
				}
				target.Modules = []string{dir}
				if target.Package == "" || target.Package[0] == '.' {
					target.Package = filepath.Join(dir, target.Package)
				}
			} else if target.Package == "" {
				target.Package = fork.SchedulerPackage
			}
			target.Guided = !quick && !target.Stock
			return build(cmd, f, target)
		}),
	}
	root.PersistentFlags().StringVar(&b.kubernetes, "kubernetes", "", "Kubernetes `MINOR` to build on, such as 1.36 (default: the newest)")
	flags := root.Flags()
	flags.StringVarP(&target.Output, "output", "o", "kube-scheduler", "`FILE` to write")
	flags.StringVar(&module, "module", "", "`DIR` of your own Go module, to build its main package instead")
	flags.StringVar(&target.Package, "package", "", "main `PACKAGE` to build: an import path, or ./PATH inside --module")
	flags.StringVar(&target.Platform, "platform", "", "`OS/ARCH` to build for (default: this machine)")
	flags.BoolVar(&quick, "quick", false, "leave out profile-guided optimisation: the build is minutes shorter, and the scheduler takes more CPU")
	flags.BoolVar(&target.Stock, "stock", false, "build unpatched Kubernetes as upstream does, for comparison")
	flags.BoolVar(&target.Race, "race", false, "build with the race detector")
	root.AddCommand(b.whyCommand(), b.forkCommand(), b.patchesCommand(), b.distCommand(), newUpdateCommand())
	return root
}

func (b *builder) whyCommand() *cobra.Command {
	target := fork.Target{Package: fork.PluginPackage}
	cmd := &cobra.Command{
		Use:    "why",
		Short:  "Build kubectl-why. It serves clusters of every minor, so it is built on the newest whatever --kubernetes says",
		Args:   cobra.NoArgs,
		PreRun: func(*cobra.Command, []string) { b.kubernetes = "" },
		RunE:   b.withFork(func(cmd *cobra.Command, f fork.Fork) error { return build(cmd, f, target) }),
	}
	cmd.Flags().StringVarP(&target.Output, "output", "o", "kubectl-why", "`FILE` to write")
	cmd.Flags().StringVar(&target.Platform, "platform", "", "`OS/ARCH` to build for (default: this machine)")
	return cmd
}

func build(cmd *cobra.Command, f fork.Fork, target fork.Target) error {
	cmd.PrintErrf("Building %s on Kubernetes %s (minutes, the first time)\n", target.Output, f.Release)
	return f.Build(cmd.Context(), target)
}

func (b *builder) forkCommand() *cobra.Command {
	var workFile string
	cmd := &cobra.Command{
		Use:   "fork",
		Short: "In a clone: prepare the patched tree, and a go.work that makes Go commands and editors see it",
		Args:  cobra.NoArgs,
		RunE: b.withFork(func(cmd *cobra.Command, f fork.Fork) error {
			if workFile == "" {
				workFile = filepath.Join(f.Root, "go.work")
			}
			cmd.PrintErrf("Kubernetes %s is patched in %s\n", f.Release, f.Tree())
			return f.WriteWorkspace(workFile, fork.Workspace{})
		}),
	}
	cmd.Flags().StringVar(&workFile, "work-file", "", "`FILE` to write the workspace to (default: go.work in the clone)")
	return cmd
}

func (b *builder) patchesCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "patches",
		Short: "In a clone: write the commits of the patched tree to patches/",
		Args:  cobra.NoArgs,
		RunE: b.withFork(func(cmd *cobra.Command, f fork.Fork) error {
			if check {
				return f.CheckPatches(cmd.Context())
			}
			return f.WritePatches(cmd.Context())
		}),
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if the patches would change")
	return cmd
}

func newUpdateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "update",
		Short: "In a clone: move every minor to its latest patch release of Kubernetes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			source, err := fork.Checkout(cmd.Context(), ".")
			if err != nil {
				return err
			}
			return fork.UpdateReleases(cmd.Context(), source, cmd.ErrOrStderr())
		},
	}
}

func (b *builder) distCommand() *cobra.Command {
	var d fork.Distribution
	cmd := &cobra.Command{
		Use:   "dist",
		Short: "Write reproducible archives of the binaries, their checksums, and a krew index",
		Args:  cobra.NoArgs,
		RunE: b.withFork(func(cmd *cobra.Command, f fork.Fork) error {
			cmd.PrintErrf("Building archives for %v on Kubernetes %s in %s\n", d.Platforms, f.Release, d.OutputDirectory)
			return f.Dist(cmd.Context(), d)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&d.OutputDirectory, "output", "o", "dist", "`DIR` to write to")
	flags.StringSliceVar(&d.Platforms, "platform", []string{runtime.GOOS + "/" + runtime.GOARCH}, "`OS/ARCH` list to build for")
	flags.StringVar(&d.BaseURL, "base-url", "", "`URL` from which krew is to download the archives (default: the version's GitHub release)")
	flags.BoolVar(&d.PluginOnly, "plugin-only", false, "build only kubectl-why, and no scheduler or observer")
	return cmd
}

// withFork runs use on a prepared fork: of the version that the go command fetched, if it did, and
// else of the surrounding clone.
func (b *builder) withFork(use func(*cobra.Command, fork.Fork) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		source, err := fork.Checkout(ctx, ".")
		if version.Published() {
			scratch, tempErr := os.MkdirTemp("", "schedtrace-build-")
			if tempErr != nil {
				return tempErr
			}
			defer os.RemoveAll(scratch)
			source, err = fork.Fetch(ctx, version.Get(), filepath.Join(scratch, "schedtrace"))
		}
		if err != nil {
			return fmt.Errorf("finding schedtrace's sources: %w", err)
		}
		f, err := fork.Open(source, b.kubernetes)
		if err != nil {
			return err
		}
		if err := f.Prepare(ctx); err != nil {
			return err
		}
		return use(cmd, f)
	}
}
