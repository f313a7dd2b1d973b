//! What held on every path that was explored.

use super::value::Value;
use ir::{Body, JumpTableId, Label};
use rustc_hash::FxHashMap;

pub struct Observed {
    /// What each op that has run gives. For `if` and `br_if`, whether the condition holds.
    results: Vec<Option<Value>>,
    targets: FxHashMap<JumpTableId, Vec<Label>>,
}

impl Observed {
    pub(super) fn new(body: &Body) -> Observed {
        Observed { results: vec![None; body.code.len()], targets: FxHashMap::default() }
    }

    pub(super) fn note_result(&mut self, at: usize, value: Value) {
        self.results[at] = Some(self.results[at].map_or(value, |known| known.join(value)));
    }

    pub(super) fn note_target(&mut self, table: JumpTableId, label: Label) {
        let known = self.targets.entry(table).or_default();
        if !known.contains(&label) {
            known.push(label);
        }
    }

    /// The number that the op always gives, or for `if` and `br_if` the truth of the condition.
    pub fn number(&self, at: usize) -> Option<i64> {
        self.results[at]?.number()
    }

    /// The targets that a `br_table` has chosen, if it has run.
    pub fn targets(&self, table: JumpTableId) -> Option<&[Label]> {
        self.targets.get(&table).map(Vec::as_slice)
    }
}
