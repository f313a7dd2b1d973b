//! One run of the start-up code, with the moment of it that pays best.

use crate::bake::{Choice, Timeline};
use crate::cause::Cause;
use crate::entries::Entry;
use crate::explore::{Explorer, Nesting};
use crate::imports::Imports;
use crate::linked::constructors::{Constructors, Verdict};
use crate::run::{Halt, Run};
use crate::world::World;
use crate::{Error, Options, machine, wasi};
use ir::{FuncId, Module};

/// Each costs another run.
const MAX_REORDERINGS: usize = 4;

pub(crate) struct Attempt<'a> {
    entries: &'a [Entry],
    options: &'a Options,
    world: World,
    run: Run,
    nesting: Option<Nesting>,
    pub choice: Choice,
}

impl<'a> Attempt<'a> {
    pub fn new(module: &Module, entries: &'a [Entry], options: &'a Options) -> Result<Self, Error> {
        let engine = &machine::engine(options);
        let (imports, grants) = (&Imports::new(module, options, engine)?, &wasi::Grants::new(options)?);
        let (world, (run, nesting)) = match World::new(module, entries, options) {
            Ok(world) => {
                let explored =
                    Explorer { module, options, world: &world, entries, imports, grants, engine }.explore()?;
                (world, explored)
            }
            Err(cause) => (World::default(), (Run { halt: Some(Halt::before(0, cause)), ..Run::default() }, None)),
        };
        let attempt = Attempt { entries, options, world, run, nesting, choice: Choice::default() };
        Ok(Attempt { choice: attempt.timeline().choose(module), ..attempt })
    }

    pub fn timeline(&self) -> Timeline<'_> {
        Timeline {
            world: &self.world,
            entries: self.entries,
            run: &self.run,
            nesting: self.nesting,
            options: self.options,
        }
    }

    /// The stack at which an import stopped the first entry.
    fn blocked_chain(&self) -> Option<&[FuncId]> {
        let halt = self.run.halt.as_ref().filter(|halt| halt.entry == 0 && matches!(halt.cause, Cause::Import(_)))?;
        // A run with WASI cannot be repeated, and a replayed call must keep its place.
        (!self.options.allow_wasi && self.run.pinned.is_none() && self.nesting.is_none()).then_some(&halt.call_chain)
    }

    /// Tries again with the independent constructors first. If that pays better, the module keeps the new order.
    pub fn or_past_blocked_constructors(self, module: &mut Module) -> Result<Self, Error> {
        let Some(chain) = self.blocked_chain() else { return Ok(self) };
        let Some(mut constructors) = Constructors::on(module, chain) else { return Ok(self) };
        let mut verdict = constructors.judge(module, chain, &self.run.has_run);
        for _ in 0..MAX_REORDERINGS {
            let (Verdict::TryAgain, Some((caller, body))) = (verdict, constructors.reordered(module)) else { break };
            let original = std::mem::replace(&mut module.bodies[caller], body);
            let attempt = Attempt::new(module, self.entries, self.options);
            let reordered = std::mem::replace(&mut module.bodies[caller], original);
            let attempt = attempt?;
            let Some(halt) = attempt.run.halt.as_ref().filter(|_| attempt.run.pinned.is_none()) else { break };
            verdict = constructors.judge(module, &halt.call_chain, &attempt.run.has_run);
            let is_better = self.options.start_up_first || attempt.choice.growth < self.choice.growth;
            if matches!(verdict, Verdict::Sound) && attempt.choice.moment.is_some() && is_better {
                module.bodies[caller] = reordered;
                return Ok(attempt);
            }
        }
        Ok(self)
    }
}
