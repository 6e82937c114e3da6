// Package e2e tests the built programs against etcd, kube-apiserver and Jaeger.
package e2e

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/schedtrace/schedtrace/test/cluster"
)

// minor is that of the programs under test, such as 37.
var minor, _ = strconv.Atoi(strings.TrimPrefix(filepath.Base(os.Getenv(cluster.BinVariable)), "v1."))

// tracedScheduler is the program under test, by its path among the programs.
var tracedScheduler = flag.String("scheduler", "kube-scheduler", "the traced scheduler to test")

// shared is started on demand. A test has its cluster to itself, and leaves it empty for the next.
var shared struct {
	sync.Mutex
	jaeger *cluster.Jaeger
	idle   []*cluster.Cluster
}

func TestMain(m *testing.M) {
	defer func() {
		for _, c := range shared.idle {
			c.Stop()
		}
		if shared.jaeger != nil {
			shared.jaeger.Stop()
		}
	}()
	m.Run()
}

func needPrograms(t testing.TB) {
	t.Helper()
	if os.Getenv(cluster.BinVariable) == "" {
		t.Skip("needs the programs that `make test` builds")
	}
}

func sharedJaeger(t testing.TB) *cluster.Jaeger {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.jaeger == nil {
		shared.jaeger = must(cluster.StartJaeger(context.Background()))(t)
	}
	return shared.jaeger
}

// groupGates enables PodGroups.
func groupGates() string {
	return "--feature-gates=GenericWorkload=true" + map[int]string{35: ",GangScheduling=true", 36: ",GangScheduling=true,WorkloadAwarePreemption=true"}[minor]
}

func groupAPI() string {
	return "scheduling.k8s.io/" + cmp.Or(map[int]string{35: "v1alpha1", 36: "v1alpha2"}[minor], "v1beta1")
}

// startCluster lets pods set their priority directly.
func startCluster(t testing.TB, args ...string) *cluster.Cluster {
	t.Helper()
	args = append(args, cluster.NoControllerAdmission+",Priority", groupGates(), fmt.Sprintf("--runtime-config=%s=true", groupAPI()))
	return must(cluster.Start(context.Background(), args...))(t)
}

func borrowCluster(t testing.TB) *cluster.Cluster {
	t.Helper()
	shared.Lock()
	if n := len(shared.idle); n > 0 {
		defer shared.Unlock()
		c := shared.idle[n-1]
		shared.idle = shared.idle[:n-1]
		return c
	}
	shared.Unlock()
	return startCluster(t)
}

func returnCluster(c *cluster.Cluster) {
	shared.Lock()
	defer shared.Unlock()
	shared.idle = append(shared.idle, c)
}

// must ends the test on an error, as in must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// contains ignores how the text is wrapped and aligned.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(flat, part) {
			t.Errorf("%q is missing from:\n%s", part, text[max(0, len(text)-6000):])
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in: %s", part, text[max(0, at-200):min(len(text), at+200)])
		}
	}
}
