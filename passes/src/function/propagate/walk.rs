//! The state of the walk through a body: the operand stack, and how an operand is put in a shorter form.

use super::repeats::Repeats;
use analysis::body::expression::Context;
use analysis::body::paths::Paths;
use analysis::body::values::{Number, Values};
use analysis::cost::{self, Model};
use ir::{Body, Edits, FuncId, Id, Local, Module, Op, Ty};
use std::ops::Range;

/// A constant up to this size is spelled out, where other passes can fold it.
pub(super) const SHORT_CONSTANT: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub number: Number,
    /// Where its first and last ops are, and the size of all of them.
    pub start: usize,
    pub last: usize,
    pub size: usize,
}

impl Operand {
    pub fn leaf(number: Number, at: usize, size: usize) -> Operand {
        Operand { number, start: at, last: at, size }
    }
}

pub(super) struct Walk<'a> {
    pub module: &'a Module,
    pub body: &'a mut Body,
    pub model: Model,
    /// Whether a long value is read from a local, and not spelled out.
    pub reuses: bool,
    pub values: Values,
    pub paths: Paths,
    pub stack: Vec<Operand>,
    /// The height of the stack below each open scope.
    pub floors: Vec<usize>,
    /// The ops from here on only compute, so an operand that starts here or later can go.
    pub idle_from: usize,
    pub repeats: Repeats,
    pub edits: Edits,
    pub changed: bool,
}

impl<'a> Walk<'a> {
    pub fn new(module: &'a Module, func: FuncId, body: &'a mut Body, model: Model) -> Walk<'a> {
        let params = module.signature_of(func).params().len();
        let (mut values, mut paths) = (Values::with_capacity(body.code.len() / 2), Paths::new(module, body));
        for (index, &ty) in body.locals.iter().enumerate() {
            let Some(variable) = paths.variable(Local::new(index)) else { break };
            *paths.held(variable) = match Ty::of(ty) {
                Some(ty) if index >= params => values.of_constant(Op::Const(ty, 0)),
                _ => values.fresh(),
            };
        }
        let (stack, repeats) = (Vec::with_capacity(16), Repeats::for_ops(body.code.len()));
        let (floors, idle_from, edits, changed) = Default::default();
        Walk { module, body, model, reuses: false, values, paths, stack, floors, idle_from, repeats, edits, changed }
    }

    pub fn pop(&mut self) -> Operand {
        self.stack.pop().expect("the code is valid")
    }

    pub fn rewrite(&mut self, at: usize, op: Op) {
        self.changed |= std::mem::replace(&mut self.body.code[at], op) != op;
    }

    pub fn holder(&self, number: Number) -> Option<Local> {
        self.values[number].holder.filter(|&local| self.paths.holds(local, number))
    }

    /// Pushes an operand, in a shorter form if it has one. A known value has run before, so it cannot trap now.
    pub fn push(&mut self, mut operand: Operand) {
        let Operand { number, start, last, size } = operand;
        let value = &self.values[number];
        let constant_size = match value.op {
            Op::Const(ty, bits) | Op::Address(ty, bits, _) => Some(cost::constant(ty, bits)),
            _ => None,
        };
        let holder = self.holder(number).filter(|&local| self.can_stand_for(local, self.body.code[last]));
        let shorter = match (constant_size, holder) {
            (Some(spelled), _) if !self.reuses || self.model.repeated(spelled) <= SHORT_CONSTANT => {
                (start == last && spelled <= SHORT_CONSTANT || spelled <= size).then_some(value.op)
            }
            (_, holder) => holder.map(Op::LocalGet),
        };
        match shorter {
            Some(op) if start >= self.idle_from => {
                self.erase(start..last);
                self.rewrite(last, op);
                operand.size = if let Op::LocalGet(_) = op { cost::LOCAL } else { constant_size.unwrap_or(size) };
            }
            None if self.reuses && size > cost::LOCAL => self.note(operand),
            _ => {}
        }
        self.stack.push(operand);
    }

    /// One reference may be in locals of several types, and the user of `op` may count on the type that it leaves.
    fn can_stand_for(&self, local: Local, op: Op) -> bool {
        let ty = self.body.locals[local];
        !ty.is_reference_type()
            || self.module.result_type(self.body, op).is_some_and(|of| self.module.is_subtype(ty, of))
    }

    fn note(&mut self, Operand { number, start, last, size }: Operand) {
        let cx = Context { module: self.module, body: self.body };
        match (self.repeats.original(number, &self.paths), cx.result_type(self.body.code[last])) {
            (Some(original), _) if start >= self.idle_from => self.repeats.add_repeat(original, start..last + 1, size),
            (None, Some(ty)) => self.repeats.add_original(number, last, self.paths.region(), ty),
            _ => {}
        }
    }

    /// The range must reach up to the current op.
    pub fn erase(&mut self, range: Range<usize>) {
        self.repeats.forget_from(range.start);
        range.for_each(|at| self.rewrite(at, Op::Nop));
    }
}
