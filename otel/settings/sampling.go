package settings

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schedtrace/schedtrace/otel/sampling"
	"github.com/schedtrace/schedtrace/otel/schema"
)

func readSampler(r *reader) sampling.Sampler {
	name := r.keyword("OTEL_TRACES_SAMPLER", "always_on", "always_off", "traceidratio",
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
	switch strings.TrimPrefix(name, "parentbased_") {
	case "always_off":
		return sampling.Sampler{}
	case "traceidratio":
		return sampling.Sampler{Ratio: parsed(r, "OTEL_TRACES_SAMPLER_ARG", 1, parseRatio), ByRatio: true}
	}
	return sampling.Sampler{Ratio: 1}
}

func parseRatio(text string) (float64, error) {
	if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
		return ratio, nil
	}
	return 0, fmt.Errorf("got %q, want a number from 0 to 1, such as 0.1", text)
}

func parseShares(text string) (sampling.Shares, error) {
	var shares sampling.Shares
	unset := map[schema.Level]*float64{schema.Top: &shares.Top, schema.Detail: &shares.Detail, schema.Full: &shares.Full}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		level, _ := schema.ParseLevel(name)
		ratio, err := parseRatio(strings.TrimSpace(value))
		if unset[level] == nil || err != nil {
			return sampling.Shares{}, fmt.Errorf("got %q, want each of top, detail and full at most once, with a share from 0 to 1, as in detail=0.1,full=0.001", text)
		}
		*unset[level] = ratio
		delete(unset, level)
	}
	if shares.Top+shares.Detail+shares.Full > 1+1e-9 {
		return sampling.Shares{}, fmt.Errorf("got %q, want shares that add up to at most 1", text)
	}
	return shares, nil
}
