//! Changes that are gathered while code is read, and then made in one sweep.

use crate::code::Code;
use crate::op::Op;
use std::cmp::Reverse;
use std::ops::Range;

/// Every position refers to the code as it was read.
///
/// What is put before or after an op travels with that op, in the order given. Ranges may nest but not overlap.
#[derive(Default)]
pub struct Edits {
    replacements: Vec<(usize, Op)>,
    /// Keyed by side: `2 * at` is before the op at `at`, and `2 * at + 1` is after it.
    insertions: Vec<(usize, Piece)>,
    /// The ranges that are moved or removed.
    holes: Vec<Range<usize>>,
}

enum Piece {
    New(Op),
    Moved(Range<usize>),
}

/// A range of the old code that is being copied, and the first hole and insertion that lie ahead in it.
struct Cursor {
    range: Range<usize>,
    hole: usize,
    insertion: usize,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.replacements.is_empty() && self.insertions.is_empty() && self.holes.is_empty()
    }

    /// Replacing an op by `Nop` removes it and keeps what was put around it.
    pub fn replace(&mut self, at: usize, op: Op) {
        self.replacements.push((at, op));
    }

    /// `at` may be the length of the code.
    pub fn insert_before(&mut self, at: usize, op: Op) {
        self.insertions.push((2 * at, Piece::New(op)));
    }

    pub fn insert_after(&mut self, at: usize, op: Op) {
        self.insertions.push((2 * at + 1, Piece::New(op)));
    }

    pub fn move_before(&mut self, range: Range<usize>, at: usize) {
        self.move_to(range, 2 * at);
    }

    pub fn move_after(&mut self, range: Range<usize>, at: usize) {
        self.move_to(range, 2 * at + 1);
    }

    fn move_to(&mut self, range: Range<usize>, side: usize) {
        if !range.is_empty() {
            self.insertions.push((side, Piece::Moved(range.clone())));
            self.holes.push(range);
        }
    }

    pub fn remove(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.holes.push(range);
        }
    }

    /// Makes the changes and removes every `Nop`. Returns whether there were any.
    pub fn apply(mut self, code: &mut Code) -> bool {
        if self.is_empty() {
            return false;
        }
        for &(at, op) in &self.replacements {
            code[at] = op;
        }
        if !self.insertions.is_empty() || !self.holes.is_empty() {
            self.insertions.sort_by_key(|&(side, _)| side);
            self.holes.sort_unstable_by_key(outermost_first);
            *code = self.rearranged(code);
        }
        code.remove_nops();
        true
    }

    fn rearranged(&self, code: &Code) -> Code {
        let mut out = Code::with_capacity(code.len() + self.insertions.len());
        let first_insertion = |at: usize| self.insertions.partition_point(|&(side, _)| side < 2 * at);
        let mut cursors = vec![Cursor { range: 0..code.len() + 1, hole: 0, insertion: 0 }];
        while let Some(cursor) = cursors.last_mut() {
            let end = cursor.range.end;
            let hole = self.holes.get(cursor.hole).filter(|hole| hole.start < end);
            let insertion = self.insertions.get(cursor.insertion).filter(|(side, _)| *side < 2 * end);
            let mut copy_until = |at: usize| out.copy_from(code, std::mem::replace(&mut cursor.range.start, at)..at);
            match (hole, insertion) {
                (Some(hole), _) if insertion.is_none_or(|(side, _)| 2 * hole.start <= *side) => {
                    copy_until(hole.start);
                    cursor.range.start = hole.end;
                    cursor.hole = self.holes.partition_point(|other| other.start < hole.end);
                    cursor.insertion = first_insertion(hole.end);
                }
                (_, Some((side, piece))) => {
                    copy_until(side.div_ceil(2));
                    cursor.insertion += 1;
                    match piece {
                        Piece::New(op) => out.push_from(*op, code.origin(side / 2)),
                        Piece::Moved(range) => cursors.push(Cursor {
                            range: range.clone(),
                            hole: self.holes.partition_point(|hole| outermost_first(hole) <= outermost_first(range)),
                            insertion: first_insertion(range.start),
                        }),
                    }
                }
                _ => {
                    copy_until(end.min(code.len()));
                    cursors.pop();
                }
            }
        }
        out
    }
}

fn outermost_first(range: &Range<usize>) -> (usize, Reverse<usize>) {
    (range.start, Reverse(range.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(edit: impl FnOnce(&mut Edits)) -> Vec<i64> {
        let mut code: Code = (0..6).map(Op::i32).collect();
        let mut edits = Edits::default();
        edit(&mut edits);
        edits.apply(&mut code);
        code.iter().map(|op| if let Op::Const(_, value) = op { *value } else { -1 }).collect()
    }

    #[test]
    fn insertions_travel_with_their_op() {
        let order = edited(|edits| {
            edits.insert_before(1, Op::i32(10));
            edits.insert_after(2, Op::i32(20));
            edits.insert_after(0, Op::i32(30));
            edits.move_before(1..3, 6);
        });
        assert_eq!(order, [0, 30, 3, 4, 5, 10, 1, 2, 20]);
    }

    #[test]
    fn a_moved_range_receives_and_loses_ops() {
        let order = edited(|edits| {
            edits.move_before(0..1, 2);
            edits.move_after(2..5, 5);
            edits.move_before(3..4, 1);
            edits.replace(4, Op::Nop);
        });
        assert_eq!(order, [3, 1, 5, 0, 2]);
    }
}
