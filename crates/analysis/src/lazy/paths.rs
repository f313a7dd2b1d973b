//! Which code control can reach from a point, and which code can only end in a trap.

use ir::{Body, Label, Op};
use rustc_hash::FxHashSet;

/// Follows control forwards, one op at a time. Whatever is inside a `try` is taken to throw.
#[derive(Default)]
pub(super) struct Paths {
    /// Whether control reaches the next op.
    pub is_open: bool,
    /// The labels that a branch has gone to.
    pub targets: FxHashSet<Label>,
    /// The scopes whose `else` or `catch` arm may run.
    pub forks: FxHashSet<Label>,
}

impl Paths {
    pub fn open() -> Paths {
        Paths { is_open: true, ..Paths::default() }
    }

    pub fn step(&mut self, body: &Body, op: Op) {
        match op {
            Op::Else(label) | Op::Catch(label, _) => {
                self.targets.extend(self.is_open.then_some(label));
                let is_last_arm = matches!(op, Op::Else(_));
                self.is_open = if is_last_arm { self.forks.remove(&label) } else { self.forks.contains(&label) };
            }
            Op::End(label) | Op::Delegate(label, _) => {
                let is_left = self.targets.remove(&label) && !body.scopes[label].is_loop;
                self.is_open |= self.forks.remove(&label) | is_left;
            }
            _ if !self.is_open => {}
            Op::If(label) | Op::Try(label) => _ = self.forks.insert(label),
            _ => {
                body.for_each_target(op, |label| _ = self.targets.insert(label));
                if op == Op::Return || op.is_tail_call() {
                    self.targets.insert(Label::FUNCTION);
                }
                self.is_open = !op.is_terminator();
            }
        }
    }

    /// Takes the one way that a conditional branch goes with this operand.
    pub fn decide(&mut self, body: &Body, branch: Op, condition: i64) {
        match branch {
            Op::BrIf(label) if condition != 0 => self.step(body, Op::Br(label)),
            Op::BrTable(table) => self.step(body, Op::Br(body.case(table, condition as u32))),
            Op::If(label) if condition == 0 => {
                self.forks.insert(label);
                self.is_open = false;
            }
            _ => {}
        }
    }

    /// At the end of the code, whether the function may return.
    pub fn returns(&self) -> bool {
        self.is_open || self.targets.contains(&Label::FUNCTION)
    }
}

/// The code from which every path ends in a trap, as after the call of a panic.
pub(super) struct Doomed {
    ops: Vec<bool>,
    labels: Vec<bool>,
}

impl Doomed {
    pub fn of(body: &Body) -> Doomed {
        let mut doomed = Doomed { ops: vec![false; body.code.len() + 1], labels: vec![false; body.scopes.len()] };
        // A handler may take over anywhere.
        if body.code.iter().any(|op| matches!(op, Op::Try(_) | Op::TryTable(..))) {
            return doomed;
        }
        let (mut other_arms, mut is_doomed) = (vec![false; body.scopes.len()], false);
        for (at, &op) in body.code.iter().enumerate().rev() {
            match op {
                Op::End(label) => {
                    doomed.labels[label] = is_doomed && !body.scopes[label].is_loop;
                    other_arms[label] = is_doomed;
                }
                Op::Else(label) => {
                    other_arms[label] = is_doomed;
                    is_doomed = doomed.labels[label];
                }
                Op::If(label) => is_doomed &= other_arms[label],
                Op::Unreachable => is_doomed = true,
                Op::Br(label) => is_doomed = doomed.labels[label],
                Op::BrTable(table) => is_doomed = body.jump_tables[table].iter().all(|&label| doomed.labels[label]),
                _ if op.is_terminator() => is_doomed = false,
                _ => body.for_each_target(op, |label| is_doomed &= doomed.labels[label]),
            }
            doomed.ops[at] = is_doomed;
        }
        doomed
    }

    pub fn op(&self, at: usize) -> bool {
        self.ops[at]
    }

    pub fn label(&self, label: Label) -> bool {
        self.labels[label]
    }
}
