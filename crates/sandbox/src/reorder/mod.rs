//! Where an import blocks a constructor, moves the start-up work that is independent of it ahead of it, to be baked.
//!
//! 1. `seams` finds where a constructor can be divided, and `steps` makes a function of each part.
//! 2. Each step is tried in the sandbox. Those that stop are *late*: they stay for run time, in their order.
//! 3. A step that ran is late too if it touched what an earlier late one may use, which `late_uses` bounds.
//!
//! It is assumed that nothing depends on the order in which blocks are allocated, nor on when memory runs out.

mod late_uses;
mod seams;
mod steps;

use crate::bake::plan::Plan;
use crate::bake::scrub::{find_heap, frames_of_call};
use crate::cause::Cause;
use crate::error::Error;
use crate::options::Options;
use crate::run::recording::{Footprint, Halt};
use crate::state::State;
use crate::state::provenance::{followed, statics};
use crate::trial::Trial;
use ir::link::{Link, Ranges};
use ir::*;
use late_uses::{LateUses, calls_with_enough_memory};
use steps::Steps;
use toolchains::entries::{CONSTRUCTORS, named_func};

/// Each runs the steps again, without those that the last one found to be late.
const MAX_ROUNDS: usize = 4;
/// For all the steps of a round.
const FUEL: u64 = 200_000_000;

/// Gives a plan with the independent work first, if there is one that pays better. The module then has that order.
pub(crate) fn past_blocked_constructors<'a>(plan: Plan<'a>, module: &mut Module) -> Result<Plan<'a>, Error> {
    let Some((caller, blocked)) = blocked_constructor(&plan, module) else { return Ok(plan) };
    let entries: Vec<_> = plan.entries[..=blocked.entry].iter().map(|entry| entry.func).collect();
    let Some(steps) = Steps::of(module, caller, &blocked.call_chain) else { return Ok(plan) };
    let Some(is_late) = find_late_steps(module, &steps, &entries, plan.options) else { return Ok(plan) };
    if is_late.is_sorted() {
        return Ok(plan);
    }
    let mut reordered = module.clone();
    let first_late = steps.install(&mut reordered, &is_late);
    let other = Plan::new(&reordered, plan.entries, plan.options)?;
    // The moved steps are known to be independent only if they run as they did in the trial.
    let has_moved_all =
        blocked_constructor(&other, &reordered).is_some_and(|(_, halt)| halt.call_chain.contains(&first_late));
    let is_better = plan.options.start_up_first || other.choice.growth < plan.choice.growth;
    if has_moved_all && other.choice.moment.is_some() && is_better {
        *module = reordered;
        return Ok(other);
    }
    Ok(plan)
}

/// The linker's caller of the constructors, and the stop inside it.
fn blocked_constructor<'p>(plan: &'p Plan, module: &Module) -> Option<(FuncId, &'p Halt)> {
    let link = followed(module).filter(|_| !module.memories[Link::MEMORY].ty.shared)?;
    let halt = plan.recording.halt.as_ref().filter(|halt| matches!(halt.cause, Cause::Import(_)))?;
    // A trial answers no import, so it could not repeat such a run.
    let has_used_imports =
        plan.options.allow_wasi || plan.recording.pinned.is_some() || !plan.recording.frozen.is_empty();
    let is_first_export = plan.entries[..halt.entry].iter().all(|entry| entry.is_start_function());
    if has_used_imports || !is_first_export || plan.nesting.is_some() {
        return None;
    }
    let caller =
        named_func(module, CONSTRUCTORS).or_else(|| unnamed_caller(module, link, *halt.call_chain.first()?))?;
    // A second call would find another state.
    let calls = module.bodies.iter().flat_map(|body| body.code.iter()).filter(|op| op.callee() == Some(caller)).count();
    let is_called_once = calls == usize::from(plan.entries[halt.entry].func != caller);
    (is_called_once && halt.call_chain.contains(&caller)).then_some((caller, halt))
}

/// It has no symbol if no object file names it. Then the linker's wrapper of an export calls it first.
fn unnamed_caller(module: &Module, link: &Link, entry: FuncId) -> Option<FuncId> {
    let is_linkers = |func: FuncId| link.functions.iter().all(|&(_, named)| named != func);
    module.bodies[entry].code.first()?.callee().filter(|&first| is_linkers(entry) && is_linkers(first))
}

