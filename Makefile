export CGO_ENABLED := 0

.PHONY: build test race lint demo cluster bench dist clean

## build: compile bin/davit
build:
	go build -o bin/ ./cmd/davit

## test: run every test; ARGS goes to "go test", as in ARGS='-run Prune ./cmd/...'
test:
	go run ./internal/dev/testrun $(or $(ARGS),./...)

# The end-to-end tests in which davit does most at once.
concurrent := ^Test(Lock|Faults(OnEvery|Object)|AWriterWho|AGroup|ApplyConcurrency|WaitingWatches|HooksRunWhen|EveryRoute|AnInterrupted|ALastingOutage)

## race: run the tests of concurrent code under the race detector, which needs a C compiler
race:
	CGO_ENABLED=1 go test -race ./engine/internal/... ./pipeline/... ./internal/redact/...
	DAVIT_TEST_RACE=1 go run ./internal/dev/testrun -run '$(concurrent)' ./internal/e2e

# The linter's cache holds findings by their absolute path, and so cannot be shared with another checkout.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

## lint: gofmt, go vet and golangci-lint
lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	linter=$$(go run ./internal/dev/tools/which golangci-lint) && "$$linter" run ./...

## demo: deploy, change and delete a small app on a throwaway local cluster
demo: build
	go run ./internal/dev/demo bin/davit

## cluster: run a local control plane until Ctrl-C
cluster:
	@go build -o bin/ ./internal/dev/cluster && exec bin/cluster $(ARGS)

## bench: time davit beside kubectl, Helm and kapp; ARGS=-h lists the options
bench: build
	go run ./internal/dev/bench -davit bin/davit $(ARGS)

## dist: build the release archives and their checksums in dist/
dist:
	go run ./internal/dev/dist $(ARGS)

clean:
	rm -rf bin dist
