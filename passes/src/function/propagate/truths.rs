//! What branches show of their conditions.

use super::walk::Walk;
use analysis::body::expression::NOT;
use analysis::body::values::Number;
use ir::{Op, UnOp};

impl Walk<'_> {
    pub(super) fn truth(&self, number: Number) -> Option<bool> {
        let shown = |number: Number| self.values[number].truth.filter(|&(_, region)| self.paths.has_passed(region));
        let value = &self.values[number];
        let of_operand = || shown(value.operands[0]).filter(|_| value.op == NOT).map(|(truth, _)| !truth);
        shown(number).map(|(truth, _)| truth).or_else(of_operand)
    }

    pub(super) fn learn(&mut self, number: Number, truth: bool) {
        let (value, region) = (self.values[number], self.paths.region());
        if self.truth(number).is_none() && self.values.constant(number).is_none() {
            self.values[number].truth = Some((truth, region));
            if matches!(value.op, Op::Unary(_, UnOp::Eqz)) {
                self.values[value.operands[0]].truth = Some((!truth, region));
            }
        }
    }
}
