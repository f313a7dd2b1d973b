// For Rollup and Vite: points each import of a `.wasm` file, and each `new URL` of one, at its optimized copy.
/** @import { Plugin, PluginContext } from "rollup" */
/** @import { Plugin as VitePlugin } from "vite" */
/** @import { Copies } from "./copies.mjs" */
import { existsSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import MagicString from "magic-string";
import { slashed } from "./copies.mjs";
import { digest } from "./digest.mjs";

const WASM_URL = /\bnew\s+URL\s*\(\s*(["'`])([^"'`$\n]+\.wasm)\1\s*,\s*import\.meta\.url\s*,?\s*\)/dg;

/** Splits `app.wasm?url` at its query. @param {string} id */
function split(id) {
  const at = id.indexOf("?");
  return at < 0 ? { path: id, query: "" } : { path: id.slice(0, at), query: id.slice(at) };
}

/** @param {Copies} copies @param {PluginContext} context @param {string} path */
async function copyOf(copies, context, path) {
  if (!path.endsWith(".wasm") || !isAbsolute(path) || !existsSync(path)) return undefined;
  if (!copies.originals.has(path)) context.addWatchFile(path);
  return copies.of(path);
}

/**
 * @param {Copies} copies
 * @param {(context: any) => boolean} [bundlesUrls] Where nothing makes an asset of a `new URL`, it must stay as it is.
 * @returns {Partial<Plugin>}
 */
export function rollupHooks(copies, bundlesUrls) {
  let hasUrlPlugin = false;
  return {
    async buildStart({ plugins }) {
      hasUrlPlugin = plugins.some(({ name }) => name.includes("import-meta-assets"));
      for (const original of copies.originals.values()) this.addWatchFile(original);
      await copies.settled();
    },

    watchChange: (path) => copies.refresh(path),

    resolveId: {
      order: "pre",
      async handler(source, importer, options) {
        // A module's own imports are relative to where it came from.
        const origin = importer && copies.originals.get(split(importer).path);
        if (!origin && !split(source).path.endsWith(".wasm")) return null;
        const resolved = await this.resolve(source, origin || importer, { ...options, skipSelf: true });
        if (!resolved || resolved.external) return resolved;
        const { path, query } = split(resolved.id);
        const copy = await copyOf(copies, this, path);
        return copy ? { ...resolved, id: copy + query } : resolved;
      },
    },

    transform: {
      order: "pre",
      filter: { code: ".wasm" },
      async handler(code, id) {
        if (!(bundlesUrls?.(this) ?? hasUrlPlugin)) return null;
        const folder = dirname(split(id).path);
        const edited = new MagicString(code);
        for (const { 2: url, indices } of code.matchAll(WASM_URL)) {
          const beside = resolve(folder, url);
          const path = existsSync(beside) ? beside : (await this.resolve(url, id))?.id;
          const copy = path && (await copyOf(copies, this, path));
          if (copy && indices) edited.update(...indices[2], `./${slashed(relative(folder, copy))}`);
        }
        return edited.hasChanged() ? { code: edited.toString(), map: edited.generateMap({ hires: "boundary" }) } : null;
      },
    },

    generateBundle: {
      order: "post",
      handler(_, bundle) {
        for (const output of Object.values(bundle)) {
          const source = output.type === "asset" && copies.symbolMaps.get(digest(output.source));
          if (source) this.emitFile({ type: "asset", fileName: `${output.fileName}.symbols`, source });
        }
      },
    },
  };
}

/** @param {Copies} copies @returns {Partial<VitePlugin>} */
export function viteHooks(copies) {
  const isForBrowser = (/** @type {any} */ context) => context.environment.config.consumer === "client";
  const hooks = /** @type {Partial<VitePlugin>} */ (rollupHooks(copies, isForBrowser));
  // A worker is a build of its own, whose assets end up in the main one's bundle.
  const forWorkers = { ...hooks, name: "wasm-preexec", generateBundle: undefined };
  return { ...hooks, apply: "build", config: () => ({ worker: { plugins: () => [forWorkers] } }) };
}
