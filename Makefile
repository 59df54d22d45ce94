GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build test lint

build:
	CGO_ENABLED=0 go build -o casework ./cmd/casework

test:
	scripts/test-tools
	go test -timeout 12m ./...

lint:
	go vet ./...
	go run $(GOLANGCI_LINT) run
