// Builds each of testsuite/programs in several ways with --emit-relocs, optimizes it, and compares what the host sees.
// Needs clang-19 and wasi-libc. WASM_RUSTC names a rustc with the WebAssembly target; without it, Rust is skipped.
//
// Comments at the top of a program add flags (`exceptions:`, `link:`, `option:`), `skip:` a build, or name a text that
// has to be `gone:` from optimized ones.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { commandLine, run, scratch } from "../common.mjs";

const [tool, pattern = ""] = commandLine("TOOL [PATTERN]");
const folder = join(import.meta.dirname, "../../testsuite/programs");
const [object, input, output] = ["input.o", "input.wasm", "output.wasm"].map(scratch);
const rustc = process.env.WASM_RUSTC;

const CLANG_BUILDS = {
  O0: ["-O0"],
  O3: ["-O3"],
  LTO: ["-O3", "-flto"],
  PIC: ["-O2", "-fPIC"],
  SIMD: ["-O3", "-msimd128", "-mbulk-memory", "-mtail-call"],
};
const RUST_BUILDS = {
  O0: [],
  O1: ["-Copt-level=1"],
  O3: ["-Copt-level=3"],
  Oz: ["-Copt-level=z"],
  LTO: ["-Copt-level=3", "-Clto", "-Ccodegen-units=1"],
};
// The last bakes all that it can, whether or not that pays.
const OPTIONS = [[], ["--no-preexec"], ["-O3", "--replay-import", "host.number"], ["-O3"]];

/** @param {string} source @param {string} key */
const directives = (source, key) =>
  [...readFileSync(source, "utf8").matchAll(new RegExp(`^// ${key}: (.*)$`, "gm"))].map((match) => match[1]);

/** @param {string} source @param {string[]} flags */
function build(source, flags) {
  if (rustc && source.endsWith(".rs")) {
    const kind = ["--target=wasm32-unknown-unknown", "--edition=2024", "--crate-type=cdylib", "-Cstrip=debuginfo"];
    return run(rustc, ...kind, "-Clink-arg=--emit-relocs", ...flags, source, "-o", input);
  }
  const exceptions = directives(source, "exceptions")[0] ?? "-fno-exceptions";
  const [clang, ...language] = source.endsWith(".c") ? ["clang-19"] : ["clang++-19", "-std=c++20", exceptions];
  run(clang, "--target=wasm32-wasi", ...language, ...flags, "-c", source, "-o", object);
  const link = ["-mexec-model=reactor", "-Wl,--emit-relocs,--strip-debug", ...directives(source, "link")];
  return run(clang, "--target=wasm32-wasi", ...link, object, "-o", input);
}

/** Everything that the program shows the host. @param {string} file */
function transcript(file) {
  /** @type {(string | number)[]} */
  const shown = [];
  const bytes = () => Buffer.from(exports.memory.buffer);
  /** @type {Record<string, (...values: number[]) => unknown>} */
  const host = {
    number: (value) => shown.push(value),
    text: (at) => shown.push(bytes().toString("utf8", at, bytes().indexOf(0, at))),
    bump: (at) => bytes().writeInt32LE(bytes().readInt32LE(at) + 100, at),
    clock_time_get: (_clock, _precision, at) => void bytes().writeBigInt64LE(BigInt(shown.push("clock")), at),
  };
  const wasi = new Proxy(host, { get: (_, name) => host[String(name)] ?? (() => assert.fail(String(name))) });
  const module = new WebAssembly.Module(readFileSync(file));
  const exports = /** @type {any} */ (new WebAssembly.Instance(module, { host, wasi_snapshot_preview1: wasi }).exports);
  (exports._initialize ?? exports["wizer.initialize"])();
  for (const round of [0, 1, 2]) {
    try {
      exports.check(round);
    } catch (error) {
      // Any other trap is a fault, of the program or of the optimizer.
      if (!String(error).endsWith("unreachable")) throw error;
      shown.push("trap");
    }
    for (const at of [exports.shared_with_host?.(), exports.exported?.value]) if (at) host.bump(at);
  }
  return shown;
}

/** @param {string} source @param {string} name @param {string[]} flags */
function check(source, name, flags) {
  build(source, flags);
  const expected = transcript(input);
  assert(expected.length > 0, "the program shows nothing");
  for (const options of OPTIONS.map((options) => [...options, ...directives(source, "option")])) {
    const { memory } = JSON.parse(run(tool, input, "-o", output, "--json", ...options));
    assert(memory.used_relocations, memory.ignored_relocations);
    assert.deepEqual(transcript(output), expected, `the behaviour differs with [${options}]`);
  }
  for (const text of name === "O0" ? [] : directives(source, "gone")) {
    assert(name === "LTO" || readFileSync(input).includes(text), `the compiler has already removed "${text}"`);
    assert(!readFileSync(output).includes(text), `"${text}" was not removed`);
  }
}

for (const file of readdirSync(folder).filter((file) => /\.(c|cpp|rs)$/.test(file))) {
  const source = join(folder, file);
  for (const [name, flags] of Object.entries(file.endsWith(".rs") ? (rustc ? RUST_BUILDS : {}) : CLANG_BUILDS)) {
    if (!`${file} ${name}`.match(pattern) || directives(source, "skip").includes(name)) continue;
    try {
      check(source, name, flags);
      console.log(`ok ${file} ${name}`);
    } catch (error) {
      console.log(`FAILED ${file} ${name}: ${error}`);
      process.exitCode = 1;
    }
  }
}
