package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schedtrace/schedtrace/internal/fork"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/test/cluster"
)

// shell runs a script with the given variables added.
func shell(t testing.TB, dir, script string, variables ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestInstallBothWays(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(2, "cpu=4")
	dir := t.TempDir()
	// The origin is the working tree as one tagged commit. Git fetches the module's URL from it, and Go uses no proxy.
	origin := filepath.Join(dir, "origin")
	shell(t, repository, `mkdir "$ORIGIN"; git ls-files --cached --others --exclude-standard | tar -c --ignore-failed-read -T - | tar -x -C "$ORIGIN"`, "ORIGIN="+origin)
	version := shell(t, origin, `git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm Test
		tag=v0.0.0-test.g$(git rev-parse --short=12 HEAD); git tag $tag; echo $tag`)
	variables := []string{
		"GOPRIVATE=" + fork.Module, "GOPROXY=off", "GOSUMDB=off", "MAKEFLAGS=", "MODULE=" + fork.Module, "VERSION=" + version,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + fork.Module,
	}
	shell(t, dir, `go run "$MODULE/cmd/schedtrace-build@$VERSION" --kubernetes 1.37 --output remote/kube-scheduler
		go run "$MODULE/cmd/schedtrace-build@$VERSION" why --kubernetes 1.35 --output remote/kubectl-why
		GOBIN="$PWD/bare" go install "$MODULE/cmd/kubectl-why@$VERSION"
		go run "$MODULE/cmd/schedtrace-build@$VERSION" dist --output remote/dist
		git clone -q origin clone; make -C clone install dist INSTALL_DIR="$PWD/local"`, variables...)

	for _, way := range []string{"remote", "local"} {
		contains(t, shell(t, dir, way+"/kube-scheduler --version; "+way+"/kubectl-why --version"), "+schedtrace-"+version, "version "+version)
		s := e.startWith(cluster.SchedulerOptions{Program: filepath.Join(dir, way, "kube-scheduler")})
		e.placed(e.add(pod(way, "")))
		s.Kill()
		contains(t, shell(t, dir, way+"/kubectl-why "+way, e.whyCommand().Env...), "Chose n00")
		contains(t, shell(t, dir, way+"/kubectl-why --now "+way, e.whyCommand().Env...), "would choose n00")
	}
	shell(t, dir, "cmp remote/kubectl-why local/kubectl-why")
	contains(t, shell(t, dir, "bare/kubectl-why local", e.whyCommand().Env...), "Chose n00")
	contains(t, shell(t, dir, "! bare/kubectl-why local --now", e.whyCommand().Env...), "only reads traces", "schedtrace-build why")
	contains(t, shell(t, dir, "local/kubectl_complete-why rem", e.whyCommand().Env...), "remote")
	contains(t, shell(t, dir, "local/kubectl_complete-what_if dr; local/kubectl-what_if --help"), "drain", "kubectl what-if scale")

	equal(t, "the archive from another directory", shell(t, dir, "cat remote/dist/SHA256SUMS"), shell(t, dir, "cat clone/dist/SHA256SUMS"))
	contains(t, shell(t, filepath.Join(dir, "clone/dist"), "sha256sum -c SHA256SUMS; tar -tzf schedtrace_*.tar.gz"), "OK LICENSE LICENSE.kubernetes kube-scheduler kubectl-why schedtrace-observer kubectl-what_if kubectl_complete-why kubectl_complete-what_if")
	equal(t, "the archives' types of files", shell(t, dir, "for archive in clone/dist/*.tar.gz; do tar -tvzf $archive; done | cut -c1 | sort -u"), "-")
	unpacked := `mkdir unpacked; tar -C unpacked -xzf clone/dist/schedtrace_*.tar.gz; PATH="$PWD/unpacked:$PATH"; kubectl_complete-why rem; kubectl_complete-what_if dr`
	contains(t, shell(t, dir, unpacked, e.whyCommand().Env...), "remote", "drain")
}

func TestKrewInstallsBothPlugins(t *testing.T) {
	e := newEnv(t)
	e.addLikeNodes(2, "cpu=4")
	dir := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	shell(t, repository, `go run ./cmd/schedtrace-build dist --plugin-only --output "$DIR/dist" --base-url "$URL/dist"`, "DIR="+dir, "URL="+server.URL)

	// With an index of its own and no upgrade check, krew contacts no other host.
	variables := []string{
		"KUBECONFIG=" + e.Kubeconfig, "HOME=" + e.Dir, "KREW_ROOT=" + dir + "/krew", "KREW_NO_UPGRADE_CHECK=1",
		"PATH=" + strings.Join([]string{dir + "/krew/bin", cluster.Program("../test-tools"), os.Getenv("PATH")}, ":"),
	}
	shell(t, dir, `krew index add schedtrace "$PWD/dist/krew-index"; krew install schedtrace/why schedtrace/what-if`, variables...)
	contains(t, shell(t, dir, "kubectl plugin list; ls krew/store/why/*", variables...), dir+"/krew/bin/kubectl-why", dir+"/krew/bin/kubectl-what_if", "LICENSE")
	e.add(pod("web", "cpu=1"))
	contains(t, shell(t, dir, "kubectl why web --now", variables...), "would choose n00")
	contains(t, shell(t, dir, "kubectl what-if drain n000", variables...), "n000")
}

func TestUnpatchedBuildRefusesToStart(t *testing.T) {
	e := newEnv(t)
	program := filepath.Join(t.TempDir(), "kube-scheduler")
	shell(t, repository, `go build -ldflags '-s -w' -o "$PROGRAM" ./cmd/kube-scheduler`, "GOWORK=off", "PROGRAM="+program)
	s := must(e.LaunchScheduler(cluster.SchedulerOptions{Program: program}))(t)
	defer s.Kill()
	equal(t, "exit code", s.Wait(time.Minute), 1)
	contains(t, s.Log(), "built on unpatched Kubernetes", "make build")
}

func TestOwnPluginIsRanked(t *testing.T) {
	e := newEnv(t)
	program := filepath.Join(t.TempDir(), "own-plugin")
	shell(t, repository, `go run ./cmd/schedtrace-build --module examples/own-plugin --output "$PROGRAM"`, "PROGRAM="+program)
	e.addNodes(node("dear", "cpu=4").Label("example.com/price", "80"), node("cheap", "cpu=4").Label("example.com/price", "10"))
	_, profiles, _ := strings.Cut(string(must(os.ReadFile(repository+"examples/own-plugin/config.yaml"))(t)), "KubeSchedulerConfiguration\n")
	e.startWith(cluster.SchedulerOptions{Program: program, Config: profiles, Env: []string{detail}})
	c := e.placed(e.add(pod("web", "")))
	equal(t, "the plugin's scores", []schema.PluginScore{c.Top[0].Plugins[0], c.Top[1].Plugins[0]}, []schema.PluginScore{{Plugin: "Cheapest", Value: 180}, {Plugin: "Cheapest", Value: 40}})
	equal(t, "decided by", c.Decision.DecidedBy, "Cheapest")
	contains(t, e.recorded("web"), "its price is 10")
}
