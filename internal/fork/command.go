package fork

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// run returns a tool's trimmed standard output. Its error carries all that the tool printed.
func run(ctx context.Context, dir string, env []string, tool string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", tool, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// git runs without the user's configuration, which could change the bytes of a patch, and without
// the GIT_* variables of a surrounding hook, which would point it at another repository.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, "GIT_"+role+"_NAME=schedtrace", "GIT_"+role+"_EMAIL=schedtrace@example.invalid")
	}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			env = append(env, variable)
		}
	}
	return run(ctx, dir, env, "git", args...)
}

// runGitCommands stops at the first command that fails.
func runGitCommands(ctx context.Context, dir string, commands [][]string) error {
	for _, args := range commands {
		if _, err := git(ctx, dir, args...); err != nil {
			return err
		}
	}
	return nil
}

// runGo runs the go command outside any workspace.
func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	return run(ctx, dir, append(os.Environ(), "GOWORK=off"), "go", args...)
}

// download fetches a module into the module cache and returns its read-only directory there.
// Inside a module, its go.sum vouches for the download.
func download(ctx context.Context, dir, module, version string) (string, error) {
	out, err := runGo(ctx, dir, "mod", "download", "-json", module+"@"+version)
	if err != nil {
		return "", err
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal([]byte(out), &downloaded)
	return downloaded.Dir, err
}
