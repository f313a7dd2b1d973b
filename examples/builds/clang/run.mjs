import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const wasi = new WASI({ version: "preview1", args: process.argv.slice(1) });
const imports = /** @type {WebAssembly.Imports} */ (wasi.getImportObject());
wasi.start(new WebAssembly.Instance(new WebAssembly.Module(readFileSync("dist/app.wasm")), imports));
