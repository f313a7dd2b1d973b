// Builds each program in several ways with --emit-relocs, optimizes it, and compares what the host sees.
// Usage: node run.mjs TOOL [PATTERN]. CLANG and WASM_RUSTC name the compilers; Rust is skipped without the latter.
//
// Comments at the top of a program add flags (`exceptions:`, `link:`), `skip:` a build,
// or name text that optimized builds must lose (`gone:`).
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [tool, pattern = ""] = process.argv.slice(2);
const { CLANG = "clang", WASM_RUSTC } = process.env;
assert(tool, "usage: node run.mjs TOOL [PATTERN]");
const scratch = mkdtempSync(join(tmpdir(), "programs-"));
const [object, input, output] = [join(scratch, "input.o"), join(scratch, "input.wasm"), join(scratch, "output.wasm")];

/** @type {Record<string, string[]>} */
const CLANG_BUILDS = {
  O0: ["-O0"],
  O3: ["-O3"],
  LTO: ["-O3", "-flto"],
  PIC: ["-O2", "-fPIC"],
  SIMD: ["-O3", "-msimd128", "-mbulk-memory", "-mtail-call"],
};
/** @type {Record<string, string[]>} */
const RUST_BUILDS = { O0: [], O3: ["-Copt-level=3"], LTO: ["-Copt-level=3", "-Clto", "-Ccodegen-units=1"] };

/** @param {string} command @param {string[]} args */
const run = (command, args) => execFileSync(command, args, { encoding: "utf8", stdio: "pipe" });

/** @param {string} source @param {string} key */
const directives = (source, key) =>
  [...readFileSync(source, "utf8").matchAll(new RegExp(`^// ${key}: (.*)$`, "gm"))].map((match) => String(match[1]));

/** @param {string} source @param {string[]} flags */
function build(source, flags) {
  if (WASM_RUSTC && source.endsWith(".rs")) {
    const kind = ["--target=wasm32-unknown-unknown", "--edition=2024", "--crate-type=cdylib", "-Cstrip=debuginfo"];
    return run(WASM_RUSTC, [...kind, "-Clink-arg=--emit-relocs", ...flags, source, "-o", input]);
  }
  const clang = [...(source.endsWith(".cpp") ? ["--driver-mode=g++"] : []), "--target=wasm32-wasi"];
  const exceptions = directives(source, "exceptions")[0] ?? "-fno-exceptions";
  const language = source.endsWith(".cpp") ? ["-std=c++20", exceptions] : [];
  run(CLANG, [...clang, ...language, ...flags, "-c", source, "-o", object]);
  const link = ["-mexec-model=reactor", "-Wl,--emit-relocs,--strip-debug", ...directives(source, "link")];
  return run(CLANG, [...clang, ...link, object, "-o", input]);
}

/** Everything that the program shows the host. @param {string} file */
function transcript(file) {
  /** @type {(string | number)[]} */
  const shown = [];
  const bytes = () => Buffer.from(exports.memory.buffer);
  /** @type {Record<string, (value: number) => unknown>} */
  const host = {
    number: (value) => shown.push(value),
    text: (at) => shown.push(bytes().toString("utf8", at, bytes().indexOf(0, at))),
    bump: (at) => bytes().writeInt32LE(bytes().readInt32LE(at) + 100, at),
  };
  /** @type {Record<string, Function>} */
  const clock = { clock_time_get: (/** @type {number[]} */ ...args) => bytes().writeBigInt64LE(BigInt(shown.push("clock")), args[2]) && 0 };
  const wasi = new Proxy(clock, { get: (_, name) => clock[String(name)] ?? (() => assert.fail(`called ${String(name)}`)) });
  const module = new WebAssembly.Module(readFileSync(file));
  const exports = /** @type {any} */ (new WebAssembly.Instance(module, { host, wasi_snapshot_preview1: wasi }).exports);
  (exports._initialize ?? exports["wizer.initialize"])();
  for (const round of [0, 1, 2]) {
    exports.check(round);
    for (const at of [exports.shared_with_host?.(), exports.exported?.value]) if (at) host.bump?.(at);
  }
  return shown;
}

/** @param {string} source @param {string} name @param {string[]} flags */
function check(source, name, flags) {
  build(source, flags);
  const expected = transcript(input);
  assert(expected.length > 0, "the program shows nothing");
  // At -O3 all of start-up is baked, whether or not that pays.
  for (const options of [[], ["--no-preexec"], ["--replay-import", "host.number", "-O3"], ["-O3"]]) {
    const report = JSON.parse(run(tool ?? "", [input, "-o", output, "--json", ...options]));
    assert(report.memory.used_relocations, report.memory.ignored_relocations);
    assert.deepEqual(transcript(output), expected, `the behaviour differs with [${options}]`);
  }
  for (const text of name === "O0" ? [] : directives(source, "gone")) {
    assert(name === "LTO" || readFileSync(input).includes(text), `the compiler has already removed "${text}"`);
    assert(!readFileSync(output).includes(text), `"${text}" was not removed`);
  }
}

for (const file of readdirSync(import.meta.dirname).filter((file) => /\.(c|cpp|rs)$/.test(file))) {
  const builds = file.endsWith(".rs") ? (WASM_RUSTC ? RUST_BUILDS : {}) : CLANG_BUILDS;
  for (const [name, flags] of Object.entries(builds)) {
    if (!`${file} ${name}`.match(pattern) || directives(join(import.meta.dirname, file), "skip").includes(name)) continue;
    try {
      check(join(import.meta.dirname, file), name, flags);
      console.log(`ok ${file} ${name}`);
    } catch (error) {
      console.log(`FAILED ${file} ${name}: ${error}`);
      process.exitCode = 1;
    }
  }
}
rmSync(scratch, { recursive: true });
