export CGO_ENABLED := 0
export PATH := $(CURDIR)/bin:$(CURDIR)/.ci/tools/node_modules/.bin:$(PATH)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# The tag leaves out the flag library's writer of man pages, whose tables would be filled at every start.
BUILD := go build -trimpath -tags urfave_cli_no_docs -ldflags '-s -w -X main.version=$(VERSION)'
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
FUZZTIME ?= 5m
MODEL ?= HuggingFaceTB/SmolLM2-1.7B-Instruct
export AGENTL_TEST_MODELS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentl-test-models

.PHONY: build test integration models local-model lint-python lint-typescript clients race lint fuzz bench dist

build:
	$(BUILD) -o bin/agentl ./cmd/agentl

test:
	go test ./...

# Needs the programs that .ci/run installs.
integration: .ci/tools/node_modules .ci/conformance/node_modules bin/node22 bin/geth bin/stripe-mock bin/promtool models clients
	go test -tags integration -timeout 40m ./...
	cd bench && go test ./...

# Installs real model servers and a small model. Needs micromamba, mamba or conda.
models:
	.ci/models/install "$(AGENTL_TEST_MODELS)"

# Installs the real MCP clients that those tests put in front of a guard.
clients: bin/python/openai bin/python/langchain .ci/clients/build/typescript_client.mjs

# Fetches MODEL from Hugging Face, and serves it until it is interrupted. Needs micromamba, mamba or conda.
local-model:
	@.ci/models/serve "$(AGENTL_TEST_MODELS)" "$(MODEL)"

lint-python: PYTHON_FILES = $(shell git ls-files '*.py')
lint-python: RUFF = "$(AGENTL_TEST_MODELS)/env/bin/ruff"
lint-python: MYPY = "$(AGENTL_TEST_MODELS)/env/bin/mypy" --strict --cache-dir /dev/null
lint-python: models bin/python/openai bin/python/langchain bin/python/agentdojo
	$(RUFF) check --no-cache $(PYTHON_FILES)
	$(RUFF) format --no-cache --check --line-length 140 $(PYTHON_FILES)
	$(MYPY) $(filter oracles/%,$(PYTHON_FILES))
	$(MYPY) --python-executable bin/python/openai/bin/python examples/assistant/clients/openai_client.py
	$(MYPY) --python-executable bin/python/langchain/bin/python examples/assistant/clients/langchain_client.py
	$(MYPY) --python-executable bin/python/agentdojo/bin/python --config-file bench/agentdojo/mypy.ini bench/agentdojo

# Building the client checks its types.
lint-typescript: .ci/clients/build/typescript_client.mjs
	cd .ci/clients && node_modules/.bin/biome ci --error-on-warnings build/typescript_client.mts

race:
	CGO_ENABLED=1 go test -race -timeout 40m ./...

lint: bin/golangci-lint
	@unformatted=$$(git ls-files '*.go' | xargs gofmt -l); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go test ./.ci/headers
	go run ./.ci/headers $$(git ls-files '*.go')
	go vet -tags integration ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...
	golangci-lint run --build-tags integration ./...
	cd bench && go vet ./... && golangci-lint run ./...

# go test fuzzes one target at a time.
fuzz:
	@git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|/[^/]*:func ([A-Za-z0-9_]+).*| \1|' | while read -r package target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "./$$package" || exit 1; \
	done

# SUITES names some suites; all run by default.
bench: bin/opa bench/langgraph/node_modules bench/supergateway/node_modules bin/python/agentdojo
	cd bench && go run . $(SUITES)

dist:
	rm -rf dist
	@for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=agentl-$(VERSION)-$$os-$$arch; echo "$$name"; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o "dist/$$name/" ./cmd/agentl && \
		git archive HEAD README.md CHANGELOG.md docs examples | tar -x -C "dist/$$name" && \
		tar -czf "dist/$$name.tar.gz" -C dist "$$name" && rm -r "dist/$$name" || exit 1; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

bin/golangci-lint:
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

bin/geth:
	GOBIN=$(CURDIR)/bin go install github.com/ethereum/go-ethereum/cmd/geth@v1.17.12

bin/stripe-mock:
	GOBIN=$(CURDIR)/bin go install github.com/stripe/stripe-mock@v0.208.0

# Debian's package is only unpacked, since installing it would start a server. From Debian 13 on, promtool has a package of its own.
bin/promtool:
	mkdir -p $@.unpacked
	cd $@.unpacked && { apt-get download promtool 2>/dev/null || apt-get download prometheus; } && dpkg-deb --extract *.deb .
	mv $@.unpacked/usr/bin/promtool $@
	rm -r $@.unpacked

# The MCP conformance suite needs a later Node than Debian has.
bin/node22:
	"$$(command -v micromamba || command -v mamba || echo conda)" create --quiet --yes --prefix $(CURDIR)/$@ \
		--override-channels --channel conda-forge nodejs=22

bin/opa:
	GOBIN=$(CURDIR)/bin go install github.com/open-policy-agent/opa@v1.22.4

bin/python/uv:
	python3 -m venv $@
	$@/bin/pip install --quiet uv==0.14.0

# Each Python program gets an environment of its own, since they need different versions of the MCP SDK.
bin/python/openai: .ci/clients/openai.txt
bin/python/langchain: .ci/clients/langchain.txt
bin/python/agentdojo: bench/agentdojo/requirements.txt
bin/python/openai bin/python/langchain bin/python/agentdojo: | bin/python/uv
	rm -rf $@
	bin/python/uv/bin/uv venv --quiet --python bin/python/uv/bin/python $@
	bin/python/uv/bin/uv pip install --quiet --python $@/bin/python --requirement $< || { rm -rf $@; exit 1; }

# The copy stands where Node and the compiler find the SDK.
.ci/clients/build/typescript_client.mjs: examples/assistant/clients/typescript_client.mts .ci/clients/node_modules
	mkdir -p $(@D)
	cp $< $(@D)
	cd .ci/clients && node_modules/.bin/tsc

%/node_modules: %/package-lock.json
	cd $* && npm ci
	touch $@
