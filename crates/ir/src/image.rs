//! The bytes that instantiation writes to one memory.

use crate::const_expr::ConstExpr;
use crate::ids::{Item, ItemMap, MemoryId};
use crate::kinds::Kinds;
use crate::link::Ranges;
use crate::module::{Data, Elem, Module};
use std::ops::Range;
use wasmparser::WasmFeatures as Features;

/// A memory's active segments, merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// In order, with a gap between each two.
    pub runs: Vec<Run>,
    /// Whether the gaps are known to hold zeros.
    pub is_blank_elsewhere: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Run {
    pub fn extent(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// The part of this run that is in `range`, which must lie within it.
    pub fn slice(&self, range: Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.address) as usize..(range.end - self.address) as usize]
    }
}

impl Image {
    /// There is none if a segment's place depends on the host, or if writing one may trap.
    pub fn of(module: &Module, memory: MemoryId) -> Option<Image> {
        let mut segments = Vec::new();
        for (_, data) in module.datas.iter() {
            let Some((target, _)) = data.active else { continue };
            let extent = module.data_extent(data)?;
            // Two imports may be one memory, in which the order of their segments shows.
            if target != memory && [target, memory].iter().all(|&id| module.memories[id].import.is_some()) {
                return None;
            }
            if target == memory && !extent.is_empty() {
                segments.push((extent, &data.bytes));
            }
        }
        let extents = Ranges::from_iter(segments.iter().map(|(extent, _)| extent.clone()));
        let blank =
            |extent: Range<u64>| Run { address: extent.start, bytes: vec![0; (extent.end - extent.start) as usize] };
        let mut runs: Vec<_> = extents.iter().map(blank).collect();
        for (extent, bytes) in segments {
            let index = runs.partition_point(|run| run.address <= extent.start) - 1;
            let start = (extent.start - runs[index].address) as usize;
            runs[index].bytes[start..start + bytes.len()].copy_from_slice(bytes);
        }
        Some(Image { runs, is_blank_elsewhere: module.memories[memory].import.is_none() })
    }

    /// The runs that have a byte in `range`.
    pub fn runs_in(&self, range: &Range<u64>) -> &[Run] {
        let first = self.runs.partition_point(|run| run.extent().end <= range.start);
        let count = self.runs[first..].partition_point(|run| run.address < range.end);
        &self.runs[first..first + count]
    }

    /// Fills `bytes` from `address` on. Returns whether all of them are known.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        let (wanted, mut found) = (address..address.saturating_add(bytes.len() as u64), 0);
        bytes.fill(0);
        for run in self.runs_in(&wanted) {
            let start = wanted.start.max(run.address);
            let part = run.slice(start..wanted.end.min(run.extent().end));
            bytes[(start - address) as usize..][..part.len()].copy_from_slice(part);
            found += part.len();
        }
        self.is_blank_elsewhere || found == bytes.len()
    }

    /// The four bytes at `address`, if they are known.
    pub fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 4];
        self.read(address, &mut bytes).then_some(u32::from_le_bytes(bytes).into())
    }

    /// Makes these runs the active segments of `memory`.
    pub fn install(self, module: &mut Module, memory: MemoryId) {
        // An active segment is dropped once it is written, so code that names one needs only an empty one.
        let mut is_named = ItemMap::<bool>::default();
        if module.features.0.intersects(Features::BULK_MEMORY | Features::GC) {
            let named = module.map_bodies(|_, body| {
                let mut named = Vec::new();
                for (_, op) in Kinds::OTHER.find(&body.code) {
                    module.for_each_op_use(body, op, &mut |item| named.push(item));
                }
                named
            });
            named.into_iter().flatten().for_each(|item| is_named[item] = true);
        }
        let is_replaced = |data: &Data| data.active.as_ref().is_some_and(|(target, _)| *target == memory);
        module.datas.retain(|id, data| is_named[Item::Data(id)] || !is_replaced(data));
        for (_, data) in module.datas.iter_mut().filter(|(_, data)| is_replaced(data)) {
            *data = Data { active: None, bytes: Vec::new() };
        }
        let ty = module.memories[memory].index_ty();
        for Run { address, bytes } in self.runs {
            module.datas.push(Data { active: Some((memory, ConstExpr::Const(ty, ty.wrap(address as i64)))), bytes });
        }
    }
}

impl Module {
    /// Where an active segment goes, if that is the same in every instance and in bounds.
    pub fn data_extent(&self, data: &Data) -> Option<Range<u64>> {
        let (memory, offset) = data.active.as_ref()?;
        fitting(offset, data.bytes.len(), self.memories[*memory].minimum_size())
    }

    /// The slots that an active segment fills, if they are the same in every instance and in bounds.
    pub fn elem_extent(&self, elem: &Elem) -> Option<Range<u64>> {
        let (table, offset) = elem.active.as_ref()?;
        fitting(offset, elem.items.len(), self.tables[*table].ty.initial)
    }
}

fn fitting(offset: &ConstExpr, len: usize, limit: u64) -> Option<Range<u64>> {
    let start = offset.offset()?;
    Some(start..start.checked_add(len as u64).filter(|&end| end <= limit)?)
}
