// How an action talks to GitHub's runner. The runner installs no dependencies, so a toolkit would have to be bundled.
import { appendFileSync, readFileSync } from "node:fs";

/** @param {string} name */
export const input = (name) => process.env[`INPUT_${name.toUpperCase()}`]?.trim() ?? "";

/** @param {string} name */
export function isOn(name) {
  const value = input(name).toLowerCase();
  if (value !== "true" && value !== "false") throw new Error(`the input ${name} has to be true or false`);
  return value === "true";
}

/** @param {string} name */
export function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set, as it would be by GitHub Actions`);
  return value;
}

/** @returns {{ pull_request?: { number: number, base: { sha: string } }, merge_group?: { base_sha: string } }} */
export const event = () => JSON.parse(readFileSync(variable("GITHUB_EVENT_PATH"), "utf8"));

/** @param {"GITHUB_PATH" | "GITHUB_OUTPUT" | "GITHUB_STEP_SUMMARY"} file @param {string} text */
export const append = (file, text) => appendFileSync(variable(file), `${text}\n`);

/** @param {"notice" | "warning" | "error"} level @param {string} message */
export const annotate = (level, message) =>
  console.log(`::${level}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);

/** Logs text with names from a module, which the runner must not take for commands. @param {string} text */
export function logVerbatim(text) {
  const token = crypto.randomUUID();
  console.log(`::stop-commands::${token}\n${text}\n::${token}::`);
}
