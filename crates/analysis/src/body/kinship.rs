//! An order of functions in which each shares much code with those just before it, which is what a compressor sees.

use super::fingerprint;
use ir::{Body, FuncId, Module};
use rayon::prelude::*;

/// A phrase in more functions than this is within a compressor's reach in any order.
const MOST_USERS: usize = 16;
/// How much a function's claim fades with each that is placed.
const DECAY: f32 = 0.85;
const MOST_CANDIDATES: usize = 64;

/// A run of three ops, whichever locals they use, and the place of a function that has it.
type Mention = (u32, u32);

/// Half the phrases of a body: the same half in every body.
fn phrases(body: &Body) -> Vec<u32> {
    let mut recent = 0;
    let phrase = |&op| {
        recent = recent << 22 ^ fingerprint::of_op_for_any_local(op);
        Some(fingerprint::combine(0, recent) as u32).filter(|phrase| phrase % 2 == 0)
    };
    let mut phrases: Vec<_> = body.code.iter().filter_map(phrase).collect();
    phrases.sort_unstable();
    phrases.dedup();
    phrases
}

/// Reorders `funcs`. Where nothing is shared, their order stays.
pub fn order_by_kinship(module: &Module, funcs: &mut [FuncId]) {
    let phrases: Vec<_> = funcs.par_iter().map(|&func| phrases(&module.bodies[func])).collect();
    // A long function shares more by chance.
    let weights: Vec<_> = phrases.iter().map(|phrases| ((phrases.len() + 10) as f32).sqrt().recip()).collect();
    let mentions_of = |(func, phrases): (u32, Vec<u32>)| phrases.into_iter().map(move |phrase| (phrase, func));
    let mut mentions: Vec<Mention> = (0..).zip(phrases).flat_map(mentions_of).collect();
    mentions.par_sort_unstable();
    let mut shared: Vec<Vec<&[Mention]>> = vec![Vec::new(); funcs.len()];
    for users in mentions.chunk_by(|a, b| a.0 == b.0).filter(|users| (2..=MOST_USERS).contains(&users.len())) {
        users.iter().for_each(|&(_, func)| shared[func as usize].push(users));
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
            for func in users.iter().map(|&(_, func)| func as usize).filter(|&func| !is_placed[func]) {
                candidates.extend((claims[func] == 0.0).then_some(func));
                claims[func] += rarity * weights[func];
            }
        }
        candidates.sort_by(|&a, &b| claims[a].total_cmp(&claims[b]).then(b.cmp(&a)));
        candidates.drain(..candidates.len().saturating_sub(MOST_CANDIDATES)).for_each(|func| claims[func] = 0.0);
    }
    funcs.copy_from_slice(&order);
}
