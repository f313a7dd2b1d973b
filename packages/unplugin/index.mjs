// Optimizes each `.wasm` file before the bundler reads it, so that it hashes, inlines and measures the result.
// unplugin's own hooks carry text, so each family of bundlers is given the bytes in its own way.
/** @import { Options } from "./index.d.mts" */
import { createUnplugin } from "unplugin";
import { Copies } from "./copies.mjs";
import { rollupHooks, viteHooks } from "./rollup.mjs";
import { applyToWebpack } from "./webpack.mjs";

const { vite, rollup, webpack } = createUnplugin((/** @type {Options | undefined} */ settings) => {
  const { filter = () => true, ...options } = settings ?? {};
  const copies = new Copies(options, filter);
  return {
    name: "wasm-preexec",
    vite: viteHooks(copies),
    rollup: rollupHooks(copies),
    webpack: (compiler) => applyToWebpack(compiler, options, filter),
  };
});

export default { vite, rollup, webpack };
