// Packs executables that are already built: for npm, for pip, and as archives. Needs npm, tar and Python's `wheel`.
// Usage: node packages/pack.mjs FOLDER EXECUTABLE           for this machine
//        node packages/pack.mjs FOLDER TARGET=EXECUTABLE...  for a release
// A Linux target may end in the glibc that it was linked for, as cargo-zigbuild's do: x86_64-unknown-linux-gnu.2.17.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { archiveName, executableName, HOST, PLATFORMS, VERSION } from "./platforms.mjs";

/** @typedef {(typeof PLATFORMS)[number] & { executable: string }} Build */

const LICENSES = ["LICENSE-MIT", "LICENSE-APACHE"];
const root = fileURLToPath(new URL("..", import.meta.url));
const manifestOf = (/** @type {string} */ name) =>
  JSON.parse(readFileSync(join(root, "packages", name, "package.json"), "utf8"));
const { description, license } = manifestOf("npm");

/** @param {string} argument @returns {Build} */
function parseBuild(argument) {
  const [, target, glibc, executable] = argument.match(/^(?:([\w-]+)(?:\.([\d.]+))?=)?(.*)$/s) ?? [];
  const platform = target ? PLATFORMS.find((platform) => platform.target === target) : HOST;
  if (!platform) throw new Error(`the targets are ${PLATFORMS.map(({ target }) => target).join(", ")}`);
  const wheel = glibc ? platform.wheel.replace("linux", `manylinux_${glibc.replace(".", "_")}`) : platform.wheel;
  return { ...platform, wheel, executable };
}

/** Makes a folder that holds the licences. @param {string[]} path */
function stage(...path) {
  const folder = join(scratch, ...path);
  for (const name of LICENSES) cpSync(join(root, name), join(folder, name));
  return folder;
}

/** @param {Build} build @param {string} folder */
function addExecutable({ executable, os }, folder) {
  const path = join(folder, executableName(os));
  cpSync(executable, path, { dereference: true });
  chmodSync(path, 0o755);
}

/** @param {string} program @param {string[]} args @param {string} cwd */
function run(program, args, cwd) {
  execFileSync(program, args, { cwd, stdio: ["ignore", "ignore", "inherit"] });
}

/** @param {string} folder @param {object} manifest */
function packForNpm(folder, manifest) {
  // npm takes a package from a workflow only if it names that workflow's repository.
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  const repository = name && { type: "git", url: `git+${server}/${name}.git` };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version: VERSION, repository }, null, 2));
  run("npm", ["pack", "--loglevel=warn", "--pack-destination", output], folder);
}

/** @param {string} name @param {object} dependencies */
function packSources(name, dependencies) {
  const folder = stage(name);
  cpSync(join(root, "packages", name), folder, { recursive: true });
  cpSync(join(root, "README.md"), join(folder, "README.md"));
  packForNpm(folder, { ...manifestOf(name), ...dependencies });
}

/** Returns the name of the npm package. @param {Build} build */
function packExecutable(build) {
  const { target, os, cpu } = build;
  const folder = stage(target);
  addExecutable(build, folder);
  run("tar", ["-czf", join(output, archiveName(target)), executableName(os), ...LICENSES], folder);
  const name = `@wasm-preexec/${os}-${cpu}`;
  const libc = os === "linux" ? ["glibc"] : undefined;
  packForNpm(folder, { name, description, license, os: [os], cpu: [cpu], libc, preferUnplugged: true });
  return name;
}

/** pip puts a wheel's scripts on the PATH as they are, so no Python runs. @param {Build} build */
function packWheel(build) {
  const [folder, name] = [join(scratch, build.wheel), `wasm_preexec-${VERSION}`];
  stage(build.wheel, `${name}.dist-info`, "licenses");
  addExecutable(build, join(folder, `${name}.data`, "scripts"));
  const write = (/** @type {string} */ file, /** @type {string[]} */ lines) =>
    writeFileSync(join(folder, `${name}.dist-info`, file), `${lines.join("\n")}\n`);
  write("WHEEL", [
    "Wheel-Version: 1.0",
    "Generator: wasm-preexec",
    "Root-Is-Purelib: false",
    `Tag: py3-none-${build.wheel}`,
  ]);
  write("METADATA", [
    "Metadata-Version: 2.4",
    "Name: wasm-preexec",
    `Version: ${VERSION}`,
    `Summary: ${description}`,
    `License-Expression: ${license}`,
    ...LICENSES.map((file) => `License-File: ${file}`),
    "Description-Content-Type: text/markdown",
    "",
    readFileSync(join(root, "README.md"), "utf8"),
  ]);
  run("python3", ["-m", "wheel", "pack", "--dest-dir", output, "."], folder);
}

if (process.argv.length < 4) throw new Error("usage: node pack.mjs FOLDER [TARGET=]EXECUTABLE...");
const output = resolve(process.argv[2]);
const builds = process.argv.slice(3).map(parseBuild);
const scratch = mkdtempSync(join(tmpdir(), "wasm-preexec-"));
try {
  mkdirSync(output, { recursive: true });
  const holders = builds.map(packExecutable);
  packSources("npm", { optionalDependencies: Object.fromEntries(holders.map((name) => [name, VERSION])) });
  packSources("unplugin", { peerDependencies: { "wasm-preexec": VERSION } });
  builds.forEach(packWheel);
} finally {
  rmSync(scratch, { recursive: true });
}
