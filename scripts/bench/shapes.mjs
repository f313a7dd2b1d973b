// Valid modules that are big in one way each. A shape takes a count and returns the module.

/** Bytes, and lists of them to any depth. @typedef {number | Uint8Array | any[]} Bytes */

/** @param {Bytes} bytes @returns {Buffer} */
function flatten(bytes) {
  if (!Array.isArray(bytes)) return typeof bytes === "number" ? Buffer.of(bytes) : Buffer.from(bytes);
  const flat = bytes.flat(9);
  return flat.every((part) => typeof part === "number") ? Buffer.from(flat) : Buffer.concat(bytes.map(flatten));
}

/** Suits signed and unsigned fields alike. @param {number} value @returns {number[]} */
const leb = (value) => (value < 64 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]);
/** @param {Bytes} bytes */
const sized = (bytes, flat = flatten(bytes)) => flatten([Buffer.from(leb(flat.length)), flat]);
/** @param {Bytes[]} items */
const list = (items) => [leb(items.length), items];
/** @param {string} text */
const name = (text) => sized(Buffer.from(text));
/** @template T @param {number} count @param {(index: number) => T} make */
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const [I32, BLOCK, LOOP, IF] = [0x7f, [0x02, 0x40], [0x03, 0x40], [0x04, 0x40]];
const [ELSE, END, BR, BR_IF, BR_TABLE, CALL, DROP] = [0x05, 0x0b, 0x0c, 0x0d, 0x0e, 0x10, 0x1a];
const [LOAD, STORE, ADD, MUL, XOR] = [[0x28, 2, 0], [0x36, 2, 0], 0x6a, 0x6c, 0x73];
const [get, set, constant] = [0x20, 0x21, 0x41].map((opcode) => (/** @type {number} */ value) => [opcode, leb(value)]);

/** A statement that no pass can remove, and that differs with `index`. @param {number} index */
const work = (index) => [get(0), get(0), LOAD, constant(index), XOR, constant((index % 61) + 2), MUL, STORE];

/**
 * Every function is from i32 to i32 and in an exported table, but for the `hidden` first ones. Function 0 is an import.
 * @param {Bytes[]} bodies
 * @param {{ locals?: number, hidden?: number, pages?: number, segments?: Bytes[], start?: Bytes }} options
 */
function module(bodies, { locals = 0, hidden = 0, pages = 1, segments = [], start = [] } = {}) {
  const shown = times(bodies.length - hidden, (index) => leb(hidden + index + 1));
  const declarations = list(locals ? [[leb(locals), I32]] : []);
  /** @type {[number, Bytes[]][]} */
  const sections = [
    [
      1,
      [
        [0x60, 1, I32, 1, I32],
        [0x60, 0, 0],
      ],
    ],
    [2, [[name("host"), name("ask"), 0, 0]]],
    [3, [...bodies.map(() => 0), 1]],
    [4, [[0x70, 0, leb(shown.length)]]],
    [5, [[0, leb(pages)]]],
    [
      7,
      [
        [name("table"), 1, 0],
        [name("memory"), 2, 0],
        [name("_initialize"), 0, leb(bodies.length + 1)],
      ],
    ],
    [9, [[0, constant(0), END, list(shown)]]],
    [10, [...bodies.map((body) => sized([declarations, body, get(0), END])), sized([0, start, END])]],
    [11, segments],
  ];
  return flatten([Buffer.from("\0asm\x01\0\0\0"), ...sections.map(([id, items]) => flatten([id, sized(list(items))]))]);
}

/** @type {Record<string, (count: number) => Buffer>} */
export const SHAPES = {
  functions: (count) => module(times(count, work)),
  "long functions": (count) => {
    const pool = times(99_991, (index) => flatten(work(index)));
    return module(
      times(count, (func) => Buffer.concat(times(60, (at) => pool[(func * 60 + at * (1 + func)) % 99_991]))),
    );
  },
  "equal functions": (count) => module(times(count, () => work(1))),
  "call chain": (count) =>
    module(
      times(count, (index) => [work(index), get(0), CALL, leb(index), set(0)]),
      { hidden: count - 1 },
    ),
  "callees of one function": (count) =>
    module([...times(count, work), times(count, (index) => [get(0), CALL, leb(index + 1), set(0)])], { hidden: count }),
  statements: (count) => module([times(count, work)]),
  "equal statements": (count) => module([times(count, () => [get(0), CALL, 0, constant(3), XOR, set(0)])]),
  "live locals": (count) => {
    const fill = times(count, (index) => [get(0), CALL, 0, set(index + 1)]);
    const use = times(count, (index) => [BLOCK, get(index + 1), BR_IF, 0, get(0), get(index + 1), STORE, END]);
    return module([[fill, use]], { locals: count });
  },
  "short-lived locals": (count) =>
    module([times(count, (index) => [get(index), CALL, 0, set(index + 1), get(index + 1), IF, work(index), END])], {
      locals: count,
    }),
  "nested blocks": (count) =>
    module([[times(count, () => BLOCK), times(count, (index) => [get(0), BR_IF, 0, work(index), END])]]),
  "nested ifs": (count) =>
    module([[times(count, () => [get(0), LOAD, IF]), times(count, (index) => [work(index), ELSE, work(1), END])]]),
  "nested loops": (count) =>
    module([[times(count, (index) => [LOOP, work(index)]), times(count, () => [get(0), CALL, 0, BR_IF, 0, END])]]),
  "nested operands": (count) => module([[times(count, () => [get(0), CALL, 0]), times(count - 1, () => ADD), set(0)]]),
  "switch cases": (count) => {
    const cases = times(count, (index) => [END, work(index), work(0), BR, leb(count - index - 1)]);
    return module([[times(count + 1, () => BLOCK), get(0), BR_TABLE, list(times(count, leb)), 0, cases, END]]);
  },
  "start-up statements": (count) =>
    module([work(0)], { start: times(count, (index) => [constant((index % 999) * 4), CALL, 1, DROP]) }),
  "data segments": (count) =>
    module([work(0)], {
      pages: 100,
      segments: times(count, (index) => [0, constant(index * 40), END, name(`n${index}`)]),
    }),
  "memory pages": (pages) => module([work(0)], { pages, start: [constant(pages * 32000), CALL, 1, DROP] }),
};
