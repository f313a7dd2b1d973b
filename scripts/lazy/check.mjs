// Builds a program with lazy statics, optimizes it, and compares what a host sees before and after.
//
// Every exported function takes a number and gives one. Each is called first once, and then all in a seeded order.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { compile, run, scratch } from "../common.mjs";

/** @typedef {{ name: string, baked: boolean, stop: { reason: string } | null }} LazyStatic */

export const rustc = process.env.WASM_RUSTC;
export const input = scratch("input.wasm");
const output = scratch("output.wasm");

const LTO = ["-Clto", "-Ccodegen-units=1", "-Cpanic=abort"];
/** @type {Record<string, Record<string, string[]>>} */
export const BUILDS = {
  rs: { O0: [], O3: ["-Copt-level=3"], Os: ["-Copt-level=s", ...LTO], Oz: ["-Copt-level=z", ...LTO] },
  cpp: { O0: ["-O0"], O2: ["-O2"], Oz: ["-Oz"], LTO: ["-O3", "-flto", "-mbulk-memory", "-msimd128"] },
};

/** Numbers below a limit, the same for the same seed. @param {number} seed */
export function random(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (/** @type {number} */ limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
}

/** @param {string} source @param {string[]} flags @param {string[]} linkFlags */
export function build(source, flags, linkFlags = []) {
  if (!source.endsWith(".rs")) {
    compile(source, input, ["-std=c++20", "-w", ...flags], ["-Wl,--emit-relocs,--strip-debug", ...linkFlags]);
    return;
  }
  const kind = ["--target=wasm32-unknown-unknown", "--edition=2021", "--crate-type=cdylib", "--crate-name=app"];
  const link = ["-Cstrip=debuginfo", "-Clink-arg=--emit-relocs"];
  run(String(rustc), ...kind, "-Awarnings", ...link, ...flags, source, "-o", input);
}

/** What one host sees. Where the module imports its memory, two instances share that. */
function session(/** @type {WebAssembly.Module} */ module, /** @type {[string, number][]} */ calls) {
  /** @type {string[]} */
  const shown = [];
  const host = { log: (/** @type {number} */ value) => shown.push(`log ${value}`) };
  const isShared = WebAssembly.Module.imports(module).some(({ kind }) => kind === "memory");
  const env = isShared ? { memory: new WebAssembly.Memory({ initial: 4, maximum: 4, shared: true }) } : {};
  const wasi_snapshot_preview1 = new Proxy({}, { get: () => () => 0 });
  const instances = (isShared ? [0, 1] : [0]).map((thread) => {
    const imports = /** @type {WebAssembly.Imports} */ ({ host, env, wasi_snapshot_preview1 });
    const exports = /** @type {Record<string, Function>} */ (new WebAssembly.Instance(module, imports).exports);
    (thread === 0 ? exports._initialize : exports._enter_thread)?.();
    return exports;
  });
  calls.forEach(([name, argument], index) => {
    try {
      shown.push(`${name}(${argument}) = ${instances[index % instances.length][name](argument)}`);
    } catch (error) {
      assert(error instanceof WebAssembly.RuntimeError, String(error));
      shown.push(`${name}(${argument}) traps`);
    }
  });
  return shown;
}

/** @param {string} file */
function transcripts(file) {
  const module = new WebAssembly.Module(readFileSync(file));
  const exports = WebAssembly.Module.exports(module).filter(({ kind, name }) => kind === "function" && name[0] !== "_");
  const names = exports.map(({ name }) => name).sort();
  assert(names.length > 0, "the program exports nothing");
  return names.map((first, seed) => {
    const below = random(seed);
    const rest = Array.from({ length: 3 * names.length }, () => names[below(names.length)]);
    return session(
      module,
      [first, ...rest].map((name) => [name, below(8)]),
    );
  });
}

/**
 * Throws if an output of `input` behaves differently. Returns the statics of the last, which bakes all that saves time.
 * @param {string} tool @returns {LazyStatic[]}
 */
export function check(tool) {
  const expected = transcripts(input);
  let statics = [];
  for (const options of [[], ["-O3"]]) {
    statics = JSON.parse(run(tool, input, "-o", output, "--json", ...options)).preexec.lazy_statics;
    assert.deepEqual(transcripts(output), expected, `the behaviour differs with [${options}]`);
  }
  return statics;
}
