//! Calls a function by name where its index is a constant, and its table is the module's alone and never changes.

use crate::settings::Settings;
use analysis::tables::plain_tables;
use ir::{Edits, Module, Op};

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let mut tables = plain_tables(module);
    tables.retain(|_, table| table.is_fixed);
    if tables.is_empty() {
        return false;
    }
    module.edit_bodies(|module, _, body| {
        let mut edits = Edits::default();
        for (at, &[index, call]) in body.code.array_windows().enumerate() {
            if let Op::CallIndirect(ty, table) | Op::ReturnCallIndirect(ty, table) = call
                && let Op::Const(of, slot) | Op::Address(of, slot, _) = index
                && let Some(entry) = tables.get(&table).and_then(|table| table.entries.get(&of.unsigned(slot)))
                && module.funcs[entry.func].ty == ty
            {
                edits.replace(at, Op::Nop);
                edits.replace(
                    at + 1,
                    if call.is_tail_call() { Op::ReturnCall(entry.func) } else { Op::Call(entry.func) },
                );
            }
        }
        edits.apply(&mut body.code)
    })
}
