//! Direct, indirect, tail and recursive calls.

use super::model::*;
use crate::Engine;
use crate::chance::Chance;
use ir::*;

impl<'a> Function<'a> {
    /// An earlier routine that suits, mostly not an import or the one that panics.
    fn callee(&mut self, suits: impl Fn(&Routine) -> bool) -> Option<&'a Routine> {
        let first = if self.rng.one_in(4) { 0 } else { self.program.imports + usize::from(self.program.has_panic) };
        let earlier = self.program.routines[..self.routine.first_of_family].iter().skip(first);
        let suitable: Vec<_> = earlier.filter(|routine| suits(routine)).collect();
        let usual = self.rng.choice(&suitable)?;
        let other = self.noise.pick(&suitable);
        let is_twin = other.ty == usual.ty && other.params == usual.params;
        Some(if is_twin && self.noise.bool() { other } else { usual })
    }

    fn arguments(&mut self, callee: &Routine, depth: u32) {
        for &(ty, usual) in &callee.params {
            match usual.filter(|_| !self.rng.one_in(16)) {
                Some(seed) => self.replay(seed, |this| this.constant(ty)),
                None => self.expression(ty, depth),
            }
        }
    }

    /// Calls a routine that suits, by name or through the table, if there is one.
    fn call(&mut self, depth: u32, is_tail: bool, suits: impl Fn(&Routine) -> bool) -> Option<&'a Routine> {
        let program = self.program;
        let slot = self.rng.usize(..program.slots.len());
        let in_slot = &program.routines[program.slots[slot]];
        if self.routine.first_of_family >= program.first_indirect_caller && self.rng.one_in(3) && suits(in_slot) {
            self.arguments(in_slot, depth);
            self.slot_index(slot);
            self.emit([if is_tail { Op::ReturnCallIndirect } else { Op::CallIndirect }(in_slot.ty, TABLE)]);
            return Some(in_slot);
        }
        let callee = self.callee(suits)?;
        self.arguments(callee, depth);
        if program.engine == Engine::Node && self.rng.one_in(8) {
            self.emit([Op::RefFunc(callee.id), if is_tail { Op::ReturnCallRef } else { Op::CallRef }(callee.ty)]);
        } else {
            self.emit([if is_tail { Op::ReturnCall } else { Op::Call }(callee.id)]);
        }
        Some(callee)
    }

    fn slot_index(&mut self, slot: usize) {
        let index = Op::i32(slot as i32 + 1);
        if self.risks_trap() {
            self.expression(Ty::I32, 0);
        } else if self.rng.bool() {
            self.emit([index]);
        } else {
            let ty = |slot: usize| self.program.routines[self.program.slots[slot]].ty;
            let other = (0..self.program.slots.len()).rfind(|&other| ty(other) == ty(slot)).unwrap_or(slot);
            self.emit([index, Op::i32(other as i32 + 1)]);
            self.condition(0);
            self.emit([Op::Select(None)]);
        }
    }

    pub fn call_statement(&mut self, depth: u32) {
        if let Some(callee) = self.call(depth.min(1), false, |_| true) {
            self.consume(&callee.results);
        }
    }

    pub fn call_expression(&mut self, ty: Ty, depth: u32) {
        if self.call(depth, false, |callee| callee.results == [ty]).is_none() {
            self.leaf(ty);
        }
    }

    /// Returns whether there was a routine to call.
    pub fn tail_call(&mut self) -> bool {
        let results = &self.routine.results;
        self.call(1, true, |callee| callee.results == *results).is_some()
    }

    /// Returns whether the program has a routine for that.
    pub fn call_panic(&mut self) -> bool {
        let can_call = self.program.has_panic && self.routine.first_of_family > self.program.imports;
        if can_call {
            let callee = &self.program.routines[self.program.imports];
            self.arguments(callee, 0);
            self.emit([Op::Call(callee.id), Op::Unreachable]);
        }
        can_call
    }

    pub fn log(&mut self) {
        self.expression(Ty::I32, 1);
        self.emit([Op::Call(self.program.routines[0].id)]);
    }

    /// The local has no default, so it can be read only in the scope that sets it.
    pub fn call_through_local(&mut self, depth: u32) {
        let Some(callee) = self.callee(|_| true).filter(|_| self.program.engine == Engine::Node) else { return };
        let ty = RefType::new(false, HeapType::Concrete(wasmparser::UnpackedIndex::Module(callee.ty.0)));
        let local = self.body.add_local(ty.expect("the index is small").into());
        self.emit([Op::RefFunc(callee.id), Op::LocalSet(local)]);
        for _ in 0..self.rng.u8(1..3) {
            self.statements(depth);
            self.arguments(callee, 0);
            self.emit([Op::LocalGet(local), Op::CallRef(callee.ty)]);
            self.consume(&callee.results);
        }
    }

    /// Hands its parameters on.
    pub fn thunk(&mut self) {
        let routine = self.routine;
        let Some(callee) = self.callee(|callee| callee.ty == routine.ty) else {
            return self.values(&routine.results, 0);
        };
        self.emit((0..routine.params.len()).map(|index| Op::LocalGet(Local::new(index))));
        let call = if self.program.is_modern && self.rng.one_in(3) { Op::ReturnCall } else { Op::Call };
        self.emit([call(callee.id)]);
    }

    /// Calls this routine or any other, while the ration lasts.
    pub fn recurse(&mut self, depth: u32) {
        let Program { ration, routines, .. } = self.program;
        let callee = if self.rng.bool() { self.routine } else { &routines[self.rng.usize(..routines.len())] };
        self.emit([Op::GlobalGet(*ration)]);
        self.scope(Op::If, &[], &[], |this, _| {
            this.emit([Op::GlobalGet(*ration), Op::i32(1), Op::Binary(Ty::I32, BinOp::Sub), Op::GlobalSet(*ration)]);
            this.arguments(callee, depth.min(1));
            this.emit([Op::Call(callee.id)]);
            this.consume(&callee.results);
        });
    }
}
