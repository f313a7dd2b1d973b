// What the tests of the packages share. .ci/packages packs them, and names their folder in PACKED.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const units = join(root, "examples/units/units.wasm");
export const packed = /** @type {string} */ (process.env.PACKED);

/** The packed files whose names match. @param {RegExp} pattern */
export const packages = (pattern) =>
  readdirSync(packed)
    .filter((name) => pattern.test(name))
    .map((name) => join(packed, name));

const scratch = mkdtempSync(join(tmpdir(), "wasm-preexec-test-"));
after(() => rmSync(scratch, { recursive: true, maxRetries: 5 }));

/** A new folder outside the checkout, with a space in its name. */
export class Folder {
  path = mkdtempSync(join(scratch, "a folder-"));

  /** @param {Record<string, string | Uint8Array>} files */
  write(files) {
    for (const [name, contents] of Object.entries(files)) {
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), contents);
    }
    return this;
  }

  /** Rejects unless the status is 0. @param {string} program @param {string[]} args @param {NodeJS.ProcessEnv} [env] */
  async run(program, args, env) {
    return (await promisify(execFile)(program, args, { cwd: this.path, env: { ...process.env, ...env } })).stdout;
  }
}

/**
 * Serves on loopback until the test ends, and returns the origin.
 * @param {import("node:test").TestContext} test @param {import("node:http").RequestListener} listener
 */
export async function serve(test, listener) {
  const server = createServer(listener);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}
