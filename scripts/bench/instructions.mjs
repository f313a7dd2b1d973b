// How many machine instructions our output runs in Wasmtime, over how many wasm-opt's does at the same level. Unlike a
// time, the count is the same on a busy machine. Needs wasmtime and valgrind.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { BINARYEN_FEATURES, commandLine, compile, printHeader, printRow, run, scratch } from "../common.mjs";

const [tool, ...levels] = commandLine("TOOL [LEVEL...]");
const [input, output, compiled, counts] = ["in.wasm", "out.wasm", "out.cwasm", "counts"].map(scratch);

/** For the baseline processor, since valgrind lacks the newest extensions. */
function millionsOfInstructions() {
  const target = `${process.arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-gnu`;
  run("wasmtime", "compile", "--target", target, output, "-o", compiled);
  const wasmtime = ["wasmtime", "run", "--allow-precompiled", "--invoke", "run", compiled];
  run("valgrind", "--tool=cachegrind", "--cache-sim=no", `--cachegrind-out-file=${counts}`, ...wasmtime);
  return Number(readFileSync(counts, "utf8").match(/^summary: (\d+)/m)?.[1]) / 1e6;
}

printHeader("Program", "Level", "wasm-opt's, millions", "Ours, millions", "Ratio");
for (const source of ["numbers.c", "text.cpp"]) {
  compile(fileURLToPath(new URL(`workloads/${source}`, import.meta.url)), input, ["-O2"]);
  for (const level of levels.length ? levels : ["-Oz", "-O3"]) {
    run("wasm-opt", input, level, ...BINARYEN_FEATURES, "-o", output);
    const theirs = millionsOfInstructions();
    run(tool, input, level, "-o", output);
    const ours = millionsOfInstructions();
    printRow(source, `\`${level}\``, Math.round(theirs), Math.round(ours), (ours / theirs).toFixed(3));
  }
}
