# Tools that are not written in Go come from conda-forge, through micromamba, into
# bin/tools. To use your own, set DUCKDB or GOLANGCI_LINT to its path.
DUCKDB ?= bin/tools/duckdb/bin/duckdb
GOLANGCI_LINT ?= bin/tools/golangci-lint/bin/golangci-lint

CONCURRENT = ./exec/... ./internal/keyed/... ./internal/engine/... ./internal/format ./internal/connector/... \
	./internal/console/... ./internal/eval/... ./internal/sqltest/...

.PHONY: build test lint race integration bench bench-table

build:
	go build -o bin/streamsql ./cmd/streamsql

test:
	go test ./...

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run
	go vet ./...

race:
	go test -race $(CONCURRENT)

# The built command must give DuckDB's rows, and must work with a table that does not fit its memory.
integration: build $(DUCKDB)
	go run ./bench -duckdb $(DUCKDB) -events 200000 -runs 1
	go run ./bench -table 4000000

bench: build $(DUCKDB)
	go run ./bench -duckdb $(DUCKDB)

bench-table: build
	go run ./bench -table 20000000

bin/tools/duckdb/bin/duckdb:
	micromamba create -y -q -p $(CURDIR)/bin/tools/duckdb -c conda-forge duckdb-cli

bin/tools/golangci-lint/bin/golangci-lint:
	micromamba create -y -q --no-deps -p $(CURDIR)/bin/tools/golangci-lint -c conda-forge golangci-lint=2.12.2
