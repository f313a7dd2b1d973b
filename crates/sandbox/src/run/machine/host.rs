//! The globals and bytes that the host can set when it has a turn.

use super::Machine;
use crate::cause::Cause;
use crate::lower::layout::WRITTEN;
use crate::prepare::entries::Entry;
use crate::state::value::Value;
use ir::link::Link;
use ir::{GlobalId, nonzero_runs};
use std::ops::Range;
use toolchains::allocator::Heap;

const HOSTS: u8 = 0xFF;

impl Machine<'_> {
    /// The host has a turn before each export, unless a snapshot takes them all at once. What the linker's start
    /// function sets on a shared memory is the first thread's own storage, which hosts leave alone.
    pub(super) fn forget_host_settable_globals(&mut self, entry: &Entry) {
        let (layout, knowledge) = (self.lowering.layout, self.lowering.knowledge);
        let follows_linker = knowledge.shared.is_some() && self.module.start.is_some() && self.turn.entry == 1;
        for flag in (0..knowledge.host_settable.len()).map(|position| layout.is_written(position)) {
            let is_written = self.instance.global(flag) == Value(WRITTEN as u128);
            if !(is_written && self.turn.is_snapshot) {
                self.instance.set_register(flag, (entry.is_start_function() || (is_written && follows_linker)).into());
            }
        }
    }

    pub(super) fn overwritten_globals(&self) -> Vec<GlobalId> {
        let is_written =
            |position| self.instance.global(self.lowering.layout.is_written(position)).0 == WRITTEN as u128;
        let globals = self.lowering.knowledge.host_settable.iter().enumerate();
        globals.filter(|&(position, _)| is_written(position)).map(|(_, &global)| global).collect()
    }

    /// Marks what the module has not laid out, from `start` on.
    pub(super) fn mark_outside(&mut self, start: u64) {
        for range in self.lowering.knowledge.host_bytes.outside.iter() {
            self.host_marks(range.start.max(start)..range.end).fill(HOSTS);
        }
    }

    pub(super) fn mark_variables(&mut self) {
        for (range, _) in self.lowering.knowledge.host_bytes.variables.iter() {
            self.host_marks(range.clone()).fill(HOSTS);
        }
    }

    /// The bytes of exported variables that the entry has written.
    pub(super) fn overwritten_bytes(&mut self) -> Vec<Range<usize>> {
        let mut overwritten = Vec::new();
        for (range, _) in self.lowering.knowledge.host_bytes.variables.iter() {
            let is_written: Vec<_> = self.host_marks(range.clone()).iter().map(|&mark| mark ^ HOSTS).collect();
            let start = range.start as usize;
            overwritten.extend(nonzero_runs(&is_written, 0).map(|run| start + run.start..start + run.end));
        }
        overwritten
    }

    /// As much of `range` as the sandbox has allocated.
    fn host_marks(&mut self, range: Range<u64>) -> &mut [u8] {
        let marks = self.instance.memory_mut(self.lowering.layout.hosts);
        let end = range.end.min(marks.len() as u64) as usize;
        marks.get_mut(range.start as usize..end).unwrap_or_default()
    }

    /// Stops a read of `range` if the host may have set one of its bytes.
    pub(super) fn check_host_bytes(&mut self, range: Range<usize>) -> Result<(), Cause> {
        let host_bytes = &self.lowering.knowledge.host_bytes;
        while !self.turn.precedes_host {
            let marks = &self.instance.memory(self.lowering.layout.hosts)[range.clone()];
            let Some(offset) = marks.iter().position(|&mark| mark != 0) else { break };
            let address = (range.start + offset) as u64;
            if let Some(&export) = host_bytes.variables.get(&address) {
                return Err(Cause::HostVariable(self.module.exports[export].name.clone()));
            }
            // Copying a block reads its padding. What the module's allocator has taken is the module's.
            let word = u64::from(self.module.memories[Link::MEMORY].index_ty().bits() / 8);
            let heap = Heap::find(self.instance.memory(Link::MEMORY), word, 0..host_bytes.layout_end);
            let mut segments = heap.into_iter().flat_map(|heap| heap.segments);
            let segment = segments.find(|segment| segment.contains(&address)).ok_or(Cause::HostAddress(address))?;
            self.host_marks(segment).fill(0);
        }
        Ok(())
    }
}
