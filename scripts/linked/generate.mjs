// Random C++ that keeps to what a linker assumes: an object is reached only through its own address.
//
// Every pointer is valid for the program's whole life, and points at four words at least. Calls through pointers and
// vtables take from a depth, so every program ends. Each program draws its own weights, so in many of them some objects
// are never written or never escape, which is what the optimizer looks for.

import { readFileSync } from "node:fs";

const PRELUDE = readFileSync(new URL("prelude.h", import.meta.url), "utf8");

/** @typedef {"Word" | "Words" | "View" | "Callback" | "Object" | "Link" | "Method"} Type */
/** @type {Type[]} */
const TYPES = ["Word", "Words", "View", "Callback", "Object", "Link", "Method"];
const [ARRAYS, FUNCTIONS, CLASSES, VARIABLES] = [6, 8, 3, 2];
const METHODS = ["first", "second", "third"];

/** @template T @param {number} count @param {(index: number) => T} make */
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export class Program {
  /** How many of the functions the current code may call by name. */
  callable = 0;
  /** @type {Map<string, number[]>} */
  weights = new Map();

  /** @param {number} seed */
  constructor(seed) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** @param {number} limit */
  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  /** @template T @param {T[]} choices */
  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** One of `forms`, by this program's weights for the topic. @param {string} topic @param {(() => string)[]} forms */
  form(topic, forms) {
    const weighted = this.weights.get(topic) ?? [
      0,
      ...forms.flatMap((_, index) => times(this.pick([0, 0, 1, 1, 3]), () => index)),
    ];
    this.weights.set(topic, weighted);
    return forms[this.pick(weighted)]();
  }

  /** A value that needs no code. @param {Type} type */
  constant(type) {
    const [array, object] = [this.below(ARRAYS), this.below(CLASSES)];
    return {
      Word: () => `${this.pick([0, 0, 1, 2, 3, 7, 1040, 65536, 4000000000])}u`,
      Words: () => this.pick([`(array${array} + 0)`, `(array${array} + ${this.below(5)})`]),
      View: () => `View(${this.pick(["array", "table", "table"])}${array} + ${this.below(5)})`,
      Callback: () => `(&function${this.below(FUNCTIONS)})`,
      Object: () => `Object(&object${object})`,
      Link: () => `(&node${object})`,
      Method: () => `(&Shape::${this.pick(METHODS)})`,
    }[type]();
  }

  /** Something to read or assign. @param {Type} type @param {number} depth @returns {string} */
  place(type, depth) {
    const index = () => (this.below(2) ? this.below(4) : `${this.value("Word", depth - 1)} & 3`);
    const field = {
      Word: "words[1]",
      Words: "data",
      View: "view",
      Callback: "call",
      Object: "object",
      Link: "next",
      Method: "",
    }[type];
    const [global, local] = [() => `global${type}${this.below(VARIABLES)}`, () => `local${type}`];
    if (depth <= 0) return this.pick([global, local])();
    return this.form(`place of ${type}`, [
      global,
      local,
      () => `list${type}[${index()}]`,
      () => (field ? `${this.value("Link", depth - 1)}->${field}` : local()),
      ...times(type === "Word" ? 3 : 0, () => () => `${this.value("Words", depth - 1)}[${index()}]`),
    ]);
  }

  /** @param {Type} type @param {number} depth @returns {string} */
  value(type, depth) {
    if (depth <= 0) return this.below(2) ? this.constant(type) : this.place(type, 0);
    const next = (of = type) => this.value(of, depth - 1);
    const disguised = () => this.disguised(type, next());
    const values = () => `${next("Word")}, ${next("Words")}`;
    const dynamic = (/** @type {string} */ callee) => `(depth ? ${callee}(${values()}, depth - 1) : x)`;
    /** @type {Record<Type, (() => string)[]>} */
    const special = {
      Word: [
        () => `(${next()} ${this.pick(["+", "^", "*", "-", "&", "<", "=="])} ${next()} + 0u)`,
        () => `(x + ${next()})`,
        () => `${next("View")}[${this.below(4)}]`,
        () => `${next("View")}[${next()} & 3]`,
        () => `table${this.below(ARRAYS)}[${next()} & 7]`,
        () => `Word(((const Byte *)${next("View")})[${this.below(16)}])`,
        () => `Word(${next("View")} == ${next("View")})`,
        () => `sum(${next("View")} + 4, ${this.below(5)})`,
        () => (this.callable ? `function${this.below(this.callable)}(${values()}, depth)` : "x"),
        () => (this.callable ? `function${this.below(this.callable)}(${values()}, 0)` : "x"),
        () => dynamic(next("Callback")),
        () => dynamic(`${next("Object")}->${this.pick(METHODS)}`),
        () => dynamic(`${next("Object")}->other()->turn`),
        () => dynamic(`(${next("Object")}->*${next("Method")})`),
        () => `host_read(${next("View")})`,
        () => `print(${this.pick(['"%u"', '"%x!"', '"%5d"', 'x & 1 ? "%o" : "%c"'])}, ${next()})`,
        () => `churn(${next()})`,
        () => `or_else(${this.below(2) ? `x & 1 ? ${next("View")} : nullptr` : next("View")}, ${next()})`,
        () => `on_stack(${this.pick(["3", "200", "x & 127"])}, ${next()})`,
        () => `aligned_slot(${next()})`,
        () =>
          `printf_core(${next()}, "${times(this.below(4), () => this.pick(["%3d", "a", "?b", "?c", "z"])).join("")}")`,
        () => dynamic("run_set"),
        () =>
          `(depth ? ({ auto kept = cache(${next("Object")}, ${this.below(3)}); fire(&kept, ${values()}, depth - 1); }) : x)`,
        () => `${next("Object")}->sides()`,
        () => `({ Node copy = *${next("Link")}; copy.data = ${next("Words")}; visit(&copy, ${next()}); })`,
        () => "ask()",
        () => 'Word(getenv("SET") != nullptr)',
      ],
      Words: [
        () => "(p + 0)",
        () => `(array${this.below(ARRAYS)} + (${next("Word")} & 3))`,
        () => "Words(calloc(4, 4))",
        () => `(${next("Link")}->words + 0)`,
        () => `(${next("Object")}->own + 0)`,
        disguised,
      ],
      View: [
        () => `View(${next("Words")})`,
        () => `View(table${this.below(ARRAYS)} + (${next("Word")} & 3))`,
        disguised,
      ],
      Callback: [disguised],
      Object: [() => `Object(new Class${this.below(CLASSES)})`, disguised],
      Link: [() => `(new Node(*${next()}))`, disguised],
      Method: [],
    };
    return this.form(type, [
      () => this.place(type, depth),
      () => this.constant(type),
      () => `fixed${type}[${this.below(2) ? this.below(4) : `${next("Word")} & 3`}]`,
      () => `(${next("Word")} & 1 ? ${next()} : ${next()})`,
      () => `${this.pick(["same", "same", "bytewise", "unaligned"])}<${type}>(${next()})`,
      () => `by_varargs<${type}>(0, 1ull, ${type}(${next()}))`,
      () => `copied<${type}>(${next()}, same(sizeof(${type})))`,
      ...special[type],
    ]);
  }

  /** The same pointer, by way of a computation. @param {Type} type @param {string} pointer */
  disguised(type, pointer) {
    const [key, mask] = [this.pick([1, 3, -4, 32, 0x40000000]), this.pick([3, 15, 255, 4095, 65535])];
    const other = `Size(${this.constant(this.pick(["Words", "View", "Link"]))})`;
    const back = this.form("disguise", [
      () => `plus(at, ${key}) - ${key}`,
      () => `flipped(at, ${key}) ^ ${key}`,
      () => `flipped(at, ${other}) ^ ${other}`,
      () => `distance(${other}, at) + ${other}`,
      () => `${other} - distance(at, ${other})`,
      () => `high_part(at, ${mask}) + low_part(at, ${mask})`,
      () => `same(at & ~${mask}ul) | same(at & ${mask})`,
      () => "same(at >> 8) << 8 | same(Byte(at))",
      () => `Size(paired(${other}, at) >> 32)`,
      () => `Size(paired(at, ${other}))`,
      () => "Size(as_real(at))",
      () => `${this.pick(["translated", "bit_by_bit", "printed"])}(at)`,
    ]);
    return `([](Size at) { return ${type}(${back}); })(Size(${pointer}))`;
  }

  /** @param {number} depth @returns {string} */
  statement(depth) {
    const type = this.pick(TYPES);
    const [word, inner] = [() => this.value("Word", 2), () => (depth ? this.statement(depth - 1) : "x++;")];
    return this.form("statement", [
      () => `x = x * 31 + ${word()};`,
      () => `x ^= ${this.value("Word", 3)};`,
      () => `local${type} = ${this.value(type, 2)};`,
      () => `${this.place(type, 2)} = ${this.value(type, 2)};`,
      () => `${this.place("Word", 2)} += ${word()};`,
      () => `put<${type}>(&${this.place(type, 1)}, ${this.value(type, 1)});`,
      () => `*${this.value("Link", 1)} = *${this.value("Link", 1)};`,
      () => `memmove(${this.value("Words", 1)}, ${this.value("View", 1)}, ${word()} & 12);`,
      () => `for (Words at = ${this.value("Words", 1)}, end = at + (x & 3); at != end; at++) *at += x;`,
      () => `if (${word()} & 1) { ${inner()} } else { ${inner()} }`,
      () => `for (Word i = ${word()} & 3; i; i--) { ${inner()} }`,
      () => `{ static bool done; if (!done) { done = true; ${inner()} } }`,
      () => `{ static ${type} once = same(${this.constant(type)}); local${type} = once; }`,
      () => `note(${word()});`,
      () => `memset(${this.value("Words", 1)}, ${this.pick(["0", "x"])}, ${this.pick(["8", "x & 15"])});`,
      () => `((Byte *)${this.value("Words", 1)})[${this.pick(["5", "x & 15"])}] = x;`,
      () =>
        `if (x % 7 == 3) { Message message{${this.value("View", 1)}, ${this.value("Callback", 1)}, x}; fail(&message); }`,
      () => (this.below(4) ? "x++;" : "if (x & 2) hook = show_message;"),
      () => `if (depth) { Word mine[4] = {x}; host_guard(mine); x += same(mine + 0)[x & 1]; }`,
      () => `host_write(${this.value("Words", 2)});`,
    ]);
  }

  /** Code that has `x`, `p` and `depth`. @param {number} callable @param {number} most */
  body(callable, most) {
    this.callable = callable;
    const locals = TYPES.map((type) => `${type} local${type} = ${type === "Words" ? "p" : this.constant(type)};`);
    return [locals.join(" "), ...times(1 + this.below(most), () => this.statement(1))].join("\n  ");
  }

  source() {
    const list = (/** @type {Type} */ type, count = 4) => `{${times(count, () => this.constant(type)).join(", ")}}`;
    const signature = "(Word x, Words p, Word depth)";
    const outer = (/** @type {string} */ x, most = 6) =>
      `Word x = ${x}, depth = 2; Words p = ${this.constant("Words")};\n  ${this.body(FUNCTIONS, most)}`;
    const overridden = times(CLASSES, () => ["turn", ...METHODS].filter(() => this.below(3)));
    const bases = times(CLASSES, (index) =>
      index && this.below(3) === 0 ? `Class${index - 1}` : this.pick(["Shape, Side", "Side, Shape"]),
    );
    const threadLocal = this.below(4) === 0;
    return [
      PRELUDE,
      ...times(ARRAYS, (index) => `Word array${index}[8] = ${this.below(3) ? list("Word", 8) : "{}"};`),
      ...times(ARRAYS, (index) => `extern const Word table${index}[8] = ${list("Word", 8)};`),
      ...times(FUNCTIONS, (index) => `Word function${index}${signature};`),
      ...overridden.map((methods, index) => {
        const members = methods.map((method) => `Word ${method}${signature} override;`).join(" ");
        return `struct Class${index} : ${bases[index]} { ${members} Side *other() override { return this; } Word sides() const override { return ${index + 3}; } } object${index};`;
      }),
      `extern Node ${times(CLASSES, (index) => `node${index}`).join(", ")};`,
      ...times(
        CLASSES,
        (index) =>
          `Node node${index} = {${list("Word")}, ${TYPES.slice(1, 6)
            .map((type) => this.constant(type))
            .join(", ")}};`,
      ),
      ...TYPES.flatMap((type) => [
        `${type} list${type}[4] = ${list(type)}; extern const ${type} fixed${type}[4] = ${list(type)};`,
        ...times(
          VARIABLES,
          (index) =>
            `${index && threadLocal ? "thread_local " : ""}${type} global${type}${index} = ${this.constant(type)};`,
        ),
      ]),
      ...times(
        FUNCTIONS,
        (index) =>
          `${this.pick(["APART ", ""])}Word function${index}${signature} {\n  ${this.body(index, 3)}\n  return x;\n}`,
      ),
      ...overridden.flatMap((methods, index) =>
        methods.map((method) => `Word Class${index}::${method}${signature} {\n  ${this.body(2, 2)}\n  return x;\n}`),
      ),
      ...times(1 + this.below(2), (index) => `IN_SET Callback member${index} = function${this.below(FUNCTIONS)};`),
      ...times(this.below(5), (index) => `CONSTRUCTOR(${200 + index}) {\n  ${outer("2", 2)}\n  globalWord1 += x;\n}`),
      `EXPORT(guarded) void guarded(Words mine) { mine[1] = 9; if (mine[0] & 2) __builtin_trap(); mine[0]++; }`,
      ...times(
        this.below(3),
        (index) => `static Word started${index} = [] {\n  ${outer("1")}\n  return globalWord0 = x;\n}();`,
      ),
      ...times(
        1 + this.below(2),
        (index) => `EXPORT(run${index}) Word run${index}(Word argument) {\n  ${outer("argument")}\n  return x;\n}`,
      ),
      this.below(4) ? "" : `EXPORT(buffer) Words buffer() { return ${this.constant("Words")}; }`,
    ].join("\n");
  }
}
