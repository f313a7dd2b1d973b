//! Keeps one copy of the code with which several paths end before they go to the same place.
//!
//! ```text
//! if  A  T  else  B  T  end               if  A  else  B  end  T
//! .. T  return .. T  return               block $t  .. br $t .. br $t  end  T  return
//! ```

use super::prune::prune;
use crate::analysis::expression::Context;
use crate::analysis::shape::Shape;
use crate::cost;
use ir::{Body, Edits, FuncId, Label, Module, Op, Scope, ValType};
use rustc_hash::FxBuildHasher;
use std::cmp::Reverse;
use std::hash::BuildHasher;

const LONGEST_TAIL: usize = 400;
/// How many scopes are climbed in search of one around all the paths.
const MOST_LEVELS: usize = 256;
const LEAST_GAIN: isize = 1;

/// The end of a path: a terminator, or the end of an arm that control falls through.
#[derive(Clone, Copy)]
struct Site {
    end: usize,
    arm: usize,
    /// The terminator, or a jump that does the same as the fall.
    exit: Op,
}

/// The last ops before each of some sites, which are equal.
#[derive(Clone, Copy, Default)]
struct Tail {
    length: usize,
    size: usize,
    /// How many values it takes from the stack.
    inputs: usize,
    /// How many scopes end in it and begin before it.
    depth: usize,
    /// Where the innermost scope that it branches out to has its first op.
    bound: usize,
}

enum Placement {
    /// The sites are all the ways to the end of this scope, so the tail can follow that.
    After(Label),
    /// At the end of this arm, after a new block that the sites branch to.
    EndOf(usize),
}

struct Merge {
    sites: Vec<Site>,
    tail: Tail,
    input: Option<ValType>,
    placement: Placement,
    gain: isize,
}

struct Finder<'a> {
    cx: Context<'a>,
    shape: &'a Shape,
}

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body) -> bool {
    let shape = Shape::of(module, body);
    let merges = Finder { cx: Context { module, body }, shape: &shape }.choose();
    if merges.is_empty() {
        return false;
    }
    apply(body, &shape, &merges);
    prune(module, body);
    true
}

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

    fn start_of(&self, label: Label) -> usize {
        self.shape.arms[self.shape.spans[label].first_arm].start
    }

    fn resolved_exit(&self, site: &Site) -> Op {
        site.exit.jump_target().map_or(site.exit, |target| Op::jump(self.shape.resolve(self.cx.body, target)))
    }

    /// The op `back` places before the site, with the labels of scopes inside the tail made comparable.
    fn token(&self, site: &Site, back: usize) -> Option<(Op, usize, Option<ir::BlockType>)> {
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
        let ty = self.cx.body.scopes[std::mem::replace(label, Label::FUNCTION)].ty;
        Some((op, site.end - close, Some(ty)))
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
                    let hashable = |site: &Site| token(site).map(|(op, close, ty)| (op, close, Hashed(ty)));
                    let longer = |group: Vec<Site>| self.extend(tail, &group[0]).map(|tail| (group, tail));
                    pending.extend(groups(&sites, hashable).into_iter().filter_map(longer));
                    break;
                }
            }
            merges.extend(cuts.into_iter().flatten().filter_map(|tail| self.price(sites.clone(), tail)));
        }
        merges
    }

    fn choose(&self) -> Vec<Merge> {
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

    fn price(&self, sites: Vec<Site>, tail: Tail) -> Option<Merge> {
        let (first, others) = sites.split_first().filter(|(_, others)| !others.is_empty())?;
        let input_of = |site: &Site| self.cx.top_type(&self.cx.body.code[..site.end - tail.length]);
        let input = if tail.inputs == 0 { None } else { Some(input_of(first)?) };
        let guard = self.shape.arms[first.arm].guard;
        if others
            .iter()
            .any(|site| self.shape.arms[site.arm].guard != guard || (input.is_some() && input_of(site) != input))
        {
            return None;
        }
        let (placement, overhead) = self.place_after_scope(&sites, tail).or_else(|| self.place_in_arm(&sites, tail))?;
        let gain = (others.len() * tail.size) as isize - overhead;
        (gain >= LEAST_GAIN).then_some(Merge { sites, tail, input, placement, gain })
    }

    fn place_after_scope(&self, sites: &[Site], tail: Tail) -> Option<(Placement, isize)> {
        let Op::Br(label) = sites[0].exit else { return None };
        let span = &self.shape.spans[label];
        let arms = match (self.cx.body.code[span.open], self.shape.else_of(label)) {
            (Op::Block(_), _) => &[span.first_arm][..],
            (Op::If(_), Some(_)) => &[span.first_arm, span.last_arm],
            _ => return None,
        };
        let entries = span.uses + arms.iter().filter(|&&arm| self.shape.arms[arm].falls_through).count();
        let applies = entries == sites.len()
            && sites.iter().all(|site| site.exit == Op::Br(label))
            && tail.bound <= span.open
            && self.shape.arms[sites[0].arm].guard == self.shape.outer_arm(label).guard;
        applies.then_some((Placement::After(label), 0))
    }

    fn place_in_arm(&self, sites: &[Site], tail: Tail) -> Option<(Placement, isize)> {
        let (body, arms) = (self.cx.body, &self.shape.arms);
        let (first, last) =
            sites.iter().fold((usize::MAX, 0), |(first, last), site| (first.min(site.end), last.max(site.end)));
        let ends_with_site = |arm: usize| sites.iter().any(|site| site.arm == arm);
        let can_host = |&index: &usize| {
            let arm = &arms[index];
            arm.start <= first && last <= arm.end && !(arm.falls_through && body.scopes[arm.label].is_loop)
        };
        let ancestors = std::iter::successors(Some(sites[0].arm), |&arm| Some(arms[arm].parent));
        let index = ancestors.take(MOST_LEVELS).find(can_host).unwrap_or(0);
        let (host, exit) = (&arms[index], self.resolved_exit(&sites[0]));
        let innermost = exit.jump_target().map_or(0, |target| self.start_of(target)).max(tail.bound);
        if host.guard != arms[sites[0].arm].guard || innermost > host.start || self.shape.heights[host.start] != 0 {
            return None;
        }
        let size = |op: Op| cost::op(self.cx.module, body, op) as isize;
        let falls_to_exit = exit.jump_target().is_some_and(|target| self.shape.spans[host.label].exit == Some(target));
        let branch = |site: &Site| {
            let (arm, is_written) = (&arms[site.arm], site.end < arms[site.arm].end);
            let is_whole_if = tail.inputs == 0
                && site.end - tail.length == arm.start
                && arm.start > 0
                && body.code[arm.start - 1] == Op::If(arm.label)
                && self.shape.else_of(arm.label).is_none();
            let added = if site.arm == index {
                0
            } else if is_whole_if {
                -1
            } else {
                cost::BRANCH as isize
            };
            added - if is_written { size(site.exit) } else { 0 }
        };
        let overhead = cost::SCOPE as isize
            + sites.iter().map(branch).sum::<isize>()
            + if falls_to_exit { 0 } else { size(exit) }
            + if host.falls_through && !ends_with_site(index) { size(Op::jump(host.label)) } else { 0 };
        Some((Placement::EndOf(index), overhead))
    }
}

