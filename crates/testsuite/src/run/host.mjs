// The host, in Node. It answers each line of JSON from in_node.rs with the transcripts of two modules.
import { createInterface } from "node:readline";
import { Script } from "node:vm";
import * as zlib from "node:zlib";

/**
 * @typedef {{ kind: "function", parameters: string[], results: string[] }
 *   | { kind: "tag", parameters: string[] }
 *   | { kind: "global", value: string, mutable: boolean }
 *   | { kind: "memory" | "table", initial: number, maximum: number | null, is64: boolean }} Type
 * @typedef {{ module: string, name: string, type: Type }} Port
 * @typedef {{ imports: Port[], exports: Port[], entries: string[], others: [string, number][], integers: string[],
 *   callback: string, exhausted: string, bytesInView: number, bytesInReach: number,
 *   input: number[], output: number[] }} Request
 */

// TypeScript's library lacks tags, exceptions and 64-bit limits.
const Wasm = /** @type {any} */ (WebAssembly);
// The output gets longer, so that a busy machine does not pass for an endless loop.
const [INPUT_TIMEOUT_MS, OUTPUT_TIMEOUT_MS] = [1000, 20_000];

class Host {
  /** @type {string[]} */ lines = [];
  /** @type {{ item: any, type: Type }[]} */ shared = [];
  /** @type {Record<string, any>} */ exports = {};
  step = 0;
  isInCallback = false;

  /** @param {Request} request */
  constructor(request) {
    this.request = request;
    /** @type {Record<string, Record<string, any>>} */
    this.imports = {};
    for (const { module, name, type } of request.imports) {
      const item = this.provide(name, type);
      this.imports[module] = { ...this.imports[module], [name]: item };
      this.shared.push({ item, type });
    }
  }

  /** @param {string} name @param {Type} type */
  provide(name, type) {
    if (type.kind === "function")
      return (/** @type {unknown[]} */ ...values) => this.answer(name, values, type.results);
    if (type.kind === "tag") return new Wasm.Tag(type);
    if (type.kind === "global") return new Wasm.Global(type, this.makeUp(type.value));
    const size = type.is64 ? BigInt : Number;
    const maximum = type.maximum === null ? undefined : size(type.maximum);
    const descriptor = { ...type, address: type.is64 ? "i64" : "i32", initial: size(type.initial), maximum };
    if (type.kind === "table") return new Wasm.Table(descriptor, null);
    const memory = new Wasm.Memory(descriptor);
    new Uint8Array(memory.buffer).fill(0xa5);
    return memory;
  }

  /** @param {string} name @param {unknown[]} values @param {string[]} results */
  answer(name, values, results) {
    this.note(`import ${name}`, values, this.request.bytesInView);
    this.meddle();
    if (name === this.request.callback && this.exports[name] && !this.isInCallback) {
      this.isInCallback = true;
      this.call(name);
      this.isInCallback = false;
    }
    if (this.step++ % 11 === 0) throw "the host's exception";
    const answers = results.map((type) => this.makeUp(type));
    return answers.length === 1 ? answers[0] : answers;
  }

  /** @param {string} type */
  makeUp(type) {
    const { integers } = this.request;
    const integer = BigInt(integers[this.step++ % integers.length]);
    if (type === "i64") return integer;
    if (type === "i32") return Number(BigInt.asIntN(32, integer));
    return type === "f32" || type === "f64" ? Number(integer) / 4 : null;
  }

  meddle() {
    for (const { item, type } of this.shared) {
      if (this.step++ % 3 !== 0) continue;
      if (type.kind === "memory") new Uint8Array(item.buffer)[this.step % this.request.bytesInReach] = this.step;
      if (type.kind === "global" && type.mutable && isNumeric(type.value)) item.value = this.makeUp(type.value);
    }
  }

  /** @param {string} event @param {unknown[]} values */
  note(event, values, bytes = Infinity) {
    const state = this.shared.flatMap(({ item, type }) => {
      if (type.kind === "global") return isNumeric(type.value) ? show(item.value) : [];
      if (type.kind === "table") return `table[${item.length}]`;
      if (type.kind !== "memory") return [];
      const data = new Uint8Array(item.buffer);
      return `memory[${data.length}]#${data.length && zlib.crc32(data.subarray(0, bytes)).toString(16)}`;
    });
    this.lines.push([event, ...values.map(show), "|", ...state].join(" "));
  }

  /** @param {string} event @param {() => unknown} action */
  attempt(event, action) {
    try {
      return { result: action() };
    } catch (error) {
      if (error instanceof RangeError || error instanceof WebAssembly.LinkError) throw error;
      const tag = this.shared.findIndex(({ item, type }) => {
        return type.kind === "tag" && error instanceof Wasm.Exception && /** @type {any} */ (error).is(item);
      });
      this.note(`${event} ${error instanceof Error ? "traps" : `throws ${tag < 0 ? typeof error : tag}`}`, []);
    }
  }

  /** @param {string} name */
  call(name) {
    const type = this.request.exports.find((port) => port.name === name)?.type;
    const values = type?.kind === "function" ? type.parameters.map((type) => this.makeUp(type)) : [];
    const outcome = this.attempt(name, () => this.exports[name](...values));
    if (outcome) this.note(`${name} returns`, [outcome.result].flat());
  }

  /** @param {WebAssembly.Module} module */
  drive(module) {
    const instantiate = () => Object.assign(this.exports, new WebAssembly.Instance(module, this.imports).exports);
    if (!this.attempt("instantiation", instantiate)) return;
    this.lines.push(`exports ${Object.keys(this.exports).sort().join(" ")}`);
    this.shared.push(...this.request.exports.map(({ name, type }) => ({ item: this.exports[name], type })));
    for (const name of this.request.entries) this.call(name);
    this.note("started", []);
    for (const [name, seed] of this.request.others) {
      this.step = seed;
      this.call(name);
      this.meddle();
    }
  }
}

/** @param {string} type */
const isNumeric = (type) => /^[if](32|64)$/.test(type);

/** @param {unknown} value */
function show(value) {
  if (Object.is(value, -0)) return "-0";
  return value && ["object", "function"].includes(typeof value) ? "ref" : String(value);
}

// Only a script can be given a time limit.
const limited = new Script("action()");

/** @param {Request} request @param {number[]} bytes @param {number} timeout */
function transcribe(request, bytes, timeout) {
  try {
    const [module, host] = [new WebAssembly.Module(Uint8Array.from(bytes)), new Host(request)];
    try {
      Object.assign(globalThis, { action: () => host.drive(module) });
      limited.runInThisContext({ timeout });
    } catch (error) {
      if (!(error instanceof RangeError || /timed out/.test(String(error)))) throw error;
      host.lines.push(request.exhausted);
    }
    return { Ok: host.lines };
  } catch (error) {
    return { Err: String(error) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Request} */
  const request = JSON.parse(line);
  const before = transcribe(request, request.input, INPUT_TIMEOUT_MS);
  const hasEnded = before.Ok?.at(-1) !== request.exhausted;
  console.log(JSON.stringify([before, hasEnded ? transcribe(request, request.output, OUTPUT_TIMEOUT_MS) : before]));
}
