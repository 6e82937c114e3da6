# KUBERNETES is a minor from patches/versions.txt. The default is the newest.
MINORS := $(shell cut -d. -f1,2 patches/versions.txt)
KUBERNETES ?= $(firstword $(MINORS))
MINOR := v$(shell echo '$(KUBERNETES)' | tr -d 'vV ' | cut -d. -f1,2)

# One set of flags, so that every build shares the Go build cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath -gcflags=all=-dwarf=false
export GOWORK := off

BUILDER := go run ./cmd/schedtrace-build --kubernetes '$(KUBERNETES)'
# PROGRAMS holds what tests, benchmark and demo run.
PROGRAMS := $(CURDIR)/bin/$(MINOR)
export SCHEDTRACE_TEST_BIN := $(PROGRAMS)
# IN_FORK makes a go command see the patched Kubernetes, which the sandbox needs.
WORK_FILE := $(CURDIR)/.fork/$(MINOR)/go.work
IN_FORK := GOWORK='$(WORK_FILE)'
# A replay is built on the newest minor, whatever the cluster's.
NEWEST_WORK_FILE := $(CURDIR)/.fork/$(firstword $(MINORS))/go.work
INSTALL_DIR ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
# kubectl finds what-if, and the completion of both plugins, under these names of kubectl-why.
PLUGIN_LINKS := kubectl-what_if kubectl_complete-why kubectl_complete-what_if
# make lint runs go vet. Within go test, it would analyse all of Kubernetes again for each minor and for -race.
GO_TEST := go test -vet=off
# This shortens a cold build by about a fifth. It is not exported, since it would change what benchmarks measure.
LESS_GC := GOGC=400
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

# The first build of each program takes minutes, and they all prepare the same fork.
.NOTPARALLEL:
.PHONY: help build install install-plugin dist dist-plugin update-kubernetes demo test test-unit test-minor test-shipped test-race test-upstream bench bench-replay bench-fixes bench-what-if bench-what-if-shapes \
	profile lint lint-fork work-file fork patches verify-patches clean scheduler shipped why observer controlplane replaybench jaeger test-tools stock test-programs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' Makefile

build: scheduler why observer ## Build bin/kube-scheduler, bin/kubectl-why and bin/schedtrace-observer quickly; KUBERNETES=1.36 picks a minor
	@rm -f bin/kube-scheduler && cp '$(PROGRAMS)/kube-scheduler' bin/
	@rm -f bin/schedtrace-observer && cp '$(PROGRAMS)/schedtrace-observer' bin/

install-plugin: why ## Install kubectl why and kubectl what-if into INSTALL_DIR (default: where go install puts binaries)
	install -d '$(INSTALL_DIR)'
	install bin/kubectl-why '$(INSTALL_DIR)'
	for name in $(PLUGIN_LINKS); do ln -sf kubectl-why '$(INSTALL_DIR)'/$$name; done

install: install-plugin shipped observer ## Also install the observer, and the scheduler with profile-guided optimisation
	install '$(PROGRAMS)/shipped/kube-scheduler' '$(PROGRAMS)/schedtrace-observer' '$(INSTALL_DIR)'

DIST = $(BUILDER) dist $(if $(PLATFORMS),--platform '$(PLATFORMS)') $(if $(BASE_URL),--base-url '$(BASE_URL)')

dist: ## Write archives, checksums and a krew index to dist/; PLATFORMS=linux/amd64,linux/arm64 picks platforms
	$(DIST)

dist-plugin: ## The same for the plugin alone; BASE_URL is where krew will download the archives
	$(DIST) --plugin-only

# The first part needs neither the traced scheduler nor Jaeger, so it runs before they are built.
demo: why controlplane stock ## Explain pods in a local cluster, on stock and then with Jaeger; ONCE=1 exits afterwards
	@$(BUILDER) --stock --package ./test/cmd/demo --output '$(PROGRAMS)/demo'
	@'$(PROGRAMS)/demo' -stock
	@$(MAKE) --no-print-directory scheduler jaeger
	@'$(PROGRAMS)/demo' $(if $(filter-out 0,$(ONCE)),-once)

