// Builds the tests of published crates that have lazy statics, optimizes them, and runs them. CARGO names a cargo with
// the target wasm32-unknown-unknown. Set CARGO_TARGET_DIR to keep the builds, which take some minutes.
//
// The harness cannot print there. It returns 0 if every test has passed, and traps at the first that fails.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { commandLine, printHeader, printRow, run, scratch, sizeOf } from "../common.mjs";

const [tool, ...named] = commandLine("TOOL [CRATE@VERSION]...");
const crates = named.length > 0 ? named : ["Inflector@0.11.4", "titlecase@3.6.0", "sanitize-filename@0.6.0"];
const cargo = process.env.CARGO ?? "cargo";
const output = scratch("output.wasm");
process.env.CARGO_TARGET_DIR ??= scratch("target");
process.env.CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS = "-Clink-arg=--emit-relocs --cap-lints=warn";
process.env.CARGO_PROFILE_RELEASE_OPT_LEVEL ??= "s";

/** Returns the manifest of a copy of the crate. @param {string} name @param {string} version */
function download(name, version) {
  const user = scratch(`user-of-${name}`);
  mkdirSync(join(user, "src"), { recursive: true });
  writeFileSync(join(user, "src/lib.rs"), "");
  const manifest = `[package]\nname = "user"\nedition = "2021"\n[dependencies]\n${name} = "=${version}"\n`;
  writeFileSync(join(user, "Cargo.toml"), manifest);
  /** @type {{ packages: { name: string, manifest_path: string }[] }} */
  const { packages } = JSON.parse(run(cargo, "metadata", "--format-version=1", `--manifest-path=${user}/Cargo.toml`));
  const published = packages.find((it) => it.name === name);
  assert(published, `cargo did not fetch ${name}`);
  cpSync(dirname(published.manifest_path), scratch(name), { recursive: true });
  return join(scratch(name), "Cargo.toml");
}

/** The harnesses of the crate's unit and integration tests. @param {string} manifest @returns {string[]} */
function buildTests(manifest) {
  const words = ["--tests", "--no-run", "--release", "--target=wasm32-unknown-unknown", "--message-format=json"];
  const messages = run(cargo, "test", ...words, `--manifest-path=${manifest}`)
    .trim()
    .split("\n");
  const artifacts = messages.map((line) => JSON.parse(line)).filter((it) => it.executable && it.profile.test);
  return artifacts.map((it) => it.executable);
}

/** @param {string} file */
function assertPasses(file) {
  const { main } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(file))).exports;
  assert.equal(/** @type {Function} */ (main)(0, 0), 0, `a test fails in ${file}`);
}

printHeader("Crate", "Level", "Statics", "Baked", "Gzip with --keep-lazy '*'", "Gzip");
for (const crate of crates) {
  const [name, version] = crate.split("@");
  const harnesses = buildTests(download(name, version));
  harnesses.forEach(assertPasses);
  for (const level of ["-Oz", "-O2"]) {
    let [found, baked, kept, size] = [0, 0, 0, 0];
    for (const harness of harnesses) {
      run(tool, harness, level, "-o", output, "--quiet", "--keep-lazy", "*");
      kept += sizeOf(output).gzip;
      /** @type {import("./check.mjs").LazyStatic[]} */
      const statics = JSON.parse(run(tool, harness, level, "-o", output, "--json")).preexec.lazy_statics;
      assertPasses(output);
      const own = statics.filter((it) =>
        it.name.toLowerCase().replace("<", "").startsWith(name.toLowerCase().replace("-", "_")),
      );
      found += own.length;
      baked += own.filter((it) => it.baked).length;
      size += sizeOf(output).gzip;
    }
    printRow(crate, level, found, baked, kept, size);
  }
}
