// Finds the executable, which comes in a package of its own for each platform.
import { createRequire } from "node:module";

export function binaryPath() {
  if (process.env.WASM_PREEXEC_BINARY) return process.env.WASM_PREEXEC_BINARY;
  const holder = `@wasm-preexec/${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(
      `${holder}/wasm-preexec${process.platform === "win32" ? ".exe" : ""}`,
    );
  } catch (cause) {
    throw new Error(
      `${holder} is not installed. Install it beside wasm-preexec, without --omit=optional. ` +
        "If this platform has none, build the tool with Cargo and set WASM_PREEXEC_BINARY to its path.",
      { cause },
    );
  }
}
