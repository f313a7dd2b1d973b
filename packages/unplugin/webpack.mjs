// For webpack: a loader that runs before any other, and the plug-in that sets it up.
/** @import { OptimizeOptions } from "wasm-preexec" */
/** @import { Compiler, LoaderContext } from "webpack" */
import { fileURLToPath } from "node:url";
import { binaryPath, optimize } from "wasm-preexec";
import { digest } from "./digest.mjs";

export const raw = true;

/** @this {LoaderContext<OptimizeOptions>} */
export default async function load() {
  this.addBuildDependency(binaryPath());
  // By its path, so that a symbol map beside it is found.
  const { bytes, symbolMap } = await optimize(this.resourcePath, this.getOptions());
  // What is noted on the module survives in webpack's cache.
  const notes = this._module?.buildInfo;
  if (symbolMap && notes) notes.wasmPreexec = [digest(bytes), symbolMap];
  return bytes;
}

/** @param {Compiler} compiler @param {OptimizeOptions} options @param {(path: string) => boolean} filter */
export function applyToWebpack(compiler, options, filter) {
  if (compiler.options.mode === "development") return;
  const loader = fileURLToPath(import.meta.url);
  // As text, the options are part of the key in webpack's cache.
  const use = { loader, options: JSON.stringify(options) };
  compiler.options.module.rules.push({ test: /\.wasm$/, include: filter, enforce: "pre", use });
  if (!options.symbolMap) return;

  const { Compilation, sources } = compiler.webpack;
  compiler.hooks.thisCompilation.tap("wasm-preexec", (compilation) => {
    compilation.hooks.processAssets.tap(
      { name: "wasm-preexec", stage: Compilation.PROCESS_ASSETS_STAGE_REPORT },
      () => {
        const noted = Array.from(compilation.modules, (module) => module.buildInfo?.wasmPreexec).filter(Boolean);
        const symbolMaps = new Map(/** @type {[string, string][]} */ (noted));
        for (const { name, source } of compilation.getAssets()) {
          const symbolMap = symbolMaps.get(digest(source.buffer()));
          if (symbolMap)
            compilation.emitAsset(`${name}.symbols`, new sources.RawSource(symbolMap), { development: true });
        }
      },
    );
  });
}
