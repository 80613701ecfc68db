# Holds a change until the agent passes every check. No step asks a model or needs a key.
#
# agentl is not in any registry. Put the linux-amd64 archive that its `make dist` builds where this job can
# download it, and set the repository variables AGENTL_URL and AGENTL_SHA256.
name: agentl

on: [push, pull_request]

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install agentl
        env:
          AGENTL_URL: ${{ vars.AGENTL_URL }}
          AGENTL_SHA256: ${{ vars.AGENTL_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/agentl" && cd "$RUNNER_TEMP/agentl"
          curl -fsSL -o agentl.tar.gz "${AGENTL_URL:?set this repository variable}"
          echo "${AGENTL_SHA256:?set this repository variable}  agentl.tar.gz" | sha256sum --check
          tar -xzf agentl.tar.gz --strip-components 1
          pwd >> "$GITHUB_PATH"
      - run: agentl fmt --check
      - run: agentl check --strict --format github
      - run: agentl test
      - run: agentl verify
      - run: agentl mutate
