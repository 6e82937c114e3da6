package kubectl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
)

const kubeconfig = `{apiVersion: v1, kind: Config, current-context: production,
  clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], users: [{name: u, user: {token: secret}}],
  contexts: [{name: production, context: {cluster: c, user: u}}, {name: staging, context: {cluster: c, user: u}}]}`

func TestACommandNamesTheClusterAndNoCredential(t *testing.T) {
	directory := t.TempDir()
	t.Chdir(directory)
	for _, name := range []string{"default", "other"} {
		if err := os.WriteFile(name, []byte(kubeconfig), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	homeFile := clientcmd.RecommendedHomeFile
	clientcmd.RecommendedHomeFile = filepath.Join(directory, "default")
	t.Cleanup(func() { clientcmd.RecommendedHomeFile = homeFile })

	for _, c := range []struct {
		variable, args, expected string
		expectedOmitted          []string
	}{
		{expected: "kubectl get --context=production"},
		{args: "--context staging -n shop --request-timeout 5s", expected: "kubectl get --context=staging"},
		{args: "--kubeconfig other", expected: "kubectl get --kubeconfig=DIR/other --context=production"},
		{args: "--kubeconfig default", variable: "other", expected: "kubectl get --kubeconfig=DIR/default --context=production"},
		{variable: "other", expected: "kubectl get --kubeconfig=DIR/other --context=production"},
		{variable: ":other", expected: "kubectl get --kubeconfig=DIR/other --context=production"},
		{variable: "default:other", expected: "KUBECONFIG=DIR/default:DIR/other kubectl get --context=production"},
		{
			args:     "--cluster c --user u --as it's --as-uid 7 --as-group a --as-group b --as-user-extra k=v",
			expected: `kubectl get --context=production --cluster=c --user=u --as='it'\''s' --as-uid=7 --as-group=a --as-group=b --as-user-extra=k=v`,
		},
		{
			args:            "-s https://127.0.0.1:2/k8s --tls-server-name api --certificate-authority ca.crt --token secret --client-key secret.key",
			expected:        "kubectl get --context=production --server=https://127.0.0.1:2/k8s --tls-server-name=api --certificate-authority=DIR/ca.crt",
			expectedOmitted: []string{"--token", "--client-certificate", "--client-key"},
		},
		{
			args:            "--server admin:secret@127.0.0.1:2 --proxy-url http://admin:secret@127.0.0.1:3?key=secret --insecure-skip-tls-verify",
			expected:        "kubectl get --context=production --server=127.0.0.1:2 --proxy-url=http://127.0.0.1:3 --insecure-skip-tls-verify=true",
			expectedOmitted: []string{"the credentials in --server", "the credentials in --proxy-url"},
		},
		{variable: "absent", expected: "KUBECONFIG=DIR/absent kubectl get"},
		{variable: "absent", args: "--server 127.0.0.1:2", expected: "KUBECONFIG=DIR/absent kubectl get --server=127.0.0.1:2"},
	} {
		t.Setenv(clientcmd.RecommendedConfigPathEnvVar, c.variable)
		config, flags := genericclioptions.NewConfigFlags(true), pflag.NewFlagSet("", pflag.ContinueOnError)
		config.AddFlags(flags)
		if err := flags.Parse(strings.Fields(c.args)); err != nil {
			t.Fatal(err)
		}
		target := NewTarget(config)
		if command := strings.ReplaceAll(target.FormatCommand("get"), directory, "DIR"); command != c.expected || !slices.Equal(target.OmittedFlags, c.expectedOmitted) {
			t.Errorf("KUBECONFIG=%s %s gives\n%s %q, expected\n%s %q", c.variable, c.args, command, target.OmittedFlags, c.expected, c.expectedOmitted)
		}
	}
}
