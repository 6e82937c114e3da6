package fork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Distribution says which release files to write.
type Distribution struct {
	OutputDirectory string
	// Platforms are GOOS/GOARCH.
	Platforms []string
	// BaseURL is where the archives will be served. Empty means the GitHub release of the version.
	BaseURL string
	// PluginOnly omits the archives that have the scheduler and the observer.
	PluginOnly bool
}

// Newest prepares the fork of the newest minor. The plugin is built on it, for clusters of every minor.
func (f Fork) Newest(ctx context.Context) (Fork, error) {
	newest, err := Open(f.Source, "")
	if err != nil || newest.Release == f.Release {
		return newest, err
	}
	return newest, newest.Prepare(ctx)
}

// Dist writes the archives for each platform, SHA256SUMS, and a krew index of the plugin's archives.
func (f Fork) Dist(ctx context.Context, d Distribution) error {
	baseURL, err := f.parseBaseURL(d.BaseURL)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.OutputDirectory, 0o755); err != nil {
		return err
	}
	newest, err := f.Newest(ctx)
	if err != nil {
		return err
	}
	for _, platform := range d.Platforms {
		if err := f.writePlatformArchives(ctx, newest, d, platform); err != nil {
			return err
		}
	}
	checksums, err := writeChecksums(d.OutputDirectory)
	if err != nil {
		return err
	}
	return f.writeKrewIndex(ctx, filepath.Join(d.OutputDirectory, "krew-index"), f.listKrewPlatforms(d.Platforms, baseURL, checksums))
}

// pluginAliases are the other names of kubectl-why, as in the Makefile. The binary acts on the name that it is run by.
var pluginAliases = []string{"kubectl-what_if", "kubectl_complete-why", "kubectl_complete-what_if"}

func (f Fork) writePlatformArchives(ctx context.Context, newest Fork, d Distribution, platform string) error {
	scratch, err := os.MkdirTemp(f.dir(), "dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	buildMember := func(builder Fork, name string) (member, error) {
		target := Target{Package: Module + "/cmd/" + name, Output: filepath.Join(scratch, name), Platform: platform}
		target.Guided = target.Package == SchedulerPackage
		return member{formatBinaryName(name, platform), target.Output, 0o755}, builder.Build(ctx, target)
	}
	licences := []member{
		{"LICENSE", filepath.Join(f.Root, "LICENSE"), 0o644},
		{"LICENSE.kubernetes", filepath.Join(f.Tree(), "LICENSE"), 0o644},
	}
	plugin, err := buildMember(newest, "kubectl-why")
	if err != nil {
		return err
	}
	err = writeArchive(filepath.Join(d.OutputDirectory, f.formatPluginArchiveName(platform)), slices.Concat(licences, []member{plugin}))
	if err != nil || d.PluginOnly {
		return err
	}

	scheduler, err := buildMember(f, "kube-scheduler")
	if err != nil {
		return err
	}
	observer, err := buildMember(f, "schedtrace-observer")
	if err != nil {
		return err
	}
	members := slices.Concat(licences, []member{scheduler, plugin, observer})
	for _, alias := range pluginAliases {
		aliasMember, err := createAlias(plugin, alias, platform)
		if err != nil {
			return err
		}
		members = append(members, aliasMember)
	}
	name := formatArchiveName(fmt.Sprintf("schedtrace_%s_kubernetes-%s", f.Version, f.Release), platform)
	return writeArchive(filepath.Join(d.OutputDirectory, name), members)
}

// createAlias returns a copy of plugin named alias. For completion it is a script, where the platform runs scripts.
func createAlias(plugin member, alias, platform string) (member, error) {
	completed, isCompletion := strings.CutPrefix(alias, "kubectl_complete-")
	if !isCompletion || isWindows(platform) {
		return member{formatBinaryName(alias, platform), plugin.path, plugin.mode}, nil
	}
	script := member{alias, filepath.Join(filepath.Dir(plugin.path), alias), plugin.mode}
	return script, os.WriteFile(script.path, fmt.Appendf(nil, "#!/bin/sh\nexec kubectl-%s __complete \"$@\"\n", completed), 0o600)
}

func (f Fork) formatPluginArchiveName(platform string) string {
	return formatArchiveName("kubectl-why_"+f.Version, platform)
}

func formatArchiveName(prefix, platform string) string {
	return prefix + "_" + strings.ReplaceAll(platform, "/", "-") + archiveSuffix
}

func formatBinaryName(name, platform string) string {
	if isWindows(platform) {
		return name + ".exe"
	}
	return name
}

func isWindows(platform string) bool { return strings.HasPrefix(platform, "windows/") }
