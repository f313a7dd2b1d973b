//! Builds a [`Flow`] in one sweep over the code.

use super::values::{Flow, Value};
use ir::*;

/// Following each local along each branch may cost this many steps for each op. Beyond that, a local stands for all
/// that it is ever given.
const STEPS_PER_OP: usize = 128;

/// Gives the result of a load from a constant base, if it is known.
pub type Evaluate<'a> = &'a mut dyn FnMut(Op, i64) -> Option<i64>;

impl Flow {
    pub fn of(module: &Module, func: FuncId) -> Flow {
        Flow::evaluating(module, func, &mut |_, _| None)
    }

    pub fn evaluating(module: &Module, func: FuncId, evaluate: Evaluate) -> Flow {
        Builder::new(module, func).build(evaluate)
    }
}

#[derive(Default)]
struct OpenScope {
    /// The height of the operand stack below it.
    height: usize,
    /// The locals and carried values at the label, once something has gone there.
    meeting: Option<Vec<Value>>,
    /// The locals with which the other arm of an `if` or `try` begins, if it may run.
    other_arm: Option<Vec<Value>>,
}

struct Builder<'a> {
    module: &'a Module,
    body: &'a Body,
    flow: Flow,
    /// The locals that are followed, which are all or none, and then the operand stack.
    state: Vec<Value>,
    followed: usize,
    is_reachable: bool,
    scopes: Vec<OpenScope>,
    /// The label at which each merge is made. If locals are not followed, the first merges are theirs.
    merge_labels: Vec<Label>,
    /// The position of the last write to each local.
    last_writes: Vec<usize>,
}

impl<'a> Builder<'a> {
    fn new(module: &'a Module, func: FuncId) -> Self {
        let body = &module.bodies[func];
        let (mut last_writes, mut branches, mut catches) = (vec![0; body.locals.len()], 0, false);
        for (at, &op) in body.code.iter().enumerate() {
            match op {
                Op::LocalSet(local) | Op::LocalTee(local) => last_writes[local] = at,
                Op::Try(_) | Op::TryTable(..) => catches = true,
                Op::If(_) | Op::End(_) => branches += 1,
                _ => body.for_each_target(op, |_| branches += 1),
            }
        }
        let params = module.signature_of(func).params().len();
        let first_value = |local| if local < params { Value::Param(local as u32) } else { Value::Blank };
        let mut state: Vec<_> = (0..body.locals.len()).map(first_value).collect();
        // A handler may begin after any op, so it sees every value that a local has had.
        let is_followed = !catches && branches * state.len() <= STEPS_PER_OP * body.code.len();
        let merges: Vec<_> = if is_followed { Vec::new() } else { (0..).zip(state.drain(..)).collect() };
        let merge_labels = vec![Label::FUNCTION; merges.len()];
        let (starts, operands) = (Vec::with_capacity(body.code.len() + 1), Vec::with_capacity(body.code.len()));
        let constants = vec![None; body.code.len()];
        let flow = Flow { starts, operands, merges, returned: Vec::new(), unreachable: Vec::new(), constants };
        let scopes = body.scopes.iter().map(|_| OpenScope::default()).collect();
        Builder {
            module,
            body,
            flow,
            followed: state.len(),
            state,
            is_reachable: true,
            scopes,
            merge_labels,
            last_writes,
        }
    }

    fn build(mut self, evaluate: Evaluate) -> Flow {
        for (at, &op) in self.body.code.iter().enumerate() {
            self.flow.starts.push(self.flow.operands.len() as u32);
            if op.ends_arm() {
                self.end_arm(op);
            } else if self.is_reachable {
                self.step(at, op, evaluate);
            } else {
                match self.flow.unreachable.last_mut() {
                    Some(range) if range.end == at => range.end += 1,
                    _ => self.flow.unreachable.push(at..at + 1),
                }
            }
        }
        if self.is_reachable {
            self.branch(Label::FUNCTION);
        }
        self.flow.starts.push(self.flow.operands.len() as u32);
        self.flow.merges.sort_unstable();
        self.flow.merges.dedup();
        self.flow
    }

    fn pop(&mut self) -> Value {
        self.state.pop().expect("the code is valid")
    }

    fn pop_condition(&mut self) -> Option<i64> {
        let condition = self.pop();
        self.flow.operands.push(condition);
        self.flow.constant(condition)
    }

    /// The locals, and the top `count` values of the stack.
    fn snapshot(&self, count: usize) -> Vec<Value> {
        [&self.state[..self.followed], &self.state[self.state.len() - count..]].concat()
    }

    fn restore(&mut self, label: Label, snapshot: Option<Vec<Value>>) {
        self.is_reachable = snapshot.is_some();
        let Some(snapshot) = snapshot else { return };
        self.state.truncate(self.scopes[label].height);
        self.state[..self.followed].copy_from_slice(&snapshot[..self.followed]);
        self.state.extend(&snapshot[self.followed..]);
    }

    fn new_merge(&mut self, label: Label, first: Value) -> u32 {
        self.merge_labels.push(label);
        let merge = self.merge_labels.len() as u32 - 1;
        self.flow.merges.push((merge, first));
        merge
    }

