name: Tests

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The check of public names needs the last release's tag.
          fetch-depth: 0
      - run: .ci/run

  cross-aarch64:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: sh tools/need_packages.sh make
      - run: make test-aarch64
