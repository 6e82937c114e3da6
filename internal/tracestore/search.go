package tracestore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	// clockSkew is how far the scheduler's clock may be ahead.
	clockSkew = time.Minute
	// tempoMaxRange is the longest time that Tempo searches at once, by default.
	tempoMaxRange = 168 * time.Hour
)

// PodUIDKey is the span attribute that has the pod's UID.
const PodUIDKey = "k8s.pod.uid"

// Match is a span attribute with its value.
type Match struct{ Key, Value string }

type search struct {
	matches    []Match
	limit      int
	start, end time.Time
}

// Search returns recent traces that have a span with all the attributes. With more than one, Jaeger on
// Cassandra misses traces: it intersects the newest 3 × limit spans of each.
func (b *Backend) Search(ctx context.Context, limit int, matches ...Match) (ids []schema.TraceID, err error) {
	now := time.Now()
	s := search{matches: matches, limit: limit, start: now.Add(-b.Since), end: now.Add(clockSkew)}
	if s.start.Unix() < 1 {
		s.start = time.Unix(1, 0)
	}
	if b.Kind == Tempo {
		ids, err = b.searchTempo(ctx, s)
	} else {
		ids, err = b.searchJaeger(ctx, s)
	}
	return ids[:min(len(ids), limit)], err
}

// The limits of the two searches of SearchByName.
const (
	nameSearchLimit      = 20
	namespaceSearchLimit = 100
)

// SearchByName returns the traces, other than except, of the pods that were called namespace/name, newest first.
// unfetchable are the IDs that the search returns and GetTrace does not.
//
// It first searches by name only, because with two attributes Jaeger on Cassandra finds only the latest pods of a busy
// namespace. It adds namespace if pods of other namespaces may have filled the result.
func (b *Backend) SearchByName(ctx context.Context, namespace, name string, except schema.TraceID) (traces []*schema.Trace, unfetchable []schema.TraceID, err error) {
	isFetched := map[schema.TraceID]bool{except: true}
	// search returns true if the result may be incomplete.
	search := func(limit int, matches ...Match) (bool, error) {
		ids, err := b.Search(ctx, limit, matches...)
		if err != nil {
			return false, err
		}
		isIncomplete := len(ids) == limit
		newIDs := slices.DeleteFunc(slices.Clone(ids), func(id schema.TraceID) bool { return isFetched[id] })
		visitErr := b.VisitTraces(ctx, newIDs, func(index int, trace *schema.Trace, readErr error) {
			isFetched[newIDs[index]] = trace != nil
			err = cmp.Or(err, readErr)
			if trace != nil && trace.Pod.Name == name && trace.Pod.Namespace == namespace {
				traces = append(traces, trace)
			} else {
				isIncomplete = true
			}
		})
		unfetchable = slices.DeleteFunc(ids, func(id schema.TraceID) bool { return isFetched[id] })
		return isIncomplete, cmp.Or(visitErr, err)
	}
	byName := Match{Key: schema.PodNameKey, Value: name}
	isIncomplete, err := search(nameSearchLimit, byName)
	if err == nil && isIncomplete {
		_, err = search(namespaceSearchLimit, byName, Match{Key: schema.NamespaceKey, Value: namespace})
	}
	slices.SortFunc(traces, func(a, b *schema.Trace) int {
		return cmp.Or(b.Start().Compare(a.Start()), cmp.Compare(a.Pod.UID, b.Pod.UID))
	})
	if err != nil {
		return traces, nil, err
	}
	return traces, unfetchable, nil
}

// searchJaeger tries both search APIs: summaries were added in 2.19, and /api/traces was removed after 2.20.
// /api/v3/traces is in both, but before 2.19 it ignores attributes.
func (b *Backend) searchJaeger(ctx context.Context, s search) ([]schema.TraceID, error) {
	if b.usesLegacySearch.Load() {
		return b.searchJaegerTraces(ctx, s)
	}
	ids, err := b.searchJaegerSummaries(ctx, s)
	// A gateway may deny the paths that it does not know.
	if !errors.Is(err, errOtherAPI) && !errors.Is(err, ErrDenied) {
		return ids, err
	}
	ids, olderErr := b.searchJaegerTraces(ctx, s)
	if errors.Is(olderErr, errOtherAPI) {
		return nil, err
	}
	b.usesLegacySearch.Store(olderErr == nil)
	return ids, olderErr
}

