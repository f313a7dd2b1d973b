//! Uses what is known of each value: that it is constant, small, true, in bounds, or in a local already.
//!
//! While the module has link facts, every constant is spelled out for the analyses that follow addresses. After that,
//! a long value is read from a local instead, and the local is added if that pays.

use crate::analysis::expression::{Context, NOT};
use crate::analysis::paths::{HEAP, Paths};
use crate::analysis::values::{Number, Region, UNKNOWN, Values};
use crate::cost;
use ir::{Access, BinOp, Body, Edits, Effects, FuncId, Id, Local, MemArg, Module, Op, Ty, UnOp, ValType};
use std::ops::Range;

/// A new local that saves fewer bytes than this costs more than that once compressed.
const LEAST_GAIN: usize = 4;
/// A constant up to this size is spelled out, where other passes can fold it.
const SHORT_CONSTANT: usize = 3;
const MOST_LOCALS: usize = 1000;

#[derive(Clone, Copy)]
struct Operand {
    number: Number,
    /// Where its first and last ops are, and the size of all of them.
    start: usize,
    last: usize,
    size: usize,
}

/// The first computation of a value, which a `local.tee` could keep for later ones.
struct Original {
    at: usize,
    region: Region,
    ty: ValType,
    saving: usize,
    local: Option<Local>,
}

struct Walk<'a> {
    module: &'a Module,
    body: &'a mut Body,
    reuses: bool,
    values: Values,
    paths: Paths,
    stack: Vec<Operand>,
    /// The height of the stack below each open scope.
    floors: Vec<usize>,
    /// The ops from here on only compute, so an operand that starts here or later can go.
    idle_from: usize,
    originals: Vec<Original>,
    /// Later computations: the ops, the original and the bytes that a read would save.
    repeats: Vec<(Range<usize>, u32, usize)>,
    /// The originals that still stand, with their values.
    noted: Vec<(usize, Number)>,
    edits: Edits,
    changed: bool,
}

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body) -> bool {
    Walk::new(module, func, body, module.link.is_none()).run()
}

