//! Finds the runs that are worth a function, by sorting the places where runs start one token at a time.

use super::text::{BARRIER, LONGEST, Text};
use crate::cost;
use ir::Module;
use rayon::prelude::*;

/// A compressor stores a repeat in a few bytes anyway, so a smaller saving for each call, or in all, is none.
const LEAST_SAVING: usize = 3;
const LEAST_GAIN: usize = 16;
const MOST_PARAMS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Repeat {
    pub gain: usize,
    pub length: usize,
    /// Its part of the sorted starts.
    first: usize,
    count: usize,
    /// The bytes that each call saves, and that the function costs.
    saving: usize,
    price: usize,
}

impl Repeat {
    pub fn gain_with(&self, calls: usize) -> Option<usize> {
        (calls * self.saving).checked_sub(self.price).filter(|&gain| gain >= LEAST_GAIN)
    }

    /// The starts of occurrences that overlap neither what is taken nor each other.
    pub fn free_starts(&self, starts: &[u32], is_taken: &[bool]) -> Vec<u32> {
        let is_free = |&&start: &&u32| !is_taken[start as usize..][..self.length].contains(&true);
        let mut free: Vec<_> = starts[self.first..][..self.count].iter().filter(is_free).copied().collect();
        free.sort_unstable();
        free.dedup_by(|later, earlier| ((*later - *earlier) as usize) < self.length);
        free
    }
}

/// What the runs of a group have in common so far.
#[derive(Clone, Copy, Default)]
struct Prefix {
    length: usize,
    size: usize,
    inputs: usize,
    height: usize,
    locals: usize,
    writes: usize,
}

impl Prefix {
    fn extended(self, text: &Text, token: u32) -> Option<Prefix> {
        let kind = text.kinds[token as usize];
        let missing = usize::from(kind.pops).saturating_sub(self.height);
        let longer = Prefix {
            length: self.length + 1,
            size: self.size + usize::from(kind.size),
            inputs: self.inputs + missing,
            height: self.height + missing + usize::from(kind.pushes) - usize::from(kind.pops),
            locals: self.locals + usize::from(kind.is_new_param),
            writes: self.writes + usize::from(kind.writes_local),
        };
        (token != BARRIER
            && longer.writes <= 1
            && longer.length < LONGEST
            && longer.inputs + longer.locals <= MOST_PARAMS)
            .then_some(longer)
    }

    fn priced(self, call: usize, first: usize, count: usize) -> Option<Repeat> {
        let saving = self
            .size
            .checked_sub(call + cost::LOCAL * (self.locals + self.writes))
            .filter(|&saving| saving >= LEAST_SAVING && self.height + self.writes <= 1)?;
        let price = self.size + cost::LOCAL * (self.inputs + 2 * self.writes) + cost::FUNCTION + 1;
        let repeat = Repeat { gain: 0, length: self.length, first, count, saving, price };
        Some(Repeat { gain: repeat.gain_with(count)?, ..repeat })
    }
}

/// Returns the starts, sorted so that those of each repeat stand together.
pub(super) fn find(module: &Module, text: &Text) -> (Vec<u32>, Vec<Repeat>) {
    let opens_run = |&start: &u32| text.tokens[start as usize..].iter().take(3).all(|&token| token != BARRIER);
    let mut starts: Vec<u32> = (0..text.tokens.len() as u32).filter(opens_run).collect();
    starts.par_sort_by_cached_key(|&start| text.token(start, 0));
    let groups: Vec<_> = starts.chunk_by_mut(|&a, &b| text.token(a, 0) == text.token(b, 0)).collect();
    let firsts: Vec<_> =
        groups.iter().scan(0, |next, group| Some(std::mem::replace(next, *next + group.len()))).collect();
    let call = cost::call(module);
    let repeats =
        groups.into_par_iter().zip(firsts).flat_map_iter(|(group, first)| refine(text, group, first, call)).collect();
    (starts, repeats)
}

/// `starts` have their first token in common, and begin at `offset` among all the starts.
fn refine(text: &Text, starts: &mut [u32], offset: usize, call: usize) -> Vec<Repeat> {
    let (mut repeats, mut keyed) = (Vec::new(), Vec::new());
    let mut pending = vec![(0..starts.len(), Prefix::default())];
    while let Some((range, mut prefix)) = pending.pop() {
        let group = &mut starts[range.clone()];
        let mut best = None;
        while let Some(longer) = prefix.extended(text, text.token(group[0], prefix.length)) {
            prefix = longer;
            best = best.max(prefix.priced(call, offset + range.start, group.len()));
            let next = |&start: &u32| text.token(start, prefix.length);
            if group[1..].iter().any(|start| next(start) != next(&group[0])) {
                keyed.clear();
                keyed.extend(group.iter().map(|start| u64::from(next(start)) << 32 | u64::from(*start)));
                keyed.sort_unstable();
                group.iter_mut().zip(&keyed).for_each(|(start, &key)| *start = key as u32);
                let mut first = range.start;
                for run in keyed.chunk_by(|a, b| a >> 32 == b >> 32) {
                    pending.extend((run.len() > 1).then_some((first..first + run.len(), prefix)));
                    first += run.len();
                }
                break;
            }
        }
        repeats.extend(best);
    }
    repeats
}
