// Milliseconds from instantiation to the first answer in Node, for the input, Wizer's output and ours at -O3.
//
// A case is a folder with module.wasm, a driver.mjs that runs the module named by its argument and prints answers, and
// a case.json. There `group` has to be "init", `ctors` lists the entries, and `args` and `wizer` hold each tool's flags.
// A relocs.wasm beside them is the same link with --emit-relocs.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { commandLine, printHeader, printRow, run, scratch } from "../common.mjs";

/** @typedef {{ group: string, ctors: string[], args: string[], wizer?: string[] }} Case */

const ROUNDS = 15;
const STOPWATCH = new URL("stopwatch.mjs", import.meta.url).href;
const [tool, ...folders] = commandLine("TOOL CASE...");

/** One run in a new process, so that no code is warm. @param {string} folder @param {string} module */
function drive(folder, module) {
  const words = ["--import", STOPWATCH, join(folder, "driver.mjs"), module];
  const { status, output } = spawnSync(process.execPath, words, { stdio: ["ignore", "pipe", "ignore", "pipe"] });
  return { transcript: status === 0 ? String(output[1]) : undefined, milliseconds: Number(String(output[3])) };
}

/** Wizer removes the entries that it ran, so a command would lose its `_start`. @param {string} input @param {Case} spec */
function wizer(input, { ctors, wizer = [] }) {
  const [entry, output] = [ctors.at(-1) ?? "_start", scratch("wizer.wasm")];
  const words = [input, "-o", output, "--allow-wasi", "--init-func", entry, ...wizer];
  if (entry === "_start") return undefined;
  const { error, status } = spawnSync("wizer", words, { stdio: "ignore" });
  if (error) throw error;
  return status === 0 ? output : undefined;
}

/** @param {string} input @param {Case} spec */
function ours(input, { args }) {
  const output = scratch(basename(input));
  run(tool, input, "-O3", "-o", output, ...args);
  return output;
}

printHeader("Case", "Input", "Wizer", "wasm-preexec", "With relocations");
for (const folder of folders) {
  /** @type {Case} */
  const spec = JSON.parse(readFileSync(join(folder, "case.json"), "utf8"));
  if (spec.group !== "init") continue;
  const [input, linked] = [join(folder, "module.wasm"), join(folder, "relocs.wasm")];
  const expected = drive(folder, input).transcript;
  /** @param {string | undefined} module */
  const works = (module) => module && expected && drive(folder, module).transcript === expected;
  const [theirs, outputs] = [wizer(input, spec), [input, linked].filter(existsSync).map((it) => ours(it, spec))];
  if (!outputs.every(works)) throw new Error(`${folder}: the output does not behave as the input does`);

  // The modules take turns, so that a busy moment slows them all.
  const modules = [input, works(theirs) ? theirs : undefined, outputs[0], outputs[1]];
  const round = () => modules.map((module) => (module ? drive(folder, module).milliseconds : NaN));
  const rounds = Array.from({ length: ROUNDS }, round);
  const least = modules.map((_, column) => Math.min(...rounds.map((times) => times[column])));
  printRow(basename(folder), ...least.map((time) => (Number.isNaN(time) ? "-" : time.toFixed(2))));
}
