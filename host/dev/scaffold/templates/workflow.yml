# Holds a change until the agent passes every check. No step asks a model or needs a key.
name: agentl

on: [push, pull_request]

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Build agentl
        env:
          AGENTL_GIT_URL: "@URL@"
          # To upgrade agentl, change this commit.
          AGENTL_COMMIT: "@COMMIT@"
        run: |
          git clone --quiet --no-checkout "$AGENTL_GIT_URL" "$RUNNER_TEMP/agentl"
          cd "$RUNNER_TEMP/agentl"
          git checkout --quiet --detach "$AGENTL_COMMIT"
          CGO_ENABLED=0 go build -o bin/agentl ./cmd/agentl
          echo "$PWD/bin" >> "$GITHUB_PATH"
      - run: agentl fmt --check
      - run: agentl check --strict --format github
      - run: agentl test
      - run: agentl verify
      - run: agentl mutate
