//! Works out what a call of each function may do and whether it returns, for the other passes to use.

use crate::function::prune::prune;
use crate::settings::Settings;
use analysis::calls::Calls;
use ir::{Body, Effects, Kinds, Label, Module, Op};

#[derive(Default)]
struct Summary {
    /// Without those of the functions that it calls by name.
    effects: Effects,
    may_return: bool,
}

pub(crate) fn run(module: &mut Module, _: &Settings) -> bool {
    let calls = Calls::of(module);
    let mut summaries = module.map_bodies(|_, body| summary(module, body));
    let (mut stopped, mut became_idle) = (vec![false; summaries.len()], vec![false; summaries.len()]);
    let mut changed = false;
    for (func, _) in calls.bottom_up(module) {
        let callees = &calls.callees[func];
        let mut body = std::mem::take(&mut module.bodies[func]);
        body.edit(|body| {
            let may_be_cut = callees.iter().any(|&callee| stopped[callee]);
            let is_cut = may_be_cut && prune(module, body);
            if is_cut {
                summaries[func].may_return = may_return(body);
                changed = true;
            }
            // A call that does nothing is news to the passes too.
            is_cut || callees.iter().any(|&callee| became_idle[callee])
        });
        module.bodies[func] = body;

        // A function in a cycle meets one that still has every effect, as befits a call that may never end.
        let effects = callees.iter().fold(summaries[func].effects, |all, &callee| all | module.funcs[callee].effects);
        let known = &mut module.funcs[func];
        stopped[func] = known.may_return && !summaries[func].may_return;
        became_idle[func] = effects.is_removable() && !known.effects.is_removable();
        known.effects &= effects;
        known.may_return &= summaries[func].may_return;
    }
    changed
}

fn summary(module: &Module, body: &Body) -> Summary {
    let seen_by_caller = |op: Op| match op {
        Op::Call(_) | Op::ReturnCall(_) => Effects::empty(),
        Op::Br(_) | Op::BrIf(_) | Op::BrTable(_) | Op::Return => Effects::empty(),
        Op::Loop(_) => Effects::DIVERTS,
        _ => module.effects(op),
    };
    let others = (Kinds::LOCAL | Kinds::CONSTANT | Kinds::END).complement().find(&body.code);
    let effects = others.fold(Effects::empty(), |all, (_, op)| all | seen_by_caller(op));
    Summary { effects, may_return: may_return(body) }
}

fn may_return(body: &Body) -> bool {
    let returns = |&op: &Op| {
        let mut returns = op == Op::Return || op.is_tail_call();
        body.for_each_target(op, |target| returns |= target == Label::FUNCTION);
        returns
    };
    !body.code.last().is_some_and(|last| last.is_terminator()) || body.code.iter().rev().any(returns)
}
