//! Uses what is known of each value: that it is constant, small, true, in bounds, or in a local already.
//!
//! [`run`] reads a long value from a local instead, and adds the local if that pays. [`constants`] spells constants out,
//! for the analyses that follow addresses.

mod accesses;
mod repeats;
mod truths;
mod walk;

use crate::settings::Settings;
use analysis::body::paths::HEAP;
use analysis::body::values::{Number, UNKNOWN};
use analysis::cost;
use ir::{Body, Effects, FuncId, Local, Meaning, Module, Op};
use walk::{Operand, SHORT_CONSTANT, Walk};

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

impl Walk<'_> {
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