/// Block types cannot be hashed, and differ too rarely to need it.
#[derive(PartialEq)]
struct Hashed(Option<ir::BlockType>);

impl std::hash::Hash for Hashed {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// The groups of two or more sites that have the same key.
fn groups<K: std::hash::Hash + PartialEq>(sites: &[Site], key: impl Fn(&Site) -> Option<K>) -> Vec<Vec<Site>> {
    let keyed = sites.iter().filter_map(|site| key(site).map(|key| (FxBuildHasher.hash_one(&key), key, *site)));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by_key(|(hash, ..)| *hash);
    let runs = keyed.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() > 1);
    let mut groups: Vec<Vec<Site>> = runs.map(|run| run.iter().map(|(.., site)| *site).collect()).collect();
    groups.sort_unstable_by_key(|group| group[0].end);
    groups
}

fn apply(body: &mut Body, shape: &Shape, merges: &[Merge]) {
    let mut edits = Edits::default();
    let mut blocks = Vec::new();
    for Merge { sites, tail, input, placement, .. } in merges {
        let scope = input.map_or(Scope::VOID, Scope::yielding);
        sites[1..].iter().for_each(|site| edits.remove(site.end - tail.length..site.end));
        let kept = sites[0].end - tail.length..sites[0].end;
        match *placement {
            Placement::After(label) => {
                body.scopes[label] = scope;
                // The validator asks for the new result even of an arm that never ends.
                let arms = [shape.spans[label].first_arm, shape.spans[label].last_arm].map(|arm| shape.arms[arm]);
                arms.iter()
                    .filter(|arm| !arm.falls_through)
                    .for_each(|arm| edits.insert_before(arm.end, Op::Unreachable));
                edits.move_after(kept, shape.spans[label].close);
            }
            Placement::EndOf(host) => {
                let block = body.add_scope(scope);
                // The old terminators become unreachable.
                sites.iter().for_each(|site| edits.insert_before(site.end, Op::Br(block)));
                blocks.push((block, &shape.arms[host], kept, sites[0].exit));
            }
        }
    }
    for (block, host, kept, exit) in &blocks {
        edits.insert_before(host.end, if host.falls_through { Op::jump(host.label) } else { Op::Unreachable });
        edits.insert_before(host.end, Op::End(*block));
        edits.move_before(kept.clone(), host.end);
        edits.insert_before(host.end, exit.jump_target().map_or(*exit, |target| Op::jump(shape.resolve(body, target))));
    }
    for &(block, host, ..) in blocks.iter().rev() {
        match host.start.checked_sub(1) {
            Some(marker) => edits.insert_after(marker, Op::Block(block)),
            None => edits.insert_before(0, Op::Block(block)),
        }
    }
    edits.apply(&mut body.code);
}
