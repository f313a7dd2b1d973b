#!/bin/sh
# Builds a case for startup.mjs: QuickJS with a script loaded. Needs clang 19 and wasi-libc.
# Usage: build.sh QUICKJS CASE, where QUICKJS is the folder `quickjs` of the crate rquickjs-sys.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
quickjs=$(cd "$1" && pwd)
mkdir -p "$2"
cd "$2"

clang-19 --target=wasm32-wasi -O1 -w -D_GNU_SOURCE -DNDEBUG -I"$quickjs" -c "$here/engine.c" \
  "$quickjs/quickjs.c" "$quickjs/libregexp.c" "$quickjs/libunicode.c" "$quickjs/dtoa.c"
clang-19 --target=wasm32-wasi -mexec-model=reactor ./*.o -Wl,--strip-debug,-z,stack-size=1048576 -o module.wasm
rm ./*.o
cp "$here/driver.mjs" "$here/script.js" .
cat >case.json <<JSON
{
  "group": "init",
  "ctors": ["wizer-initialize"],
  "args": ["--allow-wasi", "--allow-clock", "--allow-random", "--dir", "$PWD::/app"],
  "wizer": ["--mapdir", "/app::$PWD"]
}
JSON
