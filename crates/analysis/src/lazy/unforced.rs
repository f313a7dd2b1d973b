//! Tells whether an object may be used before a static is forced.
//!
//! Every site is taken to force the static, which then stays forced. So code is *early* if control can get there from
//! the host without passing a site. The search goes backwards, from a use of the object to the host: through callers,
//! and through whatever takes or holds the address of an object or of a function.

use super::mentions::Mentions;
use super::paths::Paths;
use super::sites::Site;
use ir::link::Link;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// Who may use an object too soon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EarlyUse {
    In(FuncId),
    /// Its address is in memory, or known to the host.
    Anywhere,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Func(FuncId),
    Symbol(SymbolId),
}

pub struct Unforced<'a> {
    mentions: &'a Mentions<'a>,
    /// Where each site begins, and whether control gets there from its function's start without passing another.
    sites: FxHashMap<(FuncId, usize), bool>,
    /// For each function that forces the static on some path, marks the ops that may run before that. In any other
    /// function, all may.
    early: FxHashMap<FuncId, Vec<bool>>,
    /// The functions that return only after the static is forced.
    always_force: FxHashSet<FuncId>,
    /// What earlier searches have shown not to be early.
    late: FxHashSet<Node>,
}

impl<'a> Unforced<'a> {
    pub fn new(mentions: &'a Mentions<'a>, sites: &[Site]) -> Unforced<'a> {
        let starts = sites.iter().map(|site| ((site.func, site.span.start), false)).collect();
        let (early, always_force, late) = Default::default();
        let mut unforced = Unforced { mentions, sites: starts, early, always_force, late };
        let mut pending: VecDeque<_> = sites.iter().map(|site| site.func).collect();
        let mut is_pending: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(func) = pending.pop_front() {
            if is_pending.remove(&func) && !unforced.sweep(func) && unforced.always_force.insert(func) {
                pending.extend(mentions.calls.callers(func).iter().filter(|&&caller| is_pending.insert(caller)));
            }
        }
        unforced
    }

    /// Marks the early ops of `func`. Returns whether it may return early.
    fn sweep(&mut self, func: FuncId) -> bool {
        let (body, mut paths) = (&self.mentions.module.bodies[func], Paths::open());
        let mut marks = Vec::with_capacity(body.code.len());
        for (at, &op) in body.code.iter().enumerate() {
            if let Some(is_reached) = self.sites.get_mut(&(func, at)) {
                *is_reached = std::mem::take(&mut paths.is_open);
            }
            marks.push(paths.is_open);
            paths.is_open &= !op.callee().is_some_and(|callee| self.always_force.contains(&callee));
            paths.step(body, op);
        }
        self.early.insert(func, marks);
        paths.returns()
    }

    /// Whether `site` may be the first to force the static. One inside another never is.
    pub fn may_be_first(&mut self, site: &Site) -> bool {
        self.sites[&(site.func, site.span.start)] && self.search(Node::Func(site.func)).is_some()
    }

    pub fn early_use(&mut self, object: SymbolId) -> Option<EarlyUse> {
        self.search(Node::Symbol(object))
    }

    fn search(&mut self, start: Node) -> Option<EarlyUse> {
        let (mut seen, mut pending) = (FxHashSet::default(), VecDeque::from([(start, EarlyUse::Anywhere)]));
        while let Some((node, culprit)) = pending.pop_front() {
            if self.late.contains(&node) || !seen.insert(node) {
                continue;
            }
            let Some(sources) = self.sources(node) else { return Some(culprit) };
            pending.extend(sources.into_iter().map(|source| match source {
                Node::Func(func) if node == start => (source, EarlyUse::In(func)),
                _ => (source, culprit),
            }));
        }
        self.late.extend(seen);
        None
    }

    /// What makes `node` early if it is early itself. Nothing if the host does.
    fn sources(&self, node: Node) -> Option<Vec<Node>> {
        let mentions = self.mentions;
        match node {
            Node::Func(func) if mentions.roots.contains(&func) => None,
            Node::Func(func) => {
                let callers = mentions.calls.callers(func).iter().filter(|&&caller| self.calls_early(caller, func));
                let slots = mentions.slots.get(&func).into_iter().flatten();
                Some(callers.copied().map(Node::Func).chain(slots.copied().map(Node::Symbol)).collect())
            }
            Node::Symbol(symbol) if symbol == Link::heap() || mentions.link.symbols[symbol].pin.is_some() => None,
            Node::Symbol(symbol) => {
                let users = mentions.in_code(symbol).iter().filter(|&&func| self.uses_early(func, symbol));
                let holders = mentions.holders[symbol].iter();
                Some(users.copied().map(Node::Func).chain(holders.copied().map(Node::Symbol)).collect())
            }
        }
    }

    fn calls_early(&self, caller: FuncId, callee: FuncId) -> bool {
        let Some(marks) = self.early.get(&caller) else { return true };
        let mut ops = self.mentions.module.bodies[caller].code.iter().zip(marks);
        ops.any(|(op, &is_early)| is_early && op.callee() == Some(callee))
    }

    /// An address may be taken early, as long as it waits in a local.
    fn uses_early(&self, func: FuncId, symbol: SymbolId) -> bool {
        let Some(marks) = self.early.get(&func) else { return true };
        let module = self.mentions.module;
        let mut addresses = Vec::new();
        for (at, &op) in module.bodies[func].code.iter().enumerate() {
            match op {
                _ if !marks[at] || module.symbol_of(op) != Some(symbol) => {}
                Op::Address(..) => addresses.push(at),
                _ => return true,
            }
        }
        if addresses.is_empty() {
            return false;
        }
        let users = self.mentions.function(func).users(addresses);
        users.operands.iter().any(|&(at, _)| marks[at]) || (users.is_returned && !self.always_force.contains(&func))
    }
}
