// What the scripts share: running programs, measuring modules and printing tables.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";

const folder = mkdtempSync(join(tmpdir(), "wasm-preexec-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** A path that is removed when the script ends. @param {string} name */
export const scratch = (name) => join(folder, name);

/** The script's arguments, which have to be at least as many as `usage` names. @param {string} usage */
export function commandLine(usage) {
  const [, script, ...words] = process.argv;
  if (words.length >= usage.split(" ").filter((word) => !word.startsWith("[")).length) return words;
  console.error(`usage: node ${basename(script)} ${usage}`);
  process.exit(2);
}

/** Returns what the program prints, and throws if it fails. @param {string} program @param {string[]} words */
export function run(program, ...words) {
  const { status, error, stdout, stderr } = spawnSync(program, words, { encoding: "utf8", maxBuffer: 2 ** 29 });
  if (status !== 0)
    throw new Error(`${program} ${words.join(" ")}: ${error?.message ?? (stderr || stdout.slice(-2000))}`);
  return stdout;
}

/**
 * The least wall time and peak memory of some runs: up to five, while they take under two seconds. Needs GNU time.
 * @param {string} program @param {string[]} words
 */
export function timed(program, ...words) {
  const best = { seconds: Infinity, mebibytes: Infinity };
  for (let [runs, total] = [0, 0]; runs < 5 && total < 2; runs++) {
    const started = performance.now();
    run("time", "-f", "%M", "-o", scratch("usage"), program, ...words);
    const seconds = (performance.now() - started) / 1000;
    best.seconds = Math.min(best.seconds, seconds);
    best.mebibytes = Math.min(best.mebibytes, Number(readFileSync(scratch("usage"), "utf8")) / 1024);
    total += seconds;
  }
  return best;
}

/** Each section's id, its bytes, and the offset of its contents in the file. @param {Buffer} module */
export function* sections(module) {
  for (let start = 8; start < module.length; ) {
    let [at, length] = [start + 1, 0];
    do length += (module[at] & 127) * 128 ** (at - start - 1);
    while (module[at++] & 128);
    yield { id: module[start], bytes: module.subarray(start, at + length), contentsAt: at };
    start = at + length;
  }
}

/** Without custom sections, so that dropping names counts for no one. @param {string} file */
export function sizeOf(file) {
  const module = readFileSync(file);
  const kept = [...sections(module)].filter(({ id }) => id !== 0).map(({ bytes }) => bytes);
  const bytes = Buffer.concat([module.subarray(0, 8), ...kept]);
  return {
    raw: bytes.length,
    gzip: gzipSync(bytes, { level: 9 }).length,
    /** Takes about two seconds a megabyte. */
    brotli: () => brotliCompressSync(bytes).length,
  };
}

/** Binaryen has to be told what a module may use. `--all-features` would let it add what engines lack. */
export const BINARYEN_FEATURES =
  "bulk-memory exception-handling multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext simd tail-call threads"
    .split(" ")
    .map((feature) => `--enable-${feature}`);

/** @param {number[]} ratios */
export const geometricMean = (ratios) =>
  Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);

/** Prints a row of a Markdown table. @param {(string | number)[]} cells */
export const printRow = (...cells) =>
  console.log(`| ${cells.map((cell) => cell.toLocaleString("en-US")).join(" | ")} |`);

/** @param {string[]} titles */
export function printHeader(...titles) {
  printRow(...titles);
  printRow(...titles.map((_, column) => (column ? "---:" : "---")));
}

/**
 * Compiles C or C++ to a WASI reactor. It links in a step of its own, where no `-O` makes clang run wasm-opt.
 * @param {string} source @param {string} output @param {string[]} flags @param {string[]} linkFlags
 */
export function compile(source, output, flags, linkFlags = []) {
  const clang = source.endsWith(".c") ? "clang-19" : "clang++-19";
  run(clang, "--target=wasm32-wasi", "-fno-exceptions", ...flags, "-c", source, "-o", scratch("object.o"));
  run(clang, "--target=wasm32-wasi", "-mexec-model=reactor", ...linkFlags, scratch("object.o"), "-o", output);
}

/** Instantiates a module whose imports are not expected to matter, and runs its constructors. @param {string} file */
export function instantiate(file) {
  const wasi_snapshot_preview1 = new Proxy({}, { get: () => () => 0 });
  const instance = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file)), { wasi_snapshot_preview1 });
  const exports = /** @type {Record<string, (...values: number[]) => number>} */ (instance.exports);
  exports._initialize?.();
  return exports;
}
