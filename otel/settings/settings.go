// Package settings reads tracing's configuration from the environment.
package settings

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtrace/schedtrace/otel/export"
	"github.com/schedtrace/schedtrace/otel/headroom"
	"github.com/schedtrace/schedtrace/otel/recorder"
	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
	"github.com/schedtrace/schedtrace/otel/tracelink"
)

const maxTop = 1000

// Settings is the whole configuration.
type Settings struct {
	Recorder recorder.Config
	Export   export.Config

	// Off says why tracing is off, and is empty when it is on.
	Off string
	// Invalid lists bad OTEL_* variables. They must not stop the scheduler, since a platform may have injected them.
	// Most are ignored, as OpenTelemetry specifies. A bad endpoint, header or TLS file turns tracing off.
	Invalid []*Problem
}

// Problem is a variable with a bad value.
type Problem struct {
	Variable string
	// Detail says what the variable accepts. It repeats no value that may be secret.
	Detail string
}

func (p *Problem) Error() string { return p.Variable + ": " + p.Detail }

// Load reads the variables. Its error lists every bad SCHEDTRACE_* value.
func Load(getenv func(string) string) (Settings, error) {
	own := &reader{getenv: getenv}
	s := Settings{Recorder: recorder.Config{
		Sampling: sampling.Policy{
			Level:        schema.Level(own.keyword("SCHEDTRACE_LEVEL", "top", "detail", "full", "off")),
			Shares:       parsed(own, "SCHEDTRACE_LEVEL_RATIOS", sampling.Shares{}, parseShares),
			KeepFailures: own.keyword("SCHEDTRACE_KEEP_FAILURES", "true", "false") == "true",
		},
		TopNodes:   own.integer("SCHEDTRACE_TOP_NODES", recorder.DefaultTop, 1, maxTop),
		TopPlugins: own.integer("SCHEDTRACE_TOP_PLUGINS", recorder.DefaultTop, 1, maxTop),
		EventLink:  parsed(own, "SCHEDTRACE_EVENT_LINK", "", tracelink.Parse),
		Grades:     parsed(own, "SCHEDTRACE_HEADROOM_GRADES", headroom.DefaultGrades(), headroom.ParseGrades),
	}}
	if len(own.problems) > 0 {
		errs := make([]error, len(own.problems))
		for i, problem := range own.problems {
			errs[i] = problem
		}
		return Settings{}, errors.Join(errs...)
	}
	if s.Recorder.Sampling.Level == schema.Off {
		s.Off = "SCHEDTRACE_LEVEL is off"
		return s, nil
	}
	standard := &reader{getenv: getenv}
	s.Recorder.Sampling.Sampler = readSampler(standard)
	s.Export, s.Off = readExport(standard)
	s.Invalid = standard.problems
	return s, nil
}

// reader gives a variable's default for a bad value, and keeps the problem.
type reader struct {
	getenv   func(string) string
	problems []*Problem
	// unsafe names a bad variable that tracing cannot go on without.
	unsafe string
}

func (r *reader) report(variable, detail string) {
	r.problems = append(r.problems, &Problem{Variable: variable, Detail: detail})
}

func (r *reader) hasProblem(variable string) bool {
	return slices.ContainsFunc(r.problems, func(p *Problem) bool { return p.Variable == variable })
}

func (r *reader) text(variable string) string { return strings.TrimSpace(r.getenv(variable)) }

func parsed[T any](r *reader, variable string, unset T, parse func(string) (T, error)) T {
	text := r.text(variable)
	if text == "" {
		return unset
	}
	value, err := parse(text)
	if err != nil {
		r.report(variable, err.Error())
		return unset
	}
	return value
}

// keyword returns one of the choices. The first is the default, and may be empty.
func (r *reader) keyword(variable string, choices ...string) string {
	return parsed(r, variable, choices[0], func(text string) (string, error) {
		for _, choice := range choices {
			if strings.EqualFold(text, choice) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("got %q, want one of %s", text, strings.TrimPrefix(strings.Join(choices, ", "), ", "))
	})
}

func (r *reader) integer(variable string, unset, lowest, highest int) int {
	return parsed(r, variable, unset, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < lowest || n > highest {
			return 0, fmt.Errorf("got %q, want a whole number from %d to %d", text, lowest, highest)
		}
		return n, nil
	})
}
