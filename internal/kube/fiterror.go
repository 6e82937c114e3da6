package kube

import (
	"regexp"
	"strconv"
	"strings"
)

// FitError is the parsed message of a scheduler for a pod that fits no node.
type FitError struct {
	NodeCount int
	// Reasons maps each rejection reason to its number of nodes.
	Reasons map[string]int
}

var (
	fitErrorPattern  = regexp.MustCompile(`(?s)^0/(\d+) nodes are (?:un)?available: (.*?)\.(?: |$)`)
	nodeCountPattern = regexp.MustCompile(`(?:^|, )(\d+) `)
)

// ParseFitError parses the first sentence of message. It returns false if message has another format.
func ParseFitError(message string) (parsed FitError, ok bool) {
	match := fitErrorPattern.FindStringSubmatch(message)
	if match == nil {
		return FitError{}, false
	}
	parsed.NodeCount, _ = strconv.Atoi(match[1])
	parsed.Reasons = map[string]int{}
	reasons := nodeCountPattern.Split(match[2], -1)
	if len(reasons) == 0 || reasons[0] != "" {
		parsed.Reasons[match[2]] = parsed.NodeCount // A PreFilter rejection has no count, and applies to all nodes.
		return parsed, true
	}
	for i, count := range nodeCountPattern.FindAllStringSubmatch(match[2], -1) {
		parsed.Reasons[strings.TrimSpace(reasons[i+1])], _ = strconv.Atoi(count[1])
	}
	return parsed, true
}

var namedTaintPattern = regexp.MustCompile(`had untolerated taint \{.*\}$`)

// OmitTaintNames returns e as a scheduler words it since 1.34.2. Earlier ones have one reason for each taint.
func (e FitError) OmitTaintNames() FitError {
	reasons := map[string]int{}
	for reason, nodeCount := range e.Reasons {
		reasons[namedTaintPattern.ReplaceAllLiteralString(reason, "had untolerated taint(s)")] += nodeCount
	}
	return FitError{NodeCount: e.NodeCount, Reasons: reasons}
}
