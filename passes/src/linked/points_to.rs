//! Applies what [the analysis of the whole program](analysis::points_to) finds.
//!
//! Loads become constants and calls direct. Branches that are never taken go, and so do the stores, addresses, calls and
//! bytes of data that nothing depends on.

use super::{dead_data, narrow};
use crate::function::prune::prune;
use crate::settings::Settings;
use analysis::points_to::{Fact, Fate, PointsTo};
use ir::*;

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let Some(found) = PointsTo::of(module) else { return false };
    let changes_code = module.edit_bodies(|module, func, body| match &found.funcs[func] {
        Fate::NeverRuns | Fate::Traps => replace_code(module, func, body, vec![Op::Unreachable]),
        Fate::Idle => zeros(module.signature_of(func).results()).is_some_and(|it| replace_code(module, func, body, it)),
        Fate::Runs(facts) => apply(module, body, facts),
    });
    for (func, declared) in module.funcs.iter_mut() {
        if matches!(found.funcs[func], Fate::NeverRuns | Fate::Traps) {
            declared.effects |= Effects::TRAPS;
        }
    }
    if let Some(link) = &mut module.link {
        let unchanging = link.objects().filter(|(_, object)| found.unchanging.covers(&object.extent));
        for symbol in Vec::from_iter(unchanging.map(|(symbol, _)| symbol)) {
            link.set_read_only(symbol, true);
        }
    }
    let changes_data = dead_data::remove(module, &found.unread);
    changes_code || changes_data
}

fn replace_code(module: &Module, func: FuncId, body: &mut Body, code: Vec<Op>) -> bool {
    let changed = body.code[..] != code;
    if changed {
        *body = Body { code: code.into_iter().collect(), ..Body::new(module.signature_of(func)) };
    }
    changed
}

fn zeros(types: &[ValType]) -> Option<Vec<Op>> {
    types.iter().map(|&ty| Some(Op::Const(Ty::of(ty)?, 0))).collect()
}

fn apply(module: &Module, body: &mut Body, facts: &[(usize, Fact)]) -> bool {
    let (mut edits, mut changed, mut ends_early) = (Edits::default(), false, false);
    for &(at, ref fact) in facts {
        let op = body.code[at];
        let operands = module.arity(body, op).0;
        match (fact, op) {
            (Fact::Unreachable, _) => {
                edits.insert_before(at, Op::Unreachable);
                ends_early = true;
            }
            (&Fact::Constant(constant), _) => narrow::replace(&mut edits, at, operands, [constant]),
            (&Fact::Condition(holds), _) => changed |= narrow::decide(&body.code, &mut edits, at, holds),
            (Fact::Targets(chosen), Op::BrTable(table)) => {
                changed |= narrow::keep_targets(&mut body.jump_tables[table], chosen)
            }
            (&Fact::Callee(callee), _) => {
                let call = if op.is_tail_call() { Op::ReturnCall(callee) } else { Op::Call(callee) };
                narrow::replace(&mut edits, at, 1, [call]);
            }
            (Fact::Unneeded, _) => narrow::replace(&mut edits, at, operands, any_results(module, op)),
            (Fact::Targets(_), _) => unreachable!("only a br_table has targets"),
        }
    }
    changed |= edits.apply(&mut body.code);
    if ends_early {
        prune(module, body);
    }
    changed
}

/// Something to take the place of results that nothing uses.
fn any_results(module: &Module, op: Op) -> Vec<Op> {
    let results = match op {
        Op::Load(Access { ty, .. }, _) | Op::Address(ty, ..) => &[ty.into()][..],
        Op::Call(callee) => module.signature_of(callee).results(),
        Op::CallIndirect(ty, _) => module.signature(ty).results(),
        _ => &[],
    };
    zeros(results).expect("a call that gives more than numbers is needed")
}
