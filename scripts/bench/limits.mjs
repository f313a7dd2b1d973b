// Modules at and past the limits of engines, under caps on time and memory. Each has to work or be refused.
import { statSync, writeFileSync } from "node:fs";
import { commandLine, printHeader, printRow, scratch, timed } from "../common.mjs";
import { SHAPES } from "./shapes.mjs";

const [CPU_SECONDS, MEMORY_BYTES] = [120, 12 * 2 ** 30];
const [tool, only = ""] = commandLine("TOOL [SHAPE]");
/** @type {[string, number][]} */
const CASES = [
  ["long functions", 96_000],
  ["functions", 999_000],
  ["functions", 1_000_001],
  ["call chain", 300_000],
  ["nested blocks", 100_000],
  ["nested ifs", 100_000],
  ["nested loops", 100_000],
  ["nested operands", 100_000],
  ["live locals", 49_000],
  ["switch cases", 65_000],
  ["data segments", 100_000],
  ["memory pages", 65_536],
];

printHeader("Shape", "Count", "Input B", "Seconds", "MiB", "Outcome");
for (const [name, count] of CASES.filter(([name]) => name.includes(only))) {
  const [input, output] = [scratch("input.wasm"), scratch("output.wasm")];
  writeFileSync(input, SHAPES[name](count));
  const capped = [`--data=${MEMORY_BYTES}`, `--cpu=${CPU_SECONDS}`, tool, input, "--quiet", "-o", output];
  try {
    const { seconds, mebibytes } = timed("prlimit", ...capped);
    printRow(
      name,
      count,
      statSync(input).size,
      seconds.toFixed(2),
      Math.round(mebibytes),
      `${statSync(output).size.toLocaleString("en-US")} B`,
    );
  } catch (error) {
    const refusal = String(error).match(/error: \S+: (?!internal)(.*)/)?.[1];
    printRow(name, count, statSync(input).size, "", "", refusal ? `refused: ${refusal}` : "FAILED");
    if (!refusal) process.exitCode = 1;
  }
}
