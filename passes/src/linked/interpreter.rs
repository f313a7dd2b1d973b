//! Runs a call that depends on no state, and gives up at the first sign of any.
//!
//! Nearly every candidate fails within a few ops, so this walks the IR: starting an engine would cost far more.

use crate::linked::constants::Constants;
use crate::linked::scopes::Scopes;
use ir::link::Link;
use ir::*;
use rustc_hash::FxHashMap;

const STEPS_PER_CALL: usize = 1_000_000;
const STEPS_PER_MODULE: usize = 3_000_000;
const MAX_DEPTH: usize = 64;
const MAX_STACK_BYTES: usize = 1 << 14;
/// Stands for the stack pointer at the call, of which only the alignment is known.
const STACK_TOP: i64 = 1 << 30;
const STACK_ALIGNMENT: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Number,
    Stack,
    Symbol(SymbolId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Value(i64, Origin);

pub(crate) struct Interpreter<'a> {
    module: &'a Module,
    constants: Option<&'a Constants<'a>>,
    scopes: FxHashMap<FuncId, Scopes>,
    steps: usize,
    step_limit: usize,
    operands: Vec<Value>,
    stack_pointer: Value,
    /// The bytes that the call has written, downwards from [`STACK_TOP`].
    stack: Vec<Option<(u8, Origin)>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, constants: Option<&'a Constants<'a>>) -> Self {
        let (scopes, operands, stack) = Default::default();
        let stack_pointer = Value(STACK_TOP, Origin::Stack);
        Interpreter { module, constants, scopes, steps: 0, step_limit: 0, operands, stack_pointer, stack }
    }

    /// The constants that the call leaves, if it is pure and ends soon.
    pub fn results(&mut self, func: FuncId, arguments: &[Op]) -> Option<Vec<Op>> {
        self.step_limit = STEPS_PER_MODULE.min(self.steps + STEPS_PER_CALL);
        self.stack_pointer = Value(STACK_TOP, Origin::Stack);
        self.stack.clear();
        self.operands.clear();
        arguments.iter().try_for_each(|&op| self.compute(op))?;
        self.call(func, 0).filter(|()| self.stack_pointer == Value(STACK_TOP, Origin::Stack))?;
        let as_op = |(&Value(bits, origin), &ty): (&Value, &ValType)| match origin {
            Origin::Number => Some(Op::Const(Ty::of(ty)?, bits)),
            Origin::Symbol(symbol) => Some(Op::Address(Ty::of(ty)?, bits, symbol)),
            Origin::Stack => None,
        };
        self.operands.iter().zip(self.module.signature_of(func).results()).map(as_op).collect()
    }

    fn call(&mut self, func: FuncId, depth: usize) -> Option<()> {
        let (module, body) = (self.module, &self.module.bodies[func]);
        if depth == MAX_DEPTH || !module.is_defined(func) {
            return None;
        }
        let mut locals = self.operands.split_off(self.operands.len() - module.signature_of(func).params().len());
        locals.resize(body.locals.len(), Value(0, Origin::Number));
        let mut heights = vec![self.operands.len(); body.scopes.len()];
        self.steps += (locals.len() + heights.len()) / 16;
        let mut at = 0;
        while let Some(&op) = body.code.get(at) {
            self.steps = Some(self.steps + 1).filter(|&steps| steps < self.step_limit)?;
            let mut target = None;
            match op {
                Op::Block(label) | Op::Loop(label) | Op::If(label) => {
                    if matches!(op, Op::If(_)) && !self.pop_condition()? {
                        at = self.scopes(func).other_arm(label);
                    }
                    heights[label] = self.operands.len() - usize::from(body.scopes[label].params);
                }
                Op::End(_) => {}
                Op::Else(label) | Op::Br(label) => target = Some(label),
                Op::BrIf(label) => target = self.pop_condition()?.then_some(label),
                Op::BrTable(table) => {
                    let (index, targets) = (self.pop_number()? as u32 as usize, &body.jump_tables[table]);
                    target = Some(targets[index.min(targets.len() - 1)]);
                }
                Op::Return => target = Some(Label::FUNCTION),
                Op::Call(callee) | Op::ReturnCall(callee) => {
                    self.call(callee, depth + 1)?;
                    target = op.is_tail_call().then_some(Label::FUNCTION);
                }
                Op::LocalGet(local) => self.operands.push(locals[local]),
                Op::LocalSet(local) => locals[local] = self.operands.pop()?,
                Op::LocalTee(local) => locals[local] = *self.operands.last()?,
                _ => self.compute(op)?,
            }
            if let Some(label) = target {
                let scope = body.scopes[label];
                self.operands.drain(heights[label]..self.operands.len() - scope.branch_arity());
                at = self.scopes(func).target(label);
            }
            at += 1;
        }
        Some(())
    }

    fn scopes(&mut self, func: FuncId) -> &Scopes {
        self.scopes.entry(func).or_insert_with(|| Scopes::of(&self.module.bodies[func]))
    }

    fn pop_number(&mut self) -> Option<i64> {
        self.operands.pop().filter(|value| value.1 == Origin::Number).map(|value| value.0)
    }

    fn pop_condition(&mut self) -> Option<bool> {
        self.operands.pop().map(|value| value.0 != 0)
    }

    fn compute(&mut self, op: Op) -> Option<()> {
        let is_stack_pointer =
            |global| self.module.link.as_ref().is_some_and(|link| link.stack_pointer == Some(global));
        let result = match op {
            Op::Const(_, bits) => Value(bits, Origin::Number),
            Op::Address(_, bits, symbol) => Value(bits, Origin::Symbol(symbol)),
            Op::GlobalGet(global) if is_stack_pointer(global) => self.stack_pointer,
            Op::GlobalSet(global) if is_stack_pointer(global) => {
                return self.operands.pop().map(|top| self.stack_pointer = top);
            }
            Op::Drop => return self.operands.pop().map(drop),
            Op::Select(_) => {
                let (condition, second, first) = (self.pop_condition()?, self.operands.pop()?, self.operands.pop()?);
                if condition { first } else { second }
            }
            Op::Unary(_, UnOp::Eqz) => Value((!self.pop_condition()?).into(), Origin::Number),
            Op::Unary(ty, operator) => Value(operator.apply(ty, self.pop_number()?)?, Origin::Number),
            Op::Binary(ty, operator) => {
                let (right, left) = (self.operands.pop()?, self.operands.pop()?);
                Value(operator.apply(ty, left.0, right.0)?, origin_of(operator, left, right)?)
            }
            Op::Load(access, at) if at.memory() == Link::MEMORY => self.load(access, at)?,
            Op::Store(access, at) if at.memory() == Link::MEMORY => return self.store(access, at),
            _ => return None,
        };
        self.operands.push(result);
        Some(())
    }

    fn load(&mut self, access: Access, at: MemArg) -> Option<Value> {
        let base = self.operands.pop()?;
        if base.1 != Origin::Stack {
            return self
                .constants?
                .load(base.0, access, at)
                .and_then(|op| self.compute(op))
                .and_then(|()| self.operands.pop());
        }
        let cells = self.stack.get(stack_cells(base, access, at)?)?;
        let origin = cells[0]?.1;
        let add_byte = |bits: i64, cell: &Option<_>| {
            cell.filter(|&(_, its)| its == origin).map(|(byte, _): (u8, _)| bits << 8 | i64::from(byte))
        };
        let bits = cells.iter().try_fold(0, add_byte)?;
        // Bytes of an address keep their meaning only together.
        let is_whole = access == Access::whole(self.module.memories[Link::MEMORY].index_ty())
            && base.0.wrapping_add(at.offset.into()) % 4 == 0;
        (origin == Origin::Number || is_whole).then(|| Value(access.extend(bits), origin))
    }

    fn store(&mut self, access: Access, at: MemArg) -> Option<()> {
        let (Value(bits, origin), base) = (self.operands.pop()?, self.operands.pop()?);
        let cells = stack_cells(base, access, at)?;
        if origin != Origin::Number && (access.bytes < 4 || cells.end % 4 != 0) {
            return None;
        }
        self.stack.resize(self.stack.len().max(cells.end), None);
        self.stack[cells]
            .iter_mut()
            .rev()
            .zip(bits.to_le_bytes())
            .for_each(|(cell, byte)| *cell = Some((byte, origin)));
        Some(())
    }
}

