// Optimized copies on disk. Vite and Rollup's plug-ins read an asset from its file, whatever a `load` hook says.
/** @import { OptimizeOptions } from "wasm-preexec" */
import { mkdir, rename, writeFile } from "node:fs/promises";
import { basename, dirname, relative, resolve, sep } from "node:path";
import { optimize } from "wasm-preexec";
import { digest } from "./digest.mjs";

/** Vite writes paths with forward slashes on every system. @param {string} path */
export const slashed = (path) => path.replaceAll(sep, "/");

export class Copies {
  /** By the digest of the optimized module. @type {Map<string, string>} */
  symbolMaps = new Map();
  /** The original of each copy. @type {Map<string, string>} */
  originals = new Map();
  /** By original. @type {Map<string, Promise<string>>} */
  #copies = new Map();

  /** @param {OptimizeOptions} options @param {(path: string) => boolean} filter */
  constructor(options, filter) {
    this.options = options;
    this.filter = filter;
  }

  /** The path of a file's copy, or nothing if the file is to be left alone. @param {string} path */
  async of(path) {
    const original = slashed(path);
    if (this.originals.has(original) || !this.filter(original)) return undefined;
    if (!this.#copies.has(original)) this.#copies.set(original, this.#write(original));
    return this.#copies.get(original);
  }

  /** Follows a change to a file, in watch mode. @param {string} path */
  async refresh(path) {
    // The next build meets a failure again, and reports it.
    if (this.#copies.delete(slashed(path))) await this.of(path).catch(() => {});
  }

  /** Rejects if a copy is out of date, because its original could not be optimized. */
  settled() {
    return Promise.all(this.#copies.values());
  }

  /** @param {string} original */
  async #write(original) {
    // The copy keeps its file name, from which the asset's is made.
    const folder = digest(JSON.stringify([slashed(relative(".", original)), this.options]));
    const copy = slashed(resolve("node_modules/.cache/wasm-preexec", folder, basename(original)));
    this.originals.set(copy, original);
    const { bytes, symbolMap } = await optimize(original, this.options);
    if (symbolMap) this.symbolMaps.set(digest(bytes), symbolMap);
    // Another build may be reading the copy.
    await mkdir(dirname(copy), { recursive: true });
    const staged = `${copy}.${crypto.randomUUID()}`;
    await writeFile(staged, bytes);
    await rename(staged, copy);
    return copy;
  }
}
