package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// server is the API server, for reading.
type server struct{ client *rest.RESTClient }

func newServer(config *rest.Config) (*server, error) {
	config = ReadOnly(config)
	config.ContentConfig = rest.ContentConfig{GroupVersion: &v1.SchemeGroupVersion, NegotiatedSerializer: scheme.Codecs.WithoutConversion()}
	// The requests are few and concurrent, so they need no rate limit.
	config.QPS = -1
	config.RateLimiter = nil
	// The user does not choose the API versions, so deprecation warnings are dropped.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	client, err := rest.RESTClientFor(config)
	return &server{client}, err
}

func pathOf(api schema.GroupVersion) string {
	if api.Group == "" {
		return "/api/" + api.Version
	}
	return "/apis/" + api.String()
}

func readJSON[T any](ctx context.Context, request *rest.Request) (reply T, err error) {
	err = decodeJSON(ctx, request, &reply)
	return reply, err
}

func decodeJSON(ctx context.Context, request *rest.Request, reply any) error {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("the reply to %s is not an API server's: %w", request.URL().Path, err)
	}
	return nil
}

// isServed reports whether discovery, which every user may read, lists resource.
func (s *server) isServed(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	list, err := readJSON[metav1.APIResourceList](ctx, s.client.Get().AbsPath(pathOf(resource.GroupVersion())))
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("discovering %s: %w", resource.GroupVersion(), err)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), nil
}
