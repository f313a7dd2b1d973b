//! Keeps long constants that occur often in globals, where reading one takes two bytes.

use crate::settings::Settings;
use analysis::body::heat::{Heat, heat_of_ops};
use analysis::cost;
use ir::{ConstExpr, Global, GlobalType, Module, Op, Source};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// Globals beyond these take a longer index.
const SHORT_GLOBALS: usize = 128;
const LEAST_SIZE: usize = 4;
const LEAST_GAIN: usize = 8;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let heat = heat_of_ops(module);
    // Engines make better code for a constant that they can see.
    let places = module.map_bodies(|func, body| {
        let is_long =
            |&at: &usize| matches!(body.code[at], Op::Const(ty, bits) if cost::constant(ty, bits) >= LEAST_SIZE);
        (0..body.code.len()).filter(|&at| heat[func][at] != Heat::Hot).filter(is_long).collect::<Vec<_>>()
    });
    let mut counts = FxHashMap::<_, usize>::default();
    for (body, places) in module.bodies.iter().zip(&places) {
        for &at in places {
            if let Op::Const(ty, bits) = body.code[at] {
                *counts.entry((ty, bits)).or_default() += 1;
            }
        }
    }
    let gain = |((ty, bits), count): (_, usize)| {
        let size = cost::constant(ty, bits);
        let gain = (count * (size - 2)).checked_sub(size + 3).filter(|&gain| gain >= LEAST_GAIN)?;
        Some((Reverse(gain), ty, bits))
    };
    let mut best: Vec<_> = counts.into_iter().filter_map(gain).collect();
    best.sort_unstable();
    best.truncate(SHORT_GLOBALS.saturating_sub(module.globals.ids().len()));
    let shared = |(_, ty, bits): (_, ir::Ty, i64)| {
        let global = GlobalType { content_type: ty.into(), mutable: false, shared: false };
        (
            Op::Const(ty, bits),
            module.globals.push(Global { ty: global, source: Source::Own(ConstExpr::Const(ty, bits)) }),
        )
    };
    let globals: FxHashMap<_, _> = best.into_iter().map(shared).collect();
    module.edit_bodies(|_, func, body| {
        let mut read_global =
            |at: usize| globals.get(&body.code[at]).map(|&global| body.code[at] = Op::GlobalGet(global));
        places[func].iter().filter_map(|&at| read_global(at)).count() > 0
    })
}
