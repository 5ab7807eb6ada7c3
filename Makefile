# Everything here needs only Go and make.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/$(GOLANGCI_LINT_VERSION)/golangci-lint

export CGO_ENABLED := 0

.PHONY: build install test lint up

build:
	go build -trimpath -o bin/ ./cmd/airdress ./cmd/airdress-agent

install:
	go install -trimpath ./cmd/airdress ./cmd/airdress-agent

test:
	go test ./...

lint: $(GOLANGCI_LINT)
	go vet ./...
	$(GOLANGCI_LINT) run

# Without a terminal nobody can answer a question, so it answers yes.
up: build
	exec bin/airdress-agent up $$(test -t 0 || echo --yes) $(ARGS)

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
