package fork

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

const (
	// upstreamTag marks the unpatched commit.
	upstreamTag = "upstream"
	// syncedTag marks the commit that equals the patch files. Later work exists only in the tree.
	syncedTag = "synced"
	// digestKey holds, in the tree's git config, the digest of the patch files at syncedTag.
	digestKey = "schedtrace.patches"
)

// Fork is one release of Kubernetes with one patch series, as a git repository under .fork.
type Fork struct {
	Source
	Release Release
}

// Open selects a release by name, or the newest if the name is empty.
func Open(source Source, kubernetes string) (Fork, error) {
	releases, err := Releases(source.Root)
	if err != nil {
		return Fork{}, err
	}
	release, err := selectRelease(releases, kubernetes)
	return Fork{Source: source, Release: release}, err
}

// Tree is the directory of the patched sources.
func (f Fork) Tree() string { return filepath.Join(f.dir(), "kubernetes") }

func (f Fork) dir() string { return filepath.Join(f.Root, ".fork", f.Release.Minor()) }

func (f Fork) patchDir() string { return filepath.Join(f.Root, "patches", f.Release.Minor()) }

// Prepare makes the tree match patches/. While the patch files are unchanged it leaves the tree alone,
// so that a contributor's edits are built.
func (f Fork) Prepare(ctx context.Context) error {
	upstream, err := download(ctx, f.Root, upstreamModule, string(f.Release))
	if err != nil {
		return err
	}
	return f.prepareFrom(ctx, upstream)
}

func (f Fork) prepareFrom(ctx context.Context, upstream string) error {
	if err := f.applyPatches(ctx, upstream); err != nil {
		return err
	}
	return f.linkAdded()
}

func (f Fork) applyPatches(ctx context.Context, upstream string) error {
	patches, digest, err := f.series(f.patchDir())
	if err != nil {
		return err
	}
	if _, err := os.Stat(f.Tree()); err == nil {
		if f.syncedDigest(ctx) == digest {
			return nil
		}
		if err := f.checkNoUnsavedWork(ctx); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(f.dir(), 0o755); err != nil {
		return err
	}
	// The tree appears by a rename, so it is either whole or absent.
	staging, err := os.MkdirTemp(f.dir(), "staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := importUpstream(ctx, staging, upstream); err != nil {
		return err
	}
	for _, patch := range patches {
		if _, err := git(ctx, staging, "am", "--quiet", patch); err != nil {
			return fmt.Errorf("%s does not apply to Kubernetes %s, so nothing was changed: %w", filepath.Base(patch), f.Release, err)
		}
	}
	if err := markSynced(ctx, staging, digest); err != nil {
		return err
	}
	if err := os.RemoveAll(f.Tree()); err != nil {
		return err
	}
	return os.Rename(staging, f.Tree())
}

func importUpstream(ctx context.Context, tree, upstream string) error {
	if err := os.CopyFS(tree, os.DirFS(upstream)); err != nil {
		return err
	}
	return runGitCommands(ctx, tree, [][]string{
		{"init", "--quiet", "--initial-branch=schedtrace"},
		// A background collection would still be writing when the tree is renamed.
		{"config", "gc.auto", "0"},
		{"config", "maintenance.auto", "false"},
		{"-c", "core.looseCompression=0", "add", "--all", "--force"},
		{"commit", "--quiet", "--message=Upstream Kubernetes"},
		{"tag", upstreamTag},
	})
}

func markSynced(ctx context.Context, tree, digest string) error {
	return runGitCommands(ctx, tree, [][]string{{"tag", "--force", syncedTag}, {"config", digestKey, digest}})
}

// syncedDigest is empty for a damaged tree.
func (f Fork) syncedDigest(ctx context.Context) string {
	digest, _ := git(ctx, f.Tree(), "config", "--local", digestKey)
	return digest
}

func (f Fork) checkNoUnsavedWork(ctx context.Context) error {
	edits, statusErr := git(ctx, f.Tree(), "status", "--porcelain")
	commits, logErr := git(ctx, f.Tree(), "log", "--oneline", syncedTag+"..HEAD")
	if statusErr != nil || logErr != nil || edits+commits != "" {
		return fmt.Errorf("the patches for %s have changed, and %s may hold work that is not in them: move that directory away to start again",
			f.Release, f.Tree())
	}
	return nil
}

// series lists the patches in dir, with a digest of their names, their contents and the release.
func (f Fork) series(dir string) (patches []string, digest string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, "", err
	}
	all := []byte(f.Release)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".patch" {
			continue
		}
		patch := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(patch)
		if err != nil {
			return nil, "", err
		}
		patches = append(patches, patch)
		all = append(append(all, entry.Name()...), text...)
	}
	return patches, fmt.Sprintf("%x", sha256.Sum256(all)), nil
}
