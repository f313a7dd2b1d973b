//! Emscripten, which reads the linker's output to write its JavaScript, and then hands it to Binaryen.

mod command_line;
mod expectations;

pub use command_line::CommandLine;
pub use expectations::{Expectations, UnusedImports, has_texts_in_passive_data};
