//! The mutation fuzzer.

use clap::Parser;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use testsuite::{mutate, parse_seeds, survives};

/// Far more than any real module takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Damages real modules, and looks for panics, invalid output and hangs. Saves each mutant that has one.
#[derive(Parser)]
struct Arguments {
    /// One seed, or a range such as 0..1000. Each damages every module once.
    #[arg(value_parser = parse_seeds)]
    seeds: Range<u64>,
    #[arg(required = true)]
    modules: Vec<PathBuf>,
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let Arguments { seeds, modules } = Arguments::parse();
    let (mut accepted, mut refused, mut failed) = (0, 0, 0);
    'all: for (number, path) in modules.iter().enumerate() {
        let module = std::fs::read(path)?;
        for seed in seeds.clone() {
            let ((sender, receiver), mutant) = (mpsc::channel(), mutate(&module, seed));
            std::thread::spawn(move || sender.send(survives(&mutant, seed)));
            let outcome = receiver.recv_timeout(PATIENCE);
            match &outcome {
                Ok(Ok(true)) => accepted += 1,
                Ok(Ok(false)) => refused += 1,
                _ => {
                    let saved = std::env::temp_dir().join(format!("mutant-{number}-{seed}.wasm"));
                    std::fs::write(&saved, mutate(&module, seed))?;
                    failed += 1;
                    let Ok(Err(error)) = outcome else {
                        println!("{}: it hangs", saved.display());
                        break 'all;
                    };
                    println!("{}: {error}", saved.display());
                }
            }
        }
    }
    eprintln!("{accepted} accepted, {refused} refused, {failed} fail");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