# The other packages need Kubernetes of the newest minor.
EVERY_MINOR := ./otel/... ./plugins/... ./sandbox/... ./internal/observer/...

test: test-programs test-tools shipped work-file ## Run all unit and end-to-end tests; ARGS go to go test
	$(IN_FORK) $(GO_TEST) -count=1 -timeout 60m -parallel 4 ./... $(ARGS)

test-unit: work-file ## Run the tests that need no server, those in the sandbox included
	$(IN_FORK) SCHEDTRACE_TEST_BIN= $(GO_TEST) ./... $(ARGS)

test-minor: test-programs work-file ## Run the tests of all that differs by minor, for use with KUBERNETES
	$(IN_FORK) $(LESS_GC) $(GO_TEST) $(EVERY_MINOR) $(ARGS)
	@go run ./cmd/schedtrace-build fork --work-file '$(NEWEST_WORK_FILE)'
	GOWORK='$(NEWEST_WORK_FILE)' $(GO_TEST) -count=1 -timeout 30m -parallel 4 ./test/e2e $(ARGS) \
		-run 'TestOracle|TestCase|TestCooldown|TestHeadroom|TestSkew|TestExit|TestHanging|TestStandby|TestLost|TestEvent|TestExtender|TestReplay|TestObserver'

test-shipped: shipped test-programs work-file ## Compare the scheduler that users get with stock
	$(IN_FORK) $(GO_TEST) -count=1 -timeout 30m -parallel 4 ./test/e2e -run 'TestOracle|TestCase' -scheduler shipped/kube-scheduler $(ARGS)

# These packages run the scheduler's hooks, the exporter, watches or concurrent requests. The packages above them
# import upstream's controllers, which -race would compile a second time.
RACE_PACKAGES := ./otel ./otel/evidence ./otel/explain ./otel/export ./otel/recorder ./plugins/... ./sandbox/... \
	./internal/cluster/... ./internal/observer/... ./internal/tracestore/...

test-race: controlplane jaeger work-file ## Run the unit tests of concurrent packages and a loaded scheduler with the race detector; needs a C compiler
	$(IN_FORK) SCHEDTRACE_TEST_BIN= CGO_ENABLED=1 $(LESS_GC) $(GO_TEST) -race -count=1 -timeout 30m $(RACE_PACKAGES) $(ARGS)
	@$(BUILDER) --quick --race --package ./test/cmd/test-scheduler --output '$(PROGRAMS)/race-scheduler'
	$(GO_TEST) -count=1 -timeout 30m ./test/e2e -run TestRace -race-scheduler $(ARGS)

