package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// Followed is an empty sandbox that is configured for a cluster, with the ListWatches that keep it in sync.
type Followed struct {
	*sandbox.Sandbox
	Assumed     report.Assumptions
	ListWatches []*ListWatch
}

// Follow is Open for a caller that watches the cluster. The scheduler samples nodes as its configuration specifies.
func Follow(ctx context.Context, client *rest.Config, schedulerConfig string) (*Followed, error) {
	server, err := newServer(client)
	if err != nil {
		return nil, err
	}
	discovery, err := server.discover(ctx, schedulerConfig)
	if err != nil {
		return nil, err
	}
	f := &Followed{}
	f.Sandbox, err = sandbox.New(ctx, sandbox.Options{
		LoadConfig: func() (*config.KubeSchedulerConfiguration, error) { return discovery.profile.load(&f.Assumed) },
		Features:   discovery.selectFeatures(&f.Assumed),
		Plugins:    ownPlugins,
	})
	if err != nil {
		return nil, discovery.profile.wrapError(err)
	}
	if err := f.findListWatches(ctx, client, server, discovery); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Followed) findListWatches(ctx context.Context, client *rest.Config, server *server, discovery *discovery) error {
	var missing []report.Permission
	for _, kind := range f.Kinds() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		resource = discovery.getServedVersion(resource)
		served, err := server.isServed(ctx, resource)
		if err != nil {
			return err
		}
		if !served {
			f.Assumed.Omitted.NotServed = append(f.Assumed.Omitted.NotServed, resource.GroupResource().String())
			continue
		}
		source, err := newListWatch(client, kind, resource)
		if err != nil {
			return err
		}
		_, err = source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
		if apierrors.IsForbidden(err) {
			missing = append(missing, report.Permission{Verb: "list", Resource: resource.Resource, Group: resource.Group})
		} else if err != nil {
			return fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		f.ListWatches = append(f.ListWatches, source)
	}
	if len(missing) > 0 {
		return &PermissionError{Missing: missing}
	}
	return nil
}

// decoderLifetime is the number of objects after which Strip replaces its decoder, which caches every part it decodes.
const decoderLifetime = 4096

// ListWatch lists and watches one kind, and can do nothing else.
type ListWatch struct {
	cache.ListerWatcherWithContext
	Kind schema.GroupVersionKind

	decode  decoder
	decoded int
}

func newListWatch(config *rest.Config, kind schema.GroupVersionKind, resource schema.GroupVersionResource) (*ListWatch, error) {
	api := resource.GroupVersion()
	config = ReadOnly(config)
	config.APIPath = "/apis"
	if api.Group == "" {
		config.APIPath = "/api"
	}
	config.ContentConfig = rest.ContentConfig{GroupVersion: &api, ContentType: runtime.ContentTypeProtobuf, NegotiatedSerializer: scheme.Codecs.WithoutConversion()}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	listWatch := cache.NewFilteredListWatchFromClient(client, resource.Resource, metav1.NamespaceAll, func(options *metav1.ListOptions) {
		if resource.Resource == "pods" {
			options.FieldSelector = kube.NonTerminalPods
		}
	})
	return &ListWatch{ListerWatcherWithContext: listWatch, Kind: kind}, nil
}

// Strip returns a copy of a listed or watched object, in the form that a Cluster holds. It is not safe for
// concurrent use.
func (s *ListWatch) Strip(object runtime.Object) (sandbox.Object, error) {
	message, ok := object.(interface{ Marshal() ([]byte, error) })
	if !ok {
		return nil, fmt.Errorf("a %T is no %s", object, s.Kind.Kind)
	}
	item, err := message.Marshal()
	if err != nil {
		return nil, err
	}
	if s.decoded%decoderLifetime == 0 {
		s.decode = newDecoder(s.Kind, nil, sets.New[types.UID]())
	}
	s.decoded++
	return s.decode(item)
}
