//! The values of one function, and the operands of each op.

use ir::*;
use std::ops::Range;

/// A longer chain of additions is not followed.
const LONGEST_SUM: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The zero that a local starts with.
    Blank,
    Param(u32),
    /// Any result of the op at this position.
    Result(u32),
    /// One of several values, where paths meet.
    Merge(u32),
    /// Part of a caught exception.
    Caught,
}

pub struct Flow {
    /// Where each op's operands begin, and where the last one's end.
    pub(super) starts: Vec<u32>,
    pub(super) operands: Vec<Value>,
    /// What each merge may be, sorted.
    pub merges: Vec<(u32, Value)>,
    /// The values that the function may return.
    pub returned: Vec<Value>,
    /// The code that cannot run, in order.
    pub unreachable: Vec<Range<usize>>,
    pub(super) constants: Vec<Option<i64>>,
}

impl Flow {
    /// There are none for unreachable ops, nor for those that only pass values along: of a branch, just the condition.
    pub fn operands(&self, at: usize) -> &[Value] {
        &self.operands[self.starts[at] as usize..self.starts[at + 1] as usize]
    }

    pub fn alternatives(&self, merge: u32) -> impl Iterator<Item = Value> {
        let first = self.merges.partition_point(|&(other, _)| other < merge);
        self.merges[first..].iter().take_while(move |&&(other, _)| other == merge).map(|&(_, value)| value)
    }

    /// Takes the constants off a sum. A constant is its distance from [`Value::Blank`].
    pub fn base_and_offset(&self, code: &[Op], mut value: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..LONGEST_SUM {
            if let Some(constant) = self.constant(value) {
                return (Value::Blank, offset.wrapping_add(constant));
            }
            let Value::Result(at) = value else { break };
            let &[left, right] = self.operands(at as usize) else { break };
            (value, offset) = match (code[at as usize], self.constant(left), self.constant(right)) {
                (Op::Binary(_, BinOp::Add), _, Some(step)) => (left, offset.wrapping_add(step)),
                (Op::Binary(_, BinOp::Add), Some(step), _) => (right, offset.wrapping_add(step)),
                (Op::Binary(_, BinOp::Sub), _, Some(step)) => (left, offset.wrapping_sub(step)),
                _ => break,
            };
        }
        (value, offset)
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        match value {
            Value::Blank => Some(0),
            Value::Result(at) => self.constants[at as usize],
            _ => None,
        }
    }
}

/// Whether one of the sorted `ranges` holds the position.
#[inline]
pub fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.start <= at)
}

/// The positions in `0..len` that none of the sorted `ranges` holds.
pub fn positions_outside(ranges: &[Range<usize>], len: usize) -> impl Iterator<Item = usize> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    starts.zip(ranges.iter().map(|range| range.start).chain([len])).flat_map(|(start, end)| start..end)
}
