//! Carries link facts from the linker's output over to wasm-bindgen's.
//!
//! It assumes that wasm-bindgen moves no data and no table slot, and checks both. An op gets its symbol only if every
//! function that it may have come from agrees. Any other number that could be an address or a slot pins its symbol.

use super::matching::{Match, Originals, is_on_table, number_in};
use ir::link::{Link, Pin, Symbol, SymbolKind, Unusable};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

pub(super) const OTHER_LINK: Unusable =
    Unusable::Rewritten("the module is not what wasm-bindgen made of the linker's output that --linked names");

/// For each of the linker's functions, the one that it became, where that is clear.
type Successors = FxHashMap<FuncId, FuncId>;

/// Whether the two start with the same memory. Only a link with relocations writes out the segment of zeros.
pub fn has_data_of(module: &Module, linked: &Module) -> bool {
    fn segments(module: &Module) -> impl Iterator<Item = (Option<&(MemoryId, ConstExpr)>, &[u8])> {
        let all = module.datas.iter().map(|(_, data)| (data.active.as_ref(), &data.bytes[..]));
        all.filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0))
    }
    segments(module).eq(segments(linked))
}

/// After an error the module is as it was.
pub(super) fn carry(mut linked: Module, module: &mut Module) -> Result<(), Unusable> {
    let Some(mut link) = linked.link.take() else {
        let missing = Unusable::Rewritten("the module that --linked names was linked without --emit-relocs");
        return Err(linked.ignored_relocations.unwrap_or(missing));
    };
    if module.memories.iter().any(|(_, memory)| memory.ty.shared) {
        return Err(Unusable::Rewritten("wasm-bindgen lays memory out anew for threads"));
    }
    let originals = Originals::of(&linked);
    let matches = module.map_bodies(|func, _| originals.find(module, func));
    if !has_data_of(module, &linked) || module.memories.ids().len() != 1 || !is_mostly_matched(module, &matches) {
        return Err(OTHER_LINK);
    }

    let old_slots = slots_of(&linked, link.table)?;
    link.table = function_table(module)?;
    let slots = slots_of(module, link.table)?;
    link.stack_pointer =
        link.stack_pointer.map(|global| twin_global(&linked.globals[global], module)).transpose()?.flatten();

    // wasm-bindgen removes some exports, such as `__heap_base`.
    link.symbols.iter_mut().for_each(|symbol| _ = symbol.pin.take_if(|pin| *pin == Pin::Exported));
    let shared_slots = slots.iter().filter_map(|(slot, &func)| Some((*old_slots.get(slot)?, func)));
    let successors = successors(&linked, module, &matches, shared_slots.collect());
    pin_refilled_slots(&mut link, &old_slots, &slots, &matches);
    if link.table.is_some_and(|table| module.is_public(Item::Table(table))) {
        pin_slots_of_lost_code(&mut link, &linked, &successors);
    }
    pin_numbers_of_unmatched_code(&mut link, &linked, module, &matches);
    matches.iter().flat_map(|found| &found.disputed).for_each(|&symbol| link.pin(symbol, Pin::Retained));
    link.pin_exports(module);
    link.functions.retain_mut(|(_, func)| successors.get(func).map(|&successor| *func = successor).is_some());

    for (index, found) in matches.iter().enumerate() {
        for &(at, symbol) in &found.certain {
            let op = module.bodies[index].code[at];
            module.bodies[index].code[at] = with_symbol(module, op, symbol);
        }
    }
    add_zeroed_data(module, &linked);
    module.link = Some(link);
    Ok(())
}

/// The segment of zeros changes nothing in a memory of the module's own, but shows which part of it is static data.
fn add_zeroed_data(module: &mut Module, linked: &Module) {
    if module.memories[Link::MEMORY].import.is_some() {
        return;
    }
    for (_, data) in linked.datas.iter() {
        let is_missing = || module.datas.iter().all(|(_, present)| present.active != data.active);
        if data.active.is_some() && data.bytes.iter().all(|&byte| byte == 0) && is_missing() {
            module.datas.push(data.clone());
        }
    }
}

/// An optimizer would have changed nearly every function that does more than forward a call.
fn is_mostly_matched(module: &Module, matches: &[Match]) -> bool {
    const LONGEST_SHIM: usize = 64;
    let (mut matched, mut unmatched) = (0, 0);
    for func in module.defined_funcs() {
        match (matches[func].originals.is_empty(), module.bodies[func].code.len()) {
            (false, length) => matched += length,
            (true, ..=LONGEST_SHIM) => {}
            (true, length) => unmatched += length,
        }
    }
    unmatched <= matched / 4
}

fn function_table(module: &Module) -> Result<Option<TableId>, Unusable> {
    let mut tables = module.tables.iter().filter(|(_, table)| table.ty.element_type == RefType::FUNCREF);
    let first = tables.next().map(|(id, _)| id);
    if tables.next().is_some() { Err(OTHER_LINK) } else { Ok(first) }
}

fn slots_of(module: &Module, table: Option<TableId>) -> Result<BTreeMap<u64, FuncId>, Unusable> {
    let mut slots = BTreeMap::new();
    for (_, elem) in module.elems.iter() {
        if elem.active.as_ref().is_none_or(|(target, _)| Some(*target) != table) {
            continue;
        }
        for (slot, item) in module.elem_extent(elem).ok_or(OTHER_LINK)?.zip(&elem.items) {
            if let ConstExpr::Func(func) = *item {
                slots.insert(slot, func);
            }
        }
    }
    Ok(slots)
}

