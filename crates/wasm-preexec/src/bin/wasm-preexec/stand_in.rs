//! Runs a command line of wasm-opt's.

use crate::{files, optimize, wasm_opt};
use anyhow::Result;
use clap::Parser;
use std::ffi::OsString;

/// The words of the main command, where a program gives them.
#[derive(Parser)]
#[command(name = "wasm-opt", no_binary_name = true, args_override_self = true)]
pub struct Words {
    #[command(flatten)]
    pub arguments: optimize::Arguments,
}

pub fn run(words: Vec<OsString>) -> Result<()> {
    if words.iter().any(|word| word == "--version") {
        return files::print(&wasm_opt::version());
    }
    optimize::run(&Words::parse_from(wasm_opt::translate(words)?).arguments)
}
