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
            Op::Load(_, at) => return Err(self.unwritten(at.memory(), at.offset.into())),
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
            _ => unreachable!("the copy runs {op:?} by itself"),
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
            let allocated = self.instance.memories[id].size(&self.instance.store);
            let more = (new - allocated).saturating_mul(memory.page_size());
            if more.saturating_add(self.allocated()) > self.options.memory_limit() {
                return Err(Cause::Memory);
            }
            for id in self.lowering.extras.map(|extras| extras.tags).into_iter().chain([id]) {
                self.instance.memories[id]
                    .grow(&mut self.instance.store, new - allocated)
                    .map_err(|_| Cause::Memory)?;
            }
            self.state.memories[id].size = new;
        }
        self.give(old);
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
            _ => self.reading(memory, address, length)?,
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

    /// The stop for a load that found an unmarked byte in the shadow memory.
    pub(super) fn unwritten(&mut self, memory: MemoryId, offset: u64) -> Cause {
        Cause::HostByte(memory, self.operand().u64().saturating_add(offset))
    }

    fn bounds(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let range = within(self.instance.memory(memory).len(), start, length).ok_or_else(|| self.out_of_bounds())?;
        self.charge(length / u64::from(BYTES_PER_FUEL))?;
        Ok(range)
    }

    fn reading(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let range = self.bounds(memory, start, length)?;
        if self.lowering.knowledge.tracks(memory) {
            let marks = &self.instance.memory(self.lowering.layout.shadow)[range.clone()];
            if let Some(offset) = marks.iter().position(|&mark| mark != KNOWN) {
                return Err(Cause::HostByte(memory, start + offset as u64));
            }
        }
        Ok(range)
    }

    fn writing(&mut self, memory: MemoryId, start: u64, length: u64) -> Result<Range<usize>, Cause> {
        let range = self.bounds(memory, start, length)?;
        if self.lowering.knowledge.tracks(memory) {
            self.instance.memory_mut(self.lowering.layout.shadow)[range.clone()].fill(KNOWN);
        }
        Ok(range)
    }

    /// The access may have been in bounds of the real memory.
    pub(super) fn out_of_bounds(&self) -> Cause {
        let is_short =
            |&id: &MemoryId| self.instance.memories[id].size(&self.instance.store) < self.state.memories[id].size;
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