    fn branch(&mut self, label: Label) {
        let carried = self.body.scopes[label].branch_arity();
        if label == Label::FUNCTION {
            return self.flow.returned.extend(&self.state[self.state.len() - carried..]);
        }
        let Some(mut meeting) = self.scopes[label].meeting.take() else {
            return self.scopes[label].meeting = Some(self.snapshot(carried));
        };
        for (met, index) in meeting.iter_mut().zip((0..self.followed).chain(self.state.len() - carried..)) {
            let arriving = self.state[index];
            let merge = match *met {
                _ if *met == arriving => continue,
                Value::Merge(merge) if self.merge_labels[merge as usize] == label => merge,
                // A local that no later op writes is the same all through a loop.
                _ => self.new_merge(label, *met),
            };
            *met = Value::Merge(merge);
            self.flow.merges.push((merge, arriving));
        }
        self.scopes[label].meeting = Some(meeting);
    }

    fn end_arm(&mut self, op: Op) {
        let label = op.divides().or(op.closes()).expect("the op ends an arm");
        if self.body.scopes[label].is_loop {
            self.scopes[label].meeting = None;
            return;
        }
        if self.is_reachable {
            self.branch(label);
        }
        let other_arm = self.scopes[label].other_arm.take();
        match op {
            Op::Else(_) => self.restore(label, other_arm),
            Op::Catch(..) => {
                let payload = vec![Value::Caught; self.module.arity(self.body, op).1];
                self.restore(label, other_arm.as_ref().map(|_| payload));
                self.scopes[label].other_arm = other_arm;
            }
            _ => {
                // An `if` without an `else` passes the locals on. A `try` has none left for that.
                if other_arm
                    .as_ref()
                    .is_some_and(|arm| arm.len() == self.followed + self.body.scopes[label].branch_arity())
                {
                    self.restore(label, other_arm);
                    self.branch(label);
                }
                let meeting = self.scopes[label].meeting.take();
                self.restore(label, meeting);
            }
        }
    }

    fn open(&mut self, at: usize, op: Op, label: Label) {
        let condition = if let Op::If(_) = op { self.pop_condition() } else { None };
        self.scopes[label].height = self.state.len();
        match op {
            Op::If(_) => {
                self.scopes[label].other_arm = condition.is_none_or(|value| value == 0).then(|| self.snapshot(0));
                self.is_reachable = condition != Some(0);
            }
            Op::Loop(_) => {
                for index in 0..self.followed {
                    if self.last_writes[index] > at {
                        self.state[index] = Value::Merge(self.new_merge(label, self.state[index]));
                    }
                }
                self.branch(label);
            }
            Op::Try(_) => self.scopes[label].other_arm = Some(Vec::new()),
            Op::TryTable(..) => self.body.for_each_target(op, |target| {
                let height = self.state.len();
                self.state.resize(height + self.body.scopes[target].branch_arity(), Value::Caught);
                self.branch(target);
                self.state.truncate(height);
            }),
            _ => {}
        }
    }

    fn step(&mut self, at: usize, op: Op, evaluate: Evaluate) {
        match op {
            Op::LocalGet(local) if self.followed == 0 => self.state.push(Value::Merge(local.0)),
            Op::LocalGet(local) => self.state.push(self.state[local]),
            Op::LocalSet(local) | Op::LocalTee(local) => {
                let value = self.pop();
                if self.followed == 0 {
                    self.flow.merges.push((local.0, value));
                } else {
                    self.state[local] = value;
                }
                self.state.extend(matches!(op, Op::LocalTee(_)).then_some(value));
            }
            Op::Br(label) => self.branch(label),
            Op::Return => self.branch(Label::FUNCTION),
            Op::BrIf(label) => {
                let condition = self.pop_condition();
                if condition != Some(0) {
                    self.branch(label);
                }
                self.is_reachable = condition.is_none_or(|value| value == 0);
            }
            Op::BrTable(table) => {
                let targets = &self.body.jump_tables[table];
                match self.pop_condition() {
                    Some(index) => self.branch(self.body.case(table, index as u32)),
                    None => targets.chunk_by(|a, b| a == b).for_each(|run| self.branch(run[0])),
                }
            }
            Op::BrOnNull(label) | Op::BrOnNonNull(label) | Op::BrOnCast(label, ..) | Op::BrOnCastFail(label, ..) => {
                let reference = matches!(op, Op::BrOnNull(_)).then(|| self.pop());
                self.branch(label);
                self.state.extend(reference);
                self.state.truncate(self.state.len() - usize::from(matches!(op, Op::BrOnNonNull(_))));
            }
            _ => match op.opens() {
                Some(label) => self.open(at, op, label),
                None => self.compute(at, op, evaluate),
            },
        }
        self.is_reachable &= !op.is_terminator();
    }

    fn compute(&mut self, at: usize, op: Op, evaluate: Evaluate) {
        let (pops, pushes) = self.module.arity(self.body, op);
        let operands = &self.state[self.state.len() - pops..];
        self.flow.constants[at] = match (op, operands) {
            (Op::Const(_, bits) | Op::Address(_, bits, _), _) => Some(bits),
            (Op::Load(..), &[base]) => self.flow.constant(base).and_then(|base| evaluate(op, base)),
            (Op::Unary(ty, operator), &[a]) => self.flow.constant(a).and_then(|a| operator.apply(ty, a)),
            (Op::Binary(ty, operator), &[a, b]) => {
                self.flow.constant(a).zip(self.flow.constant(b)).and_then(|(a, b)| operator.apply(ty, a, b))
            }
            _ => None,
        };
        self.flow.operands.extend(self.state.drain(self.state.len() - pops..));
        self.state.extend(std::iter::repeat_n(Value::Result(at as u32), pushes));
        if op.is_tail_call() {
            self.flow.returned.push(Value::Result(at as u32));
        }
    }
}
