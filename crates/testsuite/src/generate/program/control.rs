//! Blocks, branches and loops. Each leaves `results` on the stack.

use super::model::*;
use crate::chance::Chance;
use ir::*;

impl Function<'_> {
    /// The code of one arm of a scope.
    pub fn arm(&mut self, results: &[Ty], depth: u32) {
        self.statements(depth);
        if self.rng.one_in(8) { self.exit() } else { self.values(results, depth.min(1)) }
    }

    /// Mostly a near one.
    fn target(&mut self) -> (Label, Vec<Ty>) {
        let count = self.targets.len();
        self.targets[self.rng.usize(..count).max(self.rng.usize(..count))].clone()
    }

    pub fn condition(&mut self, depth: u32) {
        match self.rng.u8(..4) {
            0 => self.expression(Ty::I32, depth),
            1 => {
                self.expression(Ty::I32, depth);
                self.emit([Op::i32(1), Op::Binary(Ty::I32, BinOp::And)]);
            }
            _ => self.comparison(depth),
        }
        if self.rng.one_in(4) {
            self.emit([Op::Unary(Ty::I32, UnOp::Eqz)]);
        }
    }

    /// Ends in a terminator.
    fn exit(&mut self) {
        if self.risks_trap() {
            return self.emit([Op::Unreachable]);
        }
        let (label, carried) = self.target();
        match self.rng.u8(..8) {
            0 if self.program.is_modern && self.tail_call() => {}
            1 | 2 if self.throw() => {}
            5 | 6 if self.call_panic() => {}
            3 => self.jump_table(label, &carried),
            4 => {
                self.values(&self.routine.results, 1);
                self.emit([Op::Return]);
            }
            _ => {
                self.values(&carried, 1);
                self.emit([Op::Br(label)]);
            }
        }
    }

    fn jump_table(&mut self, default: Label, carried: &[Ty]) {
        let alike: Vec<_> =
            self.targets.iter().filter(|(_, types)| types == carried).map(|&(label, _)| label).collect();
        let labels = (0..self.rng.u8(..5)).map(|_| self.rng.pick(&alike)).chain([default]).collect();
        self.values(carried, 0);
        self.expression(Ty::I32, 1);
        if self.rng.bool() {
            self.emit([Op::i32(3), Op::Binary(Ty::I32, BinOp::And)]);
        }
        let table = self.body.add_jump_table(labels);
        self.emit([Op::BrTable(table)]);
    }

    pub fn branch_if(&mut self, depth: u32) {
        let (label, carried) = self.target();
        self.values(&carried, depth.min(1));
        self.condition(depth.min(1));
        self.emit([Op::BrIf(label)]);
        self.consume(&carried);
    }

    /// The same error path, from several places.
    pub fn guarded_exit(&mut self, depth: u32) {
        let path = self.rng.pick(&self.program.phrases) ^ 1;
        self.condition(depth);
        let label = self.add_scope(&[], &[]);
        self.emit([Op::If(label)]);
        self.statements(0);
        self.replay(path, |this| {
            this.phrase();
            this.exit();
        });
        self.emit([Op::End(label)]);
    }

    pub fn block(&mut self, results: &[Ty], depth: u32) {
        self.scope(Op::Block, &[], results, |this, _| {
            this.statements(depth);
            this.branch_if(depth);
            this.arm(results, depth);
        });
    }

    /// Two arms, which often begin or end alike.
    fn alternatives(&mut self, results: &[Ty], depth: u32, divide: impl FnOnce(&mut Self)) {
        let (head, tail) = (self.rng.one_in(5).then(|| self.rng.u64(..)), self.rng.one_in(3).then(|| self.rng.u64(..)));
        let arm = |this: &mut Self| {
            head.into_iter().for_each(|head| this.replay(head, |this| this.statement(0)));
            match tail {
                Some(tail) => {
                    this.statements(depth);
                    this.replay(tail, |this| this.arm(results, depth));
                }
                None => this.arm(results, depth),
            }
        };
        arm(self);
        divide(self);
        arm(self);
    }

    pub fn conditional(&mut self, results: &[Ty], depth: u32) {
        self.condition(depth);
        self.scope(Op::If, &[], results, |this, label| {
            if results.is_empty() && this.rng.bool() {
                this.arm(results, depth);
            } else {
                this.alternatives(results, depth, |this| this.emit([Op::Else(label)]));
            }
        });
    }

    /// An `if` and `else` as LLVM writes them, with two blocks.
    pub fn diamond(&mut self, results: &[Ty], depth: u32) {
        self.scope(Op::Block, &[], results, |this, done| {
            let otherwise = this.add_scope(&[], &[]);
            this.emit([Op::Block(otherwise)]);
            this.condition(depth);
            this.emit([Op::BrIf(otherwise)]);
            let has_other_branches = this.rng.bool();
            this.targets.extend(has_other_branches.then(|| (otherwise, Vec::new())));
            this.alternatives(results, depth, |this| {
                this.targets.pop_if(|_| has_other_branches);
                this.emit([Op::Br(done), Op::End(otherwise)]);
            });
        });
    }

    pub fn switch(&mut self, results: &[Ty], depth: u32) {
        self.scope(Op::Block, &[], results, |this, done| {
            let cases: Vec<_> = (0..this.rng.u8(1..5)).map(|_| this.add_scope(&[], &[])).collect();
            this.emit(cases.iter().map(|&case| Op::Block(case)));
            this.targets.extend(cases.iter().map(|&case| (case, Vec::new())));
            let default = this.rng.pick(&cases);
            this.jump_table(default, &[]);
            let tail = this.rng.u64(..);
            for &case in cases.iter().rev() {
                this.targets.pop();
                this.emit([Op::End(case)]);
                this.statements(depth.saturating_sub(1));
                if case == cases[0] || !this.rng.one_in(3) {
                    let seed = if this.rng.bool() { tail } else { this.rng.u64(..) };
                    this.replay(seed, |this| this.arm(results, 0));
                    this.emit((case != cases[0]).then_some(Op::Br(done)));
                }
            }
        });
    }

    pub fn counted_loop(&mut self, results: &[Ty], depth: u32) {
        let (counter, rounds, copy) = (self.temporary(Ty::I32), self.rng.i32(1..5), self.local(Ty::I32));
        let count_down = [Op::LocalGet(counter), Op::i32(-1), Op::Binary(Ty::I32, BinOp::Add), Op::LocalTee(counter)];
        self.emit([Op::i32(rounds), Op::LocalSet(counter)]);
        if self.rng.bool() {
            return self.scope(Op::Loop, &[], results, |this, again| {
                this.statement(depth);
                this.statements(depth);
                this.emit(count_down.into_iter().chain([Op::LocalTee(copy), Op::BrIf(again)]));
                this.arm(results, 0);
            });
        }
        // With the test at the top, any branch may continue the loop.
        self.scope(Op::Block, &[], &[], |this, done| {
            this.scope(Op::Loop, &[], &[], |this, again| {
                this.emit(count_down.into_iter().chain([Op::i32(0), Op::Binary(Ty::I32, BinOp::LtS), Op::BrIf(done)]));
                this.targets.push((again, Vec::new()));
                this.statement(depth);
                this.statements(depth);
                let repeats = !this.rng.one_in(4);
                this.emit(repeats.then_some(Op::Br(again)));
            });
        });
        self.values(results, 0);
    }

    pub fn scope_with_params(&mut self, depth: u32) {
        if !self.program.is_modern {
            return self.block(&[], depth);
        }
        let [params, results] = [(); 2].map(|()| self.program.some_types(&mut self.rng, 2));
        self.values(&params, 1);
        let open = self.rng.pick::<fn(Label) -> Op>(&[Op::Block, Op::Loop, Op::If]);
        let is_conditional = matches!(open(Label::FUNCTION), Op::If(_));
        if is_conditional {
            self.condition(0);
        }
        self.scope(open, &params, &results, |this, label| {
            this.statements(depth);
            if params != results {
                this.consume(&params);
                this.arm(&results, depth);
            }
            if is_conditional && (params != results || this.rng.bool()) {
                this.emit([Op::Else(label)]);
                this.consume(&params);
                this.arm(&results, depth);
            }
        });
        self.consume(&results);
    }

    /// Lazy initialization behind a flag in memory.
    pub fn once(&mut self, depth: u32) {
        let (flag, at) = (Op::Const(self.program.address_ty, self.rng.i64(600..604)), MemArg::new(MEMORY, 0, 0));
        let byte = Access { ty: Ty::I32, bytes: 1, signed: false };
        self.scope(Op::Block, &[], &[], |this, done| {
            this.emit([flag, Op::Load(byte, at), Op::BrIf(done), flag, Op::i32(1), Op::Store(byte, at)]);
            this.statements(depth);
        });
    }
}
