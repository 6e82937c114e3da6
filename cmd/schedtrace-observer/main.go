// Command schedtrace-observer explains what a cluster's own scheduler does, and exports that as traces. It only reads.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // upstream's client metrics
	_ "k8s.io/component-base/metrics/prometheus/version"  // and its version metric

	"github.com/schedtrace/schedtrace/internal/observer"
)

func main() {
	os.Exit(cli.Run(observer.NewCommand()))
}
