package fork

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

// toy is a fork of a one-file upstream, with one patch.
type toy struct {
	*testing.T
	Fork
	upstream string
}

func (t toy) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t toy) fails(err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func (t toy) write(path, text string) { t.check(os.WriteFile(path, []byte(text), 0o644)) }

func (t toy) holds(want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(t.Tree(), "file")); string(got) != want {
		t.Fatalf("the tree has %q, %v; want %q", got, err, want)
	}
}

func (t toy) commit(text string) {
	t.write(filepath.Join(t.Tree(), "file"), text)
	_, err := git(t.Context(), t.Tree(), "commit", "--all", "--message=Change the file")
	t.check(err)
}

func (t toy) prepare() error { return t.prepareFrom(t.Context(), t.upstream) }

func (t toy) editPatch(old, replacement string) {
	patch := filepath.Join(t.patchDir(), "0001-Change-the-file.patch")
	text, err := os.ReadFile(patch)
	t.check(err)
	t.write(patch, strings.Replace(string(text), old, replacement, 1))
}

func newToy(test *testing.T) toy {
	t := toy{T: test, Fork: Fork{Source: Source{Root: filepath.Join(test.TempDir(), "a clone")}, Release: "v1.37.2"}, upstream: test.TempDir()}
	t.check(os.MkdirAll(t.patchDir(), 0o755))
	t.check(os.MkdirAll(t.addedDir(), 0o755))
	t.write(filepath.Join(t.upstream, "file"), "stock\n")
	t.check(t.prepare())
	t.commit("traced\n")
	t.check(t.WritePatches(t.Context()))
	return t
}

func TestPatchesRegenerateUnchangedOnAFreshTree(test *testing.T) {
	t := newToy(test)
	t.check(os.RemoveAll(t.dir()))
	t.check(t.prepare())
	t.holds("traced\n")
	t.check(t.CheckPatches(t.Context()))

	t.editPatch("From 0000000", "From 1234567")
	t.check(t.prepare())
	t.fails(t.CheckPatches(t.Context()), "make patches")
}

func TestABadPatchLeavesNoHalfPatchedTree(test *testing.T) {
	t := newToy(test)
	t.editPatch("-stock", "-something else")
	t.fails(t.prepare(), "0001-Change-the-file.patch does not apply", "patch failed: file")
	t.holds("traced\n")

	t.check(os.RemoveAll(t.Tree()))
	t.fails(t.prepare(), "does not apply")
	if left, err := os.ReadDir(t.dir()); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestAContributorsWorkIsNeverOverwritten(test *testing.T) {
	t := newToy(test)
	t.write(filepath.Join(t.Tree(), "file"), "edited\n")
	t.check(t.prepare())
	t.holds("edited\n")
	t.fails(t.WritePatches(t.Context()), "commit your edits")

	t.editPatch("+traced", "+pulled")
	t.fails(t.prepare(), "may hold work")
	t.commit("committed\n")
	t.fails(t.prepare(), "may hold work")
	t.holds("committed\n")
}

func (t toy) goFiles() (names []string) {
	paths, err := filepath.Glob(filepath.Join(t.Tree(), "*.go"))
	t.check(err)
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func TestAddedFilesAreThoseOfTheMinor(test *testing.T) {
	t := newToy(test)
	ours := []string{"a.go", "b_before_1.38.go", "c_since_1.37.go", "d_since_1.9_before_1.100.go"}
	for _, name := range append([]string{"e_before_1.37.go", "f_since_1.38.go", "g_since_1.36_before_1.37.go"}, ours...) {
		t.write(filepath.Join(t.addedDir(), name), "added\n")
	}
	t.check(t.prepare())
	t.check(t.CheckPatches(t.Context()))
	if got := t.goFiles(); !slices.Equal(got, ours) {
		t.Errorf("the tree has %q", got)
	}

	t.check(os.Remove(filepath.Join(t.addedDir(), "a.go")))
	t.check(t.prepare())
	if got := t.goFiles(); !slices.Equal(got, ours[1:]) {
		t.Errorf("after a removal, the tree has %q", got)
	}
}

func TestAnAddedFileIsEditedInOnePlace(test *testing.T) {
	t := newToy(test)
	original, inTree := filepath.Join(t.addedDir(), "a.go"), filepath.Join(t.Tree(), "a.go")
	t.write(original, "added\n")
	t.check(t.prepare())
	t.write(inTree, "edited\n")
	if got, err := os.ReadFile(original); string(got) != "edited\n" {
		t.Errorf("the original has %q, %v", got, err)
	}

	t.check(os.Remove(inTree))
	t.write(inTree, "replaced\n")
	t.fails(t.prepare(), "no longer a link", original)
}

func TestAPatchAddsNoFile(test *testing.T) {
	t := newToy(test)
	t.write(filepath.Join(t.Tree(), "new.go"), "new\n")
	_, err := git(t.Context(), t.Tree(), "add", "new.go")
	t.check(err)
	t.commit("traced\n")
	t.fails(t.WritePatches(t.Context()), "new.go", t.addedDir())
}

func TestSelectRelease(t *testing.T) {
	releases := []Release{"v1.37.2", "v1.36.3"}
	for _, c := range []struct {
		name string
		want Release
	}{{"", "v1.37.2"}, {"1.36", "v1.36.3"}, {" V1.36\n", "v1.36.3"}, {"1.36.3", "v1.36.3"}, {"1.36.1", ""}, {"1.3", ""}, {"36", ""}} {
		if got, err := selectRelease(releases, c.name); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q gives %q, %v", c.name, got, err)
		}
	}
}

func TestGoModPinsTheNewestReleaseWithoutReplace(t *testing.T) {
	releases, releasesErr := Releases("../..")
	module, err := readModFile("../..")
	if err != nil || releasesErr != nil {
		t.Fatal(err, releasesErr)
	}
	pinned := slices.ContainsFunc(module.Require, func(r *modfile.Require) bool {
		return r.Mod.Path == upstreamModule && r.Mod.Version == string(releases[0])
	})
	if !pinned || len(module.Replace) > 0 {
		t.Errorf("go.mod must require %s %s, and go install refuses any replace", upstreamModule, releases[0])
	}
}
