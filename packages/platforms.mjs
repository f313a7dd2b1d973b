// What a release is built for, and what it is called. The action imports this, so it needs no dependency.
import { readFileSync } from "node:fs";

/** `os` and `cpu` are Node's names. A wheel's tag is the least that Rust's target needs. */
export const PLATFORMS = [
  { target: "x86_64-unknown-linux-gnu", os: "linux", cpu: "x64", wheel: "linux_x86_64" },
  { target: "aarch64-unknown-linux-gnu", os: "linux", cpu: "arm64", wheel: "linux_aarch64" },
  { target: "x86_64-apple-darwin", os: "darwin", cpu: "x64", wheel: "macosx_10_12_x86_64" },
  { target: "aarch64-apple-darwin", os: "darwin", cpu: "arm64", wheel: "macosx_11_0_arm64" },
  { target: "x86_64-pc-windows-msvc", os: "win32", cpu: "x64", wheel: "win_amd64" },
];

export const HOST = PLATFORMS.find(({ os, cpu }) => os === process.platform && cpu === process.arch);

const manifest = readFileSync(new URL("../Cargo.toml", import.meta.url), "utf8");
export const VERSION = /** @type {string} */ (manifest.match(/^version = "(.+)"/m)?.[1]);

/** @param {string} os */
export const executableName = (os) => (os === "win32" ? "wasm-preexec.exe" : "wasm-preexec");

/** The metadata for cargo-binstall, in crates/wasm-preexec/Cargo.toml, has the same name. @param {string} target */
export const archiveName = (target) => `wasm-preexec-${target}.tar.gz`;
