// Preloaded by startup.mjs. It times a driver from its first instantiation to its first answer, which is a line that
// it logs or a write by the module, and reports on descriptor 3.
import { writeSync } from "node:fs";

let [started, isStopped] = [0, false];

/** @template {Function} F @param {F} answer */
const stopping = (answer) =>
  new Proxy(answer, {
    apply(target, self, values) {
      if (started && !isStopped) {
        isStopped = true;
        writeSync(3, String(performance.now() - started));
      }
      return Reflect.apply(target, self, values);
    },
  });

console.log = stopping(console.log);
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, [module, imports]) {
    const wasi = imports?.wasi_snapshot_preview1;
    if (wasi?.fd_write) wasi.fd_write = stopping(wasi.fd_write);
    started ||= performance.now();
    return new Instance(module, imports);
  },
});
