//! Code that leaves the operand stack as it found it.

use super::model::*;
use crate::chance::Chance;
use ir::*;

pub(super) const STATEMENTS: &[(usize, Statement)] = &[
    (10, |this, depth| this.assign(depth)),
    (5, |this, _| this.copy()),
    (6, |this, _| this.publish_value()),
    (4, |this, _| this.publish_value()),
    (3, |this, depth| this.write_global(depth)),
    (5, |this, depth| this.store(depth)),
    (2, |this, _| this.store_fields()),
    (1, |this, _| this.change_memory()),
    (1, |this, _| this.change_table()),
    (2, |this, _| this.log()),
    (6, |this, depth| this.call_statement(depth)),
    (1, |this, depth| this.recurse(depth)),
    (1, |this, depth| this.nested(depth, Function::call_through_local)),
    (3, |this, depth| this.discard(depth)),
    (4, |this, _| this.phrase()),
    (4, |this, depth| this.branch_if(depth)),
    (3, |this, depth| this.nested(depth, Function::guarded_exit)),
    (3, |this, depth| this.nested(depth, Function::across_stack)),
    (5, |this, depth| this.nested(depth, |this, depth| this.block(&[], depth))),
    (5, |this, depth| this.nested(depth, |this, depth| this.conditional(&[], depth))),
    (2, |this, depth| this.nested(depth, |this, depth| this.diamond(&[], depth))),
    (2, |this, depth| this.nested(depth, |this, depth| this.switch(&[], depth))),
    (3, |this, depth| this.nested(depth, |this, depth| this.counted_loop(&[], depth))),
    (1, |this, depth| this.nested(depth, Function::scope_with_params)),
    (1, |this, depth| this.nested(depth, Function::once)),
    (6, |this, depth| this.nested(depth, |this, depth| this.try_catch(&[], depth))),
    (3, |this, depth| this.nested(depth, |this, depth| this.try_catch(&[], depth))),
];

impl Function<'_> {
    pub fn statement(&mut self, depth: u32) {
        self.program.statements.pick(&mut self.rng)(self, depth);
    }

    pub fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.pick(&[0, 1, 1, 1, 2, 2, 3]) {
            self.statement(depth);
        }
    }

    fn nested(&mut self, depth: u32, generate: impl FnOnce(&mut Self, u32)) {
        match depth.checked_sub(1) {
            Some(depth) => generate(self, depth),
            None => self.assign(0),
        }
    }

    pub fn assign(&mut self, depth: u32) {
        let ty = self.any_type();
        self.expression(ty, depth + 1);
        let local = self.local(ty);
        self.emit([Op::LocalSet(local)]);
    }

    fn copy(&mut self) {
        let ty = self.any_type();
        let (from, to) = (self.local(ty), self.local(ty));
        self.emit([Op::LocalGet(from), Op::LocalSet(to)]);
    }

    fn discard(&mut self, depth: u32) {
        let ty = self.any_type();
        self.expression(ty, depth.min(1) + 1);
        self.emit([Op::Drop]);
    }

    /// Takes these values off the stack.
    pub fn consume(&mut self, types: &[Ty]) {
        for &ty in types.iter().rev() {
            let op = if self.rng.one_in(4) { Op::Drop } else { Op::LocalSet(self.local(ty)) };
            self.emit([op]);
        }
    }

    /// Statements that recur throughout the program.
    pub fn phrase(&mut self) {
        let seed = self.rng.pick(&self.program.phrases);
        self.replay(seed, |this| {
            for _ in 0..this.rng.u8(1..4) {
                match this.rng.u8(..5) {
                    0 => this.assign(0),
                    1 => this.write_global(0),
                    2 => this.call_statement(0),
                    _ => this.store(0),
                }
            }
        });
    }

    fn across_stack(&mut self, depth: u32) {
        let types = self.program.some_types(&mut self.rng, 2);
        self.values(&types, 1);
        self.statements(depth);
        self.consume(&types);
    }
}