func (b *Backend) searchJaegerSummaries(ctx context.Context, s search) ([]schema.TraceID, error) {
	query := url.Values{
		"query.serviceName":  {b.Service},
		"query.startTimeMin": {s.start.UTC().Format(time.RFC3339)},
		"query.startTimeMax": {s.end.UTC().Format(time.RFC3339)},
		"query.searchDepth":  {strconv.Itoa(s.limit)},
	}
	if len(s.matches) > 0 {
		attributes := map[string]string{}
		for _, m := range s.matches {
			attributes[m.Key] = m.Value
		}
		text, err := json.Marshal(attributes)
		if err != nil {
			return nil, err
		}
		query.Set("query.attributes", string(text))
	}
	return b.getIDs(ctx, "api/v3/trace-summaries", query, "summaries")
}

func (b *Backend) searchJaegerTraces(ctx context.Context, s search) ([]schema.TraceID, error) {
	query := url.Values{
		"service": {b.Service},
		"start":   {strconv.FormatInt(s.start.UnixMicro(), 10)},
		"end":     {strconv.FormatInt(s.end.UnixMicro(), 10)},
		"limit":   {strconv.Itoa(s.limit)},
	}
	for _, m := range s.matches {
		query.Add("tag", m.Key+":"+m.Value)
	}
	return b.getIDs(ctx, "api/traces", query, "data")
}

// searchTempo searches one tempoMaxRange at a time, the newest first.
func (b *Backend) searchTempo(ctx context.Context, s search) (ids []schema.TraceID, err error) {
	conditions := []string{"resource.service.name = " + strconv.Quote(b.Service)}
	for _, m := range s.matches {
		conditions = append(conditions, "span."+m.Key+" = "+strconv.Quote(m.Value))
	}
	// Without the hint, Tempo returns arbitrary traces.
	traceQL := "{ " + strings.Join(conditions, " && ") + " } with (most_recent=true)"
	for end := s.end; ; end = end.Add(-tempoMaxRange) {
		start := max(s.start.Unix(), end.Add(-tempoMaxRange).Unix())
		found, err := b.getIDs(ctx, "api/search", url.Values{
			"q":     {traceQL},
			"start": {strconv.FormatInt(start, 10)},
			"end":   {strconv.FormatInt(end.Unix(), 10)},
			"limit": {strconv.Itoa(s.limit)},
		}, "traces", "metrics")
		if err != nil {
			return ids, err
		}
		for _, id := range found {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		// A remainder that is shorter than clockSkew gets no request.
		if len(ids) >= s.limit || start <= s.start.Add(clockSkew).Unix() {
			return ids, nil
		}
	}
}

// getIDs reads the reply to any of the searches.
func (b *Backend) getIDs(ctx context.Context, path string, query url.Values, fields ...string) ([]schema.TraceID, error) {
	text, err := b.get(ctx, path, query, fields...)
	if text == nil {
		return nil, err
	}
	var reply struct{ Summaries, Data, Traces []struct{ TraceID string } }
	if err := json.Unmarshal(text, &reply); err != nil {
		return nil, fmt.Errorf("%w: the reply to a search is not %s's: %w", ErrUnreadable, b.Kind, err)
	}
	var ids []schema.TraceID
	for _, found := range slices.Concat(reply.Summaries, reply.Data, reply.Traces) {
		id := decodeHexID(found.TraceID, 16)
		if found.TraceID == "" || len(id) != 16 {
			return nil, fmt.Errorf("%w: the reply to a search has the trace ID %q", ErrUnreadable, schema.Clip(found.TraceID, 100))
		}
		ids = append(ids, schema.TraceID(id))
	}
	return ids, nil
}
