//! Calls a function by name where its index is a constant, and its table is the module's alone and never changes.

use crate::Settings;
use ir::{ConstExpr, FuncId, Item, Module, Op, TableId};
use rustc_hash::FxHashMap;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let entries = fixed_entries(module);
    if entries.is_empty() {
        return false;
    }
    module.edit_bodies(|module, _, body| {
        let mut changed = false;
        for at in 1..body.code.len() {
            if let [Op::Const(of, index) | Op::Address(of, index, _), call] = body.code[at - 1..=at]
                && let Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) = call
                && let Some(&func) = entries.get(&(table, of.unsigned(index)))
                && module.funcs[func].ty == ty
            {
                body.code[at - 1] = Op::Nop;
                body.code[at] = if call.is_tail_call() { Op::ReturnCall(func) } else { Op::Call(func) };
                changed = true;
            }
        }
        if changed {
            body.code.remove_nops();
        }
        changed
    })
}

fn fixed_entries(module: &Module) -> FxHashMap<(TableId, u64), FuncId> {
    let mut is_fixed = vec![false; module.tables.id_limit()];
    module.tables.ids().iter().for_each(|&table| is_fixed[table] = !module.is_public(Item::Table(table)));
    for item in module.opaques.iter().flat_map(|opaque| &opaque.uses) {
        if let &Item::Table(table) = item {
            is_fixed[table] = false;
        }
    }
    let mut entries = FxHashMap::default();
    for (_, elem) in module.elems.iter() {
        let Some((table, offset)) = &elem.active else { continue };
        is_fixed[*table] &= offset.offset().is_some();
        for (position, item) in elem.items.iter().enumerate() {
            let slot = (*table, offset.offset().unwrap_or(0).wrapping_add(position as u64));
            match item {
                &ConstExpr::Func(func) => entries.insert(slot, func),
                _ => entries.remove(&slot),
            };
        }
    }
    entries.retain(|&(table, _), _| is_fixed[table]);
    entries
}
