package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/schedtrace/schedtrace/internal/kube"
	"github.com/schedtrace/schedtrace/internal/report"
	"github.com/schedtrace/schedtrace/sandbox"
)

// batchSize is how many objects go from a decoder to the sandbox at once.
const batchSize = 256

// list is the request for all objects of one kind.
type list struct {
	kind     schema.GroupVersionKind
	resource schema.GroupVersionResource
	// items is nil if the request failed, or the resource is not served.
	items *itemReader
	err   error
}

// load fills the sandbox. No object is read until every kind is known to be readable.
func (c *Cluster) load(ctx context.Context, server *server, discovery *discovery, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kinds := c.Kinds()
	lists := make([]list, len(kinds))
	var opening sync.WaitGroup
	for i, kind := range kinds {
		resource, _ := meta.UnsafeGuessKindToResource(kind) // It is correct for the built-in kinds.
		l := &lists[i]
		*l = list{kind: kind, resource: discovery.getServedVersion(resource)}
		opening.Go(func() { l.items, l.err = server.openList(ctx, l.resource) })
	}
	opening.Wait()

	var readable []list
	var missing []report.Permission
	var listErr error
	for _, l := range lists {
		switch {
		case apierrors.IsForbidden(l.err):
			missing = append(missing, report.Permission{Verb: "list", Resource: l.resource.Resource, Group: l.resource.Group})
		case l.err != nil:
			listErr = fmt.Errorf("listing %s: %w", l.resource.GroupResource(), l.err)
		case l.items == nil:
			c.Assumed.Omitted.NotServed = append(c.Assumed.Omitted.NotServed, l.resource.GroupResource().String())
		default:
			defer l.items.Close()
			readable = append(readable, l)
		}
	}
	if len(missing) > 0 {
		return &PermissionError{Missing: missing}
	}
	if listErr != nil {
		return listErr
	}
	return c.applyLists(ctx, readable, options)
}

// openList returns nil for a resource that is not served.
func (s *server) openList(ctx context.Context, resource schema.GroupVersionResource) (*itemReader, error) {
	request := s.client.Get().AbsPath(pathOf(resource.GroupVersion()), resource.Resource).SetHeader("Accept", runtime.ContentTypeProtobuf)
	if resource.Resource == "pods" {
		request.Param("fieldSelector", kube.NonTerminalPods)
	}
	body, err := request.Stream(ctx)
	// The server authorizes a request before it resolves the resource.
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		if served, discoveryErr := s.isServed(ctx, resource); discoveryErr == nil && !served && resource.Group != "" {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	items, err := newItemReader(body)
	if err != nil {
		body.Close()
		return nil, err
	}
	return items, nil
}

// applyLists decodes each of lists on its own goroutine, and applies the objects to the sandbox on the calling one.
func (c *Cluster) applyLists(ctx context.Context, lists []list, options Options) error {
	var progress Progress
	batches := make(chan []sandbox.Object, 16)
	decoders, decoding := errgroup.WithContext(ctx)
	for _, l := range lists {
		decode := newDecoder(l.kind, options.KeepUnstripped, c.stripped)
		decoders.Go(func() error {
			if err := sendBatches(decoding, l.items, decode, batches); err != nil {
				return fmt.Errorf("reading %s: %w", l.resource.GroupResource(), err)
			}
			return nil
		})
	}
	go func() {
		_ = decoders.Wait() // The call below returns the same error.
		close(batches)
	}()
	for objects := range batches {
		c.Apply(objects...)
		progress.add(objects)
		if options.Progress != nil {
			options.Progress(progress)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return decoders.Wait()
}

func sendBatches(ctx context.Context, items *itemReader, decode decoder, batches chan<- []sandbox.Object) error {
	for items.remainingBytes > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		var objects []sandbox.Object
		for len(objects) < batchSize {
			item, err := items.readItem()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			object, err := decode(item)
			if err != nil {
				return err
			}
			objects = append(objects, object)
		}
		batches <- objects
	}
	return nil
}

func (p *Progress) add(objects []sandbox.Object) {
	for _, object := range objects {
		switch object.(type) {
		case *v1.Node:
			p.Nodes++
		case *v1.Pod:
			p.Pods++
		}
	}
}
