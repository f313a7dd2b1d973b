//! Where a shared tail can go, and what that gains.

use super::merge::{Finder, Merge, Placement, Site, Tail};
use analysis::cost;
use ir::Op;

/// How many scopes are climbed in search of one around all the paths.
const MOST_LEVELS: usize = 256;

impl Finder<'_> {
    pub(super) fn price(&self, sites: Vec<Site>, tail: Tail) -> Option<Merge> {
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
        let gain = self.model.repeated(others.len() * tail.size) as isize - overhead;
        (gain > 0).then_some(Merge { sites, tail, input, placement, gain })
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
