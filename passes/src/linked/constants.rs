//! The bytes of memory that keep their initial values.

use ir::link::{Link, complement};
use ir::{Access, Image, MemArg, Op, Ty};
use std::ops::Range;

pub(crate) struct Constants<'a> {
    link: &'a Link,
    image: Image,
    /// In order, and apart.
    ranges: Vec<Range<u64>>,
}

impl<'a> Constants<'a> {
    /// Takes every object to be constant.
    pub fn all(link: &'a Link, image: Image) -> Self {
        Constants { link, image, ranges: complement(link.gaps()) }
    }

    pub fn read_only(link: &'a Link, image: Image) -> Self {
        let objects = link.objects().filter(|(_, object)| object.is_read_only);
        Constants { link, image, ranges: complement(complement(objects.map(|(_, it)| it.extent.clone()).collect())) }
    }

    pub fn exclude(&mut self, mut written: Vec<Range<u64>>) {
        written.extend(complement(std::mem::take(&mut self.ranges)));
        self.ranges = complement(written);
    }

    pub fn holds(&self, bytes: &Range<u64>) -> bool {
        let index = self.ranges.partition_point(|range| range.end < bytes.end);
        self.ranges.get(index).is_some_and(|range| range.start <= bytes.start)
    }

    /// The bits that a load of these bytes gives, if they are constant.
    pub fn bits(&self, access: Access, bytes: &Range<u64>) -> Option<i64> {
        let mut buffer = [0; 8];
        if !self.holds(bytes) || !self.image.read(bytes.start, &mut buffer[..access.bytes.into()]) {
            return None;
        }
        Some(access.extend(i64::from_le_bytes(buffer)))
    }

    pub fn byte(&self, address: u64) -> Option<u8> {
        self.bits(Access { ty: Ty::I32, bytes: 1, signed: false }, &(address..address.checked_add(1)?))
            .map(|bits| bits as u8)
    }

    /// The bytes that a load reads, if that is from the linker's memory.
    pub fn bytes(&self, base: i64, access: Access, at: MemArg) -> Option<Range<u64>> {
        let start = u64::try_from(base).ok()?.checked_add(at.offset.into()).filter(|_| at.memory() == Link::MEMORY)?;
        Some(start..start + u64::from(access.bytes))
    }

    /// The op that pushes what a load gives. A pointer keeps its symbol, so a part of one has none.
    pub fn load(&self, base: i64, access: Access, at: MemArg) -> Option<Op> {
        let bytes = &self.bytes(base, access, at)?;
        let bits = self.bits(access, bytes)?;
        let mut pointers = self.link.pointers_over(bytes);
        match (pointers.next(), pointers.next()) {
            (None, _) => Some(Op::Const(access.ty, bits)),
            (Some(pointer), None)
                if access.ty.is_int() && (pointer.extent() == *bytes || pointer.target == Link::heap()) =>
            {
                Some(Op::Address(access.ty, bits, pointer.target))
            }
            _ => None,
        }
    }
}

/// The base, shape and offset of the load that ends `ops`, if the op before it gives its address.
#[inline]
pub(crate) fn fixed_load(ops: &[Op; 2]) -> Option<(i64, Access, MemArg)> {
    let [Op::Const(_, base) | Op::Address(_, base, _), Op::Load(access, at)] = *ops else { return None };
    Some((base, access, at))
}
