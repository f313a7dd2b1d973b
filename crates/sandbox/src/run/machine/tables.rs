//! Tables live in the machine, because a reference in wasmi does not tell its function. wasmi gets a mirror to call
//! through.

use super::Machine;
use super::memory::within;
use crate::cause::Cause;
use crate::lower::decode::TableOp;
use crate::prepare::knowledge::MAX_TABLE_SIZE;
use crate::state::value::Value;
use ir::*;
use std::ops::Range;
use std::sync::Arc;
use wasmi::{Nullable, Ref};

fn bounds(size: usize, start: u64, length: u64) -> Result<Range<usize>, Cause> {
    within(size, start, length).ok_or(Cause::Trap("out of bounds table access".into()))
}

impl Machine<'_> {
    pub fn load_tables(&mut self) {
        for &table in self.module.tables.ids() {
            self.mirror(table, 0..self.state.tables[table].len());
        }
    }

    fn mirror(&mut self, table: TableId, slots: Range<usize>) {
        for slot in slots {
            let func = self.instance.func(self.lowering.layout, self.state.tables[table][slot]);
            let reference = Ref::Func(func.map_or(Nullable::Null, Nullable::Val));
            let mirror = self.instance.tables[table];
            mirror.set(&mut self.instance.store, slot as u64, reference).expect("the mirror has the table's size");
        }
    }

    pub(super) fn callee(&self, table: TableId, slot: Value) -> Option<FuncId> {
        self.state.tables[table].get(slot.0 as usize)?.func()
    }

    /// Makes the check that wasmi cannot, where two types are one in the copy.
    pub(super) fn check_callee(&mut self, ty: TypeId, table: TableId) -> Result<(), Cause> {
        let slot = self.operand();
        match self.callee(table, slot) {
            Some(func) if self.module.funcs[func].ty == ty => Ok(()),
            Some(_) if self.module.has_subtyping() => Err(Cause::Unsupported("a call through a supertype".into())),
            _ => Err(Cause::Trap("an indirect call finds no function of its type".into())),
        }
    }

    pub(super) fn table_op(&mut self, op: TableOp) -> Result<(), Cause> {
        let size = |machine: &Self, table: TableId| machine.state.tables[table].len();
        match op {
            TableOp::Get(table) => {
                let [slot] = self.operands();
                self.give(self.state.tables[table][bounds(size(self, table), slot, 1)?.start]);
                Ok(())
            }
            TableOp::Size(table) => {
                self.give(size(self, table) as u64);
                Ok(())
            }
            TableOp::Set(table) => {
                let [slot, value] = self.operands();
                self.set_slots(table, slot, vec![value.into()])
            }
            TableOp::Fill(table) => {
                let [start, value, length] = self.operands();
                self.set_slots(table, start, vec![value.into(); bounds(size(self, table), start, length)?.len()])
            }
            TableOp::Copy(destination, source) => {
                let [to, from, length] = self.operands();
                let values = self.state.tables[source][bounds(size(self, source), from, length)?].to_vec();
                self.set_slots(destination, to, values)
            }
            TableOp::Init(table, id) => {
                let ([to, from, length], elem) = (self.operands(), &self.module.elems[id]);
                let is_dropped = elem.active.is_some() || self.state.dropped.contains(&Item::Elem(id));
                let items = &elem.items[bounds(if is_dropped { 0 } else { elem.items.len() }, from, length)?];
                self.set_slots(
                    table,
                    to,
                    items.iter().filter_map(|item| self.lowering.knowledge.evaluate(item)).collect(),
                )
            }
            TableOp::Grow(table) => self.grow_table(table),
            TableOp::Drop(elem) => self.drop_segment(Item::Elem(elem)),
        }
    }

    fn grow_table(&mut self, table: TableId) -> Result<(), Cause> {
        let ([value, added], old) = (self.operands(), self.state.tables[table].len() as u64);
        let ty = self.module.tables[table].ty;
        let maximum = ty.maximum.unwrap_or(if ty.table64 { u64::MAX } else { u32::MAX.into() });
        let Some(new) = old.checked_add(added).filter(|&new| new <= maximum) else {
            self.give(u64::MAX);
            return Ok(());
        };
        let too_large = || Cause::Unsupported(format!("a table of more than {MAX_TABLE_SIZE} entries"));
        if new > MAX_TABLE_SIZE {
            return Err(too_large());
        }
        let mirror = self.instance.tables[table];
        mirror.grow(&mut self.instance.store, added, Ref::Func(Nullable::Null)).map_err(|_| too_large())?;
        Arc::make_mut(&mut self.state.tables[table]).resize(new as usize, Value::NULL);
        self.give(old);
        self.set_slots(table, old, vec![value.into(); added as usize])
    }

    fn set_slots(&mut self, table: TableId, start: u64, values: Vec<Value>) -> Result<(), Cause> {
        const FUEL_PER_SLOT: u64 = 16;
        let slots = bounds(self.state.tables[table].len(), start, values.len() as u64)?;
        self.charge(FUEL_PER_SLOT * slots.len() as u64)?;
        Arc::make_mut(&mut self.state.tables[table])[slots.clone()].copy_from_slice(&values);
        self.mirror(table, slots);
        Ok(())
    }
}
