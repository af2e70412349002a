SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

GOLANGCI_LINT := v2.12.2
GORELEASER := v2.11.2
GOVULNCHECK := v1.10.0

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

# $(call tool,NAME,VERSION,PACKAGE) takes conda-forge's build where micromamba is installed, which saves minutes of compiling.
ifneq ($(shell command -v micromamba),)
tool = micromamba create -q -y -p $(CURDIR)/$@.env --override-channels -c conda-forge $1=$(2:v%=%) && ln -sf $(@F).env/bin/$1 $@
else
tool = GOBIN=$(CURDIR)/bin go install $3@$2 && mv bin/$1 $@
endif

bin/golangci-lint-$(GOLANGCI_LINT):
	$(call tool,golangci-lint,$(GOLANGCI_LINT),github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

bin/goreleaser-$(GORELEASER):
	$(call tool,goreleaser,$(GORELEASER),github.com/goreleaser/goreleaser/v2)
