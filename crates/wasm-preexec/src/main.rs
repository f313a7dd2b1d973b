use clap::Parser;
use std::path::PathBuf;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    input: PathBuf,
    #[arg(short)]
    output: PathBuf,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let input = wat::parse_file(arguments.input)?;
    Ok(std::fs::write(arguments.output, wasm_preexec::optimize(&input)?)?)
}
