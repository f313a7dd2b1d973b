// How long our output runs in Node, over how long wasm-opt's does at the same level.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import variant from "@jitl/quickjs-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant } from "quickjs-emscripten-core";
import {
  BINARYEN_FEATURES,
  commandLine,
  compile,
  instantiate,
  printHeader,
  printRow,
  run,
  scratch,
} from "../common.mjs";

const ROUNDS = 15;
const [tool, ...levels] = commandLine("TOOL [LEVEL...]");
const packaged = createRequire(import.meta.url).resolve;
/** @param {string} name */
const workload = (name) => fileURLToPath(new URL(`workloads/${name}`, import.meta.url));
/** @param {string} file */
const binary = (file) => Uint8Array.from(readFileSync(file)).buffer;

/** @typedef {{ input: string, load: (file: string) => Promise<() => unknown> }} Case */

/** @param {string} source @returns {Case} */
function compiled(source) {
  const input = scratch(`${source}.wasm`);
  compile(workload(source), input, ["-O2"]);
  return { input, load: async (file) => instantiate(file).run };
}

/** @type {Record<string, Case>} */
const CASES = {
  "C: sorting, hashing, formatting": compiled("numbers.c"),
  "C++: regex, streams, maps": compiled("text.cpp"),
  SQLite: {
    input: packaged("sql.js/dist/sql-wasm.wasm"),
    async load(file) {
      // The loader remembers its first module, so each needs a fresh copy of it.
      const require = createRequire(import.meta.url);
      delete require.cache[packaged("sql.js")];
      const { Database } = await /** @type {typeof import("sql.js")} */ (require("sql.js"))({
        wasmBinary: binary(file),
      });
      return () => {
        const database = new Database();
        const rows = database.exec(readFileSync(workload("queries.sql"), "utf8"));
        database.close();
        return JSON.stringify(rows);
      };
    },
  },
  QuickJS: {
    input: packaged("@jitl/quickjs-wasmfile-release-sync/wasm"),
    async load(file) {
      const engine = await newQuickJSWASMModuleFromVariant(
        newVariant(/** @type {any} */ (variant), { wasmBinary: binary(file) }),
      );
      const { script } = await import("./workloads/script.mjs");
      return () => engine.evalCode(`(${script})()`);
    },
  },
};

printHeader("Program", "Level", "wasm-opt's ms", "Our ms", "Ratio");
for (const [name, { input, load }] of Object.entries(CASES)) {
  for (const level of levels.length ? levels : ["-Oz", "-O3"]) {
    run("wasm-opt", input, level, ...BINARYEN_FEATURES, "-o", scratch("theirs.wasm"));
    run(tool, input, level, "-o", scratch("ours.wasm"));
    const programs = [await load(scratch("theirs.wasm")), await load(scratch("ours.wasm"))];
    // They take turns, so that both meet the same noise. The best round is one after V8 has optimized the hot code.
    const best = [Infinity, Infinity];
    for (let round = 0; round < ROUNDS; round++) {
      const results = programs.map((program, side) => {
        const started = performance.now();
        const result = program();
        best[side] = Math.min(best[side], performance.now() - started);
        return result;
      });
      if (results[0] !== results[1]) throw new Error(`${name} gives ${results[1]} in place of ${results[0]}`);
    }
    printRow(name, `\`${level}\``, ...best.map(Math.round), (best[1] / best[0]).toFixed(3));
  }
}
