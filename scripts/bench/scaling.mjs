// How time grows when a module is ten times as big in one way.
import { writeFileSync } from "node:fs";
import { commandLine, printHeader, printRow, scratch, timed } from "../common.mjs";
import { SHAPES } from "./shapes.mjs";

const COUNT = 4000;
const [tool, only = ""] = commandLine("TOOL [SHAPE]");

printHeader("Shape", `ms for ${COUNT.toLocaleString("en-US")}`, "ms for ten times that", "Growth", "MiB");
for (const [name, shape] of Object.entries(SHAPES).filter(([name]) => name.includes(only))) {
  const [small, large] = [COUNT, COUNT * 10].map((count) => {
    writeFileSync(scratch("input.wasm"), shape(count));
    return timed(tool, scratch("input.wasm"), "--quiet", "-o", scratch("output.wasm"));
  });
  const growth = large.seconds / small.seconds;
  printRow(
    name,
    Math.round(small.seconds * 1000),
    Math.round(large.seconds * 1000),
    growth.toFixed(1),
    Math.round(large.mebibytes),
  );
}
