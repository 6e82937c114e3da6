package fork

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// publishUpstream serves each version of upstream from a module proxy on disk, with the given contents of its one file.
func (t toy) publishUpstream(contentsByVersion map[string]string) {
	proxy := t.TempDir()
	directory := filepath.Join(proxy, upstreamModule, "@v")
	t.check(os.MkdirAll(directory, 0o755))
	var list string
	for version, contents := range contentsByVersion {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		for name, text := range map[string]string{"file": contents, "root.go": "package kubernetes\n"} {
			file, err := writer.Create(upstreamModule + "@" + version + "/" + name)
			t.check(err)
			_, err = io.WriteString(file, text)
			t.check(err)
		}
		t.check(writer.Close())
		t.write(filepath.Join(directory, version+".zip"), archive.String())
		t.write(filepath.Join(directory, version+".mod"), "module "+upstreamModule+"\n")
		t.write(filepath.Join(directory, version+".info"), `{"Version":"`+version+`"}`)
		list += version + "\n"
	}
	t.write(filepath.Join(directory, "list"), list)
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")

	t.write(getVersionsPath(t.Root), string(t.Release)+"\n")
	t.write(filepath.Join(t.Root, "go.mod"), "module "+Module+"\n\nrequire "+upstreamModule+" "+string(t.Release)+"\n")
	t.write(filepath.Join(t.Root, "root.go"), "package schedtrace\n\nimport _ \""+upstreamModule+"\"\n")
}

func (t toy) expectPinnedRelease(expected string) {
	t.Helper()
	for _, path := range []string{getVersionsPath(t.Root), filepath.Join(t.Root, "go.mod")} {
		if text, err := os.ReadFile(path); !strings.Contains(string(text), expected+"\n") {
			t.Errorf("%s has %q, %v; expected %s", path, text, err, expected)
		}
	}
}

func TestUpdateMovesToTheLatestPatchRelease(test *testing.T) {
	t := newToy(test)
	t.publishUpstream(map[string]string{"v1.37.2": "stock\n", "v1.37.10": "stock\n", "v1.37.11-rc.0": "stock\n", "v1.38.0": "stock\n"})
	t.check(UpdateReleases(t.Context(), t.Source, io.Discard))
	t.expectPinnedRelease("v1.37.10")
	t.holds("traced\n")
}

func TestUpdateChangesNothingIfAPatchDoesNotApply(test *testing.T) {
	t := newToy(test)
	t.publishUpstream(map[string]string{"v1.37.2": "stock\n", "v1.37.3": "rewritten\n"})
	t.fails(UpdateReleases(t.Context(), t.Source, io.Discard), "does not apply to Kubernetes v1.37.3")
	t.expectPinnedRelease("v1.37.2")
}
