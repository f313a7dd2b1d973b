// The GitHub Action. action.yml, at the root of the repository, lists its inputs.
import { spawnSync } from "node:child_process";
import { dirname, resolve } from "node:path";
import { comment } from "./comment.mjs";
import { install } from "./install.mjs";
import { annotate, append, event, input, isOn, logVerbatim } from "./runner.mjs";

const OVER_BUDGET = 3;
const FLAGS = ["budgets", "baseline", "max-size", "max-total", "max-growth", "max-total-growth", "metric"];

/** @param {string} program @param {string[]} args */
function run(program, ...args) {
  const result = spawnSync(program, args, { cwd: input("working-directory"), encoding: "utf8", maxBuffer: Infinity });
  if (result.error) throw new Error(`cannot run ${program} in ${input("working-directory")}: ${result.error.message}`);
  return result;
}

/** The usual checkout has one commit. A full one must stay full. @param {string} commit */
function fetchIfMissing(commit) {
  if (run("git", "cat-file", "-e", `${commit}^{commit}`).status === 0) return;
  const isShallow = run("git", "rev-parse", "--is-shallow-repository").stdout.trim() === "true";
  const { status, stderr } = run("git", "fetch", "--no-tags", ...(isShallow ? ["--depth=1"] : []), "origin", commit);
  if (status !== 0) annotate("warning", `Cannot fetch the base; a checkout with fetch-depth: 2 has it. ${stderr}`);
}

/** @param {string} tool @param {string | undefined} base */
function check(tool, base) {
  const files = input("files")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  const flags = FLAGS.filter(input).map((name) => `--${name}=${input(name)}`);
  const mayHaveBaseline = files.length === 0 || input("baseline");
  if (base && mayHaveBaseline) {
    fetchIfMissing(base);
    flags.push(`--baseline-rev=${base}`);
  }
  return run(tool, "check", "--markdown", ...flags, "--", ...files);
}

async function main() {
  const tool = input("tool") ? resolve(input("tool")) : await install();
  append("GITHUB_PATH", dirname(tool));
  if (!isOn("check")) return;

  const { pull_request: pull, merge_group: queued } = event();
  const { status, stdout, stderr } = check(tool, pull?.base.sha ?? queued?.base_sha);
  const verdict = status === 0 ? "within budget" : status === OVER_BUDGET ? "over budget" : "the check could not run";
  // An error is reported too, or the comment would go on showing an earlier commit's sizes.
  const report = `## ${input("title")}: ${verdict}\n${stdout || `\n${stderr.trim().replace(/^/gm, "    ")}\n`}`;
  logVerbatim(stdout + stderr);
  append("GITHUB_STEP_SUMMARY", report);
  append("GITHUB_OUTPUT", `passed=${status === 0}`);
  if (pull && isOn("comment")) await comment(pull.number, input("title"), report);
  if (status !== 0) throw new Error(status === OVER_BUDGET ? "Over budget. The job summary says what grew." : stderr);
}

await main().catch((error) => {
  annotate("error", error.message);
  process.exitCode = 1;
});
