import type { UnpluginInstance } from "unplugin";
import type { OptimizeOptions } from "wasm-preexec";

export interface Options extends OptimizeOptions {
  /** Says, by its path, whether a `.wasm` file is optimized. By default all are, those of dependencies too. */
  filter?: (path: string) => boolean;
}

/** Call `vite`, `rollup` or `webpack` for that bundler's plug-in. */
declare const wasmPreexec: Pick<UnpluginInstance<Options | undefined, false>, "vite" | "rollup" | "webpack">;
export default wasmPreexec;
