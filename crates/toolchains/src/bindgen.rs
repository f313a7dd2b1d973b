//! wasm-bindgen.
