LINT_VERSION := v2.16.0
LINT := $(CURDIR)/.bin/golangci-lint-$(LINT_VERSION)

.PHONY: run test lint bench ci

run:
	go run ./examples/research "How is the cost of a run counted?"

test:
	go test ./...

lint: $(LINT)
	go vet ./... && $(LINT) run ./...
	cd bench && go vet ./... && $(LINT) run ./...

bench:
	cd bench && go run .

ci:
	.ci/run

$(LINT):
	GOBIN=$(CURDIR)/.bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .bin/golangci-lint $@
