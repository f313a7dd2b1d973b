.PHONY: build run

build:
	wasm-pack --quiet build --mode no-install --target nodejs --no-pack --out-dir dist

run:
	node -e 'const weigh = require("./dist/scales.js").scales("left"); console.log([2, 0, 3].map(weigh))'
