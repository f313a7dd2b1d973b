//! Where each value of a function goes.

use analysis::flow::{Flow, Value};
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
    /// Most functions are analysed only for their unreachable code, and never need these.
    lists: OnceCell<Lists>,
}

/// A linked list of uses for each value.
#[derive(Default)]
struct Lists {
    heads: Vec<Option<u32>>,
    links: Vec<(Use, Option<u32>)>,
}

/// Parameters and merges take turns after the results. Other values hold no address.
fn index_of(value: Value, ops: usize) -> Option<usize> {
    match value {
        Value::Result(at) => Some(at as usize),
        Value::Param(param) => Some(ops + 2 * param as usize),
        Value::Merge(merge) => Some(ops + 2 * merge as usize + 1),
        Value::Blank | Value::Caught => None,
    }
}

impl Uses {
    pub fn new(flow: Flow, ops: usize) -> Uses {
        Uses { flow, ops, lists: OnceCell::new() }
    }

    fn lists(&self) -> Lists {
        let mut lists = Lists { heads: vec![None; self.ops], links: Vec::with_capacity(self.ops) };
        let mut add = |value: Value, user: Use| {
            let Some(index) = index_of(value, self.ops) else { return };
            lists.heads.resize(lists.heads.len().max(index + 1), None);
            let next = lists.heads[index].replace(lists.links.len() as u32);
            lists.links.push((user, next));
        };
        for at in 0..self.ops {
            self.flow
                .operands(at)
                .iter()
                .zip(0..)
                .for_each(|(&value, position)| add(value, Use::Operand(at as u32, position)));
        }
        self.flow.merges.iter().for_each(|&(merge, value)| add(value, Use::Merge(merge)));
        self.flow.returned.iter().for_each(|&value| add(value, Use::Return));
        lists
    }

    pub fn of(&self, value: Value) -> impl Iterator<Item = Use> {
        let Lists { heads, links } = self.lists.get_or_init(|| self.lists());
        let head = index_of(value, self.ops).and_then(|index| *heads.get(index)?);
        std::iter::successors(head, |&link| links[link as usize].1).map(|link| links[link as usize].0)
    }
}
