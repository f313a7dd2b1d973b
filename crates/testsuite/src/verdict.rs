//! How a module fared.

use std::fmt;
use wasm_preexec::Error;

#[derive(Debug)]
pub enum Verdict {
    Same,
    /// The output is valid, but the engine refuses the input.
    NotRun(String),
    Fault(Fault),
}

#[derive(Debug)]
pub enum Fault {
    /// The optimizer panics, or refuses a valid module.
    Error(Error),
    Invalid(String),
    /// The engine takes the input and not the output.
    Refused(String),
    Differs {
        lead_up: Vec<String>,
        before: String,
        after: String,
    },
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Error(error) => write!(out, "{error}"),
            Fault::Invalid(message) => write!(out, "{message}"),
            Fault::Refused(message) => write!(out, "the engine refuses the output: {message}"),
            Fault::Differs { lead_up, before, after } => {
                writeln!(out, "the output behaves differently:")?;
                lead_up.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
                write!(out, "- {before}\n+ {after}")
            }
        }
    }
}
