//! Globals, memory and the table. Accesses crowd into a few bytes, so that they alias.

use super::model::*;
use crate::Engine;
use crate::chance::Chance;
use ir::*;
use wasmparser::Operator;

impl Function<'_> {
    fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable: Vec<_> = self.program.variables.iter().copied().filter(suits).collect();
        self.rng.choice(suitable)
    }

    pub fn read_global(&mut self, ty: Ty) {
        match self.variable(|variable| variable.is_read && variable.ty == ty) {
            Some(variable) => self.emit([Op::GlobalGet(variable.id)]),
            None => self.constant(ty),
        }
    }

    pub fn write_global(&mut self, depth: u32) {
        if let Some(variable) = self.variable(|variable| variable.is_written) {
            self.expression(variable.ty, depth.min(2));
            self.emit([Op::GlobalSet(variable.id)]);
        }
    }

    fn memory(&mut self) -> MemoryId {
        self.rng.pick(self.module.memories.ids())
    }

    fn near_offset(&mut self) -> i64 {
        if self.rng.one_in(4) { self.rng.i64(0..200) } else { self.rng.i64(0..6) * 4 }
    }

    fn address(&mut self, depth: u32) {
        let ty = self.program.address_ty;
        if self.risks_trap() {
            let edge = Op::Const(ty, self.rng.pick(&[-1, -4, -16, 65532, 65535, 65536]));
            if self.rng.bool() { self.emit([edge]) } else { self.expression(ty, depth) }
        } else if let Some(frame) = self.frame.filter(|_| self.rng.bool()) {
            self.emit([Op::LocalGet(frame)]);
        } else if self.rng.bool() {
            let at = self.near_offset();
            self.emit([Op::Const(ty, at)]);
        } else {
            self.expression(ty, depth);
            let mask = self.rng.pick(&[12, 15, 255]);
            self.emit([Op::Const(ty, mask), Op::Binary(ty, BinOp::And)]);
        }
        if self.rng.one_in(3) {
            let addend = self.near_offset();
            self.emit([Op::Const(ty, addend), Op::Binary(ty, BinOp::Add)]);
        }
    }

    fn access(&mut self, ty: Ty, may_extend: bool) -> (Access, MemArg) {
        let whole = Access::whole(ty);
        let bytes = if ty.is_int() { self.rng.pick(&[1, 2, 4, 8, 8]).min(whole.bytes) } else { whole.bytes };
        let signed = may_extend && bytes < whole.bytes && self.rng.bool();
        let offset = if self.rng.bool() { 0 } else { self.near_offset() as u32 };
        (Access { ty, bytes, signed }, MemArg::new(self.memory(), offset, self.rng.pick(&[0, bytes.ilog2() as u8])))
    }

    pub fn load(&mut self, ty: Ty, depth: u32) {
        self.address(depth);
        let (access, at) = self.access(ty, true);
        self.emit([Op::Load(access, at)]);
    }

    pub fn store(&mut self, depth: u32) {
        let ty = self.any_type();
        self.address(depth.min(1));
        self.expression(ty, depth.clamp(1, 2));
        let (access, at) = self.access(ty, false);
        self.emit([Op::Store(access, at)]);
    }

    /// Fills or copies the neighbouring fields of a struct.
    pub fn store_fields(&mut self) {
        let ty = self.any_type();
        let [to, from] = [(); 2].map(|()| {
            let pointer = self.temporary(self.program.address_ty);
            self.address(0);
            self.emit([Op::LocalSet(pointer)]);
            Op::LocalGet(pointer)
        });
        let ((access, first), is_copy, is_downward) = (self.access(ty, false), self.rng.one_in(3), self.rng.bool());
        for field in 0..self.rng.u32(2..5) {
            let at =
                first.with_offset(first.offset + u32::from(access.bytes) * if is_downward { 4 - field } else { field });
            self.emit([to]);
            if is_copy {
                self.emit([from, Op::Load(access, at)])
            } else {
                self.constant(ty)
            }
            self.emit([Op::Store(access, at)]);
        }
    }

    pub fn change_memory(&mut self) {
        let ty = self.program.address_ty;
        let length = self.rng.pick(&[0, 1, 2, 4, 8, PASSIVE_DATA_BYTES]);
        match if self.program.is_modern { self.rng.u8(..9) } else { 0 } {
            0 => {
                let is_bounded = self.module.memories[MEMORY].ty.maximum.is_some();
                let pages = self.rng.i64(0..=is_bounded.into());
                self.emit([Op::Const(ty, pages), Op::MemoryGrow(MEMORY)]);
                self.consume(&[ty]);
            }
            1 => {
                self.emit([Op::MemorySize(MEMORY)]);
                self.consume(&[ty]);
            }
            2 | 3 => {
                self.address(0);
                self.expression(Ty::I32, 0);
                self.emit([Op::Const(ty, length), Op::MemoryFill(MEMORY)]);
            }
            4 => {
                self.address(0);
                self.emit([Op::i32(0), Op::i32(length as i32), Op::MemoryInit(PASSIVE_DATA, MEMORY)]);
                let drops = self.rng.one_in(4);
                self.emit(drops.then_some(Op::DataDrop(PASSIVE_DATA)));
            }
            5 if self.program.engine == Engine::Node => {
                let memarg = wasmparser::MemArg {
                    align: 2,
                    max_align: 2,
                    offset: 0,
                    target: Default::default(),
                    ordering: None,
                };
                let at = self.near_offset() & !3;
                self.emit([Op::Const(ty, at)]);
                self.expression(Ty::I32, 1);
                self.opaque(Operator::I32AtomicRmwAdd { memarg });
                self.consume(&[Ty::I32]);
            }
            _ => {
                self.address(0);
                self.address(0);
                let copy = Op::MemoryCopy(self.memory(), self.memory());
                self.emit([Op::Const(ty, length), copy]);
            }
        }
    }

    pub fn change_table(&mut self) {
        let Program { slots, routines, first_indirect_caller, is_modern, .. } = self.program;
        if !is_modern {
            return;
        }
        let slot = self.rng.usize(..slots.len());
        let alike = routines[..*first_indirect_caller].iter().filter(|routine| routine.ty == routines[slots[slot]].ty);
        let replacement = Op::RefFunc(self.rng.pick(&alike.collect::<Vec<_>>()).id);
        if self.rng.one_in(4) {
            self.emit([replacement, Op::i32(1)]);
            self.opaque(Operator::TableGrow { table: TABLE.0 });
            self.consume(&[Ty::I32]);
        } else {
            self.emit([Op::i32(slot as i32 + 1), replacement]);
            self.opaque(Operator::TableSet { table: TABLE.0 });
        }
    }
}
