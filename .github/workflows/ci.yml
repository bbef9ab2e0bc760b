name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    # .ci/run installs Debian's packages, as root.
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl g++ git make
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install both Python versions
        run: |
          for version in "$(cat .python-version)" 3.15; do
            micromamba create --yes --quiet --prefix "/opt/python-$version" --channel conda-forge "python=$version"
            ln -sf "/opt/python-$version/bin/python$version" /usr/local/bin
          done
      - run: bash .ci/run
      # These three builds would take .ci/run past 30 minutes on two cores. LLVM lists the symbols of the build for macOS.
      - run: apt-get install --yes --no-install-recommends llvm-16 && make ONLY=thread sanitize sanitize-threads port-macos-arm64
