//! Finds the paths that end alike.

use super::merge::{Finder, Merge, Site, Tail};
use analysis::cost;
use ir::{Label, Op};
use rustc_hash::FxBuildHasher;
use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash};

const LONGEST_TAIL: usize = 400;

/// An op. For one that names a scope inside the tail, also how far from the end that scope closes, and its result.
type Token = (Op, usize, Option<ir::ValType>);

impl Finder<'_> {
    fn sites(&self) -> Vec<Site> {
        let body = self.cx.body;
        let terminators = self.shape.controls.iter().map(|control| (control, body.code[control.at]));
        let terminators =
            terminators.filter(|(_, op)| op.is_terminator() && !matches!(op, Op::BrTable(_) | Op::Rethrow(_)));
        let arms =
            self.shape.arms.iter().enumerate().filter(|(_, arm)| arm.falls_through && !body.scopes[arm.label].is_loop);
        let falls = arms.map(|(index, arm)| Site { end: arm.end, arm: index, exit: Op::jump(arm.label) });
        terminators.map(|(control, exit)| Site { end: control.at, arm: control.arm, exit }).chain(falls).collect()
    }

    /// The op `back` places before the site, with the labels of scopes inside the tail made comparable.
    fn token(&self, site: &Site, back: usize) -> Option<Token> {
        let at = site.end.checked_sub(back).filter(|&at| at >= self.shape.arms[site.arm].start)?;
        let mut op = self.cx.body.code[at];
        let (Op::Block(label)
        | Op::Loop(label)
        | Op::If(label)
        | Op::Else(label)
        | Op::End(label)
        | Op::Br(label)
        | Op::BrIf(label)) = &mut op
        else {
            return (!op.is_control() || (op.is_terminator() && !matches!(op, Op::BrTable(_) | Op::Rethrow(_))))
                .then_some((op, 0, None));
        };
        let close = self.shape.spans[*label].close;
        if close >= site.end {
            return Some((op, 0, None));
        }
        let label = std::mem::replace(label, Label::FUNCTION);
        let result = self.cx.result_type(Op::End(label));
        (self.cx.body.scopes[label].results <= 1).then_some((op, site.end - close, result))
    }

    fn extend(&self, mut tail: Tail, site: &Site) -> Option<Tail> {
        tail.length += 1;
        let op = self.cx.body.code[site.end - tail.length];
        let (pops, pushes) = self.cx.arity(op);
        if tail.depth == 0 {
            tail.inputs = tail.inputs.checked_sub(pushes)?;
        }
        tail.depth = tail.depth + usize::from(op.closes().is_some()) - usize::from(op.opens().is_some());
        if tail.depth == 0 {
            tail.inputs += pops;
        }
        if let Op::Br(label) | Op::BrIf(label) = op
            && self.shape.spans[label].close >= site.end
        {
            tail.bound = tail.bound.max(self.start_of(label));
        }
        tail.size += cost::op(self.cx.module, self.cx.body, op);
        Some(tail).filter(|tail| tail.length <= LONGEST_TAIL)
    }

    /// Splits the sites by ever longer tails, and prices each group at the longest tail that it can share.
    fn candidates(&self) -> Vec<Merge> {
        let mut pending = Vec::new();
        for group in groups(&self.sites(), |site| Some(self.resolved_exit(site))) {
            let inputs = self.cx.arity(group[0].exit).0;
            pending.push((group, Tail { inputs, ..Tail::default() }));
        }
        let mut merges = Vec::new();
        while let Some((sites, mut tail)) = pending.pop() {
            // The longest tails that take no value, and at most one.
            let mut cuts = [None; 2];
            loop {
                if tail.length > 0 && tail.depth == 0 && tail.inputs < cuts.len() {
                    cuts[tail.inputs] = Some(tail);
                }
                let token = |site: &Site| self.token(site, tail.length + 1);
                let first = token(&sites[0]);
                if first.is_some() && sites[1..].iter().all(|site| token(site) == first) {
                    let Some(longer) = self.extend(tail, &sites[0]) else { break };
                    tail = longer;
                } else {
                    let longer = |group: Vec<Site>| self.extend(tail, &group[0]).map(|tail| (group, tail));
                    pending.extend(groups(&sites, token).into_iter().filter_map(longer));
                    break;
                }
            }
            merges.extend(cuts.into_iter().flatten().filter_map(|tail| self.price(sites.clone(), tail)));
        }
        merges
    }

    pub(super) fn choose(&self) -> Vec<Merge> {
        let mut candidates = self.candidates();
        candidates.sort_by_key(|merge| Reverse(merge.gain));
        let mut is_taken = vec![false; if candidates.is_empty() { 0 } else { self.cx.body.code.len() + 1 }];
        let choose = |Merge { mut sites, tail, .. }| {
            sites.sort_unstable_by_key(|site| site.end);
            let mut free_from = 0;
            sites.retain(|site| {
                let is_free =
                    site.end - tail.length >= free_from && !is_taken[site.end - tail.length..=site.end].contains(&true);
                free_from = if is_free { site.end + 1 } else { free_from };
                is_free
            });
            let merge = self.price(sites, tail)?;
            merge.sites.iter().for_each(|site| is_taken[site.end - tail.length..=site.end].fill(true));
            Some(merge)
        };
        candidates.into_iter().filter_map(choose).collect()
    }
}

/// The groups of two or more sites that have the same key.
fn groups<K: Hash + PartialEq>(sites: &[Site], key: impl Fn(&Site) -> Option<K>) -> Vec<Vec<Site>> {
    let keyed = sites.iter().filter_map(|site| key(site).map(|key| (FxBuildHasher.hash_one(&key), key, *site)));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by_key(|(hash, ..)| *hash);
    let runs = keyed.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() > 1);
    let mut groups: Vec<Vec<Site>> = runs.map(|run| run.iter().map(|(.., site)| *site).collect()).collect();
    groups.sort_unstable_by_key(|group| group[0].end);
    groups
}
