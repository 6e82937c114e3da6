package fork

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/mod/semver"
)

// krewPlugins maps the name of each plugin to its short description. A manifest installs one name, so there are two
// for the one binary.
var krewPlugins = map[string]string{
	"why":     "Explain why a pod is Pending, or on its node",
	"what-if": "Predict how a change would be scheduled",
}

//go:embed krew-plugin.yaml.tmpl
var krewTemplate string

// krewPlatform is an item of a manifest's spec.platforms.
type krewPlatform struct{ OS, Arch, URI, SHA256, Bin string }

func (s Source) parseBaseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(cmp.Or(strings.TrimSpace(text), "https://"+Module+"/releases/download/"+s.Version))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the base URL %q is not an http or https URL, and krew downloads from no other", text)
	}
	return parsed, nil
}

func (f Fork) listKrewPlatforms(platforms []string, baseURL *url.URL, checksums map[string]string) (items []krewPlatform) {
	for _, platform := range platforms {
		name := f.formatPluginArchiveName(platform)
		goos, goarch, _ := strings.Cut(platform, "/")
		items = append(items, krewPlatform{OS: goos, Arch: goarch, URI: baseURL.JoinPath(name).String(), SHA256: checksums[name], Bin: formatBinaryName("kubectl-why", platform)})
	}
	return items
}

// getKrewVersion returns a semantic version, which krew requires. It upgrades a plugin only to a higher one, so the
// version of a commit without a tag starts with the commit's time.
func (s Source) getKrewVersion() string {
	if semver.IsValid(s.Version) {
		return s.Version
	}
	return fmt.Sprintf("v0.0.0-%s-%s", s.CommitTime.UTC().Format("20060102150405"), notBuildMetadata.ReplaceAllString(s.Version, "-"))
}

// writeKrewIndex commits the manifests to a git repository in dir, which is what `krew index add` takes.
func (s Source) writeKrewIndex(ctx context.Context, dir string, platforms []krewPlatform) error {
	if err := os.MkdirAll(filepath.Join(dir, "plugins"), 0o755); err != nil {
		return err
	}
	for name, description := range krewPlugins {
		var manifest bytes.Buffer
		values := map[string]any{"Name": name, "Description": description, "Version": s.getKrewVersion(), "Module": Module, "Platforms": platforms}
		if err := template.Must(template.New(name).Parse(krewTemplate)).Execute(&manifest, values); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "plugins", name+".yaml"), manifest.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return runGitCommands(ctx, dir, [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"add", "plugins"},
		{"commit", "--quiet", "--allow-empty", "--message=Release " + s.Version},
	})
}
