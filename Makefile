.PHONY: build dist test test-install test-race test-large test-newest test-hosted lint crash bench canvas lint-canvas test-canvas bench-canvas

# Google's client for storage would otherwise bring a gRPC stack that is never used. TAGS=nocloud leaves out S3, GCS and Azure.
TAGS ?= disable_grpc_modules
export GOFLAGS := $(shell go env GOFLAGS) -tags=$(TAGS)

build:
	CGO_ENABLED=0 go build -ldflags=-s -o bin/levada ./cmd/levada

# Archives, Debian packages and their checksums, in dist/. VERSION and MAINTAINER are optional.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
dist:
	packaging/dist.sh dist $(PLATFORMS)

# It installs the .deb on this machine and purges it, so it needs root or sudo.
test-install:
	packaging/test-install.sh

# Everything as it is shipped. Vet is left to make lint.
test:
	CGO_ENABLED=0 go test -vet=off -timeout 15m ./...
	@test "$$(id -u)" = 0 && unshare --mount true 2>/dev/null || echo 'SKIPPED: the tests on a full disk, which need the right to mount one on Linux'
	@test -n "$$LEVADA_SQLSERVER_URL" || echo 'SKIPPED: the tests on a real SQL Server; see make test-hosted'
	@test -n "$$LEVADA_ORACLE_URL" || echo 'SKIPPED: the tests on a real Oracle; see make test-hosted'

# It needs a C compiler. The crash tests drive a binary that is built apart, where the race detector cannot see.
RACED ?= $$(go list ./... | grep -v /crashtest)
test-race:
	GORACE=atexit_sleep_ms=0 go test -race -tags=nocloud -vet=off -timeout 30m $(RACED)

# An input of 1 GB for every processor. It needs Linux and 15 GB of disk.
test-large: build
	LEVADA_LARGE=$(CURDIR)/bin/levada CGO_ENABLED=0 go test -count=1 -v -timeout 60m -run LargeInput ./processors

# PostgreSQL does not run as root, so root's copy has to be where other users can read it.
CACHE := $(if $(filter 0,$(shell id -u)),/var/cache,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))
SERVERS ?= $(CACHE)/levada
INSTALL := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix

# The whole suite on MySQL 9 and PostgreSQL 18, which micromamba installs in SERVERS.
test-newest: $(SERVERS)/mysql9/bin/mysqld $(SERVERS)/pg18/bin/initdb
	LEVADA_MYSQL_BIN=$(abspath $(SERVERS))/mysql9/bin LEVADA_POSTGRES_BIN=$(abspath $(SERVERS))/pg18/bin LEVADA_OTHER_MYSQL_BIN= \
		go test -timeout 30m ./...

$(SERVERS)/mysql9/bin/mysqld:
	$(INSTALL) $(abspath $(SERVERS))/mysql9 mysql-server=9 mysql-client=9

$(SERVERS)/pg18/bin/initdb:
	$(INSTALL) $(abspath $(SERVERS))/pg18 postgresql=18

# The conformance suite and the cases on SQL Server and Oracle. The URLs are those of compose.yaml unless they are set.
test-hosted: export LEVADA_SQLSERVER_URL ?= sqlserver://sa:Levada-test-1@127.0.0.1:11433
test-hosted: export LEVADA_ORACLE_URL ?= oracle://system:LevadaTest1@127.0.0.1:11521/FREEPDB1
test-hosted:
	go test -count=1 -timeout 90m ./internal/dialect/conformance ./cmd/levada -run '^Test(Conformance|Cases|Selftest)$$/(sqlserver|oracle)'

# Its linters include go vet's. A cache shared between checkouts reports the files of another, without their nolint comments.
lint:
	CGO_ENABLED=0 GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache golangci-lint run

# 500 kills of the real binary. LEVADA_SEED repeats a run.
crash:
	LEVADA_KILLS=500 CGO_ENABLED=0 go test -count=1 -v -timeout 60m ./internal/crashtest

# Two followers under load, with the canvas open. It needs Linux, Node and chromium. LEVADA_SOAK sets the length.
.PHONY: soak
soak: internal/ui/web/node_modules
	LEVADA_SOAK=$(or $(LEVADA_SOAK),20m) CGO_ENABLED=0 go test -count=1 -v -timeout 0 -run '^TestSoak$$' ./internal/crashtest

# About an hour and a half, and 25 GB of disk. BENCH passes flags: make bench BENCH='-parts speed -tables orders'
bench: build
	go run ./bench $(BENCH)

# The canvas. Its build, in internal/ui/dist, is committed, so only these targets need Node.
WEB := internal/ui/web

$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci --no-audit --no-fund --ignore-scripts && touch node_modules

canvas: $(WEB)/node_modules
	cd $(WEB) && npm run -s build

lint-canvas: $(WEB)/node_modules
	cd $(WEB) && npm run -s check && npm run -s build -- $(CURDIR)/bin/dist
	@diff -rq bin/dist internal/ui/dist || { echo 'internal/ui/dist is stale: run make canvas, and commit it'; exit 1; }

# These need chromium and sqlite3. LEVADA_CHROMIUM names another browser binary.
test-canvas: build $(WEB)/node_modules
	cd $(WEB) && npm test

bench-canvas: build $(WEB)/node_modules
	cd $(WEB) && node test/bench.js
