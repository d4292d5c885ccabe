name: Android and ARM

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.93.1

jobs:
  android:
    # This image has an NDK, and names it in ANDROID_NDK_HOME.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - name: Install Rust
        run: >
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --target aarch64-linux-android,armv7-linux-androideabi,x86_64-linux-android
      - name: Build with the NDK, check and pack
        run: |
          : "${ANDROID_NDK_HOME:?the runner has no NDK}"
          cargo xtask android --gabor-only --abi arm64-v8a
          cargo xtask android
      - name: Test the Java API
        run: cargo test --profile unoptimised --package sparsid-jni -- --include-ignored --skip real_faces
      - uses: actions/upload-artifact@v4
        with:
          name: sparsid-android
          path: target/android
          if-no-files-found: error

  arm:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust, qemu and the cross linkers
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal \
            --target aarch64-unknown-linux-gnu,armv7-unknown-linux-gnueabihf
          sudo apt-get update
          sudo apt-get install -y qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
            gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
      - name: Test on 64-bit and 32-bit ARM
        run: cargo xtask test-arm
