// Package kubectl formats kubectl command lines for users to paste into a POSIX shell.
package kubectl

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
)

// Target selects a cluster and an identity on a command line. It holds no credential.
// The zero value selects whatever is current in the shell.
type Target struct {
	// environment is a variable assignment to put before the command, or nil.
	environment []string
	// flags are quoted.
	flags []string
	// OmittedFlags names the flags that were given with a credential, which the user has to add.
	OmittedFlags []string
}

// NewTarget returns the target that config selects now. It names the context even if config does not, since the
// current one may change before a command is run.
func NewTarget(config *genericclioptions.ConfigFlags) Target {
	var t Target
	loader := config.ToRawKubeConfigLoader()
	t.addKubeconfig(loader.ConfigAccess())

	// With an unusable kubeconfig these are empty, and the caller reports the error when it connects.
	kubeconfig, _ := loader.RawConfig()
	context := cmp.Or(*config.Context, kubeconfig.CurrentContext)
	server, caFile, token := *config.APIServer, *config.CAFile, *config.BearerToken
	if rest, err := loader.ClientConfig(); err == nil && len(kubeconfig.Clusters) == 0 && rest.Host != clientcmd.ClusterDefaults.Server && server == "" {
		// This is a pod's in-cluster configuration, which no flag selects.
		server, caFile, token = rest.Host, rest.CAFile, rest.BearerToken
	}
	t.addFlag("--context", context)
	t.addFlag("--cluster", *config.ClusterName)
	t.addURL("--server", server)
	t.addURL("--proxy-url", *config.ProxyURL)
	t.addFlag("--tls-server-name", *config.TLSServerName)
	t.addFlag("--certificate-authority", makeAbsolute(caFile))
	if *config.Insecure {
		t.addFlag("--insecure-skip-tls-verify", "true")
	}
	t.addFlag("--user", *config.AuthInfoName)
	t.addFlag("--as", *config.Impersonate)
	t.addFlag("--as-uid", *config.ImpersonateUID)
	t.addFlag("--as-group", *config.ImpersonateGroup...)
	t.addFlag("--as-user-extra", *config.ImpersonateUserExtra...)

	if token != "" {
		t.OmittedFlags = append(t.OmittedFlags, "--token")
	}
	if *config.CertFile != "" || *config.KeyFile != "" {
		t.OmittedFlags = append(t.OmittedFlags, "--client-certificate", "--client-key")
	}
	return t
}

// addKubeconfig names the files unless they are the default. Context names are not unique across files.
func (t *Target) addKubeconfig(access clientcmd.ConfigAccess) {
	paths := slices.DeleteFunc(slices.Clone(access.GetLoadingPrecedence()), func(path string) bool { return path == "" })
	for i, path := range paths {
		paths[i] = makeAbsolute(path)
	}
	if len(paths) == 0 || !access.IsExplicitFile() && slices.Equal(paths, []string{clientcmd.RecommendedHomeFile}) {
		return
	}
	// The flag takes only one file, which must exist.
	if _, err := os.Stat(paths[0]); err == nil && len(paths) == 1 {
		t.addFlag("--kubeconfig", paths[0])
	} else {
		t.environment = []string{clientcmd.RecommendedConfigPathEnvVar + "=" + Quote(strings.Join(paths, string(filepath.ListSeparator)))}
	}
}

func (t *Target) addFlag(name string, values ...string) {
	for _, value := range values {
		if value != "" {
			t.flags = append(t.flags, name+"="+Quote(value))
		}
	}
}

// addURL removes the user information and the query, which can hold a credential. The scheme is optional.
func (t *Target) addURL(name, address string) {
	if strings.ContainsAny(address, "@?") {
		t.OmittedFlags = append(t.OmittedFlags, "the credentials in "+name)
		if !strings.Contains(address, "://") {
			address = "//" + address
		}
		parsed, err := url.Parse(address)
		if err != nil {
			return // No connection is possible with it either.
		}
		parsed.User, parsed.RawQuery = nil, ""
		address = strings.TrimPrefix(parsed.String(), "//")
	}
	t.addFlag(name, address)
}

func makeAbsolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && path != "" {
		return absolute
	}
	return path
}

// FormatCommand returns the command line of kubectl with args, followed by the target's flags.
func (t Target) FormatCommand(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Quote(arg)
	}
	return strings.Join(slices.Concat(t.environment, []string{"kubectl"}, quoted, t.flags), " ")
}