/// Where an access lies in [`Interpreter::stack`], if it is in a frame of the call's own.
fn stack_cells(base: Value, access: Access, at: MemArg) -> Option<std::ops::Range<usize>> {
    let depth = usize::try_from(STACK_TOP.checked_sub(base.0)?.checked_sub(at.offset.into())?).ok()?;
    (base.1 == Origin::Stack && at.symbol.is_none() && depth <= MAX_STACK_BYTES)
        .then_some(depth.checked_sub(access.bytes.into())?..depth)
}

/// There is none if the result would depend on where the stack is, or would disguise an address.
fn origin_of(operator: BinOp, left: Value, right: Value) -> Option<Origin> {
    use {BinOp::*, Origin::*};
    Some(match (operator, left.1, right.1) {
        (_, Number, Number) => Number,
        (Sub, a, b) if a == b => Number,
        (_, a, b) if operator.is_comparison() && (a == Stack) == (b == Stack) => Number,
        (Add | Sub, origin, Number) | (Add, Number, origin) => origin,
        (And, _, Number) if (0..STACK_ALIGNMENT).contains(&right.0) => Number,
        (And, origin, Number) if (-STACK_ALIGNMENT..0).contains(&right.0) => origin,
        (Or, origin, Number) if (0..STACK_ALIGNMENT).contains(&right.0) => origin,
        _ => return None,
    })
}