# These are the packages that the patches touch, and those that get files.
PATCHED = $(shell sed -n 's|^+++ b/\(.*\)/[^/]*$$|k8s.io/kubernetes/\1|p' patches/$(MINOR)/*.patch)
ADDED_TO = $(shell cd .fork/$(MINOR)/kubernetes && find pkg -type l -exec dirname {} + | sort -u)
# An added file changes no upstream code. Upstream's tests of a package that only gets files run for the scheduler's
# packages, and on the newest minor.
TESTED_ADDED_TO = $(if $(filter $(MINOR),$(firstword $(MINORS))),$(filter pkg/scheduler%,$(ADDED_TO)))

test-upstream: work-file ## Run upstream's unit tests of every patched package
	$(IN_FORK) $(LESS_GC) $(GO_TEST) -p 4 -timeout 30m $(sort $(PATCHED) $(TESTED_ADDED_TO:%=k8s.io/kubernetes/%)) $(ARGS)

bench: shipped scheduler observer stock controlplane ## Measure the overhead against stock; ARGS='-workloads placed -only stock,top' is shorter
	go run ./test/cmd/bench $(ARGS)

profile: scheduler controlplane ## Renew the CPU profile that guides the compiler
	go run ./test/cmd/train

# -rounds in ARGS overrides -test.benchtime.
BENCH_COMMAND = '$(PROGRAMS)/replaybench' -test.run - -test.bench Command -test.benchtime 7x $(ARGS)

bench-replay: replaybench ## Measure kubectl why against a plain List; ARGS='-nodes 50' picks a size, ASK=-A a question
	$(BENCH_COMMAND) bin/kubectl-why $(or $(ASK),pending-0)

bench-fixes: controlplane work-file ## Measure what the search for fixes adds to a replay; it takes the same ARGS
	$(IN_FORK) $(GO_TEST) ./test/replaybench -run - -bench FixSearch -benchtime 7x -timeout 0 $(ARGS)

bench-what-if: replaybench ## The same for 1,000 more replicas; WORKLOAD=spread or apart picks harder pods
	$(BENCH_COMMAND) bin/kubectl-what_if scale deployment/$(or $(WORKLOAD),plain) --replicas 1000

bench-what-if-shapes: replaybench ## Time rollouts, a drain and config at 100 and 1,000 nodes; SHAPE=drain picks one, ARGS=-serve keeps the clusters
	$(GO_TEST) ./test/replaybench -run - -bench 'WhatIf/$(SHAPE)' -benchtime 5x -timeout 0 $(ARGS)

lint: lint-fork ## Run go vet and golangci-lint
	$(LESS_GC) go vet ./...
	$(GOLANGCI_LINT) run ./...

# The linter takes only directories of a workspace's own modules, so the tree becomes one.
lint-fork: work-file ## Lint patches/added as part of that minor's Kubernetes
	cd .fork/$(MINOR) && go work edit -print -dropreplace k8s.io/kubernetes -use ./kubernetes go.work >lint.work
	cd .fork/$(MINOR)/kubernetes && GOWORK='$(dir $(WORK_FILE))lint.work' $(GOLANGCI_LINT) run --config '$(CURDIR)/patches/golangci.yml' $(ADDED_TO)

fork: ## Prepare .fork/MINOR/kubernetes, and a go.work with which editors and go commands see it
	@$(BUILDER) fork

patches: ## Write the commits in the fork to patches/
	@$(BUILDER) patches

update-kubernetes: ## Move every minor to its latest patch release
	@$(BUILDER) update

verify-patches: ## Check that the patches apply, and regenerate unchanged
	@$(BUILDER) patches --check

clean: ## Remove what was built. The fork stays, since it may hold your commits
	rm -rf bin dist go.work go.work.sum

work-file:
	@$(BUILDER) fork --work-file '$(WORK_FILE)'

scheduler:
	@$(BUILDER) --quick --output '$(PROGRAMS)/kube-scheduler'

shipped:
	@$(BUILDER) --output '$(PROGRAMS)/shipped/kube-scheduler'

why:
	@go run ./cmd/schedtrace-build why --output bin/kubectl-why
	@for name in $(PLUGIN_LINKS); do ln -sf kubectl-why "bin/$$name"; done

observer:
	@$(BUILDER) --quick --package ./cmd/schedtrace-observer --output '$(PROGRAMS)/schedtrace-observer'

stock:
	@$(BUILDER) --stock --package k8s.io/kubernetes/cmd/kube-scheduler --output '$(PROGRAMS)/stock-scheduler'

controlplane:
	@$(BUILDER) --stock --package ./test/cmd/controlplane --output '$(PROGRAMS)/controlplane'

replaybench: why controlplane
	go build -o '$(PROGRAMS)/' ./test/cmd/plainlist
	$(GO_TEST) -c -o '$(PROGRAMS)/replaybench' ./test/replaybench

jaeger:
	@echo 'Building Jaeger (minutes, the first time)'
	@$(LESS_GC) go build -C test/jaeger -ldflags '-s -w' -o '$(CURDIR)/bin/jaeger-headless' github.com/jaegertracing/jaeger/cmd/jaeger

# Tests run printed commands with kubectl, and install the archives with krew.
# v0.4.3 is the newest krew that this project's module proxy serves.
test-tools:
	@go run ./cmd/schedtrace-build --stock --package k8s.io/kubernetes/cmd/kubectl --output bin/test-tools/kubectl
	@GOBIN='$(CURDIR)/bin/test-tools' $(LESS_GC) go install sigs.k8s.io/krew/cmd/krew@v0.4.3

# The install test runs with the module proxy off, so it needs every module at hand.
test-programs: scheduler why observer stock controlplane jaeger
	@go mod download
	@$(BUILDER) --quick --package ./test/cmd/test-scheduler --output '$(PROGRAMS)/test-scheduler'
