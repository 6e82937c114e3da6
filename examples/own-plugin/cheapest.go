package main

import (
	"context"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedtrace/schedtrace/otel/explain"
	"github.com/schedtrace/schedtrace/otel/schema"
)

const (
	name = "Cheapest"
	// priceLabel is a node's price, from 0 to 100.
	priceLabel = "example.com/price"
)

// cheapest prefers cheap nodes.
type cheapest struct{}

func newCheapest(context.Context, runtime.Object, fwk.Handle) (fwk.Plugin, error) {
	return cheapest{}, nil
}

func (cheapest) Name() string { return name }

func (cheapest) ScoreExtensions() fwk.ScoreExtensions { return nil }

func (cheapest) Score(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) (int64, *fwk.Status) {
	if price, err := strconv.ParseInt(node.Node().Labels[priceLabel], 10, 64); err == nil {
		return 100 - min(max(price, 0), 100), nil
	}
	return 0, nil
}

var _ explain.Score = cheapest{}

// ExplainScore is optional. Without it, a trace has the plugin's scores, but not the prices behind them.
func (cheapest) ExplainScore(_ context.Context, _ fwk.CycleState, _ *v1.Pod, node fwk.NodeInfo) []schema.Evidence {
	if price, ok := node.Node().Labels[priceLabel]; ok {
		return []schema.Evidence{explain.Note("its price is %s", price)}
	}
	return []schema.Evidence{explain.Note("it lacks the label %s", priceLabel)}
}
