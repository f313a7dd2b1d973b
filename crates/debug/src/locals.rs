//! Which of the input's locals each of the output's stands for, as the origins of their reads and writes tell.

use crate::binary::{Address, Binary, Function, Rewritten};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wasmparser::Operator;

/// A local of the input: the index of its function, and its own.
pub(crate) type OldLocal = (usize, u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
}

pub(crate) fn local_use(operator: &Operator) -> Option<(Use, u32)> {
    match *operator {
        Operator::LocalGet { local_index } => Some((Use::Read, local_index)),
        Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => Some((Use::Write, local_index)),
        _ => None,
    }
}

/// Every use of a local in the input.
pub(crate) struct OldUses {
    by_address: Vec<(Address, Use, OldLocal)>,
    writes: FxHashMap<OldLocal, u32>,
}

impl OldUses {
    pub fn new(input: &Binary) -> OldUses {
        let mut uses = OldUses { by_address: Vec::new(), writes: FxHashMap::default() };
        for (body, func) in input.bodies.iter().zip(input.imported_funcs..) {
            for (address, operator) in input.instructions(body.clone()) {
                let Some((how, local)) = local_use(&operator) else { continue };
                uses.by_address.push((address, how, (func, local)));
                if how == Use::Write {
                    *uses.writes.entry((func, local)).or_default() += 1;
                }
            }
        }
        uses
    }

    /// The local that the instruction at `address` used in the same way before it was rewritten.
    pub fn behind(&self, function: &Function, address: Address, how: Use) -> Option<OldLocal> {
        let found = self.by_address.binary_search_by_key(&function.origin(address)?, |&(at, ..)| at).ok()?;
        let (_, old_how, local) = self.by_address[found];
        (old_how == how).then_some(local)
    }

    pub fn writes(&self, local: OldLocal) -> u32 {
        self.writes.get(&local).copied().unwrap_or(0)
    }
}

/// Throughout `range`, the output's `local` holds the value of an old one.
pub(crate) struct Holding {
    pub range: Range<Address>,
    pub local: u32,
}

/// Finds where old locals live on, ordered by address. That is known for those that had just one value: frame pointers,
/// parameters that were never set, and the like. For the others, a write that a pass removed would leave a stale value.
pub(crate) fn holdings(rewritten: &Rewritten) -> FxHashMap<OldLocal, Vec<Holding>> {
    let uses = OldUses::new(&rewritten.input);
    let mut found = FxHashMap::<_, Vec<_>>::default();
    for function in rewritten.functions() {
        for (old, holding) in Tracker::default().follow(&rewritten.output, &function, &uses) {
            found.entry(old).or_default().push(holding);
        }
    }
    found.values_mut().for_each(|holdings| holdings.sort_by_key(|holding| holding.range.start));
    found
}

/// A value that a local is given at `since`.
struct Value {
    since: Address,
    old: Option<OldLocal>,
}

#[derive(Default)]
struct Tracker {
    /// A local that is absent still has its value from the function's entry.
    values: FxHashMap<u32, Value>,
    /// For each open scope, where its arm starts and the locals that the arm itself has written.
    arms: Vec<(Address, Vec<u32>)>,
    /// Where the open loops start.
    loops: Vec<Address>,
    found: Vec<(OldLocal, Holding)>,
}

impl Tracker {
    fn follow(mut self, output: &Binary, function: &Function, uses: &OldUses) -> Vec<(OldLocal, Holding)> {
        use Operator::*;
        let entry = function.body.start;
        self.arms.push((entry, Vec::new()));
        let mut instructions = output.instructions(function.body.clone()).peekable();
        while let Some((at, operator)) = instructions.next() {
            let next = instructions.peek().map_or(function.body.end, |&(next, _)| next);
            match (local_use(&operator), &operator) {
                (Some((Use::Read, local)), _) if !self.values.contains_key(&local) => {
                    let old = uses.behind(function, at, Use::Read).filter(|&old| uses.writes(old) == 0);
                    if old.is_some() {
                        self.values.insert(local, Value { since: entry, old });
                        self.arms[0].1.push(local);
                    }
                }
                (Some((Use::Write, local)), _) => {
                    self.lose(local, next);
                    let old = uses.behind(function, at, Use::Write).filter(|&old| uses.writes(old) == 1);
                    self.values.insert(local, Value { since: next, old });
                    self.arms.last_mut().into_iter().for_each(|(_, written)| written.push(local));
                }
                (_, Block { .. } | If { .. } | Try { .. } | TryTable { .. }) => self.arms.push((at, Vec::new())),
                (_, Loop { .. }) => {
                    self.loops.push(at);
                    self.arms.push((at, Vec::new()));
                }
                (_, End | Delegate { .. }) => self.end_arm(at),
                (_, Else | Catch { .. } | CatchAll) => {
                    self.end_arm(at);
                    self.arms.push((at, Vec::new()));
                }
                _ => {}
            }
        }
        self.found
    }

    /// Control may arrive here without having passed the arm's writes.
    fn end_arm(&mut self, at: Address) {
        let (start, written) = self.arms.pop().unwrap_or_default();
        self.loops.pop_if(|loop_start| *loop_start == start);
        written.into_iter().for_each(|local| self.lose(local, at));
    }

    /// A loop that began after the value was given carries the change back to its own start.
    fn lose(&mut self, local: u32, at: Address) {
        let Some(Value { since, old }) = self.values.get_mut(&local) else { return };
        let end = self.loops.get(self.loops.partition_point(|start| start < since)).copied().unwrap_or(at);
        self.found.extend(old.take().filter(|_| *since < end).map(|old| (old, Holding { range: *since..end, local })));
    }
}
