//! Uses what is known of each value: that it is constant, small, true, in bounds, or in a local already.
//!
//! [`run`] reads a long value from a local instead, and adds the local if that pays. [`constants`] spells constants out,
//! for the analyses that follow addresses.

mod accesses;
mod repeats;
mod truths;

use crate::Settings;
use analysis::body::expression::Context;
use analysis::body::paths::{HEAP, Paths};
use analysis::body::values::{Number, UNKNOWN, Values};
use analysis::cost::{self, Model};
use ir::{Body, Edits, Effects, FuncId, Id, Local, Meaning, Module, Op, Ty};
use repeats::Repeats;
use std::ops::Range;

/// A constant up to this size is spelled out, where other passes can fold it.
const SHORT_CONSTANT: usize = 3;

#[derive(Clone, Copy)]
struct Operand {
    number: Number,
    /// Where its first and last ops are, and the size of all of them.
    start: usize,
    last: usize,
    size: usize,
}

impl Operand {
    fn leaf(number: Number, at: usize, size: usize) -> Operand {
        Operand { number, start: at, last: at, size }
    }
}

struct Walk<'a> {
    module: &'a Module,
    body: &'a mut Body,
    model: Model,
    /// Whether a long value is read from a local, and not spelled out.
    reuses: bool,
    values: Values,
    paths: Paths,
    stack: Vec<Operand>,
    /// The height of the stack below each open scope.
    floors: Vec<usize>,
    /// The ops from here on only compute, so an operand that starts here or later can go.
    idle_from: usize,
    repeats: Repeats,
    edits: Edits,
    changed: bool,
}

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body, settings: &Settings) -> bool {
    propagate(Walk { reuses: true, ..Walk::new(module, func, body, settings.model) })
}

pub(crate) fn constants(module: &Module, func: FuncId, body: &mut Body, settings: &Settings) -> bool {
    propagate(Walk::new(module, func, body, settings.model))
}

fn propagate(mut walk: Walk) -> bool {
    for at in 0..walk.body.code.len() {
        walk.step(at, walk.body.code[at]);
    }
    let Walk { body, model, repeats, mut edits, changed, .. } = walk;
    repeats.read_from_locals(body, &mut edits, model);
    if changed && edits.is_empty() {
        body.code.remove_nops();
    }
    edits.apply(&mut body.code) || changed
}

