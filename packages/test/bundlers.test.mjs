// The plug-in, in real builds whose pages run in Chromium.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Folder, packages, root, serve, units } from "./common.mjs";

const modules = join(root, "packages/node_modules");
const imports = 'import wasmPreexec from "unplugin-wasm-preexec";';
const glued = (/** @type {number} */ factor) => `(module
  (import "./glue.js" "seven" (func $seven (result i32)))
  (func $unused)
  (func (export "times") (result i32) (i32.mul (call $seven) (i32.const ${factor}))))`;

// `new URL` is how wasm-pack's web target and Emscripten find their module, and an import is the bundler target's way.
const project = new Folder().write({
  "package.json": '{"type": "module"}',
  "src/units.wasm": readFileSync(units),
  "src/glued.wat": glued(6),
  "src/glue.js": "export const seven = () => 7;",
  "src/convert.js": `
    export async function convert(url) {
      const { memory, _initialize, names, convert } = (await WebAssembly.instantiateStreaming(fetch(url))).instance.exports;
      _initialize();
      new TextEncoder().encodeInto("mphknot", new Uint8Array(memory.buffer, names(), 64));
      return convert(60, 3, 4).toFixed(2);
    }
    export const byUrl = () => convert(new URL('units.wasm', import.meta.url));
    export const report = (...results) => fetch("/result", { method: "POST", body: results.join(" ") });`,
  "src/worker.js": 'import { byUrl } from "./convert.js"; byUrl().then(postMessage);',
});
await project.run("npm", ["install", "--prefer-offline", ...packages(/\.tgz$/)]);
const tool = (/** @type {string[]} */ ...args) =>
  project.run(join(project.path, "node_modules/.bin/wasm-preexec"), args);
await tool("src/glued.wat", "-O0", "-o", "src/glued.wasm");
await tool("src/units.wasm", "-o", "expected.wasm");

/** @param {string} dist @param {string} extension */
const filesIn = (dist, extension) =>
  readdirSync(join(project.path, dist), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(project.path, dist, name));

/** Returns the path of the one large module, which has to be the optimized example. @param {string} dist */
async function optimizedAsset(dist) {
  const large = filesIn(dist, ".wasm").filter((path) => statSync(path).size > 500);
  assert.equal(large.length, 1);
  assert.deepEqual(readFileSync(large[0]), readFileSync(join(project.path, "expected.wasm")));
  assert.match(await tool("why", large[0], "convert"), /export convert/);
  assert.ok(existsSync(`${large[0]}.symbols`));
  return large[0];
}