/// Marks the steps that have to stay for run time. `entries` lead to the first step.
fn find_late_steps(module: &Module, steps: &Steps, entries: &[FuncId], options: &Options) -> Option<Vec<bool>> {
    let mut divided = module.clone();
    let funcs = steps.add_each(&mut divided);
    divided.bodies[steps.caller].code = [Op::Unreachable].into_iter().collect();
    let rounds = |trial: &mut Trial| {
        let (&last, earlier) = entries.split_last()?;
        let has_started = earlier.iter().all(|&entry| trial.call(entry, FUEL).stop.is_none());
        if !has_started || !trial.call_until_trap_in(last, steps.caller, FUEL) {
            return None;
        }
        let (first_state, mut is_late) = (trial.state(), vec![false; funcs.len()]);
        for _ in 0..MAX_ROUNDS {
            trial.restore(&first_state);
            let runs = run_steps(trial, &funcs, &mut is_late);
            if !hold_back(trial, &divided, &funcs, &runs, &mut is_late)? {
                return Some(is_late);
            }
        }
        None
    };
    Trial::with(&divided, &[entries, &funcs].concat(), options, rounds).ok()?
}

/// A step that ran to its end.
struct Run {
    footprint: Footprint,
    before: State,
    after: State,
}

impl Run {
    /// Whether it gave back a part of a block that was there before it.
    fn has_freed(&self, module: &Module) -> bool {
        let blocks =
            |state: &State| Ranges::from_iter(find_heap(module, state).into_iter().flat_map(|heap| heap.blocks));
        let statics_end = module.link.as_ref().map_or(0, |link| statics(link).end);
        if !self.footprint.written.overlaps(&(statics_end..u64::MAX)) {
            return false;
        }
        let kept = blocks(&self.after);
        !blocks(&self.before).iter().all(|block| kept.covers(&block))
    }
}

/// Runs the steps that are not late, and makes late those that stop.
fn run_steps(trial: &mut Trial, funcs: &[FuncId], is_late: &mut [bool]) -> Vec<Option<Run>> {
    let (mut runs, mut fuel) = (Vec::new(), FUEL);
    for (&func, is_late) in funcs.iter().zip(is_late) {
        let before = trial.state();
        let footprint = (!*is_late).then(|| trial.call(func, fuel));
        fuel -= footprint.as_ref().map_or(0, |footprint| footprint.instructions.min(fuel));
        let footprint = footprint.filter(|footprint| footprint.stop.is_none());
        *is_late = footprint.is_none();
        runs.push(footprint.map(|footprint| Run { footprint, before, after: trial.state() }));
    }
    runs
}

/// Makes late each step that cannot move ahead of the late ones before it. Returns whether there was any.
///
/// Pointers are followed as they are after all the runs. A step that changed one that matters has written to an
/// object that a late step reaches, and so is late itself.
fn hold_back(
    trial: &Trial,
    module: &Module,
    funcs: &[FuncId],
    runs: &[Option<Run>],
    is_late: &mut [bool],
) -> Option<bool> {
    let (state, mut baked) = (trial.state(), module.clone());
    trial.bake(&state, &mut baked);
    let (heap, calls) = (find_heap(module, &state), calls_with_enough_memory(&baked));
    let mut uses = LateUses::new(&baked, &calls, module.link.as_ref()?, heap.as_ref())?;
    let (mut follows_late, mut has_held_back) = (false, false);
    for (position, run) in runs.iter().enumerate() {
        if let Some(run @ Run { footprint, before, .. }) = run.as_ref().filter(|_| follows_late) {
            let stack = frames_of_call(module, before, footprint.deepest).unwrap_or(0..0);
            let (mut read, mut written) = (footprint.read.clone(), footprint.written.clone());
            read.remove(stack.clone());
            written.remove(stack);
            is_late[position] = uses.conflict_with(&read, &written, &footprint.entered) || run.has_freed(module);
            has_held_back |= is_late[position];
        }
        if is_late[position] {
            // Late steps leave the state as it is, so the next run began in it.
            let next_run = runs[position..].iter().flatten().next();
            uses.add(funcs[position], next_run.map_or(&state, |run| &run.before));
            follows_late = true;
        }
    }
    Some(has_held_back)
}
