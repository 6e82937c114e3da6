package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/schedtrace/schedtrace/otel/export"
)

const (
	otlpPrefix   = "OTEL_EXPORTER_OTLP_"
	tracesPrefix = otlpPrefix + "TRACES_"
	maxMillis    = 3_600_000
)

// otlp names the variable that applies: the one for traces if it is set, else the general one.
func (r *reader) otlp(suffix string) string {
	if r.text(tracesPrefix+suffix) != "" {
		return tracesPrefix + suffix
	}
	return otlpPrefix + suffix
}

// optional reads an exporter's option. A bad value counts as unset, so the general variable is next in line.
func optional[T any](r *reader, suffix string, read func(variable string) T) T {
	variable := r.otlp(suffix)
	value := read(variable)
	if variable != otlpPrefix+suffix && r.hasProblem(variable) {
		return read(otlpPrefix + suffix)
	}
	return value
}

func (r *reader) optionalKeyword(suffix string, choices ...string) string {
	return optional(r, suffix, func(variable string) string { return r.keyword(variable, choices...) })
}

// essential reads a variable without which spans could go to the wrong place, or unprotected.
func essential[T any](r *reader, variable string, unset T, parse func(string) (T, error)) T {
	value := parsed(r, variable, unset, parse)
	if r.hasProblem(variable) {
		r.unsafe = variable
	}
	return value
}

func (r *reader) millis(variable string, unset int) time.Duration {
	return time.Duration(r.integer(variable, unset, 0, maxMillis)) * time.Millisecond
}

func readExport(r *reader) (e export.Config, off string) {
	if r.keyword("OTEL_SDK_DISABLED", "false", "true") == "true" {
		return e, "OTEL_SDK_DISABLED is true"
	}
	exporter := readExporter(r)
	if exporter == "none" {
		return e, "OTEL_TRACES_EXPORTER is none"
	}
	if exporter == "" && r.text(r.otlp("ENDPOINT")) == "" {
		return e, "neither OTEL_EXPORTER_OTLP_ENDPOINT nor OTEL_TRACES_EXPORTER is set"
	}
	e.Delay = max(r.millis("OTEL_BSP_SCHEDULE_DELAY", 1000), 10*time.Millisecond)
	e.Resource = parsed(r, "OTEL_RESOURCE_ATTRIBUTES", map[string]string{}, parsePairs)
	e.Resource["service.name"] = cmp.Or(r.text("OTEL_SERVICE_NAME"), e.Resource["service.name"], "kube-scheduler")
	if exporter == "console" {
		e.Protocol = export.Console
		return e, ""
	}
	e.Protocol, e.Endpoint = readEndpoint(r)
	e.Headers = essential(r, r.otlp("HEADERS"), nil, parseHeaders)
	e.Gzip = r.optionalKeyword("COMPRESSION", "none", "gzip") == "gzip"
	e.Timeout = optional(r, "TIMEOUT", func(variable string) time.Duration { return r.millis(variable, 10_000) })
	e.TLS = readTLS(r)
	if r.unsafe != "" {
		return e, r.unsafe + " is invalid"
	}
	return e, ""
}

// readExporter picks one from a list. It prefers otlp, since the log has more readers than a backend.
func readExporter(r *reader) (exporter string) {
	const variable = "OTEL_TRACES_EXPORTER"
	text := r.text(variable)
	listed := strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " "))
	for _, known := range []string{"otlp", "console", "none"} {
		if slices.Contains(listed, known) {
			exporter = known
			break
		}
	}
	if slices.ContainsFunc(listed, func(name string) bool { return name != exporter }) {
		detail := fmt.Sprintf("got %q, want just one of otlp, console, none", text)
		if exporter != "" {
			detail += "; using " + exporter
		}
		r.report(variable, detail)
	}
	return exporter
}

func readEndpoint(r *reader) (export.Protocol, url.URL) {
	protocol := export.Protocol(r.optionalKeyword("PROTOCOL", "", string(export.GRPC), string(export.HTTP)))
	// A bad value keeps TLS, whatever the general variable says.
	insecure := r.keyword(r.otlp("INSECURE"), "false", "true") == "true"
	endpoint := &url.URL{Scheme: "http", Host: "localhost:4318"}
	if protocol == export.GRPC {
		endpoint.Host = "localhost:4317"
	}
	variable := r.otlp("ENDPOINT")
	endpoint = essential(r, variable, endpoint, func(text string) (*url.URL, error) { return parseEndpoint(text, insecure) })
	if protocol == export.GRPC || protocol == "" && endpoint.Port() == "4317" {
		return export.GRPC, url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}
	}
	endpoint.Path = cmp.Or(endpoint.Path, "/")
	if variable == otlpPrefix+"ENDPOINT" {
		endpoint = endpoint.JoinPath("v1/traces")
	}
	return export.HTTP, *endpoint
}

func parseEndpoint(text string, insecure bool) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = map[bool]string{true: "http://", false: "https://"}[insecure] + text
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("want an http or https URL, such as http://jaeger:4317")
	}
	if endpoint.User != nil || endpoint.RawQuery != "" {
		return nil, errors.New("want a URL without credentials or a query: send those in " + otlpPrefix + "HEADERS")
	}
	return endpoint, nil
}

func parsePairs(text string) (map[string]string, error) {
	pairs := map[string]string{}
	for i, item := range strings.Split(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, encoded, found := strings.Cut(item, "=")
		value, err := url.PathUnescape(encoded)
		if key = strings.TrimSpace(key); !found || key == "" || err != nil {
			return nil, fmt.Errorf("item %d is malformed, want key=value,key=value with percent-encoded values", i+1)
		}
		pairs[key] = strings.TrimSpace(value)
	}
	return pairs, nil
}

// gRPC takes only printable ASCII, and would otherwise fail every export with the value in its error.
var printable = regexp.MustCompile(`^[ -~]*$`)

func parseHeaders(text string) (map[string]string, error) {
	headers, err := parsePairs(text)
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !printable.MatchString(value) {
			return nil, errors.New("want header names without spaces or colons, and values in printable ASCII, as in key=value,key=value")
		}
	}
	return headers, err
}

func readTLS(r *reader) export.TLSFiles {
	authorities, certificate, key := r.otlp("CERTIFICATE"), r.otlp("CLIENT_CERTIFICATE"), r.otlp("CLIENT_KEY")
	files := export.TLSFiles{Authorities: r.text(authorities), Certificate: r.text(certificate), Key: r.text(key)}
	if err := (export.TLSFiles{Authorities: files.Authorities}).Check(); err != nil {
		r.report(authorities, err.Error())
		r.unsafe = authorities
	}
	if err := (export.TLSFiles{Certificate: files.Certificate, Key: files.Key}).Check(); err != nil {
		r.report(certificate, err.Error()+" in "+key)
		r.unsafe = certificate
	}
	return files
}
