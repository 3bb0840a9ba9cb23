GOLANGCI_LINT := 2.12.2
LINTER        := bin/golangci-lint-$(GOLANGCI_LINT)/bin/golangci-lint
BUF           := v1.75.0
TOOLS         := $(CURDIR)/bin/tools
ENGINES       := testing/scripts/conda engines opentofu=1.11.5 terraform=1.15.5 terraform-provider-random
POSTGRES      := ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null || \
	testing/scripts/conda postgresql postgresql || testing/scripts/install initdb=postgresql
# Nobody packages Gitea's runner, so it is built from its source.
GITEA         := testing/scripts/conda gitea gitea=1.25.5 && \
	testing/scripts/go-install gitea-runner gitea.com/gitea/runner@v1.0.9-0.20260731160927-34bfa1915022

QEMU          := qemu-system-x86_64=qemu-system-x86 qemu-img=qemu-utils

# Only root can run the tests that need these. The names are Debian's.
SERVERS := lxd lxc=lxd-client dnsmasq=dnsmasq-base busybox=busybox-static xz=xz-utils openssl systemctl=systemd \
	ssh=openssh-client sudo pgrep=procps ip=iproute2 iptables nft=nftables /usr/lib/cni/bridge=containernetworking-plugins tinyproxy=tinyproxy-bin \
	ping=iputils-ping newuidmap=uidmap rsync git $(QEMU)
# Its package opens port 22, which only a machine that is thrown away should get unasked.
SERVERS += $(if $(CI),sshd=openssh-server)

# The binary names its commit if git can tell it, whatever GOFLAGS says.
STAMP := $(shell git rev-parse HEAD >/dev/null 2>&1 && echo -buildvcs=true)

.PHONY: build dist run test test-vm test-quick parts linter lint lint-darwin bench soak fuzz generate

build: ## Build one static binary, bin/croft, and in lib the light agent that it gives to machines.
	CGO_ENABLED=0 go build -trimpath $(STAMP) -ldflags=-s -o bin/croft ./cmd/croft
	CGO_ENABLED=0 go build -trimpath $(STAMP) -ldflags=-s -o lib/croft/$$(go env GOOS)-$$(go env GOARCH)/croft ./cmd/croft-agent

dist: ## Write the archives and the Debian packages to dist/, for PLATFORMS or else for all.
	packaging/dist dist $(PLATFORMS)

run: build ## Start three machines, with two containers in each.
	@testing/scripts/install runc bwrap=bubblewrap || true
	bin/croft up examples/fleet.yaml
	@echo; echo 'To have croft on your PATH: export PATH="$(CURDIR)/bin:$$PATH"'

test: parts ## Run every test, and name those that had to be skipped.
	@testing/scripts/test

test-vm: ## Test on Debian 13, in a virtual machine. It needs root, and takes minutes without KVM.
	@testing/scripts/install $(QEMU) mmdebstrap sfdisk=fdisk mke2fs=e2fsprogs \
		runc jq curl ip=iproute2 dnsmasq=dnsmasq-base busybox=busybox-static newuidmap=uidmap ssh=openssh-client
	@$(ENGINES) || true
	CGO_ENABLED=0 go test -vet=off -trimpath -count=1 -timeout=30m ./testing/e2e -run=TestOnARealHost -vm

# These suites run the real binary, or a whole controller. Any other test that needs a part skips itself.
SLOW_SUITES := testing/(e2e|guarantees|jobs|production|simulation)

# Most of its time goes to linking, which a lazier collector shortens.
test-quick: export GOGC = 400
test-quick: export CGO_ENABLED = 0
test-quick: ## Run the tests that need no root and no parts, in under a minute when warm.
	go test -short -vet=off -trimpath $$(go list ./... | grep -Ev '$(SLOW_SUITES)')

parts: ## Install what the tests run against, as far as this user can.
	@testing/scripts/install runc curl wget jq gcc bwrap=bubblewrap chromium || true
	@[ "$$(id -u)" != 0 ] || testing/scripts/install $(SERVERS) || true
	@[ "$$(uname -s)" != Linux ] || testing/scripts/conda runc runc=1.4.1 || true
	@$(ENGINES) || true
	@$(POSTGRES) || true
	@testing/scripts/unpack pgbouncer haproxy promtool=prometheus || true
	@testing/scripts/conda moto moto flask flask-cors || true
	@$(GITEA) || true

# Compiled as the binary is, so that the two share their work: the AWS SDK takes minutes.
lint: export CGO_ENABLED = 0
lint: export GOFLAGS += -trimpath
# The linter's cache names files by their whole path, so another checkout must not share it.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/golangci-lint-cache
lint: linter ## Check all code, tests too.
	go vet ./...
	$(LINTER) run

linter: $(LINTER)

lint-darwin: ## Check that it compiles for macOS, which takes minutes with a cold cache.
	CGO_ENABLED=0 GOOS=darwin go vet -trimpath ./cmd/...

bench: ## Print the benchmarks' ratios.
	@$(ENGINES) || true
	@$(POSTGRES) || true
	@testing/scripts/conda nomad nomad=1.11.3 || true
	@$(GITEA) || true
	CGO_ENABLED=0 go run -trimpath ./testing/bench $(FILTER)

soak: ## Run 10,000 seeds of the simulation, and 500 kills of the real binary.
	go test -count=1 -timeout=3h ./testing/simulation -seeds=10000
	go test -count=1 -timeout=3h ./testing/e2e -run=TestKillsLoseNothing -kills=500 -v

FUZZTIME ?= 30s
fuzz: ## Fuzz each parser for FUZZTIME.
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) "$$(dirname "$$file")"; done

generate: export CGO_ENABLED = 0
generate: export GOFLAGS += -trimpath
generate: ## Make api/croftv1 and the generated docs, and record what is new in the baselines.
	GOBIN=$(TOOLS) go install github.com/bufbuild/buf/cmd/buf@$(BUF)
	GOBIN=$(TOOLS) go install google.golang.org/protobuf/cmd/protoc-gen-go connectrpc.com/connect/cmd/protoc-gen-connect-go
	cd api && export PATH="$(TOOLS):$$PATH" && buf lint && buf generate
	go run ./cmd/croft schema >docs/fleet.schema.json
	go run ./cmd/internal/manual docs docs
	CROFT_RECORD=1 go test -count=1 -run=Keep ./testing/baseline ./cmd/internal/manual ./state ./environs/plugin

bin/golangci-lint-%/bin/golangci-lint:
	testing/scripts/conda golangci-lint-$* golangci-lint=$* || \
		GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*
