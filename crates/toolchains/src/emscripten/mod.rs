//! Emscripten, which reads the linker's output to write its JavaScript, and then hands it to Binaryen.

mod command_line;
mod expectations;
mod file_system;
mod glue;

pub use command_line::CommandLine;
pub use expectations::{Expectations, UnusedImports, has_texts_in_passive_data, runs_scripts};
pub use file_system::{FILE_SYSTEM_SETTING, Remedy, STANDARD_STREAMS, asks_for_file_system};
pub use glue::constructor_export;
