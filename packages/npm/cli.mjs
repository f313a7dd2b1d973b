#!/usr/bin/env node
// Runs the executable, and ends as it does.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { binaryPath } from "./binary.mjs";

try {
  const child = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  const [status, signal] = await once(child, "exit");
  process.exitCode = status ?? 1;
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
