// The action, run as GitHub's runner would, against a local repository and a mock of GitHub.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { parse } from "yaml";
import { VERSION } from "../platforms.mjs";
import { Folder, packages, root, serve } from "./common.mjs";

const action = parse(readFileSync(join(root, "action.yml"), "utf8"));
const [archive] = packages(/\.tar\.gz$/);
const unpacked = new Folder();
await unpacked.run("tar", ["-xzf", archive]);
const tool = join(unpacked.path, "wasm-preexec");

const module = (/** @type {number} */ size) => `(module (func $app::parse (export "f") ${"nop ".repeat(size)}))`;
const budgets = 'baseline = "sizes.json"\n[[budget]]\nfiles = "app.wat"\nmax-growth = "10%"\n';

// The pull request has updated its own baseline, so only the base branch's shows growth.
const origin = new Folder().write({ "web/size-budget.toml": budgets });
await origin.run("git", ["init", "--initial-branch=main"]);
for (const size of [1000, 1050]) {
  origin.write({ "web/app.wat": module(size) });
  await origin.run(tool, ["check", "--budgets", "web/size-budget.toml", "--update"]);
  await origin.run("git", ["add", "."]);
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await origin.run("git", [...identity, "commit", "-m", `${size}`]);
}
const pull = { pull_request: { number: 7, base: { sha: (await origin.run("git", ["rev-parse", "HEAD~"])).trim() } } };

/** @param {import("node:test").TestContext} test */
async function startJob(test, { mayWrite = true, hasRelease = true } = {}) {
  /** @type {{ id: number, body: string, user: { type: string }, author_association: string }[]} */
  const comments = [];
  const add = (/** @type {string} */ body, type = "User") =>
    comments.push({ id: comments.length, body, user: { type }, author_association: "NONE" });
  const server = await serve(test, async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", server);
    const answer = (/** @type {number} */ status, value = {}) => response.writeHead(status).end(JSON.stringify(value));
    if (pathname === `/maker/wasm-preexec/releases/download/v${VERSION}/${basename(archive)}`) {
      return hasRelease ? response.end(readFileSync(archive)) : answer(404);
    }
    if (request.headers.authorization !== "Bearer secret") return answer(401);
    const route = `${request.method} ${pathname.replace("/api/repos/user/app/issues/", "")}`;
    if (route === "GET 7/comments") {
      const [page, size] = ["page", "per_page"].map((name) => Number(searchParams.get(name)));
      return answer(200, comments.slice((page - 1) * size, page * size));
    }
    if (!mayWrite) return answer(403);
    const { body } = /** @type {{ body: string }} */ (await json(request));
    if (route === "POST 7/comments") add(body, "Bot");
    else if (route.startsWith("PATCH comments/")) comments[Number(basename(route))].body = body;
    else return answer(404);
    return answer(200);
  });

  const [workspace, temp] = [new Folder(), new Folder()];
  await workspace.run("git", ["clone", "--depth=1", pathToFileURL(origin.path).href, "."]);

  /** @param {Record<string, string>} inputs @param {object} event */
  async function step(inputs = {}, event = pull) {
    temp.write({ event: JSON.stringify(event), path: "", output: "", summary: "" });
    /** @type {NodeJS.ProcessEnv} */
    const env = {
      PATH: join(temp.path, "stubs") + delimiter + process.env.PATH,
      RUNNER_TEMP: temp.path,
      GITHUB_SERVER_URL: server,
      GITHUB_API_URL: `${server}/api`,
      GITHUB_REPOSITORY: "user/app",
      GITHUB_ACTION_REPOSITORY: "maker/wasm-preexec",
      GITHUB_EVENT_PATH: join(temp.path, "event"),
      GITHUB_PATH: join(temp.path, "path"),
      GITHUB_OUTPUT: join(temp.path, "output"),
      GITHUB_STEP_SUMMARY: join(temp.path, "summary"),
    };
    /** @type {Record<string, string>} */
    const given = { token: "secret", "working-directory": "web", ...inputs };
    for (const name of Object.keys({ ...given, ...action.inputs })) {
      env[`INPUT_${name.toUpperCase()}`] = given[name] ?? action.inputs[name].default ?? "";
      assert.ok(name in action.inputs, `action.yml has no input ${name}`);
    }
    const { code, stdout } = await workspace.run(process.execPath, [join(root, action.runs.main)], env).then(
      (stdout) => ({ code: 0, stdout }),
      (error) => error,
    );
    const [path, output, summary] = ["path", "output", "summary"].map((it) =>
      readFileSync(join(temp.path, it), "utf8"),
    );
    return { code, log: stdout, path, output, summary };
  }
  return { comments, add, workspace, temp, step };
}

