# Copy to .github/workflows/size.yml. Put the owner of wasm-preexec's repository for OWNER, and a tag or a commit for
# REF, so that sizes change only when your code does.
name: size
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write # For the comment. Without it, as on a fork's pull request, the report is in the job summary.

jobs:
  size:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6

      - name: Install wasm-preexec
        uses: OWNER/wasm-preexec@REF
        with:
          check: false

      - name: Build
        run: |
          rustup target add wasm32-unknown-unknown
          cargo build --release --target wasm32-unknown-unknown
          wasm-preexec target/wasm32-unknown-unknown/release/app.wasm -o app.wasm --symbol-map
          wasm-preexec size app.wasm --html -o size.html

      - uses: actions/upload-artifact@v6
        with:
          name: size
          path: size.html

      - name: Check the size
        uses: OWNER/wasm-preexec@REF
        with:
          files: app.wasm
          baseline: sizes.json
          max-size: 300kB
          metric: brotli
