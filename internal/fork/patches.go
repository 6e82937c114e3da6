package fork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// WritePatches replaces the patch files with the commits in the tree.
func (f Fork) WritePatches(ctx context.Context) error {
	return f.withFormatted(ctx, func(fresh []string, digest string) error {
		stale, _, err := f.series(f.patchDir())
		if err != nil {
			return err
		}
		for _, patch := range stale {
			if err := os.Remove(patch); err != nil {
				return err
			}
		}
		for _, patch := range fresh {
			if err := os.Rename(patch, filepath.Join(f.patchDir(), filepath.Base(patch))); err != nil {
				return err
			}
		}
		return markSynced(ctx, f.Tree(), digest)
	})
}

// CheckPatches fails if WritePatches would change anything.
func (f Fork) CheckPatches(ctx context.Context) error {
	return f.withFormatted(ctx, func(_ []string, digest string) error {
		_, committed, err := f.series(f.patchDir())
		if err == nil && committed != digest {
			err = fmt.Errorf("patches/%s differs from what its commits give: run `make patches KUBERNETES=%[1]s`", f.Release.Minor())
		}
		return err
	})
}

func (f Fork) withFormatted(ctx context.Context, use func(patches []string, digest string) error) error {
	edits, err := git(ctx, f.Tree(), "status", "--porcelain")
	if err != nil {
		return err
	}
	if edits != "" {
		return fmt.Errorf("commit your edits in %s first:\n%s", f.Tree(), edits)
	}
	if err := f.checkNoFileIsAdded(ctx); err != nil {
		return err
	}
	out, err := os.MkdirTemp(f.dir(), "patches-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out)
	// These options keep hashes, counts and git's version out of the files.
	if _, err := git(ctx, f.Tree(), "format-patch", "--zero-commit", "--no-numbered", "--no-signature", "--no-stat",
		"--abbrev=12", "--output-directory", out, upstreamTag); err != nil {
		return err
	}
	patches, digest, err := f.series(out)
	if err != nil {
		return err
	}
	return use(patches, digest)
}
