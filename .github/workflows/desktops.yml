# This workflow has passed actionlint, but has not yet run.
name: Linux, macOS and Windows

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: cargo run --release --locked -- demo
      - run: cargo test --release --locked
      - name: Take a wildcard in this system's own shell
        run: |
          cargo run --release -- train fixtures/faces --cropped -o team.sparsid
          cargo run --release -- identify team.sparsid fixtures/faces/person-1/*.pgm

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
      - name: Test the wheel
        shell: bash
        env:
          SCIPY_ARRAY_API: "1"
        run: |
          pip install "$(echo dist/*.whl)[test]"
          pytest
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist
          if-no-files-found: error
