//! A host for any module, which writes down all that it sees.
//!
//! It calls the start-up entry, then each other export a few times. Its imports record their arguments and the memory
//! in view, return made-up values, and change the memories and globals that they can reach, as it also does between
//! calls, and for globals before the entry. An imported memory does not start blank.

mod host;
mod in_node;
mod in_wasmi;

use crate::{ENTRIES, Fault, Verdict};
use host::{Calls, EXHAUSTED};
use ir::{Item, Module};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// How often each export is called.
const ROUNDS: usize = 4;
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Fast, and the same on every machine.
    Wasmi,
    /// For what wasmi lacks: exceptions, GC, typed references, atomics and relaxed SIMD. Needs Node 24 as `$NODE`.
    Node,
}

/// Runs both modules against the same host.
pub fn compare(input: &[u8], output: &[u8], engine: Engine) -> Verdict {
    let interface = match ir::read(input, ir::ReadOptions::default()) {
        Ok(interface) => interface,
        Err(error) => return Verdict::NotRun(error.to_string()),
    };
    if let Some(refusal) = refusal_by_walrus(output).filter(|_| refusal_by_walrus(input).is_none()) {
        return Verdict::Fault(Fault::Invalid(format!("walrus reads the input and not the output: {refusal}")));
    }
    let (before, after) = match engine {
        Engine::Wasmi => in_wasmi::run(&calls(&interface), input, output),
        Engine::Node => in_node::run(&interface, &calls(&interface), input, output),
    };
    match (before, after) {
        (Err(refusal), _) => Verdict::NotRun(refusal),
        (_, Err(refusal)) => Verdict::Fault(Fault::Refused(refusal)),
        (Ok(before), Ok(after)) => first_difference(&before, &after).map_or(Verdict::Same, Verdict::Fault),
    }
}

/// wasm-bindgen and other tools that may run after us read modules with walrus, which panics on some valid ones.
fn refusal_by_walrus(module: &[u8]) -> Option<String> {
    match std::panic::catch_unwind(|| walrus::Module::from_buffer(module).map(drop)) {
        Ok(outcome) => outcome.err().map(|error| format!("{error:#}")),
        Err(_) => Some("it panics".into()),
    }
}

fn calls(module: &Module) -> Calls<'_> {
    let funcs = module.exports.iter().filter(|export| matches!(export.item, Item::Func(_)));
    let (mut entries, others): (Vec<_>, Vec<_>) =
        funcs.map(|export| &export.name[..]).partition(|name| ENTRIES.contains(name));
    entries.sort_by_key(|name| ENTRIES.iter().position(|entry| entry == name));
    let seeded = |round| others.iter().map(move |&name| (name, FxBuildHasher.hash_one((name, round)) as u16));
    Calls { entries, others: (0..ROUNDS).flat_map(seeded).collect() }
}

fn first_difference(before: &[String], after: &[String]) -> Option<Fault> {
    let at = (0..before.len().max(after.len())).find(|&at| before.get(at) != after.get(at))?;
    let line = |lines: &[String]| lines.get(at).map_or("nothing".into(), String::clone);
    let lead_up = before[at.saturating_sub(4)..at].to_vec();
    let is_cut_short = before[..before.len().min(at + 1)].iter().any(|line| line == EXHAUSTED);
    (!is_cut_short).then(|| Fault::Differs { lead_up, before: line(before), after: line(after) })
}
