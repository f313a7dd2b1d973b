// Installs the version of the tool that this copy of the action came with.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { archiveName, executableName, HOST, VERSION } from "../platforms.mjs";
import { annotate, variable } from "./runner.mjs";

/** Returns the executable's path. A later step of the job finds it there. */
export async function install() {
  const root = join(variable("RUNNER_TEMP"), `wasm-preexec-${VERSION}`);
  const folder = join(root, "bin");
  const executable = join(folder, executableName(process.platform));
  if (existsSync(executable)) return executable;

  const archive = await download();
  if (archive) {
    mkdirSync(folder, { recursive: true });
    execFileSync("tar", ["-xzf", "-"], { cwd: folder, input: archive });
  } else {
    annotate(
      "notice",
      `wasm-preexec ${VERSION} has no release for this runner, so it is compiled, which takes minutes.`,
    );
    const crate = fileURLToPath(new URL("../../crates/wasm-preexec", import.meta.url));
    execFileSync("cargo", ["install", "--locked", "--path", crate, "--root", root], { cwd: crate, stdio: "inherit" });
  }
  return executable;
}

async function download() {
  // An action that is used by its path has no repository.
  const repository = process.env.GITHUB_ACTION_REPOSITORY;
  if (!repository || !HOST) return undefined;
  const url = `${variable("GITHUB_SERVER_URL")}/${repository}/releases/download/v${VERSION}/${archiveName(HOST.target)}`;
  const response = await fetch(url);
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`cannot download ${url}: status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}
