SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

GOLANGCI_LINT := v2.16.0
GORELEASER := v2.11.2
GOVULNCHECK := v1.11.0

# The race detector needs cgo; a build for users doesn't.
checked := CGO_ENABLED=1 GOFLAGS="$$(go env GOFLAGS) -race"

# mawk, which is Debian's awk, holds back input from a pipe unless it is told not to.
awk := $(if $(shell command -v mawk),mawk -W interactive,awk)

.PHONY: build check compile prepare test lint shellcheck demo bench dist vuln fuzz clean

build:
	CGO_ENABLED=0 go build -buildvcs=auto -o bin/nodectl ./cmd/nodectl

# For the edit loop: it needs no root, and runs again only the tests of what changed.
check:
	go vet ./...
	go test -vet=off $(TESTFLAGS) $$(go list ./... | grep -v /smoke-test)

# go vet is left to lint, because with an empty cache it analyses every dependency.
test:
	smoke-test/packages.sh
	$(checked) go test -p 1 -count=1 -vet=off -timeout 70m -v=test2json $(TESTFLAGS) ./... 2>&1 | $(awk) -f smoke-test/summary.awk

compile:
	$(checked) go build ./...

# Fills the smoke tests' cache. This is optional: they fill it themselves, or wait while this runs.
prepare:
	$(checked) go run ./smoke-test/cmd/bed prepare

# The linter's cache is keyed by content but holds paths, so another checkout's would report that one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: bin/golangci-lint-$(GOLANGCI_LINT) shellcheck compile
	$(checked) go vet ./...
	$(checked) $< run

shellcheck:
	command -v shellcheck >/dev/null || smoke-test/packages.sh
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x

demo: build
	CGO_ENABLED=0 go run ./smoke-test/cmd/demo bin/nodectl examples/demo/cluster.yaml

bench: build
	CGO_ENABLED=0 go build -o bin/ ./smoke-test/cmd/bench ./smoke-test/cmd/floor
	bin/bench $(BENCHFLAGS)

dist: bin/goreleaser-$(GORELEASER)
	sed "s/goos: \[linux.*/goos: [$$(go env GOOS)]/; s/goarch: .*/goarch: [$$(go env GOARCH)]/" .goreleaser.yaml >bin/goreleaser.yaml
	$< release --snapshot --clean --config bin/goreleaser.yaml

vuln:
	go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK) ./...

fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),30s) "./$$(dirname $$file)"; \
	done

clean:
	rm -rf bin dist

# The linter reads only code for the Go that built it, so it is built here.
bin/golangci-lint-$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv bin/golangci-lint $@

# conda-forge's build saves many minutes of compiling.
bin/goreleaser-$(GORELEASER):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p $(CURDIR)/$@.env --override-channels -c conda-forge goreleaser=$(GORELEASER:v%=%)
	ln -sf $(@F).env/bin/goreleaser $@
else
	GOBIN=$(CURDIR)/bin go install github.com/goreleaser/goreleaser/v2@$(GORELEASER)
	mv bin/goreleaser $@
endif
