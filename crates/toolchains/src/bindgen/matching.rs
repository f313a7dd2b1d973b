//! Finds the linker's functions again in wasm-bindgen's output, by their code alone: either may have lost its names.
//!
//! It assumes that wasm-bindgen leaves a function's instructions as they are, but for indices and the calls that
//! [`CALL_REPLACEMENTS`] lists. A function that it changed in any other way matches nothing.

use ir::*;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};
use wasmparser::BinaryReader;

/// The indices into the externref table that take the place of calls are below this.
const HANDLE_LIMIT: u64 = 1 << 16;
/// A function is compared with at most this many. One with more lookalikes matches nothing.
const MOST_CANDIDATES: usize = 4096;

/// What is left of an op when its indices are gone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark {
    Constant(u64),
    /// A load or a store, with its offset.
    Access(Discriminant<Op>, u64),
    Call,
    Local,
    Null,
    OnTable,
    Arithmetic(Op),
    Other(Discriminant<Op>),
}

/// What wasm-bindgen writes in place of the calls to its intrinsics: a handle, `table.set` and `table.grow`.
const CALL_REPLACEMENTS: [&[Mark]; 3] =
    [&[Mark::Constant(0)], &[Mark::Null, Mark::OnTable], &[Mark::Local, Mark::Null, Mark::Local, Mark::OnTable]];

impl Mark {
    fn of(module: &Module, op: Op) -> Mark {
        match (op, number_in(module, op)) {
            (Op::Const(..) | Op::Address(..) | Op::GlobalGet(_), Some(number)) => Mark::Constant(number),
            (_, Some(offset)) => Mark::Access(discriminant(&op), offset),
            (Op::Call(_), _) => Mark::Call,
            (Op::LocalGet(_) | Op::LocalSet(_), _) => Mark::Local,
            (Op::RefNull(_), _) => Mark::Null,
            (Op::Unary(..) | Op::Binary(..), _) => Mark::Arithmetic(op),
            _ if is_on_table(module, op) => Mark::OnTable,
            _ => Mark::Other(discriminant(&op)),
        }
    }

    /// The mark as [`CALL_REPLACEMENTS`] has it, where one constant stands for every handle.
    fn generalized(self) -> Mark {
        if matches!(self, Mark::Constant(..HANDLE_LIMIT)) { Mark::Constant(0) } else { self }
    }

    fn is_stable(self) -> bool {
        self != Mark::Call && !CALL_REPLACEMENTS.iter().any(|marks| marks.contains(&self.generalized()))
    }
}

pub(super) fn is_on_table(module: &Module, op: Op) -> bool {
    matches!(op, Op::Opaque(id) if matches!(*module.opaques[id].uses, [Item::Table(_)]))
}

/// The constant or the offset in which `op` may hold an address or a slot.
pub(super) fn number_in(module: &Module, op: Op) -> Option<u64> {
    match op {
        Op::Const(ty @ (Ty::I32 | Ty::I64), bits) | Op::Address(ty, bits, _) => Some(ty.unsigned(bits)),
        // Position-independent code reads them from globals.
        Op::GlobalGet(global) if !module.globals[global].ty.mutable => match module.globals[global].source.own()? {
            &ConstExpr::Const(ty, bits) => number_in(module, Op::Const(ty, bits)),
            _ => None,
        },
        Op::Load(_, at) | Op::Store(_, at) => Some(at.offset.into()),
        Op::Opaque(id) if matches!(*module.opaques[id].uses, [Item::Memory(_)]) => {
            let mut reader = BinaryReader::new(&module.opaques[id].bytes, 0);
            let is_prefixed = reader.read_u8().ok()? >= 0xfc;
            if is_prefixed {
                reader.read_var_u32().ok()?;
            }
            let _alignment = reader.read_var_u32().ok()?;
            reader.read_var_u64().ok()
        }
        _ => None,
    }
}

/// The ops with their positions. wasm-bindgen gives an `else` to each `if`.
fn significant_ops(module: &Module, func: FuncId) -> impl Iterator<Item = (usize, Op)> {
    module.bodies[func].code.iter().copied().enumerate().filter(|(_, op)| !matches!(op, Op::Else(_)))
}

/// Replacing calls does not change it.
fn key(marks: impl Iterator<Item = Mark>) -> u64 {
    let mut hasher = FxHasher::default();
    marks.filter(|mark| mark.is_stable()).for_each(|mark| mark.hash(&mut hasher));
    hasher.finish()
}

type Pattern = Vec<(Mark, Option<SymbolId>)>;

/// The linker's functions, with those that look the same and have the same symbols taken together.
pub(super) struct Originals(FxHashMap<u64, FxHashMap<Pattern, Vec<FuncId>>>);

/// What is known of one function of the output.
#[derive(Default)]
pub(super) struct Match<'a> {
    /// The linker's functions that it may have been. None means that nothing is known of its numbers.
    pub originals: Vec<&'a [FuncId]>,
    /// The ops, by position, to which all of those give one symbol.
    pub certain: Vec<(usize, SymbolId)>,
    /// The symbols on which they differ.
    pub disputed: Vec<SymbolId>,
}

impl Originals {
    pub fn of(linked: &Module) -> Originals {
        let pattern = |func| significant_ops(linked, func).map(|(_, op)| (Mark::of(linked, op), linked.symbol_of(op)));
        let mut patterns: Vec<Pattern> = linked.map_bodies(|func, _| pattern(func).collect());
        let mut by_key = FxHashMap::<u64, FxHashMap<Pattern, Vec<FuncId>>>::default();
        for func in linked.defined_funcs() {
            let pattern = std::mem::take(&mut patterns[func]);
            let key = key(pattern.iter().map(|&(mark, _)| mark));
            by_key.entry(key).or_default().entry(pattern).or_default().push(func);
        }
        by_key.retain(|_, candidates| candidates.len() <= MOST_CANDIDATES);
        Originals(by_key)
    }

    pub fn find(&self, module: &Module, func: FuncId) -> Match<'_> {
        let marks: Vec<_> = significant_ops(module, func).map(|(at, op)| (at, Mark::of(module, op))).collect();
        let candidates = self.0.get(&key(marks.iter().map(|&(_, mark)| mark))).into_iter().flatten();
        let (mut found, mut votes) = (Match::default(), Vec::new());
        for (pattern, funcs) in candidates {
            if let Some(symbols) = align(pattern, &marks) {
                found.originals.push(funcs);
                votes.extend(symbols);
            }
        }
        votes.sort_unstable();
        for same in votes.chunk_by(|a, b| a == b) {
            if same.len() == found.originals.len() {
                found.certain.push(same[0]);
            } else {
                found.disputed.push(same[0].1);
            }
        }
        found
    }
}

/// If `rest` is what may have become of `pattern`, the position of each symbol in it.
fn align(pattern: &Pattern, mut rest: &[(usize, Mark)]) -> Option<Vec<(usize, SymbolId)>> {
    let mut symbols = Vec::new();
    for &(expected, symbol) in pattern {
        let &(at, mark) = rest.first()?;
        let length = if mark == expected {
            symbols.extend(symbol.map(|symbol| (at, symbol)));
            1
        } else if expected == Mark::Call {
            let next = |count| rest.iter().take(count).map(|(_, mark)| mark.generalized());
            CALL_REPLACEMENTS.iter().find(|marks| next(marks.len()).eq(marks.iter().copied()))?.len()
        } else {
            return None;
        };
        rest = &rest[length..];
    }
    rest.is_empty().then_some(symbols)
}
