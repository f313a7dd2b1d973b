.PHONY: run

CXX = clang++-19 --target=wasm32-wasi

dist/app.wasm: main.o
	mkdir -p dist
	$(CXX) -Oz $^ -o $@

main.o: main.cpp
	$(CXX) -Oz -fno-exceptions -c $<

run:
	node --no-warnings run.mjs v1.20 one
