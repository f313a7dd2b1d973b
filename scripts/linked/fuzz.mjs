// Differential fuzzing of what the optimizer concludes from relocations. It compiles random C++, links it with
// --emit-relocs, and compares the results and import calls before and after. Needs clang-19 and wasi-libc.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Script } from "node:vm";
import { commandLine, compile, run, scratch } from "../common.mjs";
import { Program } from "./generate.mjs";

const [tool, first, end] = commandLine("TOOL FIRST_SEED END_SEED");
const [source, input, output] = ["program.cpp", "input.wasm", "output.wasm"].map(scratch);

/** What a host sees that reads and writes through every pointer it is given. @param {string} file */
function transcript(file) {
  /** @type {unknown[]} */
  const events = [];
  const words = (/** @type {number} */ at) => new Uint32Array(exports.memory.buffer, at, 4);
  const host = {
    log: (/** @type {number} */ value) => events.push(value),
    ask: () => events.push("ask"),
    read: (/** @type {number} */ at) => events.push(...words(at)),
    write: (/** @type {number} */ at) => words(at).fill(events.push("write"), 1),
  };
  const wasi_snapshot_preview1 = new Proxy({}, { get: () => () => 0 });
  /** @type {Record<string, any>} */
  const exports = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file)), { host, wasi_snapshot_preview1 }).exports;
  const drive = () => {
    exports._initialize();
    for (const argument of [0, 1, 6, 3, 1043, 2, 77777]) {
      for (const name of ["run0", "run1"]) events.push(exports[name]?.(argument));
      if (exports.buffer) for (const action of [host.read, host.write]) action(exports.buffer());
    }
  };
  try {
    new Script("drive()").runInNewContext({ drive }, { timeout: 10_000 });
  } catch (error) {
    events.push(error instanceof WebAssembly.RuntimeError ? "trap" : "timeout");
  }
  return events;
}

let [same, failed] = [0, 0];
for (let seed = Number(first); seed < Number(end); seed++) {
  const program = new Program(seed);
  writeFileSync(source, program.source());
  const flags = [program.pick(["-O0", "-O1", "-O2", "-Os", "-Oz"]), program.pick(["-mbulk-memory", "-mno-bulk-memory", "-fPIC"])];
  compile(source, input, [...flags, "-w", "-fno-rtti", "-fno-strict-aliasing"], ["-Wl,--emit-relocs,--strip-debug"]);
  const before = transcript(input);
  if (before.at(-1) === "timeout") continue;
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
console.log(`${same} outputs behave the same, ${failed} fail`);
process.exitCode = failed || !same ? 1 : 0;
