//! Runs one op at a time.
//!
//! Nearly every call that is tried fails within a few ops, so this walks the IR: starting an engine would cost far more.

use super::stack::Stack;
use super::value::Value;
use crate::body::shape::Shape;
use crate::read_only::ReadOnly;
use ir::link::Link;
use ir::*;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

const STEPS_PER_CALL: usize = 1_000_000;
const MAX_DEPTH: usize = 64;
/// Stands for the address of the texts that exist only at run time.
const TEXTS: i64 = 0x7000_0000;

pub struct Machine<'a> {
    pub(super) module: &'a Module,
    read_only: Option<&'a ReadOnly<'a>>,
    stack_pointer: Option<GlobalId>,
    shapes: FxHashMap<FuncId, Rc<Shape>>,
    /// The bytes from [`TEXTS`] on.
    texts: Vec<u8>,
    /// For the question at hand, and for all the others together.
    steps_left: usize,
    reserve: usize,
}

/// One function's run, between two ops.
#[derive(Clone, PartialEq)]
pub(super) struct State {
    /// The locals, and then the operands.
    pub values: Vec<Value>,
    pub stack: Stack,
}

impl State {
    pub fn entering(body: &Body, mut arguments: Vec<Value>, stack: Stack) -> State {
        let blank = |&ty: &ValType| Ty::of(ty).map_or(Value::Unknown, |_| Value::Number(0));
        arguments.extend(body.locals[arguments.len()..].iter().map(blank));
        State { values: arguments, stack }
    }

    pub fn pop(&mut self) -> Value {
        self.values.pop().expect("the code is valid")
    }
}

/// Where control goes in one function.
pub(super) struct Jumps<'a> {
    body: &'a Body,
    pub shape: Rc<Shape>,
    /// How many values the state holds outside each scope that has been entered.
    heights: Vec<usize>,
}

impl Jumps<'_> {
    pub fn enter(&mut self, label: Label, state: &State) {
        self.heights[label] = state.values.len();
    }

    /// Drops the operands that a branch leaves behind, and gives the position of the next op.
    pub fn branch(&self, label: Label, state: &mut State) -> usize {
        state.values.drain(self.heights[label]..state.values.len() - self.body.scopes[label].branch_arity());
        self.shape.arrival(self.body, label) + 1
    }
}

impl<'a> Machine<'a> {
    /// It gives up on every question once it has taken `steps` in all.
    pub fn new(module: &'a Module, read_only: Option<&'a ReadOnly<'a>>, steps: usize) -> Self {
        // Another thread may write a frame at any time.
        let is_private = module.memories.get(Link::MEMORY).is_some_and(|memory| !memory.ty.shared);
        let stack_pointer = module.link.as_ref().and_then(|link| link.stack_pointer).filter(|_| is_private);
        Machine {
            module,
            read_only,
            stack_pointer,
            shapes: FxHashMap::default(),
            texts: Vec::new(),
            steps_left: 0,
            reserve: steps,
        }
    }

    /// The constants that the call leaves, if it changes nothing and ends soon.
    pub fn results(&mut self, func: FuncId, arguments: &[Op]) -> Option<Vec<Op>> {
        self.allow(STEPS_PER_CALL);
        let mut state = State { values: arguments.iter().map(|&op| Value::of(op)).collect(), stack: Stack::fresh() };
        self.call(func, &mut state, 0)?;
        if state.stack.pointer != Stack::fresh().pointer {
            return None;
        }
        let types = self.module.signature_of(func).results();
        state.values.iter().zip(types).map(|(value, &ty)| value.to_op(Ty::of(ty)?)).collect()
    }

    /// Makes a string readable, and gives its addresses up to its terminator. They count as part of [`Link::heap`].
    pub(super) fn add_text(&mut self, text: &str) -> RangeInclusive<i64> {
        let start = TEXTS + self.texts.len() as i64;
        self.texts.extend(text.bytes().chain([0]));
        start..=start + text.len() as i64
    }

    fn load_text(&self, base: i64, access: Access, at: MemArg) -> Option<Value> {
        let offset = usize::try_from(base + i64::from(at.offset) - TEXTS).ok().filter(|_| access.bytes == 1)?;
        Some(Value::Number(access.extend((*self.texts.get(offset)?).into())))
    }

    /// Begins a question that may take this many steps.
    pub(super) fn allow(&mut self, steps: usize) {
        self.reserve += self.steps_left;
        self.steps_left = steps.min(self.reserve);
        self.reserve -= self.steps_left;
    }

