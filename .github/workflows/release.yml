# A tag publishes a release. A run by hand only leaves the archives on the run's page.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runner, since the binary needs a glibc as new as its builder's. It retires in April 2027.
          - { platform: linux-x86_64, runner: ubuntu-22.04, binary: alive }
          - { platform: macos-arm64, runner: macos-15, binary: alive }
          - { platform: windows-x86_64, runner: windows-2025, binary: alive.exe }
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      BINARY: target/release/${{ matrix.binary }}
      PACKAGE: alive-${{ matrix.platform }}
    steps:
      # Templates and scripts are compiled into the binary, and must be the same on Windows.
      - name: Keep line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Build
        run: cargo build --release --locked --workspace
      - name: Run the demo
        run: |
          mkdir "$RUNNER_TEMP/demo"
          "$BINARY" --root "$RUNNER_TEMP/demo" demo
      - name: Pack
        run: |
          mkdir dist "$PACKAGE"
          cp "$BINARY" README.md "$PACKAGE"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          else
            tar -czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.PACKAGE }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    # The platforms that passed are published even if another failed.
    if: ${{ !cancelled() && github.event_name == 'push' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: alive-*
          path: dist
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          if ! compgen -G 'dist/alive-*' >/dev/null; then
            echo "::error::No platform passed, so there is nothing to publish."
            exit 1
          fi
          cd dist
          sha256sum alive-* >SHA256SUMS
          # The release exists already when a failed platform is run again.
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" ./* --clobber
          else
            gh release create "$GITHUB_REF_NAME" ./* --verify-tag --generate-notes
          fi
