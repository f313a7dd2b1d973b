//! Where each value of a function goes.

use ir::flow::{Flow, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// The position of an op, and that of the value among its operands.
    Operand(u32, u32),
    Merge(u32),
    Return,
}

pub(crate) struct Uses {
    pub flow: Flow,
    /// Sorted.
    uses: Vec<(Value, Use)>,
}

impl Uses {
    pub fn new(flow: Flow, ops: usize) -> Uses {
        let operands =
            |at: usize| flow.operands(at).iter().zip(0..).map(move |(&value, n)| (value, Use::Operand(at as u32, n)));
        let merges = flow.merges.iter().map(|&(merge, value)| (value, Use::Merge(merge)));
        let returns = flow.returned.iter().map(|&value| (value, Use::Return));
        let mut uses: Vec<_> = (0..ops).flat_map(operands).chain(merges).chain(returns).collect();
        uses.sort_unstable();
        uses.dedup();
        Uses { flow, uses }
    }

    pub fn of(&self, value: Value) -> impl Iterator<Item = Use> {
        let first = self.uses.partition_point(|&(other, _)| other < value);
        self.uses[first..].iter().take_while(move |&&(other, _)| other == value).map(|&(_, user)| user)
    }
}
