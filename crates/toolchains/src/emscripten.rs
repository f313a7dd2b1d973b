//! Emscripten.
