// The host of the generated programs. Run as a script, it prints a module's transcript, for use with --bisect.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";

/** What a host sees that reads and writes through every pointer it is given. @param {string} file */
export function transcript(file) {
  /** @type {unknown[]} */
  const events = [];
  const words = (/** @type {number} */ at) => new Uint32Array(exports.memory.buffer, at, 4);
  const host = {
    log: (/** @type {number} */ value) => events.push(value),
    ask: () => events.push("ask"),
    read: (/** @type {number} */ at) => events.push(...words(at)),
    write: (/** @type {number} */ at) => words(at).fill(events.push("write"), 1),
    guard: (/** @type {number} */ at) => attempt(() => exports.guarded(at)),
  };
  /** The instance is used again after a trap. @param {() => unknown} call */
  const attempt = (call) => {
    try {
      return events.push(call());
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
      events.push("trap");
    }
  };
  const variable = Buffer.from("SET=1\0");
  const bytes = () => Buffer.from(exports.memory.buffer);
  /** @type {Record<string, (first: number, second: number) => void>} */
  const wasi = {
    environ_sizes_get: (count, size) => [bytes().writeUInt32LE(1, count), bytes().writeUInt32LE(variable.length, size)],
    environ_get: (list, text) => [bytes().writeUInt32LE(text, list), variable.copy(bytes(), text)],
  };
  const answer = (/** @type {string} */ name) => (/** @type {number} */ first, /** @type {number} */ second) => {
    events.push(name);
    wasi[name]?.(first, second);
    return 0;
  };
  const wasi_snapshot_preview1 = new Proxy({}, { get: (_, name) => answer(String(name)) });
  /** @type {Record<string, any>} */
  const exports = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file)), { host, wasi_snapshot_preview1 })
    .exports;
  const drive = () => {
    if (!attempt(exports._initialize)) return;
    for (const argument of [0, 1, 6, 3, 1043, 2, 77777]) {
      for (const name of ["run0", "run1"]) attempt(() => exports[name]?.(argument));
      if (exports.buffer) for (const action of [host.read, host.write]) action(exports.buffer());
    }
  };
  try {
    new Script("drive()").runInNewContext({ drive }, { timeout: 3000 });
  } catch (error) {
    events.push(error instanceof RangeError ? "bad address" : "timeout");
  }
  return events;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(transcript(process.argv[2]).join("\n"));
