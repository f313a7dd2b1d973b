//! Calls functions one by one, takes their footprints, and goes back to earlier states.

use super::{Machine, Turn};
use crate::cause::Cause;
use crate::run::recording::Footprint;
use crate::state::State;
use crate::state::value::Value;
use ir::link::{Link, Ranges};
use ir::*;

impl Machine<'_> {
    /// The state after the last call that returned, or the one that was restored.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// After a call that stops, the state is what it was before.
    pub fn try_call(&mut self, func: FuncId, fuel: u64) -> Footprint {
        self.call_or_undo(func, None, fuel)
    }

    pub fn call_until_trap_in(&mut self, func: FuncId, callee: FuncId, fuel: u64) -> bool {
        let footprint = self.call_or_undo(func, Some(callee), fuel);
        footprint.stop.is_none() && footprint.entered.contains(&callee)
    }

    /// A trap in `last` counts as a return.
    fn call_or_undo(&mut self, func: FuncId, last: Option<FuncId>, fuel: u64) -> Footprint {
        let before = self.state.clone();
        loop {
            self.turn = Turn { is_snapshot: true, precedes_host: true, ..Turn::default() };
            self.fill_up(fuel);
            self.lowering.extras.into_iter().for_each(|extras| self.instance.set_global(extras.deepest(), Value(0)));
            let outcome = match self.call(func) {
                Err(Cause::Trap(_)) if last.is_some() && self.call_chain().last() == last.as_ref() => Ok(()),
                outcome => outcome.map(drop),
            };
            let mut footprint = self.take_footprint();
            // The sandbox's memory does not shrink when a state is restored.
            let size = self.size_in_bytes();
            let is_past_end = |bytes: &Ranges| bytes.overlaps(&(size..u64::MAX));
            let cause = match outcome {
                Ok(_) if is_past_end(&footprint.read) || is_past_end(&footprint.written) => self.out_of_bounds(),
                Ok(_) => {
                    self.update_state();
                    let depth_before = before.provenance.map_or(0, |provenance| provenance.depth);
                    self.state.provenance.iter_mut().for_each(|it| it.depth = it.depth.max(depth_before));
                    return footprint;
                }
                Err(cause) => cause,
            };
            let chain = self.call_chain();
            let can_retry = matches!(cause, Cause::ShortOfMemory) && self.allocate_more().is_ok();
            self.restore(&before);
            if !can_retry {
                footprint.stop = Some((cause, chain));
                return footprint;
            }
        }
    }

    fn size_in_bytes(&self) -> u64 {
        let memory = self.module.memories.get(Link::MEMORY);
        memory.map_or(0, |memory| self.state.memories[Link::MEMORY].size.saturating_mul(memory.page_size()))
    }

    fn allocate_more(&mut self) -> Result<(), Cause> {
        for &id in self.module.memories.ids() {
            self.allocate(id, (4 * self.instance.pages(id) + 1).min(self.state.memories[id].size))?;
        }
        Ok(())
    }

    /// `state` is one that this machine has been in.
    pub fn restore(&mut self, state: &State) {
        for &id in self.module.memories.ids() {
            state.memories[id].bytes.copy_to(self.instance.memory_mut(id));
            if let Some(known) = &state.memories[id].known {
                known.copy_to(self.instance.memory_mut(self.lowering.layout.known));
            }
        }
        for &id in self.module.globals.ids() {
            self.instance.set_global(id, state.globals[id]);
        }
        state.provenance.iter().for_each(|provenance| self.restore_provenance(provenance));
        let have_tables_changed = self.state.tables != state.tables;
        self.state = state.clone();
        if have_tables_changed {
            self.load_tables();
        }
    }

    /// What has been touched since the last footprint was taken.
    pub(super) fn take_footprint(&mut self) -> Footprint {
        let layout = self.lowering.layout;
        let entered = self.take_entered().into_iter().enumerate();
        Footprint {
            instructions: self.instructions(),
            read: self.take_marks(layout.reads),
            written: self.take_marks(layout.writes),
            deepest: self.lowering.extras.map_or(u64::MAX, |extras| !self.instance.global(extras.deepest()).u64()),
            entered: entered.filter(|&(_, is_entered)| is_entered).map(|(index, _)| FuncId::new(index)).collect(),
            stop: None,
        }
    }

    fn take_marks(&mut self, memory: MemoryId) -> Ranges {
        let marks = self.instance.memory_mut(memory);
        let runs: Vec<_> = nonzero_runs(marks, 0).collect();
        runs.iter().for_each(|run| marks[run.clone()].fill(0));
        runs.into_iter().map(|run| run.start as u64..run.end as u64).collect()
    }
}
