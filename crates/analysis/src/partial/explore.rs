//! Runs a function on all its paths at once, knowing one argument.
//!
//! This is constant propagation that keeps apart the states at different places in the object that the argument points
//! to. So a loop that interprets a constant text, as `printf` does its format, is unrolled along that text.

use super::arguments::Argument;
use super::machine::{Jumps, Machine, State};
use super::observed::Observed;
use super::stack::Stack;
use super::value::{STACK_TOP, Value};
use crate::flow::{self, Flow};
use ir::link::Link;
use ir::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// A function that takes longer is left as it is.
const MAX_STEPS: usize = 600_000;

/// The places in the text that a state holds, each with its local or its address in the frame, and then the next op.
type Key = (Vec<(i64, i64)>, usize);

struct Explorer<'a, 'm> {
    machine: &'m mut Machine<'a>,
    body: &'a Body,
    jumps: Jumps<'a>,
    /// The addresses of the object that the argument points to, and its end.
    text: Option<RangeInclusive<i64>>,
    /// The address of a variable in the frame that only an op which is given that very address can change.
    private: Option<i64>,
    /// All that is known where paths meet.
    states: FxHashMap<Key, State>,
    /// Earlier text and code go first, so that most states are final when they are taken.
    pending: BTreeSet<Key>,
    observed: Observed,
}

/// What `func` does if the parameter is one of these constants. Without a parameter, it has the constant in its code.
pub fn explore(machine: &mut Machine, func: FuncId, param: Option<usize>, constants: &[Argument]) -> Option<Observed> {
    let module = machine.module;
    let (body, link) = (&module.bodies[func], module.link.as_ref()?);
    let jumps = machine.jumps(func);
    machine.allow(MAX_STEPS);
    let (states, pending) = Default::default();
    let (private, observed) = (private_variable(module, func), Observed::new(body));
    let mut explorer = Explorer { machine, body, jumps, text: None, private, states, pending, observed };
    for constant in constants {
        let (value, text) = match *constant {
            Argument::Constant(op) => {
                let object = module.symbol_of(op).and_then(|symbol| link.symbols[symbol].object());
                (Value::of(op), object.map(|object| object.extent.start as i64..=object.extent.end as i64))
            }
            Argument::Format(ref format) => {
                let text = explorer.machine.add_text(format);
                (Value::Address(*text.start(), Link::heap()), Some(text))
            }
        };
        explorer.text = text;
        let mut arguments = vec![Value::Unknown; module.signature_of(func).params().len()];
        if let Some(param) = param {
            arguments[param] = value;
        }
        explorer.run(0, State::entering(body, arguments, Stack::fresh()))?;
        while let Some(key) = explorer.pending.pop_first() {
            explorer.run(key.1, explorer.states[&key].clone())?;
        }
    }
    Some(explorer.observed)
}

/// Code does not show where one variable of a frame ends and the next begins, so this takes a library's word for it.
fn private_variable(module: &Module, func: FuncId) -> Option<i64> {
    let reader = toolchains::libc::reader_of_format(module, func)?;
    let (code, flow) = (&module.bodies[func].code, Flow::of(module, func));
    let call = code.iter().position(|op| op.callee() == Some(reader))?;
    let (flow::Value::Result(base), offset) = flow.base_and_offset(code, *flow.operands(call).first()?) else {
        return None;
    };
    (code[base as usize] == Op::GlobalGet(module.link.as_ref()?.stack_pointer?)).then_some(STACK_TOP + offset)
}

impl Explorer<'_, '_> {
    /// Runs up to the next place where paths meet.
    fn run(&mut self, start: usize, mut state: State) -> Option<()> {
        for (at, &op) in self.body.code.iter().enumerate().skip(start) {
            self.machine.spend(1)?;
            match op {
                Op::Block(label) | Op::Loop(label) => self.jumps.enter(label, &state),
                Op::If(label) => {
                    let condition = self.condition(at, &mut state);
                    self.jumps.enter(label, &state);
                    if condition != Some(true) {
                        self.meet(self.jumps.shape.other_arm(label), state.clone())?;
                    }
                    if condition == Some(false) {
                        break;
                    }
                }
                Op::End(label) if self.body.scopes[label].is_loop => {}
                Op::End(label) | Op::Else(label) | Op::Br(label) => return self.branch(label, state),
                Op::BrIf(label) => match self.condition(at, &mut state) {
                    Some(true) => return self.branch(label, state),
                    Some(false) => {}
                    None => self.branch(label, state.clone())?,
                },
                Op::BrTable(table) => return self.choose(table, state),
                Op::Return | Op::Unreachable | Op::Throw(_) => break,
                _ if op.is_tail_call() => break,
                _ if op.is_control() => return None,
                _ => self.compute(at, op, &mut state),
            }
        }
        Some(())
    }

    fn condition(&mut self, at: usize, state: &mut State) -> Option<bool> {
        let holds = state.pop().is_true();
        self.observed.note_result(at, holds.map_or(Value::Unknown, |holds| Value::Number(holds.into())));
        holds
    }

    fn choose(&mut self, table: JumpTableId, mut state: State) -> Option<()> {
        let mut targets = match state.pop().number() {
            Some(index) => vec![self.body.case(table, index as u32)],
            None => self.body.jump_tables[table].clone(),
        };
        targets.sort_unstable();
        targets.dedup();
        for label in targets {
            self.observed.note_target(table, label);
            self.branch(label, state.clone())?;
        }
        Some(())
    }

    fn branch(&mut self, label: Label, mut state: State) -> Option<()> {
        if label == Label::FUNCTION {
            return Some(());
        }
        let next = self.jumps.branch(label, &mut state);
        self.meet(next, state)
    }

    /// Goes on at `next`, unless `state` adds nothing to what has been there.
    fn meet(&mut self, next: usize, mut state: State) -> Option<()> {
        self.machine.spend(state.values.len() / 4)?;
        let place = |(holder, value): (i64, Value)| match value {
            Value::Address(address, _) if self.text.as_ref()?.contains(&address) => Some((address, holder)),
            _ => None,
        };
        let values = (0..).zip(state.values.iter().copied()).chain(state.stack.values());
        let key = (values.filter_map(place).collect(), next);
        if let Some(known) = self.states.get(&key) {
            state.values.iter_mut().zip(&known.values).for_each(|(value, &known)| *value = value.join(known));
            state.stack.join(&known.stack);
            if state == *known {
                return Some(());
            }
        }
        self.pending.insert(key.clone());
        self.states.insert(key, state);
        Some(())
    }

    fn compute(&mut self, at: usize, op: Op, state: &mut State) {
        let module = self.machine.module;
        let (pops, pushes) = module.arity(self.body, op);
        let below = state.values.len() - pops;
        let spared = self.private.filter(|&address| !state.values[below..].contains(&Value::Stack(address)));
        if self.machine.compute(op, state, 0).is_none() {
            state.values.truncate(below);
            state.values.resize(below + pushes, Value::Unknown);
            if op.is_call() || module.effects(op).contains(Effects::WRITES_HEAP) {
                state.stack.forget_contents(spared);
            }
            if op.is_call() {
                state.stack.pointer = Value::Unknown;
            }
        }
        if pushes == 1 {
            self.observed.note_result(at, state.values[below]);
        }
    }
}
