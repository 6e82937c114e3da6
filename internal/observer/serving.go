package observer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	apifilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericserver "k8s.io/apiserver/pkg/server"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
)

// serve answers probes and scrapes until ctx ends. To check a scraper it asks the API server for a TokenReview and a
// SubjectAccessReview, as kube-scheduler does. These store nothing, and have clients of their own.
func serve(ctx context.Context, opts *options.Options, ready func() bool) error {
	if opts.SecureServing.BindPort == 0 {
		return nil
	}
	if err := opts.SecureServing.MaybeDefaultWithSelfSignedCerts("localhost", nil, []net.IP{net.IPv4(127, 0, 0, 1)}); err != nil {
		return fmt.Errorf("creating a certificate: %w", err)
	}
	var (
		serving        *genericserver.SecureServingInfo
		authentication genericserver.AuthenticationInfo
		authorization  genericserver.AuthorizationInfo
	)
	if err := opts.SecureServing.ApplyTo(&serving); err != nil {
		return err
	}
	if err := errors.Join(opts.Authentication.ApplyTo(&authentication, serving, nil), opts.Authorization.ApplyTo(&authorization)); err != nil {
		return err
	}
	requestInfo := &request.RequestInfoFactory{}
	handler := apifilters.WithAuthorization(endpoints(opts, ready), authorization.Authorizer, scheme.Codecs)
	handler = apifilters.WithAuthentication(handler, authentication.Authenticator, apifilters.Unauthorized(scheme.Codecs), nil, nil)
	handler = apifilters.WithRequestInfo(handler, requestInfo)
	handler = serverfilters.WithPanicRecovery(handler, requestInfo)
	_, _, err := serving.Serve(handler, time.Second, ctx.Done())
	return err
}

func endpoints(opts *options.Options, ready func() bool) http.Handler {
	paths := mux.NewPathRecorderMux("schedtrace-observer")
	healthz.InstallHandler(paths)
	healthz.InstallLivezHandler(paths)
	healthz.InstallReadyzHandler(paths, healthz.NamedCheck("cluster-read", func(*http.Request) error {
		if !ready() {
			return errors.New("the cluster is still being read")
		}
		return nil
	}))
	paths.Handle("/metrics", legacyregistry.Handler())
	if opts.Deprecated.EnableProfiling {
		routes.Profiling{}.Install(paths)
	}
	return paths
}
