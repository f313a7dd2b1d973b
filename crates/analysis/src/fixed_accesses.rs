//! Finds the accesses at constant addresses that contradict what link facts assume of an object.

use crate::flow::{Flow, Value};
use ir::link::{Link, Pin, Ranges};
use ir::*;
use std::ops::Range;

#[derive(Default)]
struct Accesses {
    without_symbol: Vec<Range<u64>>,
    written: Vec<Range<u64>>,
}

/// Pins the objects that code reaches by a number, and the read-only ones that it writes.
pub fn correct_link(module: &mut Module) {
    if module.link.is_none() {
        return;
    }
    let accesses = module.map_bodies(|func, _| fixed_accesses(module, func));
    let without_symbol = Ranges::from_iter(accesses.iter().flat_map(|each| each.without_symbol.iter().cloned()));
    let written = Ranges::from_iter(accesses.iter().flat_map(|each| each.written.iter().cloned()));
    for symbol in module.link.iter_mut().flat_map(|link| &mut link.symbols) {
        let link::SymbolKind::Object(object) = &mut symbol.kind else { continue };
        let is_misnamed = object.is_read_only && written.overlaps(&object.extent);
        object.is_read_only &= !is_misnamed;
        if is_misnamed || without_symbol.overlaps(&object.extent) {
            symbol.pin.get_or_insert(Pin::Retained);
        }
    }
}

fn fixed_accesses(module: &Module, func: FuncId) -> Accesses {
    let (code, flow, mut accesses) = (&module.bodies[func].code, Flow::of(module, func), Accesses::default());
    let mut has_symbol = vec![false; code.len()];
    for (at, op) in Kinds::LOCAL.complement().find(code) {
        let derives_from_symbol = |value: &_| matches!(*value, Value::Result(at) if has_symbol[at as usize]);
        let operands = flow.operands(at);
        if let (Op::Load(access, place) | Op::Store(access, place), [base, ..]) = (op, operands)
            && let Some(address) = flow.constant(*base).filter(|_| place.memory() == Link::MEMORY)
        {
            let start = module.memories[Link::MEMORY].index_ty().unsigned(address).saturating_add(place.offset.into());
            let bytes = start..start.saturating_add(access.bytes.into());
            if place.symbol.is_none() && !derives_from_symbol(base) {
                accesses.without_symbol.push(bytes.clone());
            }
            if matches!(op, Op::Store(..)) {
                accesses.written.push(bytes);
            }
        }
        has_symbol[at] = matches!(op, Op::Address(..)) || operands.iter().any(derives_from_symbol);
    }
    accesses
}
