package fork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Profile is the CPU profile that guides the compiler, by its path in the module. Under the name default.pgo, every
// go build, go vet and go test there would compile all of Kubernetes a second time.
const Profile = "cmd/kube-scheduler/cpu.pprof"

// The main packages of the traced scheduler, and of the kubectl plugin.
const (
	SchedulerPackage = Module + "/cmd/kube-scheduler"
	PluginPackage    = Module + "/cmd/kubectl-why"
)

// compilerEnvironment makes the compiler collect garbage less often. The caller's own values take precedence.
var compilerEnvironment = []string{"GOGC=400", "GOMEMLIMIT=2GiB"}

// Target is one program to build.
type Target struct {
	Workspace
	// Package is an import path, or a directory in one of the workspace's modules.
	Package string
	Output  string
	// Platform is GOOS/GOARCH. Empty means this machine.
	Platform string
	// Race enables the race detector, which needs a C compiler.
	Race bool
	// Guided compiles with the Profile. It takes minutes more, since it shares no package with other builds.
	Guided bool
}

// Build compiles a target against the prepared tree. The same sources give the same bytes anywhere.
func (f Fork) Build(ctx context.Context, target Target) error {
	output, err := filepath.Abs(target.Output)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(f.dir(), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	workFile := filepath.Join(scratch, "go.work")
	if err := f.WriteWorkspace(workFile, target.Workspace); err != nil {
		return err
	}
	env := slices.Concat(compilerEnvironment, os.Environ(), []string{"GOWORK=" + workFile, "CGO_ENABLED=0"})
	// The linker strips DWARF, so compiling it is wasted time. The Makefile sets the same flags, to share the build cache.
	args := []string{"build", "-trimpath", "-gcflags=all=-dwarf=false", "-buildvcs=false", "-ldflags", f.linkerFlags(target.Stock), "-o", output}
	if target.Guided {
		args = append(args, "-pgo", filepath.Join(f.Root, Profile))
	}
	if target.Race {
		env, args = append(env, "CGO_ENABLED=1"), append(args, "-race")
	}
	if target.Platform != "" {
		goos, goarch, ok := strings.Cut(target.Platform, "/")
		if !ok {
			return fmt.Errorf("platform %q is not OS/ARCH, such as linux/arm64", target.Platform)
		}
		env = append(env, "GOOS="+goos, "GOARCH="+goarch)
	}
	_, err = run(ctx, f.Root, env, "go", append(args, target.Package)...)
	return err
}

var notBuildMetadata = regexp.MustCompile(`[^0-9A-Za-z.-]`)

// linkerFlags stamps the versions. Upstream parses its own as semver, so ours rides as build metadata.
func (f Fork) linkerFlags(stock bool) string {
	gitVersion := string(f.Release)
	if !stock {
		gitVersion += "+schedtrace-" + notBuildMetadata.ReplaceAllString(f.Version, "-")
	}
	flags := "-s -w -X " + Module + "/internal/version.stamped=" + f.Version
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s -X %[1]s.gitCommit=",
			pkg, gitVersion, strings.TrimPrefix(f.Release.Minor(), "v1."))
	}
	return flags
}
