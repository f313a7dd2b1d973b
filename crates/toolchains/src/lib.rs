//! All that is known about the tools and libraries that made a module.
//!
//! A name here says where to look. What a function does is proved from its code, in the `analysis` crate.

pub mod allocator;
pub mod bindgen;
pub mod cxx;
pub mod emscripten;
pub mod entries;
pub mod lazy;
pub mod libc;
pub mod llvm;
pub mod rust;
