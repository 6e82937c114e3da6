// Package cluster runs a real control plane, schedulers and Jaeger on free loopback ports, for the tests,
// the benchmark and the demo.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// BinVariable names the directory of programs that the Makefile builds.
const BinVariable = "SCHEDTRACE_TEST_BIN"

// Program returns the path of one of them.
func Program(name string) string { return filepath.Join(os.Getenv(BinVariable), name) }

// Process is a child whose output goes to a file.
type Process struct {
	LogFile string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// StartProcess keeps the caller's own tracing settings and proxies from the child.
func StartProcess(dir, program string, env []string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "SCHEDTRACE_") || strings.HasPrefix(name, "KUBERNETES_") || strings.HasSuffix(name, "_PROXY")
	})
	p := &Process{LogFile: log.Name(), cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = slices.Concat(inherited, env), log, log, diesWithParent()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code.
		close(p.exited)
	}()
	return p, nil
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal does nothing to a process that has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit code, or -1 if the process is still running after the timeout.
func (p *Process) Wait(timeout time.Duration) int {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.ExitCode()
	case <-time.After(timeout):
		return -1
	}
}

// Kill may be called on a process that has ended.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Log returns the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogFile)
	return string(text)
}

// LogTail returns its end.
func (p *Process) LogTail() string {
	text := p.Log()
	return text[max(0, len(text)-4000):]
}

// WaitReady polls a URL until it answers 200. If it never does, the process is killed.
func (p *Process) WaitReady(ctx context.Context, client *http.Client, url string) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		select {
		case <-p.exited:
			return false, errors.New("it exited")
		default:
		}
		_, err := Get(ctx, client, url)
		return err == nil, nil
	})
	if err != nil {
		p.Kill()
		return fmt.Errorf("%s did not get ready: %w\n%s", p.cmd.Path, err, p.LogTail())
	}
	return nil
}

// Get returns the body of a 200 response.
func Get(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.200s", url, response.Status, body)
	}
	return body, err
}

var handedOut sync.Map

// FreeAddress returns a loopback address that nothing listens on. Its port is below those that the system
// gives to outgoing connections, so none of them takes it before its server starts.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))
		if _, used := handedOut.LoadOrStore(address, true); used {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
}

func port(address string) string {
	_, number, _ := strings.CutLast(address, ":")
	return number
}

// RunMain calls run with a context that a termination signal cancels, so that run can stop its servers.
// If run fails, it prints the error after name and exits with status 1.
func RunMain(name string, run func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
