package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/transport"

	"github.com/schedtrace/schedtrace/internal/tracestore"
	"github.com/schedtrace/schedtrace/otel/tracelink"
)

// backendFlags select the trace store.
type backendFlags struct {
	url, kind, tenant, service, link string
	headers                          []string
	tls                              transport.TLSConfig
	timeout                          time.Duration
	since                            dayDuration
}

func (b *backendFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&b.url, "query-url", "", "`URL` of the backend (default $SCHEDTRACE_QUERY_URL, or else port 16686 of localhost, for Tempo 3200)")
	flags.StringVar(&b.kind, "backend", "", "jaeger or tempo (default $SCHEDTRACE_BACKEND, or else jaeger)")
	flags.StringArrayVar(&b.headers, "query-header", nil, "`'Name: value'` to send to the backend; repeatable. $SCHEDTRACE_QUERY_TOKEN is sent as a bearer token")
	flags.StringVar(&b.tenant, "tenant", "", "the backend's tenant (default $SCHEDTRACE_TENANT)")
	flags.StringVar(&b.tls.CAFile, "query-ca-file", "", "`FILE` of the certificates that vouch for the backend")
	flags.StringVar(&b.tls.CertFile, "query-cert-file", "", "`FILE` of a client certificate for the backend")
	flags.StringVar(&b.tls.KeyFile, "query-key-file", "", "`FILE` of that certificate's key")
	flags.BoolVar(&b.tls.Insecure, "query-insecure-skip-tls-verify", false, "do not check the backend's certificate")
	flags.DurationVar(&b.timeout, "query-timeout", 30*time.Second, "how long to wait for one reply of the backend")
	flags.StringVar(&b.service, "service", "kube-scheduler", "the scheduler's OTEL_SERVICE_NAME, for searches")
	b.since = dayDuration(7 * 24 * time.Hour)
	flags.Var(&b.since, "since", "how far back to search for a pod that is gone")
	flags.StringVar(&b.link, "link", "", "`URL` with {trace_id}, and perhaps {span_id}, to print as the trace's link (default $SCHEDTRACE_EVENT_LINK, or else the backend's)")
}

// isConfigured reports whether a flag or a variable selects the backend. Most clusters have none at the default URL.
func (b *backendFlags) isConfigured(getenv func(string) string) bool {
	return strings.TrimSpace(b.url+b.kind+getenv("SCHEDTRACE_QUERY_URL")+getenv("SCHEDTRACE_BACKEND")) != ""
}

func (b *backendFlags) toConfig(getenv func(string) string) (tracestore.Config, error) {
	config := tracestore.Config{
		Kind:    tracestore.Kind(cmp.Or(normalize(b.kind), normalize(getenv("SCHEDTRACE_BACKEND")), string(tracestore.Jaeger))),
		Timeout: b.timeout, Service: b.service, Since: time.Duration(b.since), Headers: http.Header{},
	}
	if b.since <= 0 {
		return config, errors.New("--since must be positive, such as 24h")
	}
	address, tenantHeader := "localhost:16686", "X-Tenant"
	if config.Kind == tracestore.Tempo {
		address, tenantHeader = "localhost:3200", "X-Scope-OrgID"
	} else if config.Kind != tracestore.Jaeger {
		return config, fmt.Errorf("the backend is %q, want jaeger or tempo", config.Kind)
	}
	if address = cmp.Or(strings.TrimSpace(b.url), strings.TrimSpace(getenv("SCHEDTRACE_QUERY_URL")), address); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return config, errors.New("--query-url or SCHEDTRACE_QUERY_URL is not an http or https URL, such as http://localhost:16686")
	}
	config.URL = *parsed

	var headers []string
	if token := strings.TrimSpace(getenv("SCHEDTRACE_QUERY_TOKEN")); token != "" {
		headers = append(headers, "Authorization: Bearer "+token)
	}
	if tenant := cmp.Or(strings.TrimSpace(b.tenant), strings.TrimSpace(getenv("SCHEDTRACE_TENANT"))); tenant != "" {
		headers = append(headers, tenantHeader+": "+tenant)
	}
	for _, header := range append(headers, b.headers...) {
		index := strings.IndexAny(header, ":=")
		name, value := strings.TrimSpace(header[:max(0, index)]), strings.TrimSpace(header[index+1:])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return config, errors.New("a --query-header is not 'Name: value', or it, the token or the tenant has a control character")
		}
		config.Headers.Set(name, value)
	}
	config.TLS, err = transport.TLSConfigFor(&transport.Config{TLS: b.tls})
	return config, err
}

// getLinkTemplate returns "" if neither --link nor its variable is set.
func (b *backendFlags) getLinkTemplate(getenv func(string) string) (tracelink.Template, error) {
	text := cmp.Or(strings.TrimSpace(b.link), strings.TrimSpace(getenv("SCHEDTRACE_EVENT_LINK")))
	if text == "" {
		return "", nil
	}
	template, err := tracelink.Parse(text)
	if err != nil {
		return "", fmt.Errorf("--link or SCHEDTRACE_EVENT_LINK: %w", err)
	}
	return template, nil
}

// dayDuration is a duration flag that may start with days, as kubectl prints ages: 1d, 2d12h, 90m.
type dayDuration time.Duration

// leadingDays allows more days than any backend retains, and fewer than overflow a time.Duration.
var leadingDays = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d`)

func (a *dayDuration) Set(text string) error {
	parsed, err := time.ParseDuration(leadingDays.ReplaceAllStringFunc(normalize(text), func(days string) string {
		count, _ := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64) // The pattern allows only numbers.
		return fmt.Sprintf("%fh", 24*count)
	}))
	if err != nil {
		return errors.New("want a duration such as 90m, 12h or 7d")
	}
	*a = dayDuration(parsed)
	return nil
}

func (a *dayDuration) String() string { return duration.HumanDuration(time.Duration(*a)) }

func (a *dayDuration) Type() string { return "duration" }
