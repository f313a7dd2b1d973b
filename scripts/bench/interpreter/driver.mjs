// Asks the module that is its argument three questions, and checks the answers against Node's own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { WASI } from "node:wasi";

const folder = fileURLToPath(new URL(".", import.meta.url));
const wasi = new WASI({ version: "preview1", preopens: { "/app": folder } });
const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const instance = new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi.wasiImport });
const exports = /** @type {Record<string, (value?: number) => number>} */ (instance.exports);
wasi.initialize(instance);
exports["wizer-initialize"]?.();

const questions = [1499, 0, 700];
const answers = questions.map((question) => {
  const address = exports.answer(question);
  const memory = Buffer.from(/** @type {WebAssembly.Memory} */ (instance.exports.memory).buffer);
  const answer = memory.toString("utf8", address, memory.indexOf(0, address));
  console.log(answer);
  return answer;
});
const script = readFileSync(`${folder}script.js`, "utf8");
assert.deepEqual(answers, [...runInNewContext(`${script}; [${questions}].map((index) => answer(index))`)]);
