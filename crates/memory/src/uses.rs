//! Where each value of a function goes.

use ir::flow::{Flow, Value};
use std::cell::OnceCell;

#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// The position of an op, and that of the value among its operands.
    Operand(u32, u32),
    Merge(u32),
    Return,
}

pub(crate) struct Uses {
    pub flow: Flow,
    ops: usize,
    /// Sorted. Most functions are analysed only for their unreachable code, and never need these.
    uses: OnceCell<Vec<(Value, Use)>>,
}

impl Uses {
    pub fn new(flow: Flow, ops: usize) -> Uses {
        Uses { flow, ops, uses: OnceCell::new() }
    }

    fn all(&self) -> Vec<(Value, Use)> {
        let flow = &self.flow;
        let operands =
            |at: usize| flow.operands(at).iter().zip(0..).map(move |(&value, n)| (value, Use::Operand(at as u32, n)));
        let merges = flow.merges.iter().map(|&(merge, value)| (value, Use::Merge(merge)));
        let returns = flow.returned.iter().map(|&value| (value, Use::Return));
        let mut uses: Vec<_> = (0..self.ops).flat_map(operands).chain(merges).chain(returns).collect();
        uses.sort_by_key(|&(value, _)| value);
        uses
    }

    pub fn of(&self, value: Value) -> impl Iterator<Item = Use> {
        let uses = self.uses.get_or_init(|| self.all());
        let first = uses.partition_point(|&(other, _)| other < value);
        uses[first..].iter().take_while(move |&&(other, _)| other == value).map(|&(_, user)| user)
    }
}
