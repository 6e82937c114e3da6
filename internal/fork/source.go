package fork

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/modfile"
)

// Source is a writable copy of this module.
type Source struct {
	Root string
	// Version names the copy in the scheduler's --version.
	Version string
	// CommitTime is zero unless the copy is a clone.
	CommitTime time.Time
}

// Checkout finds the clone that contains dir.
func Checkout(ctx context.Context, dir string) (Source, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return Source{}, err
	}
	for modulePath(root) != Module {
		if filepath.Dir(root) == root {
			return Source{}, errors.New("not inside a clone of " + Module)
		}
		root = filepath.Dir(root)
	}
	version, err := run(ctx, root, nil, "git", "describe", "--tags", "--always", "--dirty")
	if err != nil {
		return Source{Root: root, Version: "devel"}, nil //nolint:nilerr // An unpacked archive has no history.
	}
	timestamp, err := run(ctx, root, nil, "git", "show", "--no-patch", "--no-show-signature", "--format=%cI")
	if err != nil {
		return Source{}, err
	}
	commitTime, err := time.Parse(time.RFC3339, timestamp)
	return Source{Root: root, Version: version, CommitTime: commitTime}, err
}

// Fetch copies a published version of this module to root.
func Fetch(ctx context.Context, version, root string) (Source, error) {
	cached, err := download(ctx, filepath.Dir(root), Module, version)
	if err != nil {
		return Source{}, err
	}
	return Source{Root: root, Version: version}, os.CopyFS(root, os.DirFS(cached))
}

func modulePath(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // ModulePath returns "" for a missing file.
	return modfile.ModulePath(text)
}
