# A tag such as v1.2.3 builds the tool for each platform, tries the packages there, and makes a GitHub release of them.
# It also publishes to npm and to PyPI if the repository variable PUBLISH is true and both trust this workflow.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, glibc: ".2.17" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, glibc: ".2.17" }
          - { runner: macos-15, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, rustflags: -Ctarget-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      GLIBC: ${{ matrix.glibc }}
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup update stable && rustup target add "$TARGET"
      - if: matrix.glibc
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: matrix.glibc
        run: pip install cargo-zigbuild ziglang
      - run: cargo ${{ matrix.glibc && 'zigbuild' || 'build' }} --locked --release -p wasm-preexec --target "$TARGET$GLIBC"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}${{ matrix.glibc }}
          path: target/${{ matrix.target }}/release/wasm-preexec${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: built
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: |
          pip install wheel
          builds=()
          for executable in built/*/*; do builds+=("$(basename "$(dirname "$executable")")=$executable"); done
          node packages/pack.mjs dist "${builds[@]}"
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/wasm-preexec-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: dist

  try:
    needs: pack
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, npm: linux-x64 }
          - { runner: ubuntu-24.04-arm, npm: linux-arm64 }
          - { runner: macos-15-intel, npm: darwin-x64 }
          - { runner: macos-15, npm: darwin-arm64 }
          - { runner: windows-2025, npm: win32-x64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Both packages optimize the example, to the same bytes
        run: |
          npm install --offline --no-save ./dist/wasm-preexec-[0-9]*.tgz ./dist/wasm-preexec-${{ matrix.npm }}-*.tgz
          pip install --no-index --find-links dist wasm-preexec
          npx --no wasm-preexec examples/units/units.wasm -o npm.wasm
          wasm-preexec examples/units/units.wasm -o pip.wasm
          cmp npm.wasm pip.wasm
          node examples/units/run.mjs npm.wasm 60 mph knot | grep 52.13

  release:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
      - run: |
          sha256sum -- * > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    if: vars.PUBLISH == 'true'
    needs: release
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Publish to npm, each package after those that it needs
        run: |
          for package in wasm-preexec-[a-z]*.tgz wasm-preexec-[0-9]*.tgz unplugin-*.tgz; do
            npm publish "./$package" --access public
          done
      - run: mkdir wheels && mv -- *.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
