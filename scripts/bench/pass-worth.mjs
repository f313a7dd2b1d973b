// How much bigger the outputs are without each pass, as a geometric mean and at most.
import { commandLine, geometricMean, printHeader, printRow, run, scratch, sizeOf } from "../common.mjs";

const [tool, ...files] = commandLine("TOOL MODULE...");
const output = scratch("output.wasm");

/** @param {string[]} flags */
const sizes = (...flags) =>
  files.map((file) => {
    run(tool, file, "--quiet", "-o", output, ...flags);
    const { raw, brotli } = sizeOf(output);
    return { raw, brotli: brotli() };
  });

/** @param {number} ratio */
const percent = (ratio) => `${((ratio - 1) * 100).toFixed(2)}%`;

const usual = sizes();
const passes = run(tool, "passes").match(/^[a-z][\w-]+/gm) ?? [];
const rows = passes.map((pass) => {
  const without = sizes("--skip-pass", pass);
  const raw = without.map(({ raw }, index) => raw / usual[index].raw);
  const brotli = without.map(({ brotli }, index) => brotli / usual[index].brotli);
  return { pass, ratios: [geometricMean(brotli), geometricMean(raw), Math.max(...brotli)] };
});
printHeader("Pass", "Brotli without it", "Raw without it", "Brotli, worst module");
for (const { pass, ratios } of rows.sort((a, b) => b.ratios[0] - a.ratios[0]))
  printRow(`\`${pass}\``, ...ratios.map(percent));