test("it installs the release, compares with the base branch, and keeps one comment up to date", async (test) => {
  const { comments, add, workspace, step } = await startJob(test);
  for (let count = 0; count < 120; count++) add(count ? "A remark" : "<!-- wasm-preexec Size --> by a stranger");
  const within = await step();
  assert.deepEqual([within.code, within.output], [0, "passed=true\n"], within.log);
  assert.match(within.summary, /within budget.*grew by 50 bytes.*app::parse/s);

  workspace.write({ "web/app.wat": module(2000) });
  const over = await step();
  assert.deepEqual([over.code, over.output], [1, "passed=false\n"]);
  assert.equal(comments.length, 121);
  assert.match(comments[120].body, /over budget.*app::parse/s);

  workspace.write({ "web/app.wat": "" });
  assert.equal((await step()).code, 1);
  assert.match(comments[120].body, /could not run.*app\.wat.*empty/s);
  await step({ title: "Another job" });
  assert.equal(comments.length, 122);
});

test("without the right to write, as for a fork, it still reports and gates", async (test) => {
  const { comments, step } = await startJob(test, { mayWrite: false });
  const { code, log, summary } = await step({ tool });
  assert.equal(code, 0);
  assert.match(log, /::notice::.*pull-requests: write/);
  assert.match(summary, /grew by 50 bytes/);
  const over = await step({ tool, files: "*.wat\r\n\n*.toml", baseline: "sizes.json", "max-total-growth": "1%" });
  assert.match(over.summary, /over budget.*size-budget\.toml/s);
  assert.deepEqual([over.code, comments], [1, []]);
});

test("a push is compared with its own baseline", async (test) => {
  const { comments, step } = await startJob(test);
  const { code, summary } = await step({ tool, files: "app.wat", baseline: "sizes.json" }, {});
  assert.deepEqual([code, comments], [0, []]);
  assert.doesNotMatch(summary, /grew/);
});

test("it can only install", async (test) => {
  const { workspace, step } = await startJob(test);
  const { code, path, summary } = await step({ check: "false" });
  assert.deepEqual([code, summary], [0, ""]);
  assert.equal(await workspace.run("wasm-preexec", ["--version"], { PATH: path.trim() }), `wasm-preexec ${VERSION}\n`);
});

test("without a release, it has Cargo compile its own source", async (test) => {
  const { temp, step } = await startJob(test, { hasRelease: false });
  // Stands in for `cargo install --locked --path CRATE --root ROOT`, which takes minutes.
  temp.write({ "stubs/cargo": `#!/bin/sh\ntest -f "$4/Cargo.toml" && mkdir -p "$6/bin" && cp "${tool}" "$6/bin"` });
  await temp.run("chmod", ["+x", "stubs/cargo"]);
  const { code, log } = await step();
  assert.equal(code, 0, log);
  assert.match(log, /has no release/);
});

test("the example workflow gives only inputs that exist", () => {
  const { steps } = parse(readFileSync(join(root, "examples/github-workflow.yml"), "utf8")).jobs.size;
  const uses = steps.filter((/** @type {{ uses?: string }} */ { uses }) => uses?.includes("/wasm-preexec@"));
  assert.equal(uses.length, 2);
  for (const name of Object.keys({ ...uses[0].with, ...uses[1].with })) assert.ok(name in action.inputs, name);
});
