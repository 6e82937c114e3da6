package tracestore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// MaxListedPods is the number of pods that a File lists. One further element means that there are more.
	MaxListedPods = 10
	// sampleBytes is how much of a file is decoded unfiltered, to fill File.Sample.
	sampleBytes = 256 << 10
	// maxBufferedTraces and maxBufferedBytes bound the buffered traces of the pods that had the selected name.
	maxBufferedTraces = 100
	maxBufferedBytes  = 16 << 20
	maxReadErrors     = 10
)

// File is the data in a file on the selected pods.
type File struct {
	// Selected are the pods that match. Sample are some from the start of the file.
	Selected, Sample []types.NamespacedName
	// Trace is the newest, if one pod is selected. OtherUIDs are the pods that had its name before.
	Trace     *schema.Trace
	OtherUIDs []string
	// ReadErrors describe the parts that could not be read, which may have contained a selected pod.
	ReadErrors []string
}

// ReadFile reads saved traces, or a log of any length, in bounded memory.
func ReadFile(input io.Reader, selector Selector) (*File, error) {
	r := &fileReader{selector: selector, filter: selector.newSpanFilter()}
	errs, err := readDocuments(input, r)
	if err != nil {
		return nil, err
	}
	if errs.count > 0 {
		r.ReadErrors = slices.Insert(r.ReadErrors, 0, errs.String())
	} else if !r.hasJSON {
		return nil, fmt.Errorf("%w: this is not OTLP JSON, a download from Jaeger or Grafana, or a log of the console exporter", ErrUnreadable)
	}
	if len(r.Selected) != 1 {
		return &r.File, nil
	}
	for _, earlier := range r.buffered[1:] {
		r.OtherUIDs = append(r.OtherUIDs, earlier.uid)
	}
	if r.Trace, err = r.buffered[0].decode(); err != nil {
		return nil, err
	}
	r.Trace.Damage = slices.Concat(r.Trace.Damage, r.ReadErrors)
	return &r.File, nil
}

type fileReader struct {
	File
	selector Selector
	filter   spanFilter
	hasJSON  bool
	// sampled counts the bytes that were decoded unfiltered.
	sampled int
	// buffered is in order, newest first.
	buffered      []*bufferedTrace
	bufferedBytes int
}

func (r *fileReader) isDone() bool { return len(r.Selected) > MaxListedPods }

func (r *fileReader) add(document []byte) error {
	r.hasJSON = true
	switch {
	case !bytes.Contains(document, []byte(`"spans"`)):
		return nil // It is a log entry without spans.
	case r.sampled < sampleBytes:
		r.sampled += len(document)
	case r.filter.passes(document):
		document = r.filter.apply(document)
	default:
		return nil
	}
	found, err := decodeDocument(json.NewDecoder(bytes.NewReader(document)))
	if err != nil {
		return err
	}
	for _, omission := range found.omissions {
		r.addReadError(omission)
	}
	for _, trace := range schema.Decode(found.resources) {
		r.Sample = appendPod(r.Sample, trace.Pod)
		if !r.selector.matches(trace) {
			continue
		}
		r.Selected = appendPod(r.Selected, trace.Pod)
		if len(r.Selected) > 1 {
			continue // No trace will be shown.
		}
		if err := r.bufferTrace(trace, found.resources); err != nil {
			return err
		}
	}
	return nil
}

func appendPod(list []types.NamespacedName, pod schema.Pod) []types.NamespacedName {
	name := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	if len(list) > MaxListedPods || slices.Contains(list, name) {
		return list
	}
	return append(list, name)
}

func (r *fileReader) addReadError(omission string) {
	if len(r.ReadErrors) < maxReadErrors && !slices.Contains(r.ReadErrors, omission) {
		r.ReadErrors = append(r.ReadErrors, omission)
	}
}

func (r *fileReader) bufferTrace(trace *schema.Trace, resources []*tracepb.ResourceSpans) error {
	index := slices.IndexFunc(r.buffered, func(k *bufferedTrace) bool { return k.id == trace.ID })
	if index < 0 {
		index = 0
		r.buffered = slices.Insert(r.buffered, 0, &bufferedTrace{id: trace.ID, uid: trace.Pod.UID})
	}
	size, err := r.buffered[index].add(resources)
	r.bufferedBytes += size
	slices.SortStableFunc(r.buffered, func(a, b *bufferedTrace) int { return cmp.Compare(b.start, a.start) })
	r.dropOldest()
	return err
}

// dropOldest enforces the limits. It drops earlier pods of the name first, and then the first spans of the newest.
func (r *fileReader) dropOldest() {
	for len(r.buffered) > maxBufferedTraces || len(r.buffered) > 1 && r.bufferedBytes > maxBufferedBytes {
		last := len(r.buffered) - 1
		for _, batch := range r.buffered[last].batches {
			r.bufferedBytes -= len(batch)
		}
		r.buffered = slices.Delete(r.buffered, last, last+1)
		r.addReadError("still earlier pods had this name, and are not listed")
	}
	for newest := r.buffered[0]; r.bufferedBytes > maxBufferedBytes && len(newest.batches) > 1; {
		r.bufferedBytes -= len(newest.batches[0])
		newest.batches[0] = nil
		newest.batches = newest.batches[1:]
		r.addReadError(fmt.Sprintf("the file has over %d MiB of this pod's spans, so the first are left out", maxBufferedBytes>>20))
	}
}

// bufferedTrace stores spans in protobuf's wire format, which needs a fraction of the memory.
type bufferedTrace struct {
	id  schema.TraceID
	uid string
	// start is that of the earliest span, in nanoseconds.
	start   uint64
	batches [][]byte
}

// add keeps the spans that belong to the trace, and returns their size.
func (k *bufferedTrace) add(resources []*tracepb.ResourceSpans) (int, error) {
	var own tracepb.TracesData
	for _, resource := range resources {
		var spans []*tracepb.Span
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				var id schema.TraceID
				copy(id[:], span.GetTraceId())
				if id != k.id {
					continue
				}
				spans = append(spans, span)
				if k.start == 0 || span.GetStartTimeUnixNano() < k.start {
					k.start = span.GetStartTimeUnixNano()
				}
			}
		}
		if len(spans) > 0 {
			own.ResourceSpans = append(own.ResourceSpans, &tracepb.ResourceSpans{Resource: resource.GetResource(), ScopeSpans: []*tracepb.ScopeSpans{{Spans: spans}}})
		}
	}
	batch, err := proto.Marshal(&own)
	if err != nil {
		return 0, err
	}
	k.batches = append(k.batches, batch)
	return len(batch), nil
}

func (k *bufferedTrace) decode() (*schema.Trace, error) {
	var all tracepb.TracesData
	for _, batch := range k.batches {
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(batch, &all); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
	}
	traces := schema.Decode(all.GetResourceSpans())
	if len(traces) == 0 {
		return nil, fmt.Errorf("%w: its spans are damaged", ErrUnreadable)
	}
	return traces[0], nil
}
