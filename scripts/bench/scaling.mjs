// How time grows when a module is ten times as big in one way, less the time for the smallest such module.
import { writeFileSync } from "node:fs";
import { commandLine, printHeader, printRow, scratch, timed } from "../common.mjs";
import { SHAPES } from "./shapes.mjs";

const COUNT = 4000;
const [tool, only = ""] = commandLine("TOOL [SHAPE]");

printHeader("Shape", `ms for ${COUNT.toLocaleString("en-US")}`, "ms for ten times that", "Growth", "MiB");
for (const [name, shape] of Object.entries(SHAPES).filter(([name]) => name.includes(only))) {
  const [least, small, large] = [2, COUNT, COUNT * 10].map((count) => {
    writeFileSync(scratch("input.wasm"), shape(count));
    return timed(tool, scratch("input.wasm"), "--quiet", "-o", scratch("output.wasm"));
  });
  const growth = (large.seconds - least.seconds) / Math.max(small.seconds - least.seconds, 0.001);
  printRow(
    name,
    Math.round(small.seconds * 1000),
    Math.round(large.seconds * 1000),
    growth.toFixed(1),
    Math.round(large.mebibytes),
  );
}