/** Opens the page and returns what it reports. @param {import("node:test").TestContext} test @param {string} dist */
async function visit(test, dist) {
  const types = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
  const page = new EventTarget();
  const origin = await serve(test, async (request, response) => {
    const path = join(project.path, dist, request.url ?? "");
    const type = types[/** @type {keyof types} */ (extname(path))];
    if (request.method === "POST") page.dispatchEvent(new MessageEvent("result", { data: await text(request) }));
    if (type && existsSync(path)) response.writeHead(200, { "content-type": type }).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  const flags = ["gpu", "quic", "background-networking", "component-update", "sync"].map((it) => `--disable-${it}`);
  // Chromium does not start as root otherwise.
  if (process.getuid?.() === 0) flags.push("--no-sandbox");
  flags.push("--headless", "--no-first-run", `--user-data-dir=${new Folder().path}`);
  const browser = spawn("chromium", [...flags, `${origin}/index.html`], { stdio: "ignore" });
  try {
    return (await once(page, "result", { signal: AbortSignal.timeout(60_000) }))[0].data;
  } finally {
    browser.kill();
    await once(browser, "close");
  }
}

const viteConfig = (/** @type {string} */ options) => `${imports}
  const build = { assetsInlineLimit: 500, sourcemap: true };
  export default { plugins: [wasmPreexec.vite(${options})], worker: { format: "es" }, build };`;
const vite = join(modules, ".bin/vite");

test("Vite optimizes a module before it is hashed, however it is named", async (test) => {
  project.write({
    "vite.config.js": viteConfig("{ symbolMap: true }"),
    "index.html": '<script type="module" src="/src/vite.js"></script>',
    "src/vite.js": `
      import { byUrl, convert, report } from "./convert.js";
      import { times } from "./glued.wasm";
      import url from "./units.wasm?url";
      const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      const fromWorker = await new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
      report(await byUrl(), await convert(url), fromWorker, times());`,
  });
  await project.run(vite, ["build"]);
  const asset = await optimizedAsset("dist");
  assert.equal(await visit(test, "dist"), "52.14 52.14 52.14 42");
  await tool("check", "dist/assets/*.wasm", "dist/assets/*.js", "--baseline", "sizes.json", "--update");

  project.write({ "vite.config.js": viteConfig("{ filter: (path) => !path.endsWith('units.wasm') }") });
  await project.run(vite, ["build"]);
  assert.ok(!existsSync(asset), "the name follows the optimized bytes");
  const gate = tool("check", "dist/assets/*.wasm", "--baseline", "sizes.json");
  await assert.rejects(gate, { code: 3, stdout: /It is compared with dist\/assets\/units-/ });
});

test("Vite in watch mode follows a change to a module", async (test) => {
  project.write({
    "vite.config.js": viteConfig(""),
    "src/vite.js": 'import u from "./glued.wasm?url&no-inline"; alert(u)',
  });
  const watcher = spawn(vite, ["build", "--watch", "--outDir", "watched"], { cwd: project.path, stdio: "ignore" });
  test.after(() => watcher.kill());
  test.after(() => tool("src/glued.wat", "-O0", "-o", "src/glued.wasm"));
  for (const factor of [11, 13]) {
    project.write({ "next.wat": glued(factor) });
    await tool("next.wat", "-o", "next.wasm");
    const expected = readFileSync(join(project.path, "next.wasm"));
    const isBuilt = async () => filesIn("watched", ".wasm").some((path) => expected.equals(readFileSync(path)));
    for (let tries = 0; !(await isBuilt().catch(() => false)); tries++) {
      assert.ok(tries < 100, `no build has the factor ${factor}`);
      // A watcher that is still starting may miss a change.
      if (tries % 10 === 0) await tool("next.wat", "-O0", "-o", "src/glued.wasm");
      await setTimeout(300);
    }
  }
});

test("Rollup optimizes a module that a plug-in makes an asset of, and leaves other URLs alone", async (test) => {
  const config = (/** @type {string} */ others) => `${imports}
    import { importMetaAssets } from ${JSON.stringify(join(modules, "@web/rollup-plugin-import-meta-assets/index.mjs"))};
    export default { input: "src/rollup.js", output: { dir: "rolled" }, plugins: [${others} wasmPreexec.rollup({ symbolMap: true })] };`;
  project.write({
    "rollup.config.js": config(""),
    "src/rollup.js": 'import { byUrl, report } from "./convert.js"; report(await byUrl());',
    "rolled/index.html": '<script type="module" src="rollup.js"></script>',
  });
  await project.run(join(modules, ".bin/rollup"), ["--config"]);
  assert.match(readFileSync(join(project.path, "rolled/rollup.js"), "utf8"), /new URL\('units\.wasm'/);

  project.write({ "rollup.config.js": config("importMetaAssets(),") });
  await project.run(join(modules, ".bin/rollup"), ["--config"]);
  await optimizedAsset("rolled");
  assert.equal(await visit(test, "rolled"), "52.14");
});

test("webpack optimizes assets and imported modules", async (test) => {
  project.write({
    "build.js": `${imports}
      import webpack from ${JSON.stringify(join(modules, "webpack/lib/index.js"))};
      const plugins = [wasmPreexec.webpack({ symbolMap: true })];
      const output = { path: process.cwd() + "/packed" };
      const config = { mode: "production", entry: "./src/webpack.js", output, plugins, experiments: { asyncWebAssembly: true } };
      webpack(config, (error, stats) => { if (error || stats.hasErrors()) throw error ?? stats.toString(); });`,
    "src/webpack.js": `
      import { byUrl, report } from "./convert.js";
      import { times } from "./glued.wasm";
      report(await byUrl(), times());`,
    "packed/index.html": '<script src="main.js"></script>',
  });
  await project.run(process.execPath, ["build.js"]);
  await optimizedAsset("packed");
  assert.equal(filesIn("packed", ".symbols").length, 2);
  assert.equal(await visit(test, "packed"), "52.14 42");
});

test("a module that cannot be optimized fails the build", async () => {
  project.write({ "src/cut.wasm": "\0asm", "src/vite.js": 'alert(new URL("./cut.wasm", import.meta.url))' });
  await assert.rejects(project.run(vite, ["build"]), /cut\.wasm: invalid module/);
});
