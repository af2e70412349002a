SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

GOLANGCI_LINT := v2.12.2
GORELEASER := v2.11.2
GOVULNCHECK := v1.10.0

# The race detector needs cgo; a build for users doesn't.
checked := CGO_ENABLED=1 GOFLAGS="$$(go env GOFLAGS) -race"

.PHONY: build compile prepare test lint demo bench dist vuln fuzz clean

build:
	CGO_ENABLED=0 go build -buildvcs=auto -o bin/nodectl ./cmd/nodectl

# Vetting is left to lint, since from a cold cache it analyses every dependency.
test:
	smoke-test/packages.sh
	@echo "With hosts, the smoke tests take over ten minutes and print nothing until they end."
	$(checked) go test -p 1 -count=1 -vet=off -timeout 40m -v $(TESTFLAGS) ./... 2>&1 | awk -f smoke-test/summary.awk

compile:
	$(checked) go build ./...

# The smoke tests fill their cache themselves if this hasn't, and wait for it if it is under way.
prepare:
	$(checked) go run ./smoke-test/cmd/bed prepare

# The linter's cache is keyed by content but holds paths, so another checkout's would report that one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: bin/golangci-lint-$(GOLANGCI_LINT) compile
	$(checked) go vet ./...
	$(checked) $< run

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
