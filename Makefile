# Tests compile what is shipped, so the builds that they make only have to link.
export CGO_ENABLED := 0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build test lint packages bench soak

build:
	go build -o casework ./cmd/casework

test:
	scripts/test-tools
	go test -timeout 14m ./...

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run

packages:
	GOFLAGS=-trimpath goreleaser release --snapshot --clean

bench:
	scripts/test-tools
	go test ./e2e -run '^$$' -bench Targets -benchtime 1x -timeout 40m

KILLS ?= 1000
SEED ?= 1

soak:
	scripts/test-tools
	go test ./e2e -run TestKillAnywhere -v -timeout 0 -kills $(KILLS) -seed $(SEED)
