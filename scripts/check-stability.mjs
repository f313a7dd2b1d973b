// Each module's output has to be the same on any number of threads, and no longer when it is optimized again.
import { readFileSync } from "node:fs";
import { commandLine, run, scratch, sizeOf } from "./common.mjs";

const [tool, ...files] = commandLine("TOOL MODULE...");
const [once, twice] = ["once.wasm", "twice.wasm"].map(scratch);

const unstable = files.filter((file) => {
  const [first, ...others] = ["1", "2", "7"].map((threads) => {
    process.env.RAYON_NUM_THREADS = threads;
    run(tool, file, "--quiet", "-o", once);
    return readFileSync(once);
  });
  run(tool, file, "--quiet", "--metric", "raw", "-o", once);
  run(tool, once, "--quiet", "--metric", "raw", "-o", twice);
  const faults = [
    others.some((other) => !other.equals(first)) && "depends on the number of threads",
    sizeOf(twice).raw > sizeOf(once).raw && "grows when it is optimized again",
  ].filter(Boolean);
  for (const fault of faults) console.log(`${file}: the output ${fault}`);
  return faults.length > 0;
});
console.log(`${files.length - unstable.length} passed, ${unstable.length} failed`);
process.exitCode = unstable.length ? 1 : 0;
