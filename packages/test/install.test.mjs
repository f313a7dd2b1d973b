// The npm package and the wheel, as a user gets them.
import assert from "node:assert/strict";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Folder, packages, root, units } from "./common.mjs";

const project = new Folder().write({ "package.json": "{}", "units.wasm": readFileSync(units) });
await project.run("npm", ["install", "--offline", ...packages(/^wasm-preexec-.*\.tgz$/)]);

/** @param {Folder} folder */
async function assertOptimized(folder) {
  assert.ok(statSync(join(folder.path, "out.wasm")).size < statSync(units).size / 4);
  const runner = join(root, "examples/units/run.mjs");
  assert.match(await folder.run(process.execPath, [runner, "out.wasm", "60", "mph", "knot"]), /^52\.138/);
}

test("npx optimizes the example, and passes the status on", async () => {
  await project.run("npx", ["--no", "wasm-preexec", units, "-o", "out.wasm"]);
  await assertOptimized(project);
  await assert.rejects(project.run("npx", ["--no", "wasm-preexec", "check", units, "--max-size", "1"]), { code: 3 });
});

test("the wheel optimizes the example, with nothing else on the PATH", async () => {
  const folder = new Folder();
  await folder.run("python3", ["-m", "pip", "install", "--no-index", "--target", "site", ...packages(/\.whl$/)]);
  await folder.run("wasm-preexec", [units, "-o", "out.wasm"], { PATH: join(folder.path, "site/bin") });
  await assertOptimized(folder);
});

test("the API does what its types say", async () => {
  project.write({
    "use.mjs": `
      import { writeFileSync, readFileSync } from "node:fs";
      import { check, diff, optimize, size, why } from "wasm-preexec";
      const { bytes, report, symbolMap } = await optimize(readFileSync("units.wasm"), { level: "s", symbolMap: true });
      writeFileSync("-api.wasm", bytes);
      writeFileSync("-api.wasm.symbols", symbolMap ?? "");
      await check({ files: ["-api.wasm"], baseline: "sizes.json", update: true });
      const results = {
        report,
        size: await size("-api.wasm", { noBrotli: true }),
        why: await why("-api.wasm", "convert"),
        diff: await diff("units.wasm", "-api.wasm"),
        check: await check({ files: ["-api.wasm"], baseline: "sizes.json", maxTotal: 1, metric: "brotli" }),
        error: await optimize(new Uint8Array([1])).catch((error) => [error.status, error.message]),
      };
      console.log(JSON.stringify(results));`,
  });
  const { error, ...results } = JSON.parse(await project.run(process.execPath, ["use.mjs"]));
  assert.equal(results.report.after.raw, results.size.size.raw);
  assert.equal(results.why.chains[0][0].name, "export convert");
  assert.equal(results.check.passed, false);
  assert.match(error.join(" "), /^1 .*not WebAssembly/);

  // The compiler compares the tool's real JSON with the declarations. Fields that they leave out are allowed.
  const types = { report: "Report", size: "Sizes", why: "Reasons", diff: "Difference", check: "Outcome" };
  const lines = Object.entries(types).map(([name, type]) => `loose<api.${type}>()(${JSON.stringify(results[name])});`);
  project.write({
    "types.mts": `import type * as api from "wasm-preexec";
      declare function loose<T>(): <U extends T>(value: U) => void;
      ${lines.join("\n")}`,
  });
  const tsc = join(root, "packages/node_modules/.bin/tsc");
  await project.run(tsc, ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023", "types.mts"]);
});

test("a missing executable is named", async () => {
  rmSync(join(project.path, "node_modules/@wasm-preexec"), { recursive: true });
  await assert.rejects(project.run("npx", ["--no", "wasm-preexec", "passes"]), /@wasm-preexec\/.* is not installed/);
});
