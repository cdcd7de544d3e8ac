.PHONY: build test lint

build:
	CGO_ENABLED=0 go build -o bin/levada ./cmd/levada

# The race detector needs a C compiler; without one the tests run without it.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

test:
	go test $(RACE) -timeout 15m ./...

lint:
	go vet ./...
	golangci-lint run
