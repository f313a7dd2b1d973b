// Size, time and memory beside `wasm-opt -Oz`. Each ratio is ours over theirs, but the speed-up.
import { basename, dirname } from "node:path";
import {
  BINARYEN_FEATURES,
  commandLine,
  geometricMean,
  printHeader,
  printRow,
  scratch,
  sizeOf,
  timed,
} from "../common.mjs";

const [tool, ...files] = commandLine("TOOL MODULE...");
const output = scratch("output.wasm");

/** @param {string} program @param {string[]} words */
const measure = (program, ...words) => ({ ...timed(program, ...words, "-o", output), ...sizeOf(output) });

printHeader("Module", "Input B", "Output B", "ms", "MiB", "Size ratio", "Gzip ratio", "Speed-up", "Memory ratio");
const rows = files.map((file) => {
  const [ours, theirs] = [measure(tool, file), measure("wasm-opt", file, "-Oz", ...BINARYEN_FEATURES)];
  const ratios = [
    ours.raw / theirs.raw,
    ours.gzip / theirs.gzip,
    theirs.seconds / ours.seconds,
    ours.mebibytes / theirs.mebibytes,
  ];
  const figures = [sizeOf(file).raw, ours.raw, Math.round(ours.seconds * 1000), Math.round(ours.mebibytes)];
  printRow(`${basename(dirname(file))}/${basename(file)}`, ...figures, ...ratios.map((ratio) => ratio.toPrecision(3)));
  return ratios;
});
const means = rows[0].map((_, column) => geometricMean(rows.map((ratios) => ratios[column])).toPrecision(3));
printRow("Geometric mean", "", "", "", "", ...means);
