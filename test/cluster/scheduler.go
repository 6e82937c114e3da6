package cluster

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SchedulerOptions says how to run a scheduler.
type SchedulerOptions struct {
	// Program is a path. The default is the traced scheduler.
	Program   string
	Env, Args []string
	// Config is YAML to add to the KubeSchedulerConfiguration.
	Config      string
	LeaderElect bool
}

// Scheduler is a process with the real rights of kube-scheduler.
type Scheduler struct {
	*Process
	cluster *Cluster
	url     string
}

// LeaseName is the Lease, in kube-system, of a scheduler with LeaderElect.
const LeaseName = "kube-scheduler"

// LaunchScheduler does not wait for the scheduler to get ready.
func (c *Cluster) LaunchScheduler(options SchedulerOptions) (*Scheduler, error) {
	kubeconfig, err := c.WriteKubeconfig(c.SchedulerToken)
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 5000, burst: 5000}
leaderElection: {leaderElect: %t, leaseDuration: 15s, renewDeadline: 8s, retryPeriod: 200ms}
%s`, kubeconfig, options.LeaderElect, options.Config)
	if err := os.WriteFile(kubeconfig+".config", []byte(config), 0o600); err != nil {
		return nil, err
	}
	address := FreeAddress()
	process, err := StartProcess(c.Dir, cmp.Or(options.Program, Program("kube-scheduler")), options.Env, append([]string{
		"--config=" + kubeconfig + ".config", "--bind-address=127.0.0.1", "--secure-port=" + port(address),
		"--tls-cert-file=" + c.Path("tls.crt"), "--tls-private-key-file=" + c.Path("tls.key"),
		"--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig, "--authentication-skip-lookup",
	}, options.Args...)...)
	return &Scheduler{Process: process, cluster: c, url: "https://" + address}, err
}

// StartScheduler returns once the scheduler has read the cluster.
func (c *Cluster) StartScheduler(ctx context.Context, options SchedulerOptions) (*Scheduler, error) {
	s, err := c.LaunchScheduler(options)
	if err != nil {
		return nil, err
	}
	return s, s.WaitReady(ctx, c.HTTP, s.url+"/readyz")
}

// Get reads one of the scheduler's endpoints, as an administrator.
func (s *Scheduler) Get(ctx context.Context, path string) ([]byte, error) {
	return Get(ctx, s.cluster.HTTP, s.url+path)
}

// Metrics is one scrape, by series as it is written there, such as name{label="value"}.
type Metrics map[string]float64

// Metrics scrapes the scheduler.
func (s *Scheduler) Metrics(ctx context.Context) (Metrics, error) {
	text, err := s.Get(ctx, "/metrics")
	metrics := Metrics{}
	for line := range strings.Lines(string(text)) {
		if series, value, found := strings.CutLast(line, " "); found && line[0] != '#' {
			metrics[series], _ = strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return metrics, err
}

// Sum adds up the series of the metric name that contain each of labelTexts.
func (m Metrics) Sum(name string, labelTexts ...string) (sum float64) {
	for series, value := range m {
		metricName, labels, _ := strings.Cut(series, "{")
		if (metricName == name || series == name) && !slices.ContainsFunc(labelTexts, func(text string) bool { return !strings.Contains(labels, text) }) {
			sum += value
		}
	}
	return sum
}

// ObserverUser is whom StartObserver's process reads as.
const ObserverUser = "system:serviceaccount:" + Namespace + ":observer"

//go:embed observer-rbac.yaml
var observerRBAC string

// The observer's counters.
const (
	Explained = "schedtrace_observer_explained_total"
	Skipped   = "schedtrace_observer_skipped_total"
	Gaps      = "schedtrace_observer_gaps_total"
)

// StartObserver gives schedtrace-observer a scheduler's flags and configuration, and an account that can only read.
func (c *Cluster) StartObserver(ctx context.Context, options SchedulerOptions) (*Scheduler, error) {
	if err := c.CreateManifests(ctx, observerRBAC); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	token, err := c.Client.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, "observer", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.WriteKubeconfig(token.Status.Token)
	if err != nil {
		return nil, err
	}
	options.Program = Program("schedtrace-observer")
	options.Args = append([]string{"--kubeconfig=" + kubeconfig}, options.Args...)
	return c.StartScheduler(ctx, options)
}
