//! The bytes of memory that keep their initial values.

use ir::link::{Link, Ranges, copied_segments};
use ir::{Access, DataId, Image, MemArg, Module, Op, Run, Ty};
use std::ops::Range;

pub struct ReadOnly<'a> {
    link: &'a Link,
    image: Image,
    ranges: Ranges,
}

impl<'a> ReadOnly<'a> {
    /// There is none without link facts.
    pub fn of(module: &'a Module) -> Option<ReadOnly<'a>> {
        let (link, image) = linked_image(module)?;
        let objects = link.objects().filter(|(_, object)| object.is_read_only);
        Some(ReadOnly { link, image, ranges: objects.map(|(_, object)| object.extent.clone()).collect() })
    }

    /// The op that pushes what a load gives. A pointer keeps its symbol, so a part of one has no such op.
    pub fn load(&self, base: i64, access: Access, at: MemArg) -> Option<Op> {
        let start = u64::try_from(base).ok()?.checked_add(at.offset.into()).filter(|_| at.memory() == Link::MEMORY)?;
        let bytes = start..start + u64::from(access.bytes);
        let bits = access.extend(self.bits(&bytes)?);
        let mut pointers = self.link.pointers_over(&bytes);
        match (pointers.next(), pointers.next()) {
            (None, _) => Some(Op::Const(access.ty, bits)),
            (Some(pointer), None) if access.ty.is_int() && pointer.extent() == bytes => {
                Some(Op::Address(access.ty, bits, pointer.target))
            }
            _ => None,
        }
    }

    /// Whether `op` pushes the address of a read-only object.
    pub fn holds(&self, op: Op) -> bool {
        matches!(op, Op::Address(_, _, symbol) if self.link.symbols[symbol].object().is_some_and(|it| it.is_read_only))
    }

    fn bits(&self, bytes: &Range<u64>) -> Option<i64> {
        let mut buffer = [0; 8];
        let wanted = &mut buffer[..(bytes.end - bytes.start) as usize];
        (self.ranges.covers(bytes) && self.image.read(bytes.start, wanted)).then_some(i64::from_le_bytes(buffer))
    }
}

/// Whether a constant takes no more room than a load.
pub fn is_short(constant: Op) -> bool {
    !matches!(constant, Op::Const(Ty::I64, bits) if bits.unsigned_abs() >= 1 << 41)
}

/// The link facts and the memory that they describe, with what the start function copies there.
pub fn linked_image(module: &Module) -> Option<(&Link, Image)> {
    let link = module.link.as_ref().filter(|_| module.memories.get(Link::MEMORY).is_some())?;
    let mut image = Image::of(module, Link::MEMORY)?;
    if image.runs.is_empty() {
        let run = |(data, address): (DataId, u64)| Run { address, bytes: module.datas[data].bytes.clone() };
        image.runs = copied_segments(module).into_iter().map(run).collect();
        image.runs.sort_by_key(|run| run.address);
        image.runs.is_sorted_by(|a, b| a.extent().end <= b.address).then_some(())?;
    }
    Some((link, image))
}
