// Sizes are in bytes. A call that fails rejects with the tool's message, and with its exit status in `status`.

/** The path of the executable. `WASM_PREEXEC_BINARY` overrides it. */
export function binaryPath(): string;

/** Optimizes a module or component, given as its bytes or its path. It changes no file. */
export function optimize(input: Uint8Array | string, options?: OptimizeOptions): Promise<Optimized>;

/** Where a file's bytes go. */
export function size(file: string, options?: { symbolMap?: string; noBrotli?: boolean }): Promise<Sizes>;

/** What keeps a function, an object or a crate in a file. */
export function why(file: string, name: string, options?: { symbolMap?: string }): Promise<Reasons>;

/** What grew, shrank, came and went between two files. */
export function diff(before: string, after: string): Promise<Difference>;

/** Holds files to their budgets. Being over one is no error: see `passed`. */
export function check(options?: CheckOptions): Promise<Outcome>;

export type Metric = "raw" | "gzip" | "brotli";

export interface OptimizeOptions {
  /** As in `-Oz`, which is the default. */
  level?: 0 | 1 | 2 | 3 | 4 | "s" | "z";
  /** The size to make smallest. The default is `brotli`. */
  metric?: Metric;
  /** Keep names and debug information. */
  debugInfo?: boolean;
  /** Keep the names aside, for `size`, `why`, `diff` and `check`. */
  symbolMap?: boolean;
  /** Run no start-up code at build time. */
  noPreexec?: boolean;
  /** Any other flags of the command line, such as `["--init", "setup"]`. */
  args?: string[];
}

export interface Optimized {
  bytes: Uint8Array<ArrayBuffer>;
  report: Report;
  /** If it was asked for. It belongs beside the module, in a file named as that is, plus `.symbols`. */
  symbolMap?: string;
}

export interface Size {
  raw: number;
  gzip: number;
}

export interface Report {
  /** `stripped` leaves out names, debug information and relocations. */
  before: Size & { stripped: Size };
  after: Size & { stripped: Size };
  sections: Change[];
  preexec: {
    entries: {
      name: string;
      baked: "whole" | "part" | "nothing";
      instructions: number;
      replayed_calls: number;
      stop: { reason: string; call_chain: string[]; remedy: string } | null;
    }[];
    /** Each outside value that the output may hold. */
    frozen: { import: string; what: string }[];
  };
  notes: string[];
}

export interface Group {
  name: string;
  own: number;
  /** What would go if nothing used it. */
  retained: number;
}

export interface Item extends Group {
  kind: "function" | "data" | "section" | "root" | "link";
  group: string;
  reachable: boolean;
}

export interface Sizes {
  file: string;
  size: Size & { brotli?: number };
  unreachable: number;
  sections: { name: string; own: number }[];
  groups: Group[];
  items: Item[];
}

export interface Reasons {
  matches: Item[];
  roots: number;
  chains: Item[][];
  /** For each chain, whether it rests on a guess at an indirect call. */
  guessed: boolean[];
  /** For each step of each chain: the offset of the field that points to the next, if it is an object. */
  fields: (number | null)[][];
}

export interface Change {
  name: string;
  before: number;
  after: number;
  /** The baseline left the item out, so `before` is the most that it can have been. */
  before_is_bound?: true;
}

export interface Changes {
  sections: Change[];
  groups: Change[];
  items: Change[];
}

export interface Difference extends Changes {
  before: Size;
  after: Size;
}

/** A limit is a number of bytes, or a text such as `"300 kB"`. Growth may also be relative, such as `"1%"`. */
export interface CheckOptions {
  /** Paths and patterns. Without them, the files and their limits come from `budgets`. */
  files?: string[];
  /** The default is `size-budget.toml`. */
  budgets?: string;
  maxSize?: number | string;
  maxTotal?: number | string;
  maxGrowth?: number | string;
  maxTotalGrowth?: number | string;
  metric?: Metric;
  baseline?: string;
  /** A git revision to read the baseline from. */
  baselineRev?: string;
  /** Record the sizes in the baseline. */
  update?: boolean;
  /** The folder that paths start from. */
  cwd?: string;
}

export interface Verdict {
  passed: boolean;
  size: number;
  limit: number | null;
  baseline: number | null;
}

export interface Outcome {
  passed: boolean;
  metric: Metric;
  files: (Verdict & { file: string; budget: number; was: string | null; changes: Changes | null })[];
  budgets: { name: string | null; metric: Metric; total: Verdict; gone: { file: string; baseline: number }[] }[];
  notes: string[];
}