/// The one global with the type and the value of `original`. wasm-bindgen removes it if no code uses it.
fn twin_global(original: &Global, module: &Module) -> Result<Option<GlobalId>, Unusable> {
    let is_twin = |global: &Global| global.ty == original.ty && global.source.own() == original.source.own();
    let mut twins = module.globals.iter().filter(|(_, global)| is_twin(global)).map(|(id, _)| id);
    match (twins.next(), twins.next()) {
        (twin, None) => Ok(twin),
        _ => Err(Unusable::Rewritten("wasm-bindgen added a global that looks like the stack pointer")),
    }
}

fn may_have_been(found: &Match, original: FuncId) -> bool {
    found.originals.iter().any(|funcs| funcs.binary_search(&original).is_ok())
}

/// Pairs the functions that have one match or share a slot, and then the functions that each pair calls.
fn successors(linked: &Module, module: &Module, matches: &[Match], mut pending: Vec<(FuncId, FuncId)>) -> Successors {
    for func in module.defined_funcs() {
        if let [&[original]] = matches[func].originals[..] {
            pending.push((original, func));
        }
    }
    let callees =
        |module: &Module, func: FuncId| Vec::from_iter(module.bodies[func].code.iter().filter_map(|op| op.callee()));
    let mut successors = Successors::default();
    while let Some((original, func)) = pending.pop() {
        if successors.contains_key(&original) || !may_have_been(&matches[func], original) {
            continue;
        }
        successors.insert(original, func);
        let (before, after) = (callees(linked, original), callees(module, func));
        if before.len() == after.len() {
            pending.extend(before.into_iter().zip(after));
        }
    }
    successors
}

/// wasm-bindgen puts shims of its own into some slots, and adds others, which its JavaScript may call by number.
fn pin_refilled_slots(link: &mut Link, old: &BTreeMap<u64, FuncId>, new: &BTreeMap<u64, FuncId>, matches: &[Match]) {
    for symbol in &mut link.symbols {
        if let SymbolKind::Slot(slot) = symbol.kind
            && let (Some(&original), Some(&func)) = (old.get(&slot), new.get(&slot))
            && !may_have_been(&matches[func], original)
        {
            symbol.pin = Some(Pin::Retained);
        }
    }
    for &slot in new.keys().filter(|slot| !old.contains_key(slot)) {
        let (name, kind) = ("a shim of wasm-bindgen's".into(), SymbolKind::Slot(slot));
        link.symbols.push(Symbol { name, kind, pin: Some(Pin::Retained) });
    }
}

/// wasm-bindgen runs the functions that describe closures, copies their slots into its JavaScript, and removes them.
fn pin_slots_of_lost_code(link: &mut Link, linked: &Module, successors: &Successors) {
    for func in linked.defined_funcs().filter(|func| !successors.contains_key(func)) {
        for symbol in linked.bodies[func].code.iter().filter_map(|&op| linked.symbol_of(op)) {
            if matches!(link.symbols[symbol].kind, SymbolKind::Slot(_)) {
                link.pin(symbol, Pin::Retained);
            }
        }
    }
}

fn pin_numbers_of_unmatched_code(link: &mut Link, linked: &Module, module: &Module, matches: &[Match]) {
    let (mut addresses, mut slots) = (BTreeSet::new(), FxHashSet::default());
    for func in module.defined_funcs().filter(|&func| matches[func].originals.is_empty()) {
        let code = &module.bodies[func].code;
        for (at, &op) in code.iter().enumerate() {
            let Some(number) = number_in(module, op) else { continue };
            addresses.insert(number);
            if matches!(op, Op::Const(..) | Op::GlobalGet(_)) && !is_a_count(module, &code[at + 1..]) {
                slots.insert(number);
            }
        }
    }
    for symbol in &mut link.symbols {
        let is_named = match &symbol.kind {
            SymbolKind::Object(object) => addresses.range(object.extent.start..=object.extent.end).next().is_some(),
            SymbolKind::Slot(slot) => slots.contains(slot),
            SymbolKind::Heap => false,
        };
        if is_named {
            symbol.pin = Some(Pin::Retained);
        }
    }
    // With its addend an address may lie outside its object, and position-independent code counts slots from a base.
    for &op in linked.bodies.iter().flat_map(|body| body.code.iter()) {
        if let (Some(symbol), Some(number)) = (linked.symbol_of(op), number_in(linked, op))
            && link.symbols[symbol].kind != SymbolKind::Slot(number)
            && addresses.contains(&number)
        {
            link.pin(symbol, Pin::Retained);
        }
    }
}

/// Whether the constant before `following` is never a function pointer, like the size of a shim's frame.
fn is_a_count(module: &Module, following: &[Op]) -> bool {
    match *following {
        [Op::Binary(_, BinOp::Sub), ..] | [Op::Binary(_, BinOp::Add), Op::GlobalSet(_), ..] => true,
        [next, ..] => is_on_table(module, next),
        [] => false,
    }
}

fn with_symbol(module: &mut Module, op: Op, symbol: SymbolId) -> Op {
    match op {
        Op::Const(ty, bits) => Op::Address(ty, bits, symbol),
        Op::GlobalGet(global) if let Some(&ConstExpr::Const(ty, bits)) = module.globals[global].source.own() => {
            Op::Address(ty, bits, symbol)
        }
        Op::Load(access, at) => Op::Load(access, at.with_symbol(Some(symbol))),
        Op::Store(access, at) => Op::Store(access, at.with_symbol(Some(symbol))),
        Op::Opaque(id) => {
            Op::Opaque(module.intern_opaque(Opaque { symbol: Some(symbol), ..module.opaques[id].clone() }))
        }
        _ => unreachable!("only an op with a number matches one with a symbol"),
    }
}