    pub(super) fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        (self.steps_left > 0).then_some(())
    }

    pub(super) fn jumps(&mut self, func: FuncId) -> Jumps<'a> {
        let body = &self.module.bodies[func];
        let shape = self.shapes.entry(func).or_insert_with(|| Rc::new(Shape::of(self.module, body))).clone();
        Jumps { body, shape, heights: vec![body.locals.len(); body.scopes.len()] }
    }

    /// Replaces the arguments of a call by its results, if it takes one path and changes nothing but the stack.
    fn call(&mut self, func: FuncId, caller: &mut State, depth: usize) -> Option<()> {
        let body = &self.module.bodies[func];
        if depth == MAX_DEPTH || !self.module.is_defined(func) {
            return None;
        }
        self.spend((body.locals.len() + body.scopes.len()) / 16)?;
        let arguments = caller.values.split_off(caller.values.len() - self.module.signature_of(func).params().len());
        let mut state = State::entering(body, arguments, std::mem::replace(&mut caller.stack, Stack::unknown()));
        let outcome = self.run(func, &mut state, depth);
        caller.stack = state.stack;
        outcome?;
        caller.values.extend(&state.values[body.locals.len()..]);
        caller.stack.forget_dead_frames();
        Some(())
    }

    fn run(&mut self, func: FuncId, state: &mut State, depth: usize) -> Option<()> {
        let body = &self.module.bodies[func];
        let (mut jumps, mut next) = (self.jumps(func), 0);
        while let Some(&op) = body.code.get(next) {
            self.spend(1)?;
            next += 1;
            match op {
                Op::Block(label) | Op::Loop(label) => jumps.enter(label, state),
                Op::If(label) => {
                    if !state.pop().is_true()? {
                        next = jumps.shape.other_arm(label);
                    }
                    jumps.enter(label, state);
                }
                Op::End(_) => {}
                Op::Else(label) | Op::Br(label) => next = jumps.branch(label, state),
                Op::BrIf(label) => {
                    if state.pop().is_true()? {
                        next = jumps.branch(label, state);
                    }
                }
                Op::BrTable(table) => next = jumps.branch(body.case(table, state.pop().number()? as u32), state),
                Op::Return => next = jumps.branch(Label::FUNCTION, state),
                Op::ReturnCall(callee) => {
                    self.call(callee, state, depth + 1)?;
                    next = jumps.branch(Label::FUNCTION, state);
                }
                _ => self.compute(op, state, depth)?,
            }
        }
        Some(())
    }

    /// Runs an op that does not branch, if it surely does not trap and changes nothing but the stack. If it fails, it
    /// may have popped some of its operands.
    pub(super) fn compute(&mut self, op: Op, state: &mut State, depth: usize) -> Option<()> {
        let never_traps =
            |computed: Option<Value>| computed.or_else(|| self.module.effects(op).is_empty().then_some(Value::Unknown));
        let result = match op {
            Op::Const(..) | Op::Address(..) => Value::of(op),
            Op::LocalGet(local) => state.values[local],
            Op::LocalSet(local) => {
                state.values[local] = state.pop();
                return Some(());
            }
            Op::LocalTee(local) => {
                state.values[local] = state.pop();
                state.values[local]
            }
            Op::GlobalGet(global) if self.stack_pointer == Some(global) => state.stack.pointer,
            Op::GlobalSet(global) if self.stack_pointer == Some(global) => {
                state.stack.pointer = state.pop();
                return Some(());
            }
            Op::Drop => {
                state.pop();
                return Some(());
            }
            Op::Select(_) => {
                let (condition, second, first) = (state.pop(), state.pop(), state.pop());
                condition.is_true().map_or(first.join(second), |is_true| if is_true { first } else { second })
            }
            Op::Unary(ty, operator) => never_traps(Value::unary(ty, operator, state.pop()))?,
            Op::Binary(ty, operator) => {
                let (right, left) = (state.pop(), state.pop());
                never_traps(Value::binary(ty, operator, left, right))?
            }
            Op::Load(access, at) => match state.pop() {
                Value::Stack(base) => state.stack.load(in_own_frame(base, access, at)?, access),
                Value::Address(base @ TEXTS.., symbol) if symbol == Link::heap() => self.load_text(base, access, at)?,
                Value::Address(base, _) => Value::of(self.read_only?.load(base, access, at)?),
                Value::Number(base) if at.symbol.is_some() => Value::of(self.read_only?.load(base, access, at)?),
                _ => return None,
            },
            Op::Store(access, at) => {
                let (value, Value::Stack(base)) = (state.pop(), state.pop()) else { return None };
                state.stack.store(in_own_frame(base, access, at)?, access, value);
                return Some(());
            }
            Op::Call(callee) => return self.call(callee, state, depth + 1),
            _ => return None,
        };
        state.values.push(result);
        Some(())
    }
}

fn in_own_frame(base: i64, access: Access, at: MemArg) -> Option<i64> {
    let start = base.checked_add(at.offset.into())?;
    let is_plain = at.memory() == Link::MEMORY && at.symbol.is_none();
    (is_plain && Stack::owns(&(start..start.checked_add(access.bytes.into())?))).then_some(start)
}
