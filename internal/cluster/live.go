package cluster

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/schedtrace/schedtrace/sandbox"
)

const (
	// defaultRequestTimeout applies to Get and to each page of List. Open may take longer on a large cluster.
	defaultRequestTimeout = 20 * time.Second
	pageSize              = 2000
)

// Live is the Source of a running cluster.
type Live struct {
	server         *server
	requestTimeout time.Duration
	toRESTMapper   func() (meta.RESTMapper, error)
}

// NewLive sends no request. It calls toRESTMapper only for kinds that client-go does not have.
func NewLive(config *rest.Config, toRESTMapper func() (meta.RESTMapper, error)) (*Live, error) {
	server, err := newServer(config)
	return &Live{server: server, requestTimeout: cmp.Or(config.Timeout, defaultRequestTimeout), toRESTMapper: toRESTMapper}, err
}

// ToRESTMapper implements Source.
func (l *Live) ToRESTMapper() (meta.RESTMapper, error) { return l.toRESTMapper() }

// Get implements Source.
func (l *Live) Get(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (sandbox.Object, error) {
	request, err := l.newRequest(kind, namespace)
	if err != nil {
		return nil, err
	}
	reply, err := readReply(ctx, request.Name(name), kind, &unstructured.Unstructured{})
	if err != nil {
		return nil, err
	}
	reply.GetObjectKind().SetGroupVersionKind(kind)
	return reply.(sandbox.Object), nil
}

// List implements Source.
func (l *Live) List(ctx context.Context, kind schema.GroupVersionKind, filter Filter) (objects []sandbox.Object, err error) {
	options := metav1.ListOptions{LabelSelector: filter.Labels, FieldSelector: filter.Fields, Limit: int64(cmp.Or(filter.Limit, pageSize))}
	for {
		request, err := l.newRequest(kind, filter.Namespace)
		if err != nil {
			return nil, err
		}
		page, err := readReply(ctx, request.VersionedParams(&options, scheme.ParameterCodec), kind.GroupVersion().WithKind(kind.Kind+"List"), &unstructured.UnstructuredList{})
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			item.GetObjectKind().SetGroupVersionKind(kind)
			objects = append(objects, item.(sandbox.Object))
			return nil
		})
		if filter.Limit > 0 && len(objects) >= filter.Limit {
			return objects[:filter.Limit], err
		}
		if options.Continue = page.(metav1.ListInterface).GetContinue(); options.Continue == "" || err != nil {
			return objects, err
		}
	}
}

func (l *Live) newRequest(kind schema.GroupVersionKind, namespace string) (*rest.Request, error) {
	resource, _ := meta.UnsafeGuessKindToResource(kind) // It is correct for Kubernetes' own kinds.
	if !scheme.Scheme.Recognizes(kind) {
		mapper, err := l.ToRESTMapper()
		if err != nil {
			return nil, err
		}
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return nil, err
		}
		resource = mapping.Resource
	}
	request := l.server.client.Get().AbsPath(pathOf(kind.GroupVersion())).Timeout(l.requestTimeout)
	return request.NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource), nil
}

// readReply decodes into client-go's type for kind, or else into untyped.
func readReply(ctx context.Context, request *rest.Request, kind schema.GroupVersionKind, untyped runtime.Object) (runtime.Object, error) {
	if typed, err := scheme.Scheme.New(kind); err == nil {
		return typed, request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).Do(ctx).Into(typed)
	}
	return untyped, decodeJSON(ctx, request, untyped)
}
