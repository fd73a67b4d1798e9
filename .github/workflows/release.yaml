# Builds and tests every platform, and for a version's tag, drafts a release with the packages. It publishes to no registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    # Each processor builds its own, so that both get a profile.
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, processor: x86_64}
          - {runner: ubuntu-24.04-arm, processor: aarch64}
    runs-on: ${{ matrix.runner }}
    container:
      image: debian:bookworm
      options: --privileged # the tests make namespaces and chroots
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run
      - run: ./dev package --try ${{ matrix.processor }}
      - run: ./dev image
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.processor }}", path: "build/backstop[-_]*"}

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test
      - name: Install and test the formula
        run: |
          git archive --prefix backstop/ --output "build/backstop-$GITHUB_REF_NAME.tar.gz" HEAD
          formula() {
            sed "s|@HOMEPAGE@|$GITHUB_SERVER_URL/$GITHUB_REPOSITORY|; s|@URL@|$1/backstop-$GITHUB_REF_NAME.tar.gz|
                 s|@SHA256@|$(shasum -a 256 "build/backstop-$GITHUB_REF_NAME.tar.gz" | cut -d ' ' -f 1)|" packaging/homebrew/backstop.rb
          }
          brew tap-new --no-git local/backstop
          formula "file://$PWD/build" >"$(brew --repository local/backstop)/Formula/backstop.rb"
          brew install --build-from-source local/backstop/backstop
          brew test local/backstop/backstop
          formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" >build/backstop.rb
        if: github.ref_type == 'tag' # Homebrew takes the version from the file's name
      - uses: actions/upload-artifact@v4
        with: {name: macos, path: "build/backstop[-.]*"}

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {path: packages, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." packages/*
        env:
          GH_TOKEN: ${{ github.token }}
