//! An order of functions in which each shares much code with those just before it, which is what a compressor sees.

use super::fingerprint::{self, Fingerprint};
use ir::{Body, FuncId, Module};
use rayon::prelude::*;

/// A phrase in more functions than this is within a compressor's reach in any order.
const MOST_USERS: usize = 16;
/// How much a function's claim fades with each that is placed.
const DECAY: f32 = 0.85;
const MOST_CANDIDATES: usize = 64;
/// The phrases are sorted in this many parts at once.
const PARTS: u64 = 4;

/// A phrase, which is a run of three ops whichever locals they use, above the place of a function that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention(u64);

impl Mention {
    fn phrase(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn func(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Half the phrases of a body: the same half in every body.
fn mentions_in(body: &Body, func: usize) -> Vec<Mention> {
    let (mut mentions, mut count, mut recent) = (vec![Mention(0); body.code.len()], 0, 0);
    for &op in body.code.iter() {
        recent = recent << 22 ^ Fingerprint::of(op).exact();
        mentions[count] = Mention(fingerprint::combine(0, recent) << 32 | func as u64);
        count += usize::from(mentions[count].phrase().is_multiple_of(2));
    }
    mentions.truncate(count);
    mentions.sort_unstable();
    mentions.dedup();
    mentions
}

/// One share of the phrases, with all their mentions.
fn sorted_part(by_func: &[Vec<Mention>], part: u64) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for all in by_func {
        let start_of = |part: u64| all.partition_point(|mention| (u64::from(mention.phrase()) * PARTS) >> 32 < part);
        mentions.extend(&all[start_of(part)..start_of(part + 1)]);
    }
    mentions.sort_unstable();
    mentions
}

/// Reorders `funcs`. Where nothing is shared, their order stays.
pub fn order_by_kinship(module: &Module, funcs: &mut [FuncId]) {
    let by_func: Vec<_> =
        funcs.par_iter().enumerate().map(|(at, &func)| mentions_in(&module.bodies[func], at)).collect();
    // A long function shares more by chance.
    let weights: Vec<_> = by_func.iter().map(|phrases| ((phrases.len() + 10) as f32).sqrt().recip()).collect();
    let parts: Vec<_> = (0..PARTS).into_par_iter().map(|part| sorted_part(&by_func, part)).collect();
    let mut shared: Vec<Vec<&[Mention]>> = by_func.iter().map(|all| Vec::with_capacity(all.len() / 2)).collect();
    let by_phrase = parts.iter().flat_map(|part| part.chunk_by(|a, b| a.phrase() == b.phrase()));
    for users in by_phrase.filter(|it| (2..=MOST_USERS).contains(&it.len())) {
        users.iter().for_each(|user| shared[user.func()].push(users));
    }

    let (mut is_placed, mut claims) = (vec![false; funcs.len()], vec![0.0; funcs.len()]);
    // The strongest claim is last.
    let mut candidates: Vec<usize> = Vec::new();
    let (mut order, mut unplaced) = (Vec::with_capacity(funcs.len()), 0..funcs.len());
    while let Some(next) = candidates.pop().or_else(|| unplaced.find(|&func| !is_placed[func])) {
        is_placed[next] = true;
        order.push(funcs[next]);
        candidates.iter().for_each(|&func| claims[func] = f32::max(claims[func] * DECAY, f32::EPSILON));
        for users in &shared[next] {
            let rarity = (users.len() as f32).sqrt().recip();
            for func in users.iter().map(|user| user.func()).filter(|&func| !is_placed[func]) {
                if claims[func] == 0.0 {
                    candidates.push(func);
                }
                claims[func] += rarity * weights[func];
            }
        }
        candidates.sort_by(|&a, &b| claims[a].total_cmp(&claims[b]).then(b.cmp(&a)));
        candidates.drain(..candidates.len().saturating_sub(MOST_CANDIDATES)).for_each(|func| claims[func] = 0.0);
    }
    funcs.copy_from_slice(&order);
}
