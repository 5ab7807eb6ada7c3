# Everything here but dist needs only Go and make.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/$(GOLANGCI_LINT_VERSION)/golangci-lint
BENCH := .tools/bench

# The last commit as a Go pseudo-version, by which a newer host replaces an older. It is empty outside git.
VERSION ?= $(shell TZ=UTC git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h 2>/dev/null)
# The first tag leaves out a Markdown renderer that no command uses. The second embeds what `app` builds.
BUILD_FLAGS = -trimpath -tags urfave_cli_no_docs,phoneapp -ldflags '$(STRIP) -X github.com/airdress/airdress/internal/cli/shell.release=$(VERSION)'

export CGO_ENABLED := 0

.PHONY: app build install dist test test-postgres test-race fuzz lint up bench bench-json bench-wide bench-build

# The phone's code as WebAssembly. Its builder runs here, whatever the binaries are for.
app:
	GOOS= GOARCH= go run ./device/phone/web/pack device/phone/web/built

build: app
	go build $(BUILD_FLAGS) -o bin/ ./cmd/airdress ./cmd/airdress-agent

install: app
	go install $(BUILD_FLAGS) ./cmd/airdress ./cmd/airdress-agent

# docs/install.md describes this.
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist: STRIP := -s -w
dist: export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct)
dist: app
	@test -n '$(VERSION)' -a -n "$$SOURCE_DATE_EPOCH" || { echo 'error: outside git, make dist needs VERSION and SOURCE_DATE_EPOCH' >&2; exit 2; }
	rm -rf dist && mkdir dist
	set -e; for target in $(TARGETS); do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build $(BUILD_FLAGS) -buildvcs=false -o .tools/dist/$$target/ ./cmd/airdress ./cmd/airdress-agent; \
		bash packaging/pack.sh '$(VERSION)' $${target%/*} $${target#*/} .tools/dist/$$target dist; \
	done
	cd dist && sha256sum airdress_* | LC_ALL=C sort -k2 >SHA256SUMS

test:
	go test ./...

# The tests that run an operator, again with two replicas on a PostgreSQL cluster of their own. A browser sees no difference.
test-postgres:
	bash .ci/with-postgres go test $$(go list ./operator/... ./systest/... ./bus/replica ./chat/... ./internal/member/... | grep -v /browser)

# The tests again under the race detector, which sees nothing in a browser. Scripts would start too many slowed processes.
test-race:
	CGO_ENABLED=1 go test -race -skip '^TestScripts$$' $$(go list ./... | grep -v /browser)

# Runs every fuzz target in PACKAGES for FUZZTIME. Go saves a failing input under testdata/fuzz, where `make test` replays it.
# SQLite gets no coverage counters: the fuzzer would read them all after every input.
FUZZTIME ?= 15s
PACKAGES ?= ./...
fuzz:
	@files=$$(go list -f '{{.Dir}}/fuzz_test.go' $(PACKAGES)) || exit; status=0; IFS=$$(printf '\n\t'); \
	for file in $$files; do \
		for target in $$(grep -so '^func Fuzz[A-Za-z0-9]*' "$$file" | cut -c6-); do \
			echo "== $$target"; \
			go test -gcflags 'modernc.org/...=-d=libfuzzer=0' -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x $(ARGS) "$${file%/*}" || status=1; \
		done; \
	done; exit $$status

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run
	go -C bench vet ./...
	cd bench && ../$(GOLANGCI_LINT) run

# Without a terminal nobody can answer a question, so it answers yes.
up: build
	exec bin/airdress-agent up $$(test -t 0 || echo --yes) $(ARGS)

# docs/performance.md describes these. ARGS=-h lists their flags.
bench bench-json: bench-build $(BENCH)/nats-server $(BENCH)/etcd
	go test -c -trimpath -o $(BENCH)/e2ee.test ./e2ee
	exec $(BENCH)/compare $(if $(filter bench-json,$@),-json) $(ARGS)

bench-wide: bench-build
	exec $(BENCH)/wide $(ARGS)

bench-build: build
	go -C bench build -trimpath -o ../$(BENCH)/ ./cmd/...

$(BENCH)/nats-server: PEER := github.com/nats-io/nats-server/v2
$(BENCH)/etcd: PEER := go.etcd.io/etcd/server/v3
$(BENCH)/nats-server $(BENCH)/etcd: bench/peers/go.mod
	@echo "building $(@F)" >&2
	go -C bench/peers build -trimpath -o ../../$@ $(PEER)

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
