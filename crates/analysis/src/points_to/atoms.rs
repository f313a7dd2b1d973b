//! What a 32-bit value may be.

use ir::{Id, SymbolId};
use smallvec::SmallVec;

/// A symbol's object has the symbol's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ObjectId(pub u32);

impl From<SymbolId> for ObjectId {
    fn from(symbol: SymbolId) -> ObjectId {
        ObjectId(symbol.index() as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Atom {
    /// Any number, or any place in an exposed object.
    Unknown,
    /// Bytes of a frame that nothing has written: any number, but no address that is used.
    Garbage,
    Number(i32),
    Place(ObjectId, Span),
}

/// Offsets from the start of an object, or from the top of a frame. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub low: i32,
    pub high: i32,
}

impl Span {
    pub const ANY: Span = Span { low: i32::MIN, high: i32::MAX };
    /// Repeating a longer step may wrap around.
    const LONGEST_STEP: u32 = 1 << 24;

    pub fn at(offset: i32) -> Span {
        Span { low: offset, high: offset }
    }

    pub fn exact(self) -> Option<i32> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn plus(self, step: i32) -> Span {
        if let Some(offset) = self.exact() {
            return Span::at(offset.wrapping_add(step));
        }
        let moved = |end: i32| if end == i32::MIN || end == i32::MAX { Some(end) } else { end.checked_add(step) };
        match (moved(self.low), moved(self.high)) {
            (Some(low), Some(high)) if step.unsigned_abs() <= Span::LONGEST_STEP => Span { low, high },
            _ => Span::ANY,
        }
    }

    /// Also holds this many bytes after each offset.
    pub fn extended(self, bytes: i32) -> Span {
        Span { high: self.high.saturating_add(bytes), ..self }
    }

    pub fn contains(self, other: Span) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    pub fn hull(self, other: Span) -> Span {
        Span { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// An end that has to move goes all the way, so that loops settle at once.
    pub fn widened_to(self, other: Span) -> Span {
        let low = if other.low < self.low { i32::MIN } else { self.low };
        Span { low, high: if other.high > self.high { i32::MAX } else { self.high } }
    }
}

/// The alternatives, in no order. There are none for a value that is never computed.
pub(super) type Atoms = SmallVec<[Atom; 2]>;

pub(super) fn only(atom: Atom) -> Atoms {
    SmallVec::from_buf_and_len([atom; 2], 1)
}

pub(super) fn objects_in(atoms: &[Atom]) -> impl Iterator<Item = ObjectId> {
    atoms.iter().filter_map(|atom| if let Atom::Place(object, _) = *atom { Some(object) } else { None })
}

/// A 64-bit value is two halves, since compilers copy two pointers with one. Any other has no high half.
#[derive(Clone, Copy, Default)]
pub(super) struct Halves<T = Atoms> {
    pub low: T,
    pub high: T,
}

impl Halves {
    pub fn narrow(low: Atoms) -> Halves {
        Halves { low, high: Atoms::new() }
    }

    pub fn unknown() -> Halves {
        Operand::UNKNOWN.copied()
    }

    pub fn number(bits: i64) -> Halves {
        Halves { low: only(Atom::Number(bits as i32)), high: only(Atom::Number((bits >> 32) as i32)) }
    }

    pub fn borrowed(&self) -> Operand<'_> {
        Halves { low: &self.low, high: &self.high }
    }
}

/// A value that is looked at where it is kept.
pub(super) type Operand<'a> = Halves<&'a [Atom]>;

impl Operand<'_> {
    pub const UNKNOWN: Operand<'static> = Halves { low: &[Atom::Unknown], high: &[Atom::Unknown] };

    pub fn copied(self) -> Halves {
        Halves { low: Atoms::from_slice(self.low), high: Atoms::from_slice(self.high) }
    }

    /// The one number that both halves make.
    pub fn wide_number(self) -> Option<i64> {
        let ([Atom::Number(low)], [Atom::Number(high)]) = (self.low, self.high) else { return None };
        Some(i64::from(*high) << 32 | i64::from(*low as u32))
    }
}

/// A set of atoms that only grows, and only a few times.
#[derive(Clone, Default)]
pub(super) struct Set {
    pub atoms: Atoms,
    /// Once there are too many places, this object stands for them and for all later ones.
    pub bundle: Option<ObjectId>,
}

impl Set {
    /// Keeps up to `variety` numbers, and as many offsets in each object. Returns whether the set grew.
    pub fn insert(&mut self, atom: Atom, variety: usize) -> bool {
        if self.atoms.contains(&atom) {
            return false;
        }
        let is_number = |atom: &Atom| matches!(atom, Atom::Number(_) | Atom::Garbage);
        match atom {
            Atom::Place(object, span) => return self.insert_place(object, span, variety),
            Atom::Unknown => self.atoms.retain(|atom| !is_number(atom)),
            _ if self.is_unknown() => return false,
            _ if self.atoms.iter().filter(|atom| is_number(atom)).count() >= variety => {
                return self.insert(Atom::Unknown, variety);
            }
            _ => {}
        }
        self.atoms.push(atom);
        true
    }

    fn insert_place(&mut self, object: ObjectId, mut span: Span, variety: usize) -> bool {
        let span_in_object = |atom: &Atom| match *atom {
            Atom::Place(other, span) if other == object => Some(span),
            _ => None,
        };
        let known = || self.atoms.iter().filter_map(span_in_object);
        if known().any(|known| known.contains(span)) {
            return false;
        }
        let stays_apart = known().count() < variety && known().chain([span]).all(|span| span.exact().is_some());
        if let Some(hull) = known().reduce(Span::hull).filter(|_| !stays_apart) {
            span = hull.widened_to(span);
            self.atoms.retain(|atom| span_in_object(atom).is_none());
        }
        self.atoms.push(Atom::Place(object, span));
        true
    }

    pub fn is_unknown(&self) -> bool {
        self.atoms.contains(&Atom::Unknown)
    }
}
