//! Finds the runs that are worth a function, by sorting the places where runs start one token at a time.

use super::text::{LONGEST, Text, Token};
use analysis::body::heat::Heat;
use analysis::cost;
use ir::Module;
use rayon::prelude::*;

/// A smaller saving for each call, or in all, is not worth the time of the calls and a function's index.
const LEAST_SAVING: usize = 3;
const LEAST_GAIN: usize = 12;
/// In code that may run often, a call has to save this much to be worth its time.
const LEAST_WARM_SAVING: usize = 12;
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
    pub fn free_starts(&self, text: &Text, starts: &[u32], is_taken: &[bool]) -> Vec<u32> {
        let is_free = |&&start: &&u32| {
            (self.saving >= LEAST_WARM_SAVING || text.heat[start as usize] != Heat::Warm)
                && !is_taken[start as usize..][..self.length].contains(&true)
        };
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
    fn extended(self, token: Token) -> Option<Prefix> {
        let (pops, pushes) = token.arity();
        let missing = pops.saturating_sub(self.height);
        let longer = Prefix {
            length: self.length + 1,
            size: self.size + token.size(),
            inputs: self.inputs + missing,
            height: self.height + missing + pushes - pops,
            locals: self.locals + usize::from(token.reads_new_local()),
            writes: self.writes + usize::from(token.writes_local()),
        };
        let fits = longer.writes <= 1 && longer.length < LONGEST && longer.inputs + longer.locals <= MOST_PARAMS;
        (fits && token != Token::BARRIER).then_some(longer)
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
    let opens_run = |&start: &u32| text.tokens[start as usize..].iter().take(3).all(|&token| token != Token::BARRIER);
    let keyed = (0..text.tokens.len() as u32).into_par_iter().filter(opens_run).map(|start| key(text, start, 0));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.par_sort_unstable();
    let mut starts: Vec<_> = keyed.into_iter().map(|key| key as u32).collect();
    let groups: Vec<_> = starts.chunk_by_mut(|&a, &b| text.token(a, 0) == text.token(b, 0)).collect();
    let firsts: Vec<_> =
        groups.iter().scan(0, |next, group| Some(std::mem::replace(next, *next + group.len()))).collect();
    let call = cost::call(module);
    let repeats =
        groups.into_par_iter().zip(firsts).flat_map_iter(|(group, first)| refine(text, group, first, call)).collect();
    (starts, repeats)
}

/// Sorts by the token at `offset`, and keeps the start in its low half.
fn key(text: &Text, start: u32, offset: usize) -> u64 {
    u64::from(text.token(start, offset).0) << 32 | u64::from(start)
}

/// `starts` have their first token in common, and begin at `offset` among all the starts.
fn refine(text: &Text, starts: &mut [u32], offset: usize, call: usize) -> Vec<Repeat> {
    let (mut repeats, mut keyed) = (Vec::new(), Vec::new());
    let mut pending = vec![(0..starts.len(), Prefix::default())];
    while let Some((range, mut prefix)) = pending.pop() {
        let group = &mut starts[range.clone()];
        let mut best = None;
        while let Some(longer) = prefix.extended(text.token(group[0], prefix.length)) {
            prefix = longer;
            best = best.max(prefix.priced(call, offset + range.start, group.len()));
            let next = |&start: &u32| text.token(start, prefix.length);
            if group[1..].iter().any(|start| next(start) != next(&group[0])) {
                keyed.clear();
                keyed.extend(group.iter().map(|&start| key(text, start, prefix.length)));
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
