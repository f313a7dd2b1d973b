//! Forces lazy statics at build time, where nobody can tell when they ran.
//!
//! 1. `survey` asks the code whether a static can be used before one of its sites has forced it.
//! 2. `probe` makes each site a function, and `forcing` runs those to show that they all do the same.
//! 3. `independence` checks all that the runs touched against the rest of the program. `session` drives both.
//! 4. `choose` picks the statics that pay.
//!
//! Only the initial state changes. Every site stays, and finds its static forced, until a later pass can show that the
//! guard is never written again.

mod choose;
mod forcing;
mod independence;
mod probe;
mod reason;
mod session;
mod survey;

use crate::options::Options;
use crate::report::{LazyStatic, Report};
use crate::run::instance::{DEFAULT_FUEL, SIZE_FUEL};
use crate::state::State;
use crate::state::provenance::followed;
use crate::trial::Trial;
use analysis::lazy::{Mentions, candidates, loaded};
use choose::Choice;
use forcing::Forcer;
use independence::{Holding, Judge};
use ir::link::Link;
use ir::*;
use probe::Bench;
use reason::Reason;
use session::{Outcome, Session};
use std::collections::BTreeMap;
use survey::{Static, idle_registrar, unspecified_state};
use toolchains::allocator::Allocator;

/// What the steps share.
struct Context<'a, 'm> {
    module: &'a Module,
    options: &'a Options,
    statics: &'a [Static<'m>],
    bench: &'a Bench,
    allocator: Option<&'a Allocator>,
    unspecified: &'a [SymbolId],
}

/// The statics that one session has forced.
struct Forced {
    outcomes: Vec<Outcome>,
    holdings: Vec<Holding>,
    /// With all the holdings in its initial state, if there are any.
    module: Option<Module>,
}

pub(crate) fn bake(module: &mut Module, options: &Options, report: &mut Report) {
    if let Some(baked) = baked(module, options, report) {
        *module = baked;
    }
}

fn baked(module: &Module, options: &Options, report: &mut Report) -> Option<Module> {
    let (link, image) = (followed(module)?, Image::of(module, Link::MEMORY)?);
    let (mentions, allocator) = (&Mentions::of(module)?, Allocator::of(module));
    let unspecified = &unspecified_state(link, allocator.as_ref());
    let candidates = candidates(mentions, &image).into_iter().filter(|it| !unspecified.contains(&it.guard));
    let mut statics: Vec<_> = candidates.filter_map(|it| Static::survey(module, mentions, it, options)).collect();

    let (mut forced, mut choice) = (Forced::nothing(&statics), Choice::default());
    if statics.iter().any(|it| it.obstacle.is_none()) {
        let mut bench = Bench::new(module, link);
        statics.iter_mut().for_each(|it| it.prepare(mentions, &mut bench));
        bench.clear_frames();
        if let Some(registrar) = idle_registrar(module, link, mentions) {
            bench.module.bodies[registrar].code = Code::from_iter([Op::i32(0)]);
        }
        let context =
            Context { module, options, statics: &statics, bench: &bench, allocator: allocator.as_ref(), unspecified };
        (forced, choice) = context.force_what_pays();
    }

    report.lazy_statics = describe(module, options, &statics, &forced, &choice);
    let mut baked = forced.module?;
    report.estimated_growth += choice.growth;
    report.may_grow |= options.start_up_first;
    fold_private_guards(&mut baked, &statics, &forced.outcomes);
    Some(baked)
}

impl Forced {
    fn nothing(statics: &[Static]) -> Forced {
        let outcome = |it: &Static| it.obstacle.clone().map_or(Outcome::Untried, |reason| Outcome::Left(reason, false));
        Forced { outcomes: statics.iter().map(outcome).collect(), holdings: Vec::new(), module: None }
    }
}

