import { createHash } from "node:crypto";

/** @param {Uint8Array | string} contents */
export const digest = (contents) => createHash("sha256").update(contents).digest("hex").slice(0, 32);
