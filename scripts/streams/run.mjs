// Runs dist/app.js as hosts that take its output in each way, and prints all that they get.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { runInNewContext } from "node:vm";

/** @type {(name: string) => (value: unknown) => void} */
const log = (name) => (value) => console.log(name, JSON.stringify(value));
const lines = { print: log("print"), printErr: log("printErr") };

/** @param {string} line */
function refuse(line) {
  if (line.endsWith("refused")) throw new Error(line);
  lines.print(line);
}

const script = readFileSync("dist/app.js", "utf8");
if (script.includes("createApp")) {
  const createApp = createRequire(import.meta.url)(resolve("dist/app.js"));
  const takingBytes = [{ stdout: log("stdout") }, { stderr: log("stderr"), stdin() {} }];
  for (const host of [{}, ...takingBytes, { print: refuse }, { noFSInit: true }]) {
    await createApp({ ...lines, ...host });
  }
} else {
  // A page has the variables of a classic script.
  const preRun = () => page.FS.init(null, log("FS.init"), null);
  const Module = { ...lines, preRun, wasmBinary: readFileSync("dist/app.wasm") };
  /** @type {any} */
  const page = { window: {}, console, TextDecoder, Module };
  runInNewContext(script, page);
  // Only imports that the optimizer removes need these.
  log("helpers")([typeof page.stringToUTF8, typeof page.getEnvStrings]);
}
