//! The inputs here are described so that each instruction's "line" is its own offset.

mod dwarf;
mod hints_and_names;
mod source_maps;

use std::ops::Range;
use testsuite::{Engine, Generator};
use wasm_preexec::{Level, Options};
use wasmparser::{Operator, Parser, Payload};

struct Function<'a> {
    range: Range<u64>,
    /// By file offset.
    instructions: Vec<(u64, Operator<'a>)>,
}

/// The file offset that DWARF counts from, and the functions.
fn code(module: &[u8]) -> (u64, Vec<Function<'_>>) {
    let (mut start, mut functions) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload.unwrap() {
            Payload::CodeSectionStart { unchecked_range: range, .. } => start = range.start,
            Payload::CodeSectionEntry(body) => {
                let operators = body.get_operators_reader().unwrap().into_iter_with_offsets().map(Result::unwrap);
                let instructions = operators.map(|(operator, at)| (at, operator)).collect();
                functions.push(Function { range: body.range(), instructions });
            }
            _ => {}
        }
    }
    (start, functions)
}

fn instructions(module: &[u8]) -> Vec<(u64, Operator<'_>)> {
    code(module).1.into_iter().flat_map(|function| function.instructions).collect()
}

fn programs() -> impl Iterator<Item = (u64, Vec<u8>)> {
    (0..200).filter_map(|seed| Some((seed, Generator::Program.generate(seed, Engine::Wasmi)?)))
}

fn debug_options(level: Level) -> Options {
    Options { level, debug_info: true, no_preexec: true, ..Options::default() }
}

/// The instructions that can trap here, and so be at the top of a stack trace.
fn trap_kind(operator: &Operator) -> Option<&'static str> {
    let name = format!("{operator:?}");
    ["Load", "Store", "DivS", "DivU", "RemS", "RemU", "CallIndirect"].into_iter().find(|kind| name.contains(kind))
}

/// Each instruction of `output` that can trap has to resolve to one of its kind in `input`. Returns how many there are.
fn assert_traps_resolve(seed: u64, input: &[u8], output: &[u8], line_at: impl Fn(u64) -> Option<u64>) -> usize {
    let old = instructions(input);
    // An outlined function stands for many places and has no lines. The call of it has one.
    let described = code(output).1.into_iter().filter(|function| line_at(function.range.end - 1).is_some());
    let traps: Vec<_> = described.flat_map(|it| it.instructions).filter(|(_, it)| trap_kind(it).is_some()).collect();
    for (at, operator) in &traps {
        let source = line_at(*at).and_then(|line| old.iter().find(|(at, _)| *at == line)).map(|(_, operator)| operator);
        let is_bulk = matches!(source, Some(Operator::MemoryFill { .. } | Operator::MemoryCopy { .. }));
        assert!(
            is_bulk || source.and_then(trap_kind) == trap_kind(operator),
            "seed {seed}: {operator:?} resolves to {source:?}"
        );
    }
    traps.len()
}