impl<'a> Walk<'a> {
    fn new(module: &'a Module, func: FuncId, body: &'a mut Body, reuses: bool) -> Walk<'a> {
        let (mut values, mut paths) = (Values::with_capacity(body.code.len() / 2), Paths::new(module, body));
        for (index, &ty) in body.locals.iter().enumerate() {
            let Some(variable) = paths.variable(Local::new(index)) else { break };
            *paths.held(variable) = match Ty::of(ty) {
                Some(ty) if index >= module.signature_of(func).params().len() => values.of_constant(Op::Const(ty, 0)),
                _ => values.fresh(),
            };
        }
        let (stack, floors, originals, repeats, noted, edits) = Default::default();
        Walk {
            module,
            body,
            reuses,
            values,
            paths,
            stack,
            floors,
            idle_from: 0,
            originals,
            repeats,
            noted,
            edits,
            changed: false,
        }
    }

    fn run(mut self) -> bool {
        for at in 0..self.body.code.len() {
            self.step(at, self.body.code[at]);
        }
        for (range, original, _) in self.repeats {
            let original = &mut self.originals[original as usize];
            let still_stands = ![original.at, range.end - 1].iter().any(|&at| self.body.code[at] == Op::Nop);
            let has_room = original.local.is_some() || self.body.locals.len() < MOST_LOCALS;
            if original.saving >= cost::LOCAL + LEAST_GAIN && still_stands && has_room {
                let local = *original.local.get_or_insert_with(|| {
                    let local = self.body.add_local(original.ty);
                    self.edits.insert_after(original.at, Op::LocalTee(local));
                    local
                });
                self.edits.replace(range.end - 1, Op::LocalGet(local));
                self.body.code[range].fill(Op::Nop);
            }
        }
        if self.changed && self.edits.is_empty() {
            self.body.code.remove_nops();
        }
        self.edits.apply(&mut self.body.code) || self.changed
    }

    fn pop(&mut self) -> Operand {
        self.stack.pop().expect("the code is valid")
    }

    fn rewrite(&mut self, at: usize, op: Op) {
        self.changed |= std::mem::replace(&mut self.body.code[at], op) != op;
    }

    fn step(&mut self, at: usize, op: Op) {
        let leaf = |number, size| Operand { number, start: at, last: at, size };
        match op {
            Op::Const(ty, bits) | Op::Address(ty, bits, _) => {
                let constant = leaf(self.values.of_constant(op), cost::constant(ty, bits));
                if constant.size > SHORT_CONSTANT { self.push(constant) } else { self.stack.push(constant) }
            }
            Op::LocalGet(local) => {
                let number = self.paths.variable(local).map_or(UNKNOWN, |variable| *self.paths.held(variable));
                let number = if number == UNKNOWN { self.values.fresh() } else { number };
                self.assign(local, number);
                if self.values[number].holder == Some(local)
                    && !matches!(self.values[number].op, Op::Const(..) | Op::Address(..))
                {
                    return self.stack.push(leaf(number, cost::LOCAL));
                }
                self.push(leaf(number, cost::LOCAL));
            }
            Op::LocalSet(local) | Op::LocalTee(local) => {
                let value = self.pop();
                if self.paths.holds(local, value.number)
                    && (self.reuses || self.values.constant(value.number).is_none())
                {
                    self.rewrite(at, if op == Op::LocalSet(local) { Op::Drop } else { Op::Nop });
                }
                if let [constant @ (Op::Const(..) | Op::Address(..)), Op::LocalTee(_)] = self.body.code[at - 1..=at]
                    && !self.reuses
                {
                    self.rewrite(at, Op::LocalSet(local));
                    self.edits.insert_after(at, constant);
                }
                if matches!(self.body.code[at - 1], Op::LocalTee(_)) {
                    // The first of the two locals is likely just a temporary.
                    self.values[value.number].holder = None;
                }
                self.assign(local, value.number);
                self.stack.extend((op == Op::LocalTee(local)).then_some(Operand { last: at, ..value }));
                self.idle_from = at + 1;
            }
            Op::Unary(..) => {
                let operand = self.pop();
                self.compute(at, op, Operand { size: operand.size + 1, ..operand }, None);
            }
            Op::Binary(..) => {
                let (right, left) = (self.pop(), self.pop());
                self.compute(at, op, Operand { size: left.size + right.size + 1, ..left }, Some(right));
            }
            Op::Load(access, place) if !self.module.memories[place.memory()].ty.shared => {
                let address = self.pop();
                let (operands, place) = self.access(at, address, access, place);
                let number = self.values.of(Op::Load(access, place), operands);
                self.push(Operand {
                    number,
                    last: at,
                    size: address.size + cost::op(self.module, self.body, op),
                    ..address
                });
            }
            Op::Store(access, place) => {
                let (value, address) = (self.pop(), self.pop());
                *self.paths.held(HEAP) = UNKNOWN;
                let (operands, place) = self.access(at, address, access, place);
                if access == Access::whole(access.ty) {
                    self.values.equate(Op::Load(access, place), operands, value.number);
                }
                self.idle_from = at + 1;
            }
            _ => self.other(at, op),
        }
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
        let holder = self.holder(number).filter(|&local| !self.body.locals[local].is_reference_type());
        let shorter = match (constant_size, holder) {
            (Some(spelled), _) if !self.reuses || spelled <= SHORT_CONSTANT => {
                (start == last || spelled <= size).then_some(value.op)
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

    fn note(&mut self, Operand { number, start, last, size }: Operand) {
        let dominates = |&original: &u32| self.paths.has_passed(self.originals[original as usize].region);
        if let Some(original) = self.values[number].note.filter(dominates) {
            if start >= self.idle_from && start > self.originals[original as usize].at {
                self.forget_from(start);
                self.originals[original as usize].saving += size - cost::LOCAL;
                self.repeats.push((start..last + 1, original, size - cost::LOCAL));
            }
        } else if let Some(ty) = (Context { module: self.module, body: self.body }).result_type(self.body.code[last]) {
            self.values[number].note = Some(self.originals.len() as u32);
            self.originals.push(Original { at: last, region: self.paths.region(), ty, saving: 0, local: None });
            self.noted.push((last, number));
        }
    }

    /// The ops from `start` on may go, so they can be neither originals nor repeats.
    fn forget_from(&mut self, start: usize) {
        while let Some((_, original, saving)) = self.repeats.pop_if(|(range, ..)| range.start >= start) {
            self.originals[original as usize].saving -= saving;
        }
        while let Some((_, number)) = self.noted.pop_if(|(at, _)| *at >= start) {
            self.values[number].note = None;
        }
    }

    /// The range must reach up to the current op.
    fn erase(&mut self, range: Range<usize>) {
        self.forget_from(range.start);
        range.for_each(|at| self.rewrite(at, Op::Nop));
    }

    /// Notes that the access is in bounds, and returns what identifies its contents.
    fn access(&mut self, at: usize, address: Operand, access: Access, place: MemArg) -> ([Number; 2], MemArg) {
        let (base, place) = self.fold_offset(at, address, place).unwrap_or((address.number, place));
        let (region, reach) = (self.paths.region(), place.offset.saturating_add(u32::from(access.bytes) - 1));
        if self.reach(base).is_none_or(|known| known < reach) {
            self.values[base].reach = Some((reach, region));
        }
        if *self.paths.held(HEAP) == UNKNOWN {
            *self.paths.held(HEAP) = self.values.fresh();
        }
        ([base, *self.paths.held(HEAP)], MemArg::new(place.memory(), place.offset, 0))
    }

    fn reach(&self, base: Number) -> Option<u32> {
        self.values[base].reach.filter(|&(_, region)| self.paths.has_passed(region)).map(|(reach, _)| reach)
    }

    /// An addition wraps and an offset does not, so one becomes the other only if the sum is known to fit.
    fn fold_offset(&mut self, at: usize, address: Operand, place: MemArg) -> Option<(Number, MemArg)> {
        let [.., Op::Const(Ty::I32, step @ 0..), Op::Binary(_, BinOp::Add)] = self.body.code[..=address.last] else {
            return None;
        };
        let sum = self.values[address.number];
        let base = Some(sum.operands[0]).filter(|_| sum.op == Op::Binary(Ty::I32, BinOp::Add))?;
        let memory = &self.module.memories[place.memory()];
        let is_small = self.module.memories.ids().len() == 1
            && memory.ty.maximum.is_some_and(|pages| pages <= (1 << 31) / memory.page_size());
        let fits =
            self.values[base].width < 32 || self.reach(base).is_some_and(|reach| is_small || i64::from(reach) >= step);
        let place = place.with_offset(place.offset.checked_add(step as u32).filter(|_| fits)?);
        self.rewrite(address.last - 1, Op::Nop);
        self.rewrite(address.last, Op::Nop);
        if let Op::Load(_, old) | Op::Store(_, old) = &mut self.body.code[at] {
            *old = place;
        }
        Some((base, place))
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
            self.stack.push(Operand { number, start: at, last: at, size: 0 });
        }
        self.idle_from = at + 1;
    }

    fn truth(&self, number: Number) -> Option<bool> {
        let shown = |number: Number| self.values[number].truth.filter(|&(_, region)| self.paths.has_passed(region));
        let value = &self.values[number];
        let of_operand = || shown(value.operands[0]).filter(|_| value.op == NOT).map(|(truth, _)| !truth);
        shown(number).map(|(truth, _)| truth).or_else(of_operand)
    }

    fn learn(&mut self, number: Number, truth: bool) {
        let (value, region) = (self.values[number], self.paths.region());
        if self.truth(number).is_none() && self.values.constant(number).is_none() {
            self.values[number].truth = Some((truth, region));
            if matches!(value.op, Op::Unary(_, UnOp::Eqz)) {
                self.values[value.operands[0]].truth = Some((!truth, region));
            }
        }
    }
}