impl Context<'_, '_> {
    fn force_what_pays(&self) -> (Forced, Choice) {
        let mut nothing = Forced::nothing(self.statics);
        let probes = self.statics.iter().filter(|it| it.obstacle.is_none()).flat_map(|it| &it.probes);
        let funcs: Vec<_> = probes.flat_map(|probe| [probe.func, probe.deeper]).chain([self.bench.reset]).collect();
        let outcome = Trial::with(&self.bench.module, &funcs, self.options, |trial| {
            let initial = trial.state();
            let mut all = self.force(trial, &initial, nothing.outcomes.clone());
            let Some(baked) = &mut all.module else { return (all, Choice::default()) };
            let choice = choose::choose(self.module, baked, self.statics, &all.holdings, self.options);
            if choice.chosen.len() == all.holdings.len() {
                return (all, choice);
            }
            // Another set gives other addresses, so the proof starts over.
            for (outcome, this) in all.outcomes.iter_mut().zip(self.statics) {
                *outcome = match outcome {
                    Outcome::Forced if choice.chosen.contains_key(&this.guard()) => Outcome::Untried,
                    Outcome::Forced if choice.resettable.contains(&this.guard()) => {
                        Outcome::Left(Reason::MayBeReset, true)
                    }
                    Outcome::Forced => Outcome::Left(Reason::DoesNotPay, true),
                    _ => continue,
                };
            }
            (self.force(trial, &initial, all.outcomes), choice)
        });
        outcome.unwrap_or_else(|cause| {
            let untried = nothing.outcomes.iter_mut().filter(|outcome| matches!(outcome, Outcome::Untried));
            untried.for_each(|outcome| *outcome = Outcome::Left(Reason::Stopped(cause.clone(), Vec::new()), false));
            (nothing, Choice::default())
        })
    }

    fn force(&self, trial: &mut Trial, initial: &State, outcomes: Vec<Outcome>) -> Forced {
        trial.restore(initial);
        let fuel = self.options.fuel.unwrap_or(if self.options.start_up_first { DEFAULT_FUEL } else { SIZE_FUEL });
        let judge = Judge::new(self.module, self.bench, self.allocator, self.unspecified, initial);
        let forcer = Forcer { trial, bench: self.bench, fuel };
        let mut session = Session { statics: self.statics, forcer, judge, outcomes };
        session.force_all();

        let Session { judge: Judge { holdings, .. }, outcomes, .. } = session;
        let module = (!holdings.is_empty()).then(|| {
            let mut baked = self.module.clone();
            trial.bake(&trial.state(), &mut baked);
            baked
        });
        Forced { outcomes, holdings, module }
    }
}

fn describe(
    module: &Module,
    options: &Options,
    statics: &[Static],
    forced: &Forced,
    choice: &Choice,
) -> Vec<LazyStatic> {
    let has_namesake = |this: &Static| {
        let is_surer =
            |other: &Static| !matches!(other.obstacle, Some(Reason::Unforced(_))) || other.guard() < this.guard();
        statics.iter().any(|other| other.name == this.name && is_surer(other))
    };
    let mut reports = Vec::new();
    for (this, outcome) in statics.iter().zip(&forced.outcomes) {
        // A static that only another one uses may have been baked as a part of that.
        let holding = forced.holdings.iter().find(|holding| holding.objects.contains(&this.guard()));
        let own = holding.filter(|holding| holding.guard == this.guard());
        let stop = match outcome {
            Outcome::Left(Reason::NotLazy, _) => continue,
            Outcome::Left(_, is_lazy) if !is_lazy && !this.candidate.is_telling() => continue,
            // A field of a value may look like a guard.
            Outcome::Left(Reason::Unforced(_), _) if holding.is_some() || has_namesake(this) => continue,
            Outcome::Left(reason, _) if holding.is_none() => Some(reason.explain(module, options)),
            _ => None,
        };
        reports.push(LazyStatic {
            name: this.name.clone(),
            baked: stop.is_none(),
            instructions: own.map_or(0, |holding| holding.touched.instructions),
            estimated_growth: own.and_then(|holding| *choice.chosen.get(&holding.guard)?),
            stop,
        });
    }
    reports.sort_by(|a, b| (!a.baked, &a.name).cmp(&(!b.baked, &b.name)));
    reports
}

/// The address of a value gets everywhere, and its guard lies beside it. So later passes can seldom show that such a
/// guard stays as it is, even where nothing ever resets it.
fn fold_private_guards(module: &mut Module, statics: &[Static], outcomes: &[Outcome]) {
    let Some(image) = Image::of(module, Link::MEMORY) else { return };
    let mut edits = BTreeMap::<_, Edits>::new();
    for (this, outcome) in statics.iter().zip(outcomes) {
        if !matches!(outcome, Outcome::Forced) || !this.is_never_reset {
            continue;
        }
        for site in this.candidate.sites.iter().filter(|site| site.may_be_first) {
            let Some(test) = &site.test else { continue };
            let Op::Load(access, _) = module.bodies[site.func].code[test.load] else { continue };
            let edits = edits.entry(site.func).or_default();
            edits.replace(test.load, Op::Drop);
            edits.insert_after(test.load, Op::Const(access.ty, loaded(&image, access, test.bytes.start)));
        }
    }
    for (func, edits) in edits {
        edits.apply(&mut module.bodies[func].code);
    }
}
