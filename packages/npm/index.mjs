// The JavaScript API. Each call runs the executable and reads its JSON. index.d.mts documents it.
/** @import * as api from "./index.d.mts" */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { binaryPath } from "./binary.mjs";

export { binaryPath };

const OVER_BUDGET = 3;

/** @param {string[]} args @param {string} [cwd] */
async function json(args, cwd) {
  const child = spawn(binaryPath(), args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  if (status === 0 || status === OVER_BUDGET) return JSON.parse(stdout);
  const message = stderr.trim().replace(/^error: /, "") || `wasm-preexec ended with ${signal ?? status}`;
  throw Object.assign(new Error(message), { status });
}

/** Turns `{maxSize: 5, update: true}` into `--max-size=5 --update`. @param {object} options */
function flags(options) {
  const words = [];
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || value === false) continue;
    const flag = `--${key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    words.push(value === true ? flag : `${flag}=${value}`);
  }
  return words;
}

/** @type {typeof api.optimize} */
export async function optimize(input, { level, args = [], ...options } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "wasm-preexec-"));
  try {
    const source = typeof input === "string" ? resolve(input) : join(folder, "input.wasm");
    if (typeof input !== "string") await writeFile(source, input);
    const output = join(folder, "output.wasm");
    const settings = [...(level === undefined ? [] : [`-O${level}`]), ...flags(options), ...args];
    const report = await json([source, ...settings, "--json", "-o", output]);
    const symbolMap = options.symbolMap ? await readFile(`${output}.symbols`, "utf8") : undefined;
    return { bytes: await readFile(output), report, symbolMap };
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** @type {typeof api.size} */
export function size(file, options = {}) {
  return json(["size", "--json", ...flags(options), "--", file]);
}

/** @type {typeof api.why} */
export function why(file, name, options = {}) {
  return json(["why", "--json", ...flags(options), "--", file, name]);
}

/** @type {typeof api.diff} */
export function diff(before, after) {
  return json(["diff", "--json", "--", before, after]);
}

/** @type {typeof api.check} */
export function check({ files = [], cwd, ...options } = {}) {
  return json(["check", "--json", ...flags(options), "--", ...files], cwd);
}
