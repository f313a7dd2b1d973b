// @ts-check
// Usage: node run.mjs MODULE VALUE FROM TO
import { readFileSync } from "node:fs";

const [path, value, from, to] = process.argv.slice(2);
const { instance } = await WebAssembly.instantiate(readFileSync(path));
const { memory, _initialize, names, convert } = /** @type {Record<string, any>} */ (instance.exports);

_initialize();
new TextEncoder().encodeInto(from + to, new Uint8Array(memory.buffer, names(), 64));
console.log(`${Number(convert(Number(value), from.length, to.length).toPrecision(9))} ${to}`);
