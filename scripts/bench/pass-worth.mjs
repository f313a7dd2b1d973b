// How much bigger the outputs are without each pass, as a geometric mean and at most.
import { commandLine, geometricMean, printHeader, printRow, run, scratch, sizeOf } from "../common.mjs";

const [tool, ...files] = commandLine("TOOL MODULE...");
const output = scratch("output.wasm");

/** @param {string[]} flags */
const sizes = (...flags) =>
  files.map((file) => {
    run(tool, file, "--quiet", "-o", output, ...flags);
    return sizeOf(output);
  });

/** @param {number} ratio */
const percent = (ratio) => `${((ratio - 1) * 100).toFixed(2)}%`;

const usual = sizes();
const passes = run(tool, "passes").match(/^[a-z][\w-]+/gm) ?? [];
const rows = passes.map((pass) => {
  const without = sizes("--skip-pass", pass);
  const raw = without.map(({ raw }, index) => raw / usual[index].raw);
  const gzip = without.map(({ gzip }, index) => gzip / usual[index].gzip);
  return { pass, ratios: [geometricMean(raw), geometricMean(gzip), Math.max(...raw)] };
});
printHeader("Pass", "Size without it", "Gzip without it", "Size, worst module");
for (const { pass, ratios } of rows.sort((a, b) => b.ratios[0] - a.ratios[0]))
  printRow(`\`${pass}\``, ...ratios.map(percent));
