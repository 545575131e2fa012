# A tag such as v1.2.3 builds every package, installs each where it will run, and only then
# publishes. Started by hand, it does everything but publish.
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
  crate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: make test-release test-core test-install-core

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      # On Linux it builds for glibc and for musl, each in its own container.
      - uses: pypa/cibuildwheel@v3.3.0
        env:
          CIBW_BUILD: cp310-* cp311-* cp312-* cp313-* cp314-* cp314t-*
          CIBW_ARCHS: native
          # These have glibc 2.17, and auditwheel refuses a wheel that needs more.
          CIBW_MANYLINUX_X86_64_IMAGE: manylinux2014
          CIBW_MANYLINUX_AARCH64_IMAGE: manylinux2014
          CIBW_BEFORE_ALL_LINUX: curl -fsS https://sh.rustup.rs | sh -s -- -y --profile minimal
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_ENVIRONMENT_MACOS: MACOSX_DEPLOYMENT_TARGET=11.0
          CIBW_TEST_ENVIRONMENT: PYTHONUTF8=1
          CIBW_TEST_GROUPS: test
          CIBW_TEST_COMMAND: pytest -q {project}/python/tests/test_conformance.py && caudao --version
      - uses: actions/upload-artifact@v5
        with: { name: "python-${{ matrix.os }}", path: wheelhouse/*.whl, if-no-files-found: error }

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run maturin sdist -o dist
      - run: python/tests/install.sh python3 "$PWD"/dist/*.tar.gz
      - uses: actions/upload-artifact@v5
        with: { name: python-sdist, path: dist/*.tar.gz, if-no-files-found: error }

  npm:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x64-gnu }
          - { os: ubuntu-24.04, platform: linux-x64-musl, image: "node:22-alpine" }
          - { os: ubuntu-24.04-arm, platform: linux-arm64-gnu }
          - { os: ubuntu-24.04-arm, platform: linux-arm64-musl, image: "node:22-alpine" }
          - { os: macos-15, platform: darwin-arm64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: windows-2025, platform: win32-x64 }
          - { os: windows-11-arm, platform: win32-arm64 }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v6
        with: { node-version: 22 }
      # A trusted publisher's package must name its repository.
      - run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - if: ${{ !matrix.image }}
        run: .github/npm-package.sh "$PLATFORM"
      # Actions cannot run inside Alpine on Arm, so the container is for this step alone.
      - if: ${{ matrix.image }}
        run: docker run --rm -v "$PWD:/src" -w /src "$IMAGE" .github/npm-package.sh "$PLATFORM"
      - uses: actions/upload-artifact@v5
        with:
          name: npm-${{ matrix.platform }}
          # Every platform makes the same main package, so one copy is kept.
          path: |
            dist/caudao-${{ matrix.platform }}-*.tgz
            ${{ matrix.platform == 'linux-x64-gnu' && 'dist/caudao-[0-9]*.tgz' || '' }}
          if-no-files-found: error

  c:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: make test-install-c test-install-cpp
      - uses: actions/upload-artifact@v5
        with: { name: "file-c-${{ matrix.os }}", path: dist/*.tar.gz, if-no-files-found: error }

  # The JAR's job builds the library for Linux x86-64 itself.
  jvm-libraries:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os != 'Windows'
        run: make dist-kotlin
      - if: runner.os == 'Windows'
        env:
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          cargo build --locked --release -p caudao-ffi
          install -D -t ffi/kotlin/target/native/win32-x86-64 target/release/caudao_ffi.dll
      - uses: actions/upload-artifact@v5
        with: { name: "jvm-${{ matrix.os }}", path: ffi/kotlin/target/native, if-no-files-found: error }

  jar-and-aar:
    needs: jvm-libraries
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: 17 }
      - uses: actions/download-artifact@v6
        with: { pattern: jvm-*, merge-multiple: true, path: ffi/kotlin/target/native }
      - run: rustup target add aarch64-linux-android armv7-linux-androideabi x86_64-linux-android
      # The runner has an NDK, and sets ANDROID_NDK_HOME.
      - run: make aar test-install-spring
      - uses: actions/upload-artifact@v5
        with: { name: file-kotlin, path: dist, if-no-files-found: error }

  jar-installs:
    needs: jar-and-aar
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: 17 }
      - uses: actions/download-artifact@v6
        with: { name: file-kotlin, path: dist }
      - run: ffi/kotlin/test-install.sh "$(sed -n 's/^version = "\(.*\)".*/\1/p' Cargo.toml)"

  xcframework:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - run: make test-install-swift xcframework
      - name: The package works with the XCFramework
        run: swift run CaudaoExample
      - run: ditto -c -k --keepParent dist/CaudaoFFI.xcframework CaudaoFFI.xcframework.zip
      - uses: actions/upload-artifact@v5
        with: { name: file-swift, path: CaudaoFFI.xcframework.zip, if-no-files-found: error }

  # A registry refuses a version twice, so each step skips what an earlier attempt has published.
  publish:
    if: github.event_name == 'push'
    needs: [crate, wheels, sdist, npm, c, jar-installs, xcframework]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      # Each registry trusts this workflow, so no token is stored.
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with: { pattern: python-*, merge-multiple: true, path: dist/python }
      - uses: actions/download-artifact@v6
        with: { pattern: npm-*, merge-multiple: true, path: dist/npm }
      - uses: actions/download-artifact@v6
        with: { pattern: file-*, merge-multiple: true, path: dist/files }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }

      - uses: rust-lang/crates-io-auth-action@v1
        id: crates
      - name: Publish the crate
        run: cargo info --registry crates-io "caudao@${GITHUB_REF_NAME#v}" || cargo publish --locked -p caudao
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.crates.outputs.token }}
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: dist/python, skip-existing: true }
      - name: Publish the binaries, and then the package that depends on them
        run: |
          for package in ./dist/npm/caudao-[a-z]*.tgz ./dist/npm/caudao-[0-9]*.tgz; do
            name=$(tar -xzOf "$package" package/package.json | jq -r '"\(.name)@\(.version)"')
            [ -n "$(npm view "$name" version || true)" ] || npm publish --access public "$package"
          done
      - name: Put the other files on the release
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md
          gh release upload "$GITHUB_REF_NAME" --clobber dist/files/*
        env:
          GH_TOKEN: ${{ github.token }}
