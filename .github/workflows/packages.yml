name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
    paths: [packages/**, pyproject.toml, release.json, .github/workflows/packages.yml]

permissions:
  contents: read

env:
  # `tilewright release publishing on` sets this, on a release branch.
  PUBLISH: false

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    outputs:
      publish: ${{ env.PUBLISH }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make package ARGS="--output dist/packages"
      - run: sh tests/packages.sh dist/packages
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/packages

  publish:
    needs: build
    if: >-
      needs.build.outputs.publish == 'true' && startsWith(github.ref, 'refs/tags/v') &&
      !contains(github.ref, '-rc')
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      # For the package index's trusted publishing.
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "twine>=6.1" dist/ubuntu-24.04/*.whl
      - run: tilewright release publish dist/*
        env:
          GH_TOKEN: ${{ github.token }}
