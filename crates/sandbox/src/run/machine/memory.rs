//! The memory instructions that the machine runs or checks.

use super::Machine;
use crate::cause::Cause;
use crate::lower::decode::{Atomic, Span};
use crate::run::instance::BYTES_PER_FUEL;
use crate::state::KNOWN;
use ir::*;
use std::ops::Range;

impl Machine<'_> {
    pub(super) fn memory_op(&mut self, op: Op) -> Result<(), Cause> {
        match op {
            Op::MemorySize(memory) => self.give(self.state.memories[memory].size),
            Op::MemoryGrow(memory) => self.grow(memory)?,

            Op::MemoryFill(memory) => {
                let [to, _, length] = self.operands();
                self.writing(memory, to, length)?;
            }
            Op::MemoryCopy(destination, source) => {
                let [to, from, length] = self.operands();
                self.reading(source, from, length)?;
                self.writing(destination, to, length)?;
            }
            Op::MemoryInit(data, memory) => {
                let [to, from, length] = self.operands();
                let segment = &self.module.datas[data];
                let is_dropped = segment.active.is_some() || self.state.dropped.contains(&Item::Data(data));
                let bytes = if is_dropped { &[] } else { &segment.bytes[..] };
                let from = within(bytes.len(), from, length).ok_or(Cause::Trap("a read past a segment".into()))?;
                let to = self.writing(memory, to, length)?;
                self.instance.memory_mut(memory)[to].copy_from_slice(&bytes[from]);
            }
            _ => {
                let span = self.lowering.span(op).expect("the copy runs any other op by itself");
                let address = self.operand().u64().saturating_add(span.offset);
                self.reading(span.memory, address, span.bytes.into())?;
            }
        }
        Ok(())
    }

    fn grow(&mut self, id: MemoryId) -> Result<(), Cause> {
        let ([added], memory, old) = (self.operands(), &self.module.memories[id], self.state.memories[id].size);
        let addressable = (1u128 << memory.index_ty().bits()) / u128::from(memory.page_size());
        let new =
            old.checked_add(added).filter(|&new| u128::from(new) <= memory.ty.maximum.map_or(addressable, u128::from));
        let Some(new) = new else {
            self.give(u64::MAX);
            return Ok(());
        };
        if added > 0 {
            self.allocate(id, new)?;
            self.state.memories[id].size = new;
        }
        self.give(old);
        Ok(())
    }

    /// Gives the sandbox's memory, and its companions, at least this many pages.
    pub(super) fn allocate(&mut self, id: MemoryId, pages: u64) -> Result<(), Cause> {
        let (added, old_end) = (pages.saturating_sub(self.instance.pages(id)), self.instance.memory(id).len() as u64);
        let more = added.saturating_mul(self.module.memories[id].page_size());
        if more.saturating_add(self.allocated()) > self.options.memory_limit() {
            return Err(Cause::Memory);
        }
        for id in self.lowering.companions(id).chain([id]) {
            self.instance.memories[id].grow(&mut self.instance.store, added).map_err(|_| Cause::Memory)?;
        }
        if self.lowering.marks(id).hosts.is_some() {
            self.mark_outside(old_end);
        }
        Ok(())
    }

    fn allocated(&self) -> u64 {
        self.module.memories.ids().iter().map(|&id| self.instance.memory(id).len() as u64).sum()
    }

    /// With one thread, an atomic instruction is a plain one that checks its alignment.
    pub(super) fn atomic(&mut self, atomic: Atomic, Span { memory, offset, bytes }: Span) -> Result<(), Cause> {
        let (address, length) = (self.operand().u64().saturating_add(offset), u64::from(bytes));
        if address % length != 0 {
            return Err(Cause::Trap("an unaligned atomic access".into()));
        }
        let range = match atomic {
            Atomic::Notify => self.bounds(memory, address, length)?,
            Atomic::Store(_) => self.writing(memory, address, length)?,
            Atomic::Load => self.reading(memory, address, length)?,
            Atomic::Update(..) | Atomic::CompareExchange(_) => {
                self.reading(memory, address, length)?;
                self.writing(memory, address, length)?
            }
        };
        let mut word = [0; 8];
        word[..range.len()].copy_from_slice(&self.instance.memory(memory)[range.clone()]);
        let old = u64::from_le_bytes(word);
        let (new, answer) = match atomic {
            Atomic::Notify => {
                self.operand();
                (old, Some(0))
            }
            Atomic::Load => (old, Some(old)),
            Atomic::Store(_) => (self.operand().u64(), None),
            Atomic::Update(_, update) => (update(old, self.operand().u64()), Some(old)),
            Atomic::CompareExchange(_) => {
                let [expected, replacement] = self.operands();
                (if expected & u64::MAX >> (64 - 8 * length) == old { replacement } else { old }, Some(old))
            }
        };
        self.instance.memory_mut(memory)[range].copy_from_slice(&new.to_le_bytes()[..bytes.into()]);
        answer.into_iter().for_each(|answer| self.give(answer));
        Ok(())
    }

    fn bounds(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let range = within(self.instance.memory(memory).len(), start, length).ok_or_else(|| self.out_of_bounds())?;
        self.charge(length / u64::from(BYTES_PER_FUEL))?;
        Ok(range)
    }

    pub(super) fn reading(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let (range, marks) = (self.bounds(memory, start, length)?, self.lowering.marks(memory));
        if let Some(known) = marks.known
            && let Some(offset) = self.instance.memory(known)[range.clone()].iter().position(|&mark| mark != KNOWN)
        {
            return Err(Cause::UnwrittenByte(memory, start + offset as u64));
        }
        if marks.hosts.is_some() {
            self.check_host_bytes(range.clone())?;
        }
        if let Some(reads) = marks.reads {
            self.instance.memory_mut(reads)[range.clone()].fill(KNOWN);
        }
        Ok(range)
    }

    pub(super) fn writing(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let (range, marks) = (self.bounds(memory, start, length)?, self.lowering.marks(memory));
        for (marks, mark) in [(marks.known, KNOWN), (marks.hosts, 0), (marks.writes, KNOWN)] {
            if let Some(marks) = marks {
                self.instance.memory_mut(marks)[range.clone()].fill(mark);
            }
        }
        Ok(range)
    }

    /// The access may have been in bounds of the real memory.
    pub(super) fn out_of_bounds(&self) -> Cause {
        let is_short = |&id: &MemoryId| self.instance.pages(id) < self.state.memories[id].size;
        let imported = self.module.memories.iter().find(|(_, memory)| memory.import.is_some());
        match (self.module.memories.ids().iter().any(is_short), imported) {
            (true, _) if self.allocated() < self.options.memory_limit() => Cause::ShortOfMemory,
            (true, _) => Cause::Memory,
            (false, Some((id, _))) => Cause::ImportedSize(id),
            (false, None) => Cause::Trap("out of bounds memory access".into()),
        }
    }
}

pub(super) fn within(size: usize, start: u64, length: u64) -> Option<Range<usize>> {
    start.checked_add(length).filter(|&end| end <= size as u64).map(|end| start as usize..end as usize)
}
