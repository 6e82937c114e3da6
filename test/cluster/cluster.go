package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Cluster is etcd and kube-apiserver, with RBAC.
type Cluster struct {
	*Process
	// Dir holds every file of the cluster and of its schedulers.
	Dir string
	// Config, Client and Kubeconfig are an administrator's.
	Config     *rest.Config
	Client     kubernetes.Interface
	HTTP       *http.Client
	Kubeconfig string
	// Tokens are those of the scheduler, and of a user with no rights.
	SchedulerToken, NobodyToken string
}

// NoControllerAdmission lists the admission plugins that would wait for a controller.
const NoControllerAdmission = "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"

// Start passes args on to kube-apiserver.
func Start(ctx context.Context, args ...string) (_ *Cluster, err error) {
	c := &Cluster{SchedulerToken: rand.Text(), NobodyToken: rand.Text()}
	if c.Dir, err = os.MkdirTemp("", "schedtrace-cluster-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	address, admin := FreeAddress(), rand.Text()
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	tokens := fmt.Sprintf("%s,admin,1,system:masters\n%s,system:kube-scheduler,2\n%s,nobody,3\n", admin, c.SchedulerToken, c.NobodyToken)
	for name, contents := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "signing.key": signingKey, "tokens.csv": []byte(tokens)} {
		if err := os.WriteFile(c.Path(name), contents, 0o600); err != nil {
			return nil, err
		}
	}
	c.Config = &rest.Config{Host: "https://" + address, BearerToken: admin, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}, WarningHandler: rest.NoWarnings{}}
	c.Process, err = StartProcess(c.Dir, Program("controlplane"), nil, append([]string{
		"--embedded-etcd-dir=" + c.Path("etcd"), "--bind-address=127.0.0.1", "--secure-port=" + port(address),
		// The address is only written into objects, and may not be a loopback one.
		"--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=198.51.100.0/24",
		"--tls-cert-file=" + c.Path("tls.crt"), "--tls-private-key-file=" + c.Path("tls.key"),
		"--token-auth-file=" + c.Path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://localhost", "--service-account-key-file=" + c.Path("signing.key"), "--service-account-signing-key-file=" + c.Path("signing.key"),
		"--delete-collection-workers=8", "--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=0", "--max-requests-inflight=0",
		NoControllerAdmission,
	}, args...)...)
	if err != nil {
		return nil, err
	}
	var httpErr, clientErr, kubeconfigErr error
	c.HTTP, httpErr = rest.HTTPClientFor(c.Config)
	c.Client, clientErr = kubernetes.NewForConfig(c.Config)
	c.Kubeconfig, kubeconfigErr = c.WriteKubeconfig(admin)
	if err := errors.Join(httpErr, clientErr, kubeconfigErr); err != nil {
		return nil, err
	}
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default"} {
		if err := c.WaitReady(ctx, c.HTTP, c.Config.Host+path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Path names a file in the cluster's directory.
func (c *Cluster) Path(name string) string { return filepath.Join(c.Dir, name) }

// WriteKubeconfig returns the path of a new kubeconfig for the bearer of a token.
func (c *Cluster) WriteKubeconfig(token string) (string, error) {
	const name = "schedtrace"
	path := c.Path("kubeconfig-" + strings.ToLower(rand.Text()[:6]))
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// Stop ends the control plane and removes its files.
func (c *Cluster) Stop() {
	if c.Process != nil {
		c.Kill()
	}
	_ = os.RemoveAll(c.Dir)
}

// Restart kills the control plane, and starts it again with its data.
func (c *Cluster) Restart(ctx context.Context) error {
	c.Kill()
	restarted, err := StartProcess(c.Dir, c.cmd.Path, nil, c.cmd.Args[1:]...)
	if err != nil {
		return err
	}
	c.Process = restarted
	return c.WaitReady(ctx, c.HTTP, c.Config.Host+"/readyz")
}
