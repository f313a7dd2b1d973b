//! What is known of the values in one function: constants, and addresses in its own stack frame.

use super::paths::Doomed;
use crate::body::shape::Shape;
use crate::flow::{Flow, Value};
use ir::*;
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::ops::Range;

/// A longer chain of operators is not followed.
const MAX_DEPTH: usize = 12;
const STACK_ALIGNMENT: i64 = 16;

/// A value that is the same whenever the code runs, but for the place of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// The op that pushes it.
    Constant(Op),
    /// An address this far into the frame.
    Frame(i64),
}

/// The part of the linker's stack that a function takes as it begins.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    base: Value,
    pub size: u64,
}

pub(super) struct Function<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub shape: Shape,
    pub doomed: Doomed,
    pub frame: Option<Frame>,
    flow: Flow,
    /// Each value with each of its uses, sorted.
    uses: OnceCell<Vec<(Value, Use)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Operand(usize, u32),
    Merge(u32),
    Return,
}

/// Where some values end up, once sums and merges are seen through.
#[derive(Default)]
pub(super) struct Users {
    /// The position of an op, and that of the value among its operands.
    pub operands: Vec<(usize, u32)>,
    pub is_returned: bool,
}

impl<'a> Function<'a> {
    pub fn new(module: &'a Module, func: FuncId) -> Function<'a> {
        let body = &module.bodies[func];
        let (flow, uses) = (Flow::of(module, func), OnceCell::new());
        let (shape, doomed) = (Shape::of(module, body), Doomed::of(body));
        let mut function = Function { module, body, shape, doomed, frame: None, flow, uses };
        function.frame = function.find_frame();
        function
    }

    pub fn operands(&self, at: usize) -> &[Value] {
        self.flow.operands(at)
    }

    pub fn stack_pointer(&self) -> Option<GlobalId> {
        self.module.link.as_ref()?.stack_pointer
    }

    /// The prologue subtracts the size from the stack pointer, and may round the result down.
    fn find_frame(&self) -> Option<Frame> {
        let prologue = self.body.code.iter().take_while(|op| !op.is_control() && !op.is_call());
        let (read, mut frame) = (Op::GlobalGet(self.stack_pointer()?), None::<Frame>);
        for (at, &op) in prologue.enumerate() {
            let (Op::Binary(_, operator), &[left, right]) = (op, self.operands(at)) else { continue };
            let (left, base) = (self.only_definition(left), Value::Result(at as u32));
            let Value::Result(right) = self.only_definition(right) else { continue };
            let Op::Const(_, amount) = self.body.code[right as usize] else { continue };
            let follows_read = matches!(left, Value::Result(from) if self.body.code[from as usize] == read);
            match (operator, frame) {
                (BinOp::Sub, None) if follows_read && amount > 0 => frame = Some(Frame { base, size: amount as u64 }),
                (BinOp::And, Some(known)) if known.base == left && amount < 0 => frame = Some(Frame { base, ..known }),
                _ => {}
            }
        }
        frame
    }

    /// In a function whose locals are not followed, a local that is set once stands for that value or for zero.
    fn only_definition(&self, value: Value) -> Value {
        let Value::Merge(merge) = value else { return value };
        let mut definitions = self.flow.alternatives(merge).filter(|&other| other != Value::Blank);
        match (definitions.next(), definitions.next()) {
            (Some(only), None) => only,
            _ => value,
        }
    }

    pub fn known(&self, value: Value) -> Option<Known> {
        self.known_within(value, MAX_DEPTH)
    }

    fn known_within(&self, value: Value, depth: usize) -> Option<Known> {
        let inner = |value| self.known_within(value, depth.checked_sub(1)?);
        let at = match value {
            _ if self.frame.is_some_and(|frame| frame.base == value) => return Some(Known::Frame(0)),
            Value::Result(at) => at as usize,
            // Zero is no address in the frame, so only these are sure to be the one definition.
            Value::Merge(_) if self.only_definition(value) != value => {
                let known = inner(self.only_definition(value));
                return known.filter(|known| matches!(known, Known::Frame(_) | Known::Constant(Op::Const(_, 0))));
            }
            _ => return None,
        };
        match (self.body.code[at], self.operands(at)) {
            (op @ (Op::Const(..) | Op::Address(..)), _) => Some(Known::Constant(op)),
            (Op::Binary(ty, operator), &[left, right]) => {
                let Known::Constant(Op::Const(_, step)) = inner(right)? else { return None };
                match (operator, inner(left)?) {
                    (BinOp::Add, Known::Frame(offset)) => Some(Known::Frame(offset.checked_add(step)?)),
                    (BinOp::Or, Known::Frame(offset)) if (0..STACK_ALIGNMENT).contains(&step) => {
                        Some(Known::Frame(offset | step))
                    }
                    (BinOp::Add, Known::Constant(Op::Address(_, bits, symbol))) => {
                        Some(Known::Constant(Op::Address(ty, operator.apply(ty, bits, step)?, symbol)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The object and the bytes that the load or store at `at` names outright.
    pub fn fixed_access(&self, at: usize) -> Option<(SymbolId, Range<u64>)> {
        let (Op::Load(access, place) | Op::Store(access, place)) = self.body.code[at] else { return None };
        let (symbol, base) = match (self.known(*self.operands(at).first()?)?, place.symbol) {
            (Known::Constant(Op::Address(ty, bits, symbol)), None) => (symbol, ty.unsigned(bits)),
            (Known::Constant(Op::Const(ty, bits)), Some(symbol)) => (symbol, ty.unsigned(bits)),
            _ => return None,
        };
        let start = base.checked_add(place.offset.into())?;
        Some((symbol, start..start.checked_add(access.bytes.into())?))
    }

    /// The bytes of the frame that the load or store at `at` names outright.
    pub fn frame_access(&self, at: usize) -> Option<Range<u64>> {
        let (Op::Load(access, place) | Op::Store(access, place)) = self.body.code[at] else { return None };
        let Known::Frame(base) = self.known(*self.operands(at).first()?)? else { return None };
        let start = u64::try_from(base).ok()? + u64::from(place.offset);
        Some(start..start + u64::from(access.bytes))
    }

    /// What `value` is if the op at `load` gives `bits`, provided that all else in it is constant.
    pub fn evaluate(&self, value: Value, load: usize, bits: i64) -> Option<i64> {
        self.evaluate_within(value, (load, bits), &mut (4 * MAX_DEPTH))
    }

    fn evaluate_within(&self, value: Value, given: (usize, i64), steps: &mut usize) -> Option<i64> {
        *steps = steps.checked_sub(1)?;
        let Value::Result(at) = self.only_definition(value) else { return None };
        let mut inner = |value| self.evaluate_within(value, given, steps);
        match (self.body.code[at as usize], self.operands(at as usize)) {
            _ if at as usize == given.0 => Some(given.1),
            (Op::Const(_, bits), _) => Some(bits),
            (Op::Unary(ty, operator), &[operand]) => operator.apply(ty, inner(operand)?),
            (Op::Binary(ty, operator), &[left, right]) => operator.apply(ty, inner(left)?, inner(right)?),
            _ => None,
        }
    }

    fn uses_of(&self, value: Value) -> impl Iterator<Item = Use> {
        let uses = self.uses.get_or_init(|| {
            let mut uses = Vec::from_iter(self.flow.merges.iter().map(|&(merge, value)| (value, Use::Merge(merge))));
            uses.extend(self.flow.returned.iter().map(|&value| (value, Use::Return)));
            for at in 0..self.body.code.len() {
                uses.extend(self.operands(at).iter().zip(0..).map(|(&value, nth)| (value, Use::Operand(at, nth))));
            }
            uses.sort_unstable();
            uses
        });
        let first = uses.partition_point(|&(other, _)| other < value);
        uses[first..].iter().take_while(move |&&(other, _)| other == value).map(|&(_, user)| user)
    }

    /// The users of the results of the ops at `sources`.
    pub fn users(&self, sources: impl IntoIterator<Item = usize>) -> Users {
        let mut pending: Vec<_> = sources.into_iter().map(|at| Value::Result(at as u32)).collect();
        let (mut users, mut seen) = (Users::default(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            for user in self.uses_of(value) {
                match user {
                    Use::Merge(merge) => pending.push(Value::Merge(merge)),
                    Use::Return => users.is_returned = true,
                    Use::Operand(at, position) => match self.body.code[at] {
                        Op::Unary(..) | Op::Binary(..) | Op::Select(_) => pending.push(Value::Result(at as u32)),
                        Op::Drop => {}
                        _ => users.operands.push((at, position)),
                    },
                }
            }
        }
        users
    }

    /// Where the statement begins that holds the op at `at`, unless it holds a scope or a branch before that.
    pub fn statement_start(&self, mut at: usize) -> Option<usize> {
        while self.shape.heights[at] > 0 {
            at = at.checked_sub(1).filter(|&before| !self.body.code[before].is_control())?;
        }
        Some(at)
    }

    /// The scopes around the op at `at`, outermost first.
    pub fn scopes_around(&self, at: usize) -> Vec<Label> {
        let next = self.shape.controls.partition_point(|control| control.at < at);
        let mut arm = self.shape.controls.get(next).map_or(0, |control| control.arm);
        let mut labels = Vec::new();
        while arm != 0 {
            labels.push(self.shape.arms[arm].label);
            arm = self.shape.arms[arm].parent;
        }
        labels.reverse();
        labels
    }
}
