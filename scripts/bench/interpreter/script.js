// Start-up builds tables, closures and regular expressions, and catches an exception. `answer` uses them all.
const primes = [2];
for (let n = 3; primes.length < 1500; n += 2) {
  const divisor = primes.find((prime) => prime * prime > n || n % prime === 0) ?? n;
  if (n % divisor !== 0) primes.push(n);
}
const names = new Map(primes.map((prime) => [prime, prime.toString(36)]));
const repeats = /(\d)\1/;
let complaint = "";
try {
  JSON.parse("{");
} catch (error) {
  complaint = error instanceof SyntaxError ? "syntax" : "other";
}
let asked = 0;

Object.assign(globalThis, {
  /** @param {number} index */
  answer(index) {
    const prime = primes[index];
    const power = String(BigInt(prime) ** 9n);
    return JSON.stringify([++asked, prime, names.get(prime), repeats.test(power), power, complaint]);
  },
});
