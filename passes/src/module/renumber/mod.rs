//! Numbers locals so that like code is spelled alike, which is what a compressor can use. Locals are a fifth of a
//! compressed module.
//!
//! ```text
//! local.get 5  i32.load offset=4  local.tee 2  ..  local.get 3  i32.load offset=4  local.tee 7
//! local.get 5  i32.load offset=4  local.tee 2  ..  local.get 5  i32.load offset=4  local.tee 2
//! ```
//!
//! The functions are visited in the order of the file, so this comes after `layout`. Each mention of a value votes for
//! the locals that were named amid the same ops before. The values with the most mentions choose first.

mod history;

use crate::settings::Settings;
use analysis::body::classes::{Classes, Occupancy};
use history::{Contexts, History, Votes};
use ir::{Body, FuncId, Id, Local, Module, ValType};
use rayon::prelude::*;
use std::cmp::Reverse;

/// Stretches of this many ops are numbered in parallel, each with a history of its own.
const STRETCH: usize = 250_000;
/// How many locals a function may gain, so that a value can have the one that it wants.
const SPARE_LOCALS: usize = 6;
/// The locals whose index takes one byte.
const SHORT_LOCALS: usize = 128;
/// In votes: what a new run of declarations costs, and passing over a lower local.
const RETYPING: i32 = 34;
const PASSING_OVER: i32 = 1;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let mut stretches: Vec<Vec<(FuncId, Body)>> = Vec::new();
    let mut room = 0;
    for func in module.defined_funcs().collect::<Vec<_>>() {
        if room == 0 {
            stretches.push(Vec::new());
            room = STRETCH;
        }
        room = room.saturating_sub(module.bodies[func].code.len());
        stretches.last_mut().expect("one was added").push((func, std::mem::take(&mut module.bodies[func])));
    }
    let changed = stretches.par_iter_mut().map(|stretch| renumber(module, stretch)).reduce(|| false, |a, b| a | b);
    for (func, body) in stretches.into_iter().flatten() {
        module.bodies[func] = body;
    }
    changed
}

fn renumber(module: &Module, funcs: &mut [(FuncId, Body)]) -> bool {
    /// Enough functions to share among the threads, and few enough for their analyses to stay in the cache.
    const AT_ONCE: usize = 64;
    let params = |func: FuncId| module.signature_of(func).params();
    let mut history = History::for_ops(funcs.iter().map(|(_, body)| body.code.len()).sum());
    let mut changed = false;
    let analyse = |funcs: &[(FuncId, Body)]| {
        let of_one = |(func, body): &(FuncId, Body)| {
            let classes = Classes::of(body, params(*func).len())?;
            Some((Contexts::of(body, &classes), classes))
        };
        funcs.par_iter().map(of_one).collect::<Vec<_>>()
    };
    // Choosing is serial, so the next functions are analysed meanwhile.
    let (mut current, mut analyses): (&mut [(FuncId, Body)], Vec<_>) = Default::default();
    for next in funcs.chunks_mut(AT_ONCE).chain([&mut [][..]]) {
        let choose_all = || {
            for ((func, body), analysis) in current.iter_mut().zip(analyses) {
                let Some((contexts, classes)) = analysis else { continue };
                let locals = choose(body, params(*func), &classes, &contexts, &mut history);
                changed |= body.edit(|body| locals.install(&classes, body));
            }
        };
        analyses = rayon::join(choose_all, || analyse(next)).1;
        current = next;
    }
    changed
}

fn choose(body: &Body, params: &[ValType], classes: &Classes, contexts: &Contexts, history: &mut History) -> Occupancy {
    // The declarations as they are serve as a plan, from which a local departs only for enough votes.
    let mut locals = Occupancy::new(classes, params);
    let declared = &body.locals[params.len()..];
    locals.types.extend(declared);
    locals.types.extend([declared.last().copied().unwrap_or(ValType::I32); SPARE_LOCALS]);
    let mut unused: Vec<_> = (params.len()..locals.types.len()).map(Local::new).collect();

    let mut order: Vec<_> = (0..classes.list.len()).collect();
    order.sort_by_cached_key(|&class| (classes.list[class].param.is_none(), Reverse(contexts.of_class(class).len())));
    let mut candidates = Vec::new();
    for number in order {
        let (class, mentions) = (&classes.list[number], contexts.of_class(number));
        let home = locals.homes[number].unwrap_or_else(|| {
            let is_short = |local: &Local| local.index() < SHORT_LOCALS;
            candidates.clear();
            candidates.extend(locals.free_for(class).take_while(is_short));
            candidates.extend(unused.iter().copied().take_while(is_short).filter(|&it| locals.types[it] != class.ty));
            let best = best_of(&candidates, &history.votes(mentions), |local| locals.types[local] != class.ty);
            let home = best.or_else(|| locals.free_for(class).next()).unwrap_or_else(|| locals.add(class.ty));
            locals.types[home] = class.ty;
            locals.assign(classes, number, home);
            if let Ok(place) = unused.binary_search(&home) {
                unused.remove(place);
            }
            home
        });
        history.record(mentions, home);
    }

    while unused.pop_if(|last| last.index() + 1 == locals.types.len()).is_some() {
        locals.types.pop();
    }
    // A gap joins the declaration before it.
    for gap in unused.into_iter().filter(|gap| gap.index() > params.len()) {
        locals.types[gap] = locals.types[gap.index() - 1];
    }
    locals
}

fn best_of(candidates: &[Local], votes: &Votes, needs_retyping: impl Fn(Local) -> bool) -> Option<Local> {
    let score = |&(rank, &local): &(usize, &Local)| {
        votes[local.index()] - PASSING_OVER * rank as i32 - if needs_retyping(local) { RETYPING } else { 0 }
    };
    // Of equals, the last is returned.
    candidates.iter().enumerate().rev().max_by_key(score).map(|(_, &local)| local)
}
