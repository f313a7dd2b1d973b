// Builds the programs in testsuite/debug with debug information and optimizes them. The DWARF has to verify, and each
// trap has to resolve to its source line through the DWARF and through a source map. Needs clang-19, wasi-libc, LLVM's
// tools, and a rustc with the wasm32-unknown-unknown target, which $WASM_RUSTC may name.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { fileURLToPath } from "node:url";
import { commandLine, compile, instantiate, run, scratch, sections } from "./common.mjs";

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const [tool] = commandLine("TOOL");
const [input, output, uninlined] = ["in.wasm", "out.wasm", "uninlined.wasm"].map(scratch);
const [inputMap, outputMap] = ["in.map", "out.map"].map(scratch);
const [c, rust] = ["trap.c", "trap.rs"].map((name) =>
  fileURLToPath(new URL(`../testsuite/debug/${name}`, import.meta.url)),
);
Error.stackTraceLimit = 100;

/** @param {string} level */
const rustc = (level) =>
  run(process.env.WASM_RUSTC ?? "rustc", rust, "-g", `-Copt-level=${level}`, "-o", input, ...RUST_FLAGS);
const RUST_FLAGS = ["--edition=2024", "--target=wasm32-unknown-unknown", "--crate-type=cdylib"];

/** @type {[string, string, () => unknown][]} */
const BUILDS = [
  ["clang -O0", c, () => compile(c, input, ["-O0", "-g"])],
  ["clang -O2", c, () => compile(c, input, ["-O2", "-g"])],
  ["clang -O1 -gdwarf-5", c, () => compile(c, input, ["-O1", "-gdwarf-5"])],
  ["rustc, level 0", rust, () => rustc("0")],
  ["rustc, level 2", rust, () => rustc("2")],
];

/** The file offset that DWARF counts from. @param {string} file */
const codeStart = (file) => [...sections(readFileSync(file))].find(({ id }) => id === 10)?.contentsAt ?? 0;

/** The file offsets in the stack trace of `run(argument)`, innermost first. @param {string} file @param {number} argument */
function trace(file, argument) {
  try {
    instantiate(file).run(argument);
  } catch (error) {
    assert(error instanceof WebAssembly.RuntimeError);
    return [...(error.stack ?? "").matchAll(/wasm-function\[\d+]:(0x\w+)/g)].map((match) => Number(match[1]));
  }
  assert.fail(`run(${argument}) does not trap`);
}

/** Each frame's function and place, with those of inlined calls. @param {string} file @param {number[]} offsets */
function symbolize(file, offsets) {
  const addresses = offsets.map((offset) => String(offset - codeStart(file)));
  /** @type {{ Symbol: { FunctionName: string, FileName: string, Line: number }[] }[]} */
  const frames = JSON.parse(
    run("llvm-symbolizer-19", "--output-style=JSON", "--functions=short", `--obj=${file}`, ...addresses),
  );
  return frames.flatMap((frame) => frame.Symbol.map((it) => `${it.FunctionName} at ${it.FileName}:${it.Line}`));
}

/** @param {number} value @returns {string} */
const vlq = (value, bits = Math.abs(value) * 2 + Number(value < 0)) =>
  bits < 32 ? BASE64[bits] : BASE64[32 + (bits % 32)] + vlq(0, bits >>> 5);

/** A map of lines alone, made from the DWARF as Emscripten makes its own. @param {string} file */
function sourceMapOf(file) {
  const start = codeStart(file);
  const rows = [...run("llvm-dwarfdump-19", "--debug-line", file).matchAll(/^(0x\w{16}) +(\d+) (?!.*end_sequence)/gm)];
  const lines = new Map(rows.map(([, address, line]) => [start + Number(address), Number(line)]));
  const segments = [...lines].filter(([offset]) => offset < 2 ** 31).sort(([a], [b]) => a - b);
  const mappings = segments.map(([offset, line], index) => {
    const [lastOffset, lastLine] = segments[index - 1] ?? [0, 0];
    return [offset - lastOffset, 0, line - lastLine, 0].map((step) => vlq(step)).join("");
  });
  return JSON.stringify({ version: 3, sources: ["any"], names: [], mappings: mappings.join(",") });
}

/** @param {string} file @param {number} offset */
function mappedLine(file, offset) {
  const entry = new SourceMap(JSON.parse(readFileSync(file, "utf8"))).findEntry(0, offset);
  return "originalLine" in entry ? entry.originalLine : undefined;
}

for (const [name, source, build] of BUILDS) {
  build();
  writeFileSync(inputMap, sourceMapOf(input));
  run(tool, input, "-g", "-o", output, "--input-source-map", inputMap, "--output-source-map", outputMap);
  run(tool, input, "-g", "-o", uninlined, "--skip-pass", "inline");
  run("llvm-dwarfdump-19", "--verify", output);
  for (const trap of [0, 1, 2]) {
    const [before, after] = [input, output].map((file) => trace(file, trap));
    const [old, now] = [symbolize(input, before), symbolize(output, after)];
    assert.equal(now[0], old[0], `${name}, trap ${trap}`);
    assert.equal(
      mappedLine(outputMap, after[0]),
      Number(old[0].split(":").at(-1)),
      `${name}, trap ${trap}, source map`,
    );

    // Rust traps some calls below the marked line, and inlining may take that frame. A division's panic has to keep it.
    const line =
      readFileSync(source, "utf8")
        .split("\n")
        .findIndex((text) => text.endsWith(`// trap ${trap}`)) + 1;
    for (const frames of [symbolize(uninlined, trace(uninlined, trap)), ...(trap === 0 ? [now] : [])]) {
      assert(
        frames.some((frame) => frame.endsWith(`${source}:${line}`)),
        `${name}, trap ${trap}: the trace is ${frames}`,
      );
    }
    console.log(`${name}, trap ${trap}: ${now[0]}`);
  }
}

// LLVM 19's tools crash on a linked module that has both DWARF and relocations, so only this output is looked at.
compile(c, input, ["-O0", "-g"], ["-Wl,--emit-relocs"]);
run(tool, input, "-g", "-o", output);
run("llvm-dwarfdump-19", "--verify", output);
/** @param {string} variable */
const isLocated = (variable) => run("llvm-dwarfdump-19", `--name=${variable}`, output).includes("DW_AT_location");
assert.deepEqual(["squares", "offsets"].map(isLocated), [true, false], "only live data has a location");
