// Differential fuzzing of lazy statics, with random C++ and Rust programs. Needs clang-19 and wasi-libc. WASM_RUSTC
// names a rustc with the WebAssembly target; without it, every program is in C++.
import { copyFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commandLine, scratch } from "../common.mjs";
import { BUILDS, build, check, input, random, rustc } from "./check.mjs";
import { generate } from "./generate.mjs";

const [tool, first, end] = commandLine("TOOL FIRST_SEED END_SEED");

let [baked, left, failed] = [0, 0, 0];
for (let seed = Number(first); seed < Number(end); seed++) {
  const [below, extension] = [
    random(seed),
    rustc && seed % 2 ? /** @type {const} */ ("rs") : /** @type {const} */ ("cpp"),
  ];
  const source = scratch(`program.${extension}`);
  writeFileSync(source, generate(extension, below));
  const builds = Object.values(BUILDS[extension]);
  const flags = builds[below(builds.length)];
  build(source, flags);
  try {
    for (const { baked: isBaked } of check(tool)) isBaked ? baked++ : left++;
  } catch (error) {
    const saved = join(tmpdir(), `lazy-${seed}`);
    copyFileSync(source, `${saved}.${extension}`);
    copyFileSync(input, `${saved}.wasm`);
    console.log(`${saved}.wasm (from ${flags.join(" ")}): ${error}`);
    failed++;
  }
}
console.log(`${baked} statics are baked and ${left} left; ${failed} programs fail`);
process.exitCode = failed || !baked || !left ? 1 : 0;
