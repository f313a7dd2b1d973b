//! Loads, stores, copies and fills, taken apart into words.

use super::atoms::*;
use super::graph::Site;
use super::memory::{Memory, Target, WORD};
use ir::{Access, BinOp, MemArg, Op};
use smallvec::SmallVec;

/// A longer copy or fill is taken to mix all that it moves.
const LONGEST_COPY: i32 = 256;

pub(super) type Targets = SmallVec<[Target; 2]>;

/// The bytes that one operand of an op names.
pub(super) struct Region {
    addresses: Atoms,
    /// If it is known and short.
    len: Option<i32>,
}

/// What an op does to memory.
#[derive(Default)]
pub(super) struct Regions {
    pub read: Option<Region>,
    pub written: Option<Region>,
    /// Whether an address is taken not to be null, although it has nothing else that it could be.
    pub lacks_address: bool,
}

impl Region {
    /// The offset and width of each word, and of the bytes that are left over.
    fn pieces(&self) -> impl Iterator<Item = (i32, i32)> + use<> {
        let len = self.len.unwrap_or(WORD);
        (0..len).step_by(WORD as usize).map(move |offset| (offset, WORD.min(len - offset)))
    }
}

impl Memory<'_> {
    /// With `is_absolute`, a null or unwritten address counts as one outside every object.
    pub fn regions(&mut self, op: Op, operands: &[Operand], is_absolute: bool) -> Regions {
        let mut lacks_address = false;
        let mut region = |operand: &Operand, at: Option<MemArg>, len: Option<i32>| {
            let mut addresses = self.addresses(operand.low, at);
            if is_absolute {
                addresses.push(Atom::Unknown);
            }
            lacks_address |= addresses.is_empty();
            if len.is_none() {
                for address in &mut addresses {
                    if let Atom::Place(_, span) = address {
                        *span = Span { high: i32::MAX, ..*span };
                    }
                }
            }
            Some(Region { addresses, len })
        };
        let len_of = |len: &Operand| match *len.low {
            [Atom::Number(len @ 1..=LONGEST_COPY)] => Some(len),
            _ => None,
        };
        let (read, written) = match (op, operands) {
            (Op::Load(access, at), [base]) => (region(base, Some(at), Some(access.bytes.into())), None),
            (Op::Store(access, at), [base, _]) => (None, region(base, Some(at), Some(access.bytes.into()))),
            (Op::MemoryCopy(..), [to, from, len]) => (region(from, None, len_of(len)), region(to, None, len_of(len))),
            (Op::MemoryFill(_), [to, _, len]) => (None, region(to, None, len_of(len))),
            _ => (None, None),
        };
        Regions { read, written, lacks_address }
    }

    fn addresses(&mut self, base: &[Atom], at: Option<MemArg>) -> Atoms {
        let offset = at.map_or(0, |at| at.offset as i32);
        if let Some(symbol) = at.and_then(|at| at.symbol) {
            let place = self.objects.place(symbol, offset);
            return self.objects.combine(BinOp::Add, &[place], base);
        }
        let moved = |&atom: &Atom| match atom {
            Atom::Number(0) | Atom::Garbage => None,
            Atom::Place(object, span) => Some(Atom::Place(object, span.plus(offset))),
            _ => Some(Atom::Unknown),
        };
        base.iter().filter_map(moved).collect()
    }

    /// What all the pieces of a region may reach, with the width of each.
    pub fn all_targets(&mut self, region: &Region) -> SmallVec<[(Target, i32); 2]> {
        let mut all = SmallVec::new();
        for (offset, width) in region.pieces() {
            all.extend(self.targets(region, offset, width).into_iter().map(|target| (target, width)));
        }
        all
    }

    fn targets(&mut self, region: &Region, offset: i32, width: i32) -> Targets {
        let moved = |&atom: &Atom| {
            if let Atom::Place(object, span) = atom { Atom::Place(object, span.plus(offset)) } else { atom }
        };
        region.addresses.iter().map(moved).filter_map(|address| self.target(address, width)).collect()
    }

    fn load_piece(&mut self, site: Site, region: &Region, offset: i32, width: i32) -> Atoms {
        let mut loaded = Atoms::new();
        for target in self.targets(region, offset, width) {
            self.load(site, target, width, &mut loaded);
        }
        loaded
    }

    fn store_piece(&mut self, site: Site, region: &Region, offset: i32, width: i32, stored: &[Atom]) {
        for target in self.targets(region, offset, width) {
            self.store(site, target, width, stored);
        }
    }

    /// Does what `op` does to the regions, and gives what it loads.
    pub fn access(&mut self, site: Site, op: Op, operands: &[Operand], regions: &Regions) -> Halves {
        match (op, &regions.read, &regions.written) {
            (Op::Load(access, _), Some(from), _) => return self.load_value(site, access, from),
            (Op::Store(..), _, Some(to)) => {
                for ((offset, width), half) in to.pieces().zip([operands[1].low, operands[1].high]) {
                    self.store_piece(site, to, offset, width, half);
                }
            }
            (Op::MemoryCopy(..), Some(from), Some(to)) => {
                for (offset, width) in from.pieces() {
                    let loaded = self.load_piece(site, from, offset, width);
                    self.store_piece(site, to, offset, width, &loaded);
                }
            }
            (Op::MemoryFill(_), _, Some(to)) => {
                let byte = operands[1].low;
                self.objects.expose_all(byte);
                let word = if byte == [Atom::Number(0)] { Atom::Number(0) } else { Atom::Unknown };
                to.pieces().for_each(|(offset, width)| self.store_piece(site, to, offset, width, &[word]));
            }
            _ => unreachable!("these are the regions of this op"),
        }
        Halves::default()
    }

    fn load_value(&mut self, site: Site, access: Access, from: &Region) -> Halves {
        let mut low = self.load_piece(site, from, 0, WORD.min(access.bytes.into()));
        if access.bytes == 8 {
            return Halves { low, high: self.load_piece(site, from, WORD, WORD) };
        }
        for atom in &mut low {
            match atom {
                Atom::Number(bits) => *bits = access.extend((*bits).into()) as i32,
                // The bytes above are not garbage.
                Atom::Garbage if access.bytes < 4 => *atom = Atom::Unknown,
                _ => {}
            }
        }
        if access.ty.bits() == 32 {
            return Halves::narrow(low);
        }
        Halves { low, high: only(if access.signed { Atom::Unknown } else { Atom::Number(0) }) }
    }
}