impl<'a> Walk<'a> {
    fn new(module: &'a Module, func: FuncId, body: &'a mut Body, model: Model) -> Walk<'a> {
        let params = module.signature_of(func).params().len();
        let (mut values, mut paths) = (Values::with_capacity(body.code.len() / 2), Paths::new(module, body));
        for (index, &ty) in body.locals.iter().enumerate() {
            let Some(variable) = paths.variable(Local::new(index)) else { break };
            *paths.held(variable) = match Ty::of(ty) {
                Some(ty) if index >= params => values.of_constant(Op::Const(ty, 0)),
                _ => values.fresh(),
            };
        }
        let (stack, floors, idle_from, repeats, edits, changed) = Default::default();
        Walk { module, body, model, reuses: false, values, paths, stack, floors, idle_from, repeats, edits, changed }
    }

    fn pop(&mut self) -> Operand {
        self.stack.pop().expect("the code is valid")
    }

    fn rewrite(&mut self, at: usize, op: Op) {
        self.changed |= std::mem::replace(&mut self.body.code[at], op) != op;
    }

    fn step(&mut self, at: usize, op: Op) {
        match op {
            Op::Const(ty, bits) | Op::Address(ty, bits, _) => {
                let constant = Operand::leaf(self.values.of_constant(op), at, cost::constant(ty, bits));
                if constant.size > SHORT_CONSTANT { self.push(constant) } else { self.stack.push(constant) }
            }
            Op::LocalGet(local) => self.read(at, local),
            Op::LocalSet(local) | Op::LocalTee(local) => self.write(at, local, op == Op::LocalTee(local)),
            Op::Unary(..) => {
                let operand = self.pop();
                self.compute(at, op, Operand { size: operand.size + 1, ..operand }, None);
            }
            Op::Binary(..) => {
                let (right, left) = (self.pop(), self.pop());
                self.compute(at, op, Operand { size: left.size + right.size + 1, ..left }, Some(right));
            }
            Op::Load(access, place) if !self.module.memories[place.memory()].ty.shared => self.load(at, access, place),
            Op::Store(access, place) => self.store(at, access, place),
            Op::Opaque(id) if !matches!(self.module.opaques[id].meaning, Meaning::Unknown | Meaning::AsNonNull) => {
                self.inspect(at, op)
            }
            _ => self.other(at, op),
        }
    }

    fn read(&mut self, at: usize, local: Local) {
        let number = self.paths.variable(local).map_or(UNKNOWN, |variable| *self.paths.held(variable));
        let number = if number == UNKNOWN { self.values.fresh() } else { number };
        self.assign(local, number);
        let (operand, value) = (Operand::leaf(number, at, cost::LOCAL), &self.values[number]);
        let is_shortest = value.holder == Some(local) && !matches!(value.op, Op::Const(..) | Op::Address(..));
        if is_shortest { self.stack.push(operand) } else { self.push(operand) }
    }

    fn write(&mut self, at: usize, local: Local, is_tee: bool) {
        let value = self.pop();
        match self.body.code[at - 1] {
            constant @ (Op::Const(ty, bits) | Op::Address(ty, bits, _))
                if is_tee && !self.reuses && cost::constant(ty, bits) <= SHORT_CONSTANT =>
            {
                self.rewrite(at, Op::LocalSet(local));
                self.edits.insert_after(at, constant);
            }
            Op::Const(..) | Op::Address(..) if !self.reuses => {}
            _ if self.paths.holds(local, value.number) => self.rewrite(at, if is_tee { Op::Nop } else { Op::Drop }),
            // The first of two locals that get one value is likely just a temporary.
            Op::LocalTee(_) => self.values[value.number].holder = None,
            _ => {}
        }
        self.assign(local, value.number);
        self.stack.extend(is_tee.then_some(Operand { last: at, ..value }));
        self.idle_from = at + 1;
    }

    fn assign(&mut self, local: Local, number: Number) {
        if let Some(variable) = self.paths.variable(local) {
            *self.paths.held(variable) = number;
            self.values[number].holder = self.holder(number).or(Some(local));
        }
    }

    fn holder(&self, number: Number) -> Option<Local> {
        self.values[number].holder.filter(|&local| self.paths.holds(local, number))
    }

    fn compute(&mut self, at: usize, op: Op, left: Operand, right: Option<Operand>) {
        let operands = [left.number, right.map_or(UNKNOWN, |right| right.number)];
        if self.values.is_identity(op, operands) && right.is_none_or(|right| self.is_leaf(right, at)) {
            self.erase(right.map_or(at, |right| right.start)..at + 1);
            return self.stack.push(Operand { last: at, ..left });
        }
        let number = self.values.of(op, operands);
        if self.values.constant(number).is_some() && self.values.constant(left.number).is_none() {
            // The operand's width decides the result, but the operand may trap.
            (0..2).for_each(|_| self.edits.insert_before(at, Op::Drop));
            self.rewrite(at, self.values[number].op);
            self.idle_from = at + 1;
            return self.stack.push(Operand { number, last: at, ..left });
        }
        self.push(Operand { number, last: at, ..left });
    }

    fn is_leaf(&self, operand: Operand, user: usize) -> bool {
        operand.start + 1 == user && operand.start >= self.idle_from
    }

    /// Pushes an operand, in a shorter form if it has one. A known value has run before, so it cannot trap now.
    fn push(&mut self, mut operand: Operand) {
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
    fn erase(&mut self, range: Range<usize>) {
        self.repeats.forget_from(range.start);
        range.for_each(|at| self.rewrite(at, Op::Nop));
    }

    fn other(&mut self, at: usize, op: Op) {
        let (pops, pushes) = self.module.arity(self.body, op);
        let decides = matches!(op, Op::If(_) | Op::BrIf(_) | Op::Select(_));
        let condition = self.stack.last().filter(|_| decides).map(|operand| operand.number);
        if let Some(truth) = condition.and_then(|number| self.truth(number)) {
            self.edits.insert_before(at, Op::Drop);
            self.edits.insert_before(at, Op::i32(truth.into()));
        }
        let floor = if op.ends_arm() { self.floors.pop() } else { None };
        self.stack.truncate(floor.unwrap_or_else(|| self.stack.len() - pops));
        if op.opens().is_some() || op.divides().is_some() {
            self.floors.push(self.stack.len());
        }
        if op.is_control() {
            self.paths.step(self.body, op);
        } else if self.module.effects(op).contains(Effects::WRITES_HEAP) {
            *self.paths.held(HEAP) = UNKNOWN;
        }
        if let (Op::If(_) | Op::BrIf(_), Some(number)) = (op, condition) {
            self.learn(number, matches!(op, Op::If(_)));
        }
        for _ in 0..pushes {
            let number = self.values.fresh();
            self.stack.push(Operand::leaf(number, at, 0));
        }
        self.idle_from = at + 1;
    }
}
