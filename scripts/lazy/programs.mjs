// Checks each of testsuite/lazy at several levels of optimization. Needs clang-19 and wasi-libc. WASM_RUSTC names a
// rustc with the WebAssembly target; without it, Rust is skipped.
//
// A comment `baked: NAME` or `left: NAME` says what becomes of a static, but in the builds after `, unless`. Comments
// `flags:` and `link:` add flags.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { commandLine } from "../common.mjs";
import { BUILDS, build, check, rustc } from "./check.mjs";

const [tool, pattern = ""] = commandLine("TOOL [PATTERN]");
const folder = join(import.meta.dirname, "../../testsuite/lazy");

/** @param {string} source @param {string} name @param {string[]} flags */
function checkBuild(source, name, flags) {
  const text = readFileSync(source, "utf8");
  const words = (/** @type {string} */ key) => text.match(new RegExp(`^// ${key}: (.*)$`, "m"))?.[1].split(" ") ?? [];
  build(source, [...flags, ...words("flags")], words("link"));
  const statics = check(tool);
  const wrong = [];
  for (const [, fate, variable, exceptions = ""] of text.matchAll(/\/\/ (baked|left): (\w+)(?:, unless (.*))?$/gm)) {
    const found = statics.find((it) => new RegExp(`\\b${variable}$`).test(it.name));
    if (!exceptions.split(" ").includes(name) && Boolean(found?.baked) !== (fate === "baked"))
      wrong.push(`${variable} is not ${fate}: it ${found?.stop?.reason ?? (found ? "is baked" : "was not found")}`);
  }
  assert(wrong.length === 0, wrong.join("\n  "));
}

for (const file of readdirSync(folder).filter((file) => rustc || !file.endsWith(".rs"))) {
  for (const [name, flags] of Object.entries(BUILDS[extname(file).slice(1)])) {
    if (!`${file} ${name}`.match(pattern)) continue;
    try {
      checkBuild(join(folder, file), name, flags);
      console.log(`ok ${file} ${name}`);
    } catch (error) {
      console.log(`FAILED ${file} ${name}: ${error}`);
      process.exitCode = 1;
    }
  }
}
