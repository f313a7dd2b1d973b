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
  };
  const wasi_snapshot_preview1 = new Proxy({}, { get: () => () => 0 });
  /** @type {Record<string, any>} */
  const exports = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file)), { host, wasi_snapshot_preview1 })
    .exports;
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

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(transcript(process.argv[2]).join("\n"));
