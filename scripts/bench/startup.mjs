// Milliseconds from instantiation to the first answer in Node, for the input, Wizer's output and ours at -O3.
//
// A case is a folder with module.wasm, a driver.mjs that runs the module named by its argument and prints answers, and
// a case.json. There `group` has to be "init", `ctors` lists the entries, and `args` and `wizer` hold each tool's flags.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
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

printHeader("Case", "Input", "Wizer", "wasm-preexec");
for (const folder of folders) {
  /** @type {Case} */
  const spec = JSON.parse(readFileSync(join(folder, "case.json"), "utf8"));
  if (spec.group !== "init") continue;
  const [input, ours] = [join(folder, "module.wasm"), scratch("ours.wasm")];
  run(tool, input, "-O3", "-o", ours, ...spec.args);
  const expected = drive(folder, input).transcript;
  /** @param {string | undefined} module */
  const ifItWorks = (module) =>
    module && expected && drive(folder, module).transcript === expected ? module : undefined;
  if (!ifItWorks(ours)) throw new Error(`${folder}: the output does not behave as the input does`);

  // The modules take turns, so that a busy moment slows them all.
  const modules = [input, ifItWorks(wizer(input, spec)), ours];
  const rounds = Array.from({ length: ROUNDS }, () => modules.map((it) => (it ? drive(folder, it).milliseconds : NaN)));
  const least = modules.map((_, column) => Math.min(...rounds.map((round) => round[column])));
  printRow(basename(folder), ...least.map((time) => (Number.isNaN(time) ? "refuses" : time.toFixed(2))));
}
