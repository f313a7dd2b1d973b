//! Where an import blocks a constructor, tries the phases again with the independent constructors ahead of it.

mod constructors;

use crate::bake::plan::Plan;
use crate::cause::Cause;
use crate::error::Error;
use constructors::{Constructors, Verdict};
use ir::{FuncId, Module};

/// Each costs another run.
const MAX_REORDERINGS: usize = 4;

impl Plan<'_> {
    /// The stack at which an import stopped the first entry.
    fn blocked_chain(&self) -> Option<&[FuncId]> {
        let halt =
            self.recording.halt.as_ref().filter(|halt| halt.entry == 0 && matches!(halt.cause, Cause::Import(_)))?;
        // A run with WASI cannot be repeated, and a replayed call must keep its place.
        (!self.options.allow_wasi && self.recording.pinned.is_none() && self.nesting.is_none())
            .then_some(&halt.call_chain)
    }

    /// Tries again with the independent constructors first. If that pays better, the module keeps the new order.
    pub fn or_past_blocked_constructors(self, module: &mut Module) -> Result<Self, Error> {
        let Some(chain) = self.blocked_chain() else { return Ok(self) };
        let Some(mut constructors) = Constructors::on(module, chain) else { return Ok(self) };
        let mut verdict = constructors.judge(module, chain, &self.recording.has_run);
        for _ in 0..MAX_REORDERINGS {
            let (Verdict::TryAgain, Some((caller, body))) = (verdict, constructors.reordered(module)) else { break };
            let original = std::mem::replace(&mut module.bodies[caller], body);
            let plan = Plan::new(module, self.entries, self.options);
            let reordered = std::mem::replace(&mut module.bodies[caller], original);
            let plan = plan?;
            let Some(halt) = plan.recording.halt.as_ref().filter(|_| plan.recording.pinned.is_none()) else { break };
            verdict = constructors.judge(module, &halt.call_chain, &plan.recording.has_run);
            let is_better = self.options.start_up_first || plan.choice.growth < self.choice.growth;
            if matches!(verdict, Verdict::Sound) && plan.choice.moment.is_some() && is_better {
                module.bodies[caller] = reordered;
                return Ok(plan);
            }
        }
        Ok(self)
    }
}
