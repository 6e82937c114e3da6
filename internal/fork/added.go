package fork

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
)

// minorBounds reads a name such as trace_since_1.36.go, trace_before_1.37.go, or one with both.
var minorBounds = regexp.MustCompile(`(?:_since_(1\.\d+))?(?:_before_(1\.\d+))?\.go$`)

// addedDir holds the files that the fork adds to upstream, at their paths there.
func (f Fork) addedDir() string { return filepath.Join(f.Root, "patches", "added") }

// addedFiles lists those that belong to the release.
func (f Fork) addedFiles() (paths []string, err error) {
	minor := f.Release.Minor()
	err = fs.WalkDir(os.DirFS(f.addedDir()), ".", func(path string, _ fs.DirEntry, err error) error {
		bounds := minorBounds.FindStringSubmatch(path)
		if bounds == nil {
			return err
		}
		tooOld := bounds[1] != "" && semver.Compare(minor, "v"+bounds[1]) < 0
		tooNew := bounds[2] != "" && semver.Compare(minor, "v"+bounds[2]) >= 0
		if !tooOld && !tooNew {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// linkAdded puts the added files into the tree as links, so that an edit there is an edit of the one original.
// The tree's git ignores them, and that list says which links are ours.
func (f Fork) linkAdded() error {
	paths, err := f.addedFiles()
	if err != nil {
		return err
	}
	ignoreFile := filepath.Join(f.Tree(), ".git", "info", "exclude")
	linked, _ := os.ReadFile(ignoreFile) // A new tree has no links.
	wanted := "/" + strings.Join(paths, "\n/") + "\n"
	if string(linked) == wanted {
		return f.checkLinks(paths)
	}
	for line := range strings.Lines(string(linked)) {
		if link := filepath.Join(f.Tree(), strings.TrimSpace(line)); isLink(link) {
			if err := os.Remove(link); err != nil {
				return err
			}
		}
	}
	for _, path := range paths {
		link := filepath.Join(f.Tree(), path)
		original, err := filepath.Rel(filepath.Dir(link), filepath.Join(f.addedDir(), path))
		if err != nil {
			return err
		}
		if err := os.Symlink(original, link); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(ignoreFile), 0o755); err != nil {
		return err
	}
	return os.WriteFile(ignoreFile, []byte(wanted), 0o644)
}

// checkLinks finds an edit that git would not show, since some tools save a file by replacing it.
func (f Fork) checkLinks(paths []string) error {
	for _, path := range paths {
		if link := filepath.Join(f.Tree(), path); !isLink(link) {
			return fmt.Errorf("%s is no longer a link: save your edits to %s, and delete %s to start again", link, filepath.Join(f.addedDir(), path), f.Tree())
		}
	}
	return nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// checkNoFileIsAdded keeps whole files out of the patches, where no linter would see them.
func (f Fork) checkNoFileIsAdded(ctx context.Context) error {
	added, err := git(ctx, f.Tree(), "diff", "--name-only", "--diff-filter=A", upstreamTag, "HEAD")
	if added != "" {
		return fmt.Errorf("a patch only edits upstream's files: move these to the same paths in %s:\n%s", f.addedDir(), added)
	}
	return err
}
