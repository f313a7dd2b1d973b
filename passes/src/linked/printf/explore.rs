//! Runs `printf_core` on all its paths at once, knowing only the format and the constant memory.
//!
//! This is constant propagation that keeps apart the states at different places in a format. Two facts come from musl's
//! source: the place may be a variable of the frame that no other pointer reaches, and `getint` moves it past digits.

use super::FORMAT_PARAM;
use super::observed::Observed;
use super::value::Value;
use crate::linked::constants::Constants;
use crate::linked::scopes::Scopes;
use ir::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// If it takes longer, `printf` is left as it is.
const MAX_STEPS: usize = 300_000;

/// The locals, the variable in the frame, and then the operand stack.
type State = Vec<Value>;
/// The places in the format that a state holds, each with its index, and then the next op.
type Key = (Vec<(i64, usize)>, usize);

struct Explorer<'a> {
    module: &'a Module,
    body: &'a Body,
    constants: &'a Constants<'a>,
    scopes: Scopes,
    stack_pointer: Option<GlobalId>,
    getint: Option<FuncId>,
    /// Where in the frame the place in the format is kept.
    variable: Option<i64>,
    /// The length of the state outside each label.
    heights: Vec<usize>,
    /// All that is known where paths meet.
    states: FxHashMap<Key, State>,
    /// Earlier code goes first, so that most states are final when they are taken.
    pending: BTreeSet<Key>,
    observed: Observed,
}

pub(super) fn with_formats(module: &Module, constants: &Constants, core: FuncId, formats: &[u64]) -> Option<Observed> {
    let (body, link) = (&module.bodies[core], module.link.as_ref()?);
    let mut explorer = Explorer {
        module,
        body,
        constants,
        scopes: Scopes::of(body),
        stack_pointer: link.stack_pointer,
        getint: link.function("getint"),
        variable: None,
        heights: vec![0; body.scopes.len()],
        states: FxHashMap::default(),
        pending: BTreeSet::new(),
        observed: Observed::new(body),
    };
    let mut steps_left = MAX_STEPS;
    for &format in formats {
        let mut state = vec![Value::Unknown; module.signature_of(core).params().len()];
        state.resize(body.locals.len(), Value::Number(0));
        state.push(Value::Unknown);
        state[FORMAT_PARAM as usize] = Value::Text(format as i64);
        explorer.run(0, state)?;
        while let Some(key) = explorer.pending.pop_first() {
            let state = explorer.states[&key].clone();
            steps_left = steps_left.checked_sub(state.len() / 4 + explorer.run(key.1, state)?)?;
        }
    }
    Some(explorer.observed)
}

