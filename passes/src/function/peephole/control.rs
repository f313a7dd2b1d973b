//! Rules for small `if`s, runs of `br_if`, and `select`.

use super::stream::{Applied, Peephole};
use analysis::body::expression::{MOST_EAGER_OPS, NOT, is_boolean};
use ir::Op::{Binary, BrIf, Const, Else, End, If};
use ir::{BinOp, BlockType, Label, Op, Ty};

impl Peephole<'_> {
    /// `a br_if $l b br_if $l` is `a b or br_if $l`.
    pub(super) fn join_branches(&mut self, target: Label) -> Option<Applied> {
        if !self.joins {
            return None;
        }
        let recent = self.out.len().saturating_sub(MOST_EAGER_OPS + 1);
        let first = recent + self.out[recent..].iter().rposition(|&op| op == BrIf(target))?;
        let applies = self.cx.body.scopes[target].branch_arity() == 0
            && self.cx.can_run_eagerly(&self.out[first + 1..])
            && self.operand(self.out.len()) == Some(first + 1);
        applies.then(|| self.out.remove(first..first + 1))?;
        self.replace(0, &[Binary(Ty::I32, BinOp::Or), BrIf(target)])
    }

    fn lone_jump(&self, label: Label, op: Op) -> Option<Label> {
        op.jump_target().filter(|&target| target != label && self.cx.body.scopes[target].branch_arity() == 0)
    }

    /// An `else` arrives.
    pub(super) fn first_arm(&mut self, label: Label) -> Option<Applied> {
        match *self.out {
            [.., If(_)] => self.replace(1, &[NOT, If(label)]),
            [.., If(_), op] => self.replace(2, &[BrIf(self.lone_jump(label, op)?), Op::Block(label)]),
            _ => None,
        }
    }

    /// An `end` arrives.
    pub(super) fn last_arm(&mut self, label: Label) -> Option<Applied> {
        match *self.out {
            [.., If(_)] => self.replace(1, &[Op::Drop]),
            [.., Else(_)] => self.replace(1, &[End(label)]),
            [.., If(_), op] => self.replace(2, &[BrIf(self.lone_jump(label, op)?)]),
            [.., op] if let Some(target) = op.jump_target() => self.if_to_branch(label, target),
            [.., BrIf(target)] if self.joins => self.join_conditions(label, target),
            _ => self.if_to_select(label),
        }
    }

    /// `a if b br_if $l end` is `a b and br_if $l`, for truth values.
    fn join_conditions(&mut self, label: Label, target: Label) -> Option<Applied> {
        let branch = self.out.len() - 1;
        let second = self.operand(branch)?;
        let applies = matches!(self.out[..second], [.., first, If(_)] if is_boolean(first))
            && is_boolean(self.out[branch - 1])
            && target != label
            && self.cx.body.scopes[target].branch_arity() == 0
            && self.cx.can_run_eagerly(&self.out[second..branch]);
        applies.then(|| self.out.remove(second - 1..second))?;
        self.replace(1, &[Binary(Ty::I32, BinOp::And), BrIf(target)])
    }

    /// `c if v br $l end` is `v c br_if $l drop`.
    fn if_to_branch(&mut self, label: Label, target: Label) -> Option<Applied> {
        let jump = self.out.len() - 1;
        let value = self.operand(jump).filter(|&value| value > 0 && self.out[value - 1] == If(label))?;
        let condition = self.operand(value - 1)?;
        let applies = self.cx.body.scopes[target].branch_arity() == 1
            && self.cx.can_run_eagerly(&self.out[value..jump])
            && self.cx.commute(&self.out[condition..value - 1], &self.out[value..jump]);
        applies.then(|| self.out.remove(value - 1..value))?;
        self.out.rotate(condition..jump - 1, value - 1);
        self.replace(1, &[BrIf(target), Op::Drop])
    }

    fn if_to_select(&mut self, label: Label) -> Option<Applied> {
        let BlockType::Type(ty) = self.cx.body.scopes[label].ty else { return None };
        let recent = self.out.len().saturating_sub(2 * MOST_EAGER_OPS + 2);
        let find = |marker: Op| Some(recent + self.out[recent..].iter().rposition(|&op| op == marker)?);
        let (open, middle) = (find(If(label))?, find(Else(label))?);
        let (condition, arms) = (self.operand(open)?, [&self.out[open + 1..middle], &self.out[middle + 1..]]);
        let can_move = |arm: &[Op]| self.cx.can_run_eagerly(arm) && self.cx.commute(&self.out[condition..open], arm);
        (!ty.is_reference_type() && arms.into_iter().all(can_move)).then_some(())?;
        self.out.remove(middle..middle + 1);
        self.out.remove(open..open + 1);
        self.out.rotate(condition..self.out.len(), open);
        self.replace(0, &[Op::Select(None)])
    }

    pub(super) fn select(&mut self, select: Op) -> Option<Applied> {
        let condition = self.operand(self.out.len())?;
        let second = self.operand(condition)?;
        let last = *self.out.last()?;
        match (&self.out[..second], &self.out[second..condition], &self.out[condition..]) {
            (_, _, &[Const(_, 1.. | ..0)]) => self.replace(1, &[Op::Drop]),
            ([.., Const(Ty::I32, 1)], [Const(_, 0)], _) => self.keep_condition(second - 1, &[NOT, NOT]),
            ([.., Const(Ty::I32, 0)], [Const(_, 1)], _) => self.keep_condition(second - 1, &[NOT]),
            (&[.., first], [Const(_, 0)], _) if is_boolean(first) && is_boolean(last) => {
                self.keep_condition(second, &[Binary(Ty::I32, BinOp::And)])
            }
            (&[.., first @ (Const(..) | Op::LocalGet(_))], &[other], _) if first == other => {
                self.out.remove(second..condition);
                self.replace(0, &[Op::Drop])
            }
            (_, other, &[.., NOT] | &[Const(_, 0)]) => {
                let first = self.operand(second)?;
                self.cx.commute(&self.out[first..second], other).then_some(())?;
                self.out.rotate(first..condition, second);
                if last == NOT { self.replace(1, &[select]) } else { self.replace(1, &[Op::Drop]) }
            }
            _ => None,
        }
    }

    /// Removes the operands of a `select` from `start` up to its condition.
    fn keep_condition(&mut self, start: usize, then: &[Op]) -> Option<Applied> {
        let condition = self.operand(self.out.len())?;
        self.out.remove(start..condition);
        self.replace(0, then)
    }
}
