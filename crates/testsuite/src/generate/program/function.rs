//! The outline of a function, and what its statements and expressions share.

use super::model::*;
use crate::chance::Chance;
use fastrand::Rng;
use ir::*;
use wasmparser::Operator;

const FRAME_BYTES: i64 = 32;

impl<'a> Function<'a> {
    pub fn generate(program: &'a Program, module: &'a mut Module, index: usize) -> Body {
        let routine = &program.routines[index];
        let mut function = Function {
            program,
            body: Body::new(module.signature(routine.ty)),
            module,
            routine,
            rng: Rng::with_seed(routine.seed),
            noise: Rng::with_seed(routine.seed ^ index as u64),
            pool: Default::default(),
            targets: vec![(Label::FUNCTION, routine.results.clone())],
            catching: Vec::new(),
            frame: None,
        };
        for (index, &(ty, _)) in routine.params.iter().enumerate() {
            if !function.rng.one_in(5) {
                function.pool[ty as usize].push(Local::new(index));
            }
        }
        // Sets of locals are often words of bits.
        for _ in 0..function.rng.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 60, 126]) {
            function.temporary(Ty::I32);
        }
        match function.rng.u8(..9) {
            _ if index == program.imports && program.has_panic => function.panic(),
            0 => function.thunk(),
            1 => function.values(&routine.results, 2),
            2 => function.work(1, 0),
            3 => function.framed(),
            4 => function.formulas(),
            _ => function.work(6, 3),
        }
        function.body
    }

    fn work(&mut self, most_statements: u32, deepest: u32) {
        for ty in self.program.some_types(&mut self.rng, 2 * most_statements as usize) {
            let local = self.temporary(ty);
            self.pool[ty as usize].push(local);
            if !self.rng.one_in(3) {
                self.expression(ty, 1);
                self.emit([Op::LocalSet(local)]);
            }
        }
        for _ in 0..self.rng.u32(1..=most_statements) {
            let depth = self.rng.u32(..=deepest);
            self.statement(depth);
        }
        if deepest > 0 {
            self.publish_locals();
        }
        self.arm(&self.routine.results, 0);
    }

    /// Straight-line arithmetic, every result of which is seen.
    fn formulas(&mut self) {
        for _ in 0..4 {
            self.assign(0);
            (0..4).for_each(|_| self.publish_value());
        }
        self.values(&self.routine.results, 2);
    }

    fn panic(&mut self) {
        self.phrase();
        self.log();
        if !self.throw() {
            self.emit([Op::Unreachable]);
        }
    }

    fn framed(&mut self) {
        let (ty, pointer) = (self.program.address_ty, self.program.stack_pointer);
        let (frame, size) = (self.temporary(ty), Op::Const(ty, FRAME_BYTES));
        self.emit([
            Op::GlobalGet(pointer),
            size,
            Op::Binary(ty, BinOp::Sub),
            Op::LocalTee(frame),
            Op::GlobalSet(pointer),
        ]);
        self.frame = Some(frame);
        self.scope(Op::Block, &[], &self.routine.results, |this, _| this.work(5, 2));
        self.emit([Op::LocalGet(frame), size, Op::Binary(ty, BinOp::Add), Op::GlobalSet(pointer)]);
    }

    /// Lets the host see the locals, so that what was computed matters.
    fn publish_locals(&mut self) {
        for ty in self.program.some_types(&mut self.rng, 4) {
            let local = self.local(ty);
            self.publish(ty, |this| this.emit([Op::LocalGet(local)]));
        }
    }

    pub fn publish_value(&mut self) {
        let (ty, depth) = (self.any_type(), self.rng.u32(1..=3));
        self.publish(ty, |this| this.expression(ty, depth));
    }

    /// Stores a value where little else does.
    fn publish(&mut self, ty: Ty, value: impl FnOnce(&mut Self)) {
        let at = self.rng.i64(80..400) * 8;
        self.emit([Op::Const(self.program.address_ty, at)]);
        value(self);
        self.emit([Op::Store(Access::whole(ty), MemArg::new(MEMORY, 0, 0))]);
    }

    pub fn emit(&mut self, ops: impl IntoIterator<Item = Op>) {
        self.body.code.extend(ops);
    }

    pub fn opaque(&mut self, operator: Operator) {
        // Only the writer sees this op, and it needs no arity.
        let id = self.module.intern_opaque(Opaque::new(operator, (0, 0), None));
        self.emit([Op::Opaque(id)]);
    }

    pub fn any_type(&mut self) -> Ty {
        self.program.types.pick(&mut self.rng)
    }

    pub fn temporary(&mut self, ty: Ty) -> Local {
        self.body.add_local(ty.into())
    }

    pub fn local(&mut self, ty: Ty) -> Local {
        if self.pool[ty as usize].is_empty() {
            let local = self.temporary(ty);
            self.pool[ty as usize].push(local);
        }
        self.rng.pick(&self.pool[ty as usize])
    }

    /// Whether to leave out the guard that keeps an operation from trapping.
    pub fn risks_trap(&mut self) -> bool {
        self.rng.one_in(self.program.trap_odds)
    }

    /// Generates from `seed`, and leaves the random state as it was.
    pub fn replay(&mut self, seed: u64, generate: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.rng, Rng::with_seed(seed));
        generate(self);
        self.rng = outer;
    }

    pub fn add_scope(&mut self, params: &[ValType], results: &[ValType]) -> Label {
        let mut scope = self.module.scope_yielding(results);
        if !params.is_empty() {
            let ty = self.module.intern_type(FuncType::new(params.iter().copied(), results.iter().copied()));
            scope.ty = BlockType::FuncType(ty.0);
        }
        self.body.add_scope(scope)
    }

    /// Wraps what `inside` generates in a scope, whose end it may branch to unless the scope is a loop.
    pub fn scope(
        &mut self,
        open: impl FnOnce(Label) -> Op,
        params: &[Ty],
        results: &[Ty],
        inside: impl FnOnce(&mut Self, Label),
    ) {
        let ty = signature(params, results);
        let label = self.add_scope(ty.params(), ty.results());
        let (open, outer_targets) = (open(label), self.targets.len());
        self.emit([open]);
        if !matches!(open, Op::Loop(_)) {
            self.targets.push((label, results.to_vec()));
        }
        inside(self, label);
        self.targets.truncate(outer_targets);
        if self.body.code.last().and_then(|op| op.closes()) != Some(label) {
            self.emit([Op::End(label)]);
        }
    }
}