impl Explorer<'_> {
    /// Runs up to the next place where paths meet, and counts the steps.
    fn run(&mut self, start: usize, mut state: State) -> Option<usize> {
        for (at, &op) in self.body.code.iter().enumerate().skip(start) {
            let goes_on = match op {
                Op::Block(label) | Op::Loop(label) | Op::If(label) => {
                    let condition = if let Op::If(_) = op { self.condition(at, &mut state)? } else { Some(true) };
                    self.heights[label] = state.len() - usize::from(self.body.scopes[label].params);
                    if condition != Some(true) {
                        self.meet(self.scopes.other_arm(label), state.clone());
                    }
                    condition != Some(false)
                }
                Op::End(label) if self.body.scopes[label].is_loop => true,
                Op::End(label) | Op::Else(label) | Op::Br(label) => {
                    self.branch(label, &state);
                    false
                }
                Op::BrIf(label) => {
                    let condition = self.condition(at, &mut state)?;
                    if condition != Some(false) {
                        self.branch(label, &state);
                    }
                    condition != Some(true)
                }
                Op::BrTable(table) => {
                    self.choose(table, &mut state)?;
                    false
                }
                Op::Try(_) | Op::TryTable(..) => return None,
                Op::BrOnNull(_) | Op::BrOnNonNull(_) | Op::BrOnCast(..) | Op::BrOnCastFail(..) => return None,
                _ => {
                    self.compute(at, op, &mut state)?;
                    !op.is_terminator()
                }
            };
            if !goes_on {
                return Some(at + 1 - start);
            }
        }
        Some(self.body.code.len().saturating_sub(start))
    }

    fn condition(&mut self, at: usize, state: &mut State) -> Option<Option<bool>> {
        let holds = state.pop()?.bits().map(|bits| bits != 0);
        self.observed.result(at, holds.map_or(Value::Unknown, |holds| Value::Number(holds.into())));
        Some(holds)
    }

    fn choose(&mut self, table: JumpTableId, state: &mut State) -> Option<()> {
        let targets = &self.body.jump_tables[table];
        let case = state.pop()?.bits().map(|index| (index as u32 as usize).min(targets.len() - 1));
        for &label in case.map_or(&targets[..], |case| &targets[case..=case]) {
            self.observed.target(table, label);
            self.branch(label, state);
        }
        Some(())
    }

    fn branch(&mut self, label: Label, state: &State) {
        if label != Label::FUNCTION {
            let carried = &state[state.len() - self.body.scopes[label].branch_arity()..];
            self.meet(self.scopes.target(label), [&state[..self.heights[label]], carried].concat());
        }
    }

    /// Goes on after the op at `at`, unless `state` adds nothing to what has been there.
    fn meet(&mut self, at: usize, state: State) {
        let place =
            |(index, value): (usize, &Value)| if let Value::Text(at) = *value { Some((at, index)) } else { None };
        let key = (state.iter().enumerate().filter_map(place).collect(), at + 1);
        let known = self.states.get(&key);
        let joined =
            known.map_or_else(|| state.clone(), |known| known.iter().zip(&state).map(|(a, &b)| a.join(b)).collect());
        if known != Some(&joined) {
            self.pending.insert(key.clone());
            self.states.insert(key, joined);
        }
    }

    /// Does what `op` does to the variable in the frame, and gives what a load finds there.
    fn use_frame(&mut self, op: Op, operands: &[Value], place: &mut Value) -> Option<Value> {
        let holds_variable = |variable: Option<i64>| variable.is_some_and(|at| operands.contains(&Value::Frame(at)));
        match (op, operands) {
            (Op::Store(_, to), &[Value::Frame(base), value]) if self.variable.map(Value::Frame) != Some(value) => {
                let at = Some(base + i64::from(to.offset));
                self.variable = self.variable.or(at.filter(|_| matches!(value, Value::Text(_))));
                *place = if at == self.variable { value } else { *place };
            }
            (Op::Load(_, from), &[Value::Frame(base)]) if Some(base + i64::from(from.offset)) == self.variable => {
                return Some(*place);
            }
            (Op::Call(callee), _) if Some(callee) == self.getint && holds_variable(self.variable) => {
                *place = self.past_digits(*place)
            }
            (Op::Call(_) | Op::CallIndirect(..) | Op::Store(..), _) if holds_variable(self.variable) => return None,
            _ => {}
        }
        Some(Value::Unknown)
    }

    fn past_digits(&self, place: Value) -> Value {
        let Value::Text(start) = place else { return Value::Unknown };
        let end = (start..)
            .map_while(|at| Some((at, self.constants.byte(at as u64)?)))
            .find(|(_, byte)| !byte.is_ascii_digit());
        end.map_or(Value::Unknown, |(at, _)| Value::Text(at))
    }

    fn compute(&mut self, at: usize, op: Op, state: &mut State) -> Option<()> {
        let (pops, pushes) = self.module.arity(self.body, op);
        let (operands, mut place) = (&state[state.len() - pops..], state[self.body.locals.len()]);
        let loaded = self.use_frame(op, operands, &mut place)?;
        let result = match (op, operands) {
            (Op::GlobalGet(global), _) if Some(global) == self.stack_pointer => Some(Value::Frame(0)),
            (Op::Load(..), &[Value::Frame(_)]) => Some(loaded),
            (Op::Const(_, bits), _) => Some(Value::Number(bits)),
            (Op::Address(_, bits, _), _) => Some(Value::Address(bits)),
            (Op::LocalGet(local), _) => Some(state[local]),
            (Op::LocalSet(local) | Op::LocalTee(local), &[value]) => {
                state[local] = value;
                Some(value)
            }
            (Op::Select(_), &[a, b, condition]) => {
                Some(condition.bits().map_or(a.join(b), |bits| if bits != 0 { a } else { b }))
            }
            (Op::Unary(ty, operator), &[Value::Number(bits)]) => operator.apply(ty, bits).map(Value::Number),
            (Op::Unary(_, UnOp::Eqz), &[value]) => value.bits().map(|bits| Value::Number((bits == 0).into())),
            (Op::Binary(ty, operator), &[a, b]) => Value::binary(ty, operator, a, b),
            (Op::Load(access, from), &[base]) => {
                match base.bits().and_then(|base| self.constants.load(base, access, from)) {
                    Some(Op::Const(_, bits)) => Some(Value::Number(bits)),
                    _ => None,
                }
            }
            _ => None,
        };
        let result = result.unwrap_or(Value::Unknown);
        self.observed.result(at, result);
        state[self.body.locals.len()] = place;
        state.truncate(state.len() - pops);
        state.extend(std::iter::repeat_n(result, pushes));
        Some(())
    }
}
