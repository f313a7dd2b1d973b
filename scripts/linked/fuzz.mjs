// Differential fuzzing of what the optimizer concludes from relocations. It compiles random C++, links it with
// --emit-relocs, and compares the results and import calls before and after. Needs clang-19 and wasi-libc.
import { copyFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commandLine, compile, run, scratch } from "../common.mjs";
import { Program } from "./generate.mjs";
import { transcript } from "./host.mjs";

const [tool, first, end] = commandLine("TOOL FIRST_SEED END_SEED");
const [source, input, output] = ["program.cpp", "input.wasm", "output.wasm"].map(scratch);

const FEATURES = [
  "-mno-bulk-memory",
  "-mbulk-memory",
  "-mbulk-memory -matomics",
  "-mbulk-memory -msimd128 -mtail-call",
  "-fPIC",
  "-flto -fvisibility=hidden -fwhole-program-vtables",
];

let [programs, same, failed] = [0, 0, 0];
for (let seed = Number(first); seed < Number(end); seed++) {
  const program = new Program(seed);
  writeFileSync(source, program.source());
  const flags = [program.pick(["-O0", "-O1", "-O2", "-Os", "-Oz"]), ...program.pick(FEATURES).split(" ")];
  const language = ["-w", "-fno-rtti", "-fno-strict-aliasing", "-fno-threadsafe-statics"];
  compile(source, input, [...flags, ...language], ["-nostdlib++", "-Wl,--emit-relocs,--strip-debug"]);
  const before = transcript(input);
  if (before.at(-1) === "timeout") continue;
  programs++;
  for (const options of [[], ["-O3"], ["--no-preexec"]]) {
    try {
      run(tool, input, "--quiet", "-o", output, ...options);
      if (String(transcript(output)) !== String(before)) throw new Error("the output behaves differently");
      same++;
    } catch (error) {
      const saved = join(tmpdir(), `linked-${seed}`);
      copyFileSync(source, `${saved}.cpp`);
      copyFileSync(input, `${saved}.wasm`);
      console.log(`${saved}.wasm ${options} (from ${flags.join(" ")}): ${error}`);
      failed++;
    }
  }
}
console.log(`${programs} programs: ${same} outputs behave the same, ${failed} fail`);
process.exitCode = failed || !same ? 1 : 0;
