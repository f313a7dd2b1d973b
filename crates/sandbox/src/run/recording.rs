//! The record of one run: the moments that could become the output's initial state, and where it stopped.

use crate::cause::Cause;
use crate::lower::sites::Site;
use crate::report::Frozen;
use crate::state::State;
use crate::state::value::Value;
use ir::link::Ranges;
use ir::{FuncId, GlobalId, Module};
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Recording {
    pub moments: Vec<Moment>,
    pub halt: Option<Halt>,
    /// Each with the number of moments before it.
    pub frozen: Vec<(usize, Frozen)>,
    /// The moment whose state must be the initial one, so that code has to write any later state.
    pub pinned: Option<usize>,
    /// How many times a watched function was entered.
    pub watched_calls: usize,
}

/// Two entries, by position, of which the first may call the second.
#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    pub outer: usize,
    pub inner: usize,
}

pub(crate) struct Moment {
    /// The position of the entry that was running.
    pub entry: usize,
    /// The instructions that this entry had run.
    pub instructions: u64,
    pub state: State,
    /// The globals that the host can set and that this entry had written.
    pub overwritten: Vec<GlobalId>,
    /// Likewise the bytes of exported variables.
    pub overwritten_bytes: Vec<Range<usize>>,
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
    /// The [tags](crate::state::tags) that they have, in no order.
    pub tags: Vec<u64>,
}

pub(crate) struct Halt {
    pub entry: usize,
    pub cause: Cause,
    /// Outermost first.
    pub call_chain: Vec<FuncId>,
    /// The last function that a site called and that had no sites. A tail call may have taken it off the chain.
    pub untraced: Option<FuncId>,
    /// The instructions that the entry had run at its last cut.
    pub last_cut: u64,
    /// How many more it ran before it stopped.
    pub lost: u64,
}

/// What a stretch of a run touched. It takes link facts to know the last two of these.
pub(crate) struct Footprint {
    pub instructions: u64,
    /// The bytes of the first memory that were loaded, whether or not they had been stored first.
    pub read: Ranges,
    pub written: Ranges,
    /// The lowest value that the stack pointer was given, or `u64::MAX`.
    pub deepest: u64,
    pub entered: Vec<FuncId>,
    /// With the call chain, outermost first.
    pub stop: Option<(Cause, Vec<FuncId>)>,
}

impl Moment {
    /// The instructions of this entry that baking this moment saves.
    pub fn saved(&self, module: &Module) -> u64 {
        // wasmi charges for a stretch of code, instrumentation included, as it enters it.
        let not_yet_run =
            |frame: &Arc<Frame>| 64 + 2 * (module.bodies[frame.func].code.len() - frame.site.at).min(200) as u64;
        let prepaid = if let Event::Cut(frames) = &self.event { frames.iter().map(not_yet_run).sum() } else { 0 };
        self.instructions.saturating_sub(prepaid)
    }
}

impl Halt {
    /// For a stop that no place in the code is the cause of.
    pub fn before(entry: usize, cause: Cause) -> Halt {
        Halt { entry, cause, call_chain: Vec::new(), untraced: None, last_cut: 0, lost: 0 }
    }
}

impl Recording {
    /// The moment at which the entry at this position returned.
    pub fn end_of(&self, entry: usize) -> Option<usize> {
        self.moments.iter().position(|moment| moment.entry == entry && matches!(moment.event, Event::End(_)))
    }
}
