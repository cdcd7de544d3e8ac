.PHONY: build test lint crash bench

build:
	CGO_ENABLED=0 go build -o bin/levada ./cmd/levada

# The race detector needs a C compiler; without one the tests run without it.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

test:
	go test $(RACE) -timeout 15m ./...

lint:
	go vet ./...
	golangci-lint run

# 500 kills of the real binary. LEVADA_SEED repeats a run.
crash:
	LEVADA_KILLS=500 go test -count=1 -v -timeout 60m ./internal/crashtest

# About 30 minutes and 25 GB of disk. BENCH passes flags: make bench BENCH='-parts speed -tables orders'
bench: build
	go run ./bench $(BENCH)
