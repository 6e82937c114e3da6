package fork

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/mod/semver"
)

// UpdateReleases moves each minor to its latest patch release: its patches, its line in versions.txt, and for the
// newest minor go.mod. A minor whose patches do not apply ends the update, and stays as it was.
func UpdateReleases(ctx context.Context, source Source, progress io.Writer) error {
	releases, err := Releases(source.Root)
	if err != nil {
		return err
	}
	for index, current := range releases {
		latest, err := findLatestRelease(ctx, current)
		if err != nil {
			return err
		}
		if semver.Compare(string(latest), string(current)) <= 0 {
			fmt.Fprintf(progress, "Kubernetes %s is the latest of its minor\n", current)
			continue
		}
		fmt.Fprintf(progress, "Moving Kubernetes %s to %s\n", current, latest)
		f := Fork{Source: source, Release: latest}
		if err := f.Prepare(ctx); err != nil {
			return err
		}
		if index == 0 {
			if err := f.updateGoMod(ctx, current); err != nil {
				return err
			}
		}
		if err := f.WritePatches(ctx); err != nil {
			return err
		}
		releases[index] = latest
		if err := writeReleases(source.Root, releases); err != nil {
			return err
		}
	}
	return nil
}

// findLatestRelease asks the module proxy, outside this module: the go command cannot list the module's full graph,
// in which upstream requires its staging modules at v0.0.0.
func findLatestRelease(ctx context.Context, current Release) (Release, error) {
	version, err := runGo(ctx, os.TempDir(), "list", "-m", "-f", "{{.Version}}", upstreamModule+"@"+current.Minor())
	return Release(version), err
}

// updateGoMod moves the requirements on previous, and on its staging modules, to the fork's release.
func (f Fork) updateGoMod(ctx context.Context, previous Release) error {
	module, err := readModFile(f.Root)
	if err != nil {
		return err
	}
	args := []string{"mod", "edit", "-require=" + upstreamModule + "@" + string(f.Release)}
	for _, requirement := range module.Require {
		if strings.HasPrefix(requirement.Mod.Path, "k8s.io/") && requirement.Mod.Version == previous.staging() {
			args = append(args, "-require="+requirement.Mod.Path+"@"+f.Release.staging())
		}
	}
	if _, err := runGo(ctx, f.Root, args...); err != nil {
		return err
	}
	_, err = runGo(ctx, f.Root, "mod", "tidy")
	return err
}

func writeReleases(root string, releases []Release) error {
	var text []byte
	for _, release := range releases {
		text = fmt.Appendln(text, release)
	}
	return os.WriteFile(getVersionsPath(root), text, 0o644)
}
