/** Its text is run by QuickJS. */
export function script() {
  const points = Array.from({ length: 20000 }, (_, id) => ({
    id,
    name: `point ${(id * 7919) % 1009}`,
    x: Math.sin(id),
  }));
  /** @type {typeof points} */
  const copies = JSON.parse(JSON.stringify(points));
  const totals = new Map();
  for (const { name, x } of copies.sort((a, b) => a.x - b.x)) {
    const key = name.replace(/\d$/, "");
    totals.set(key, (totals.get(key) ?? 0) + x);
  }
  /** @type {(n: number) => number} */
  const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
  return [...totals.values()].reduce((sum, total) => sum + Math.abs(total), fibonacci(26));
}
