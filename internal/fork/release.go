// Package fork turns an upstream Kubernetes release and this module's patches into a Go workspace,
// builds in it, and turns a contributor's commits back into patches.
package fork

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"
)

// Module is this project's module path.
const Module = "github.com/schedtrace/schedtrace"

const upstreamModule = "k8s.io/kubernetes"

// Release is a Kubernetes version, such as v1.37.2.
type Release string

// Minor is the name of the release's patch series, such as v1.37.
func (r Release) Minor() string { return semver.MajorMinor(string(r)) }

// staging is the version of k8s.io/api and its siblings that was published with the release.
func (r Release) staging() string { return "v0" + strings.TrimPrefix(string(r), "v1") }

func getVersionsPath(root string) string { return filepath.Join(root, "patches", "versions.txt") }

// Releases lists the supported releases of the source tree at root, newest first.
func Releases(root string) ([]Release, error) {
	path := getVersionsPath(root)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var releases []Release
	for version := range strings.FieldsSeq(string(text)) {
		if semver.Canonical(version) != version {
			return nil, fmt.Errorf("%s: %q is not a version such as v1.37.2", path, version)
		}
		releases = append(releases, Release(version))
	}
	if len(releases) == 0 {
		return nil, fmt.Errorf("%s lists no version", path)
	}
	return releases, nil
}

// selectRelease accepts 1.36, v1.36 and v1.36.3. An empty name means the newest.
func selectRelease(releases []Release, name string) (Release, error) {
	want := "v" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "v")
	for _, release := range releases {
		if want == "v" || want == release.Minor() || want == string(release) {
			return release, nil
		}
	}
	return "", fmt.Errorf("no patches for Kubernetes %q: choose the minor of one of %v", name, releases)
}
