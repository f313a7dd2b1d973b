//! The allocators of wasi-libc, Emscripten and Rust.
