# Copy to .github/workflows/size.yml. Set the repository variable WASM_PREEXEC_GIT to the URL of wasm-preexec's
# repository, and WASM_PREEXEC_REV to a commit, so that sizes change only when your code does.
name: size
on: [push, pull_request]

permissions:
  contents: read

jobs:
  size:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - id: tool
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/wasm-preexec
          key: wasm-preexec-${{ runner.os }}-${{ vars.WASM_PREEXEC_REV }}
      - if: steps.tool.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$GIT" --rev "$REV" wasm-preexec
        env:
          GIT: ${{ vars.WASM_PREEXEC_GIT }}
          REV: ${{ vars.WASM_PREEXEC_REV }}

      - name: Build
        run: |
          rustup target add wasm32-unknown-unknown
          cargo build --release --target wasm32-unknown-unknown
          wasm-preexec target/wasm32-unknown-unknown/release/app.wasm -o app.wasm --symbol-map
          wasm-preexec size app.wasm --html -o size.html

      - uses: actions/upload-artifact@v4
        with:
          name: size
          path: size.html

      - name: Check the size
        run: wasm-preexec check app.wasm --baseline sizes.json --max-growth 1% --markdown >> "$GITHUB_STEP_SUMMARY"
