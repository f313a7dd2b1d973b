//! The record of one run: the moments that could become the output's initial state, and where it stopped.

use crate::Frozen;
use crate::cause::Cause;
use crate::lower::sites::Site;
use crate::state::State;
use crate::value::Value;
use ir::{FuncId, GlobalId, Module};
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Run {
    pub moments: Vec<Moment>,
    pub halt: Option<Halt>,
    /// Each with the number of moments before it.
    pub frozen: Vec<(usize, Frozen)>,
    /// The moment whose state must be the initial one, so that code has to write any later state.
    pub pinned: Option<usize>,
    /// How many times a watched function was entered.
    pub watched_calls: usize,
}

pub(crate) struct Moment {
    /// The position of the entry that was running.
    pub entry: usize,
    /// The instructions that this entry had run.
    pub instructions: u64,
    pub state: State,
    /// The globals that the host can set and that this entry had written.
    pub overwritten: Vec<GlobalId>,
    pub has_open_files: bool,
    pub event: Event,
}

pub(crate) enum Event {
    /// Every function on the stack is at a site. Outermost first.
    Cut(Vec<Arc<Frame>>),
    /// An import is about to be called with these arguments.
    Replay(FuncId, Vec<Value>),
    /// The entry has returned these results.
    End(Vec<Value>),
}

pub(crate) struct Frame {
    pub func: FuncId,
    pub site: Arc<Site>,
    /// Those of the site's locals, then those of its stack.
    pub values: Vec<Value>,
    /// The [tags](crate::linked) that they have, in no order.
    pub tags: Vec<u64>,
}

pub(crate) struct Halt {
    pub entry: usize,
    pub cause: Cause,
    /// Outermost first.
    pub call_chain: Vec<FuncId>,
    /// The fuel that the run had used at its last cut, or when the entry began.
    pub last_cut: u64,
    /// How much more it used before it stopped.
    pub lost: u64,
}

impl Moment {
    /// The instructions of this entry that baking this moment saves.
    pub fn saved(&self, module: &Module) -> u64 {
        // wasmi charges for a function's straight-line code, instrumentation included, when it is entered.
        let not_yet_run = |frame: &Arc<Frame>| 32 + 2 * (module.bodies[frame.func].code.len() - frame.site.at) as u64;
        let prepaid = if let Event::Cut(frames) = &self.event { frames.iter().map(not_yet_run).sum() } else { 0 };
        self.instructions.saturating_sub(prepaid)
    }
}

impl Halt {
    /// For a stop that no place in the code is the cause of.
    pub fn before(entry: usize, cause: Cause) -> Halt {
        Halt { entry, cause, call_chain: Vec::new(), last_cut: 0, lost: 0 }
    }
}

impl Run {
    /// The moment at which the entry at this position returned.
    pub fn end_of(&self, entry: usize) -> Option<usize> {
        self.moments.iter().position(|moment| moment.entry == entry && matches!(moment.event, Event::End(_)))
    }
}
