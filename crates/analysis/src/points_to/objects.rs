//! The objects, and which of them are exposed.

use super::atoms::*;
use ir::link::{Link, SymbolKind};
use ir::*;
use std::ops::Range;

/// A set of more places becomes a bundle.
const MOST_PLACES: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Data {
        extent: Range<u64>,
        is_read_only: bool,
    },
    Slot(u64),
    /// What lies below one read of the stack pointer, in every call of this function.
    Frame(FuncId),
    /// All memory that is no object's.
    Heap,
    /// Too many objects to follow. They are exposed only if a pointer to the bundle is used.
    Bundle,
}

struct Object {
    kind: Kind,
    is_exposed: bool,
    /// What is exposed along with it, besides the targets of its initial pointers.
    holds: Vec<ObjectId>,
}

pub(super) struct Objects<'a> {
    link: &'a Link,
    all: Vec<Object>,
    /// Those of which the solver has yet to hear.
    pub newly_exposed: Vec<ObjectId>,
}

impl<'a> Objects<'a> {
    pub fn new(link: &'a Link) -> Self {
        let mut objects = Objects { link, all: Vec::new(), newly_exposed: Vec::new() };
        for symbol in &link.symbols {
            objects.add(match &symbol.kind {
                SymbolKind::Object(it) => Kind::Data { extent: it.extent.clone(), is_read_only: it.is_read_only },
                SymbolKind::Slot(slot) => Kind::Slot(*slot),
                SymbolKind::Heap => Kind::Heap,
            });
        }
        objects
    }

    pub fn add(&mut self, kind: Kind) -> ObjectId {
        self.all.push(Object { kind, is_exposed: false, holds: Vec::new() });
        ObjectId(self.all.len() as u32 - 1)
    }

    pub fn kind(&self, object: ObjectId) -> &Kind {
        &self.all[object.0 as usize].kind
    }

    pub fn is_exposed(&self, object: ObjectId) -> bool {
        self.all[object.0 as usize].is_exposed
    }

    pub fn is_read_only(&self, object: ObjectId) -> bool {
        matches!(self.kind(object), Kind::Data { is_read_only: true, .. })
    }

    pub fn is_frame(&self, object: ObjectId) -> bool {
        matches!(self.kind(object), Kind::Frame(_))
    }

    pub fn is_block(&self, object: ObjectId) -> bool {
        self.symbol(object).is_some_and(|symbol| self.link.symbols[symbol].is_block())
    }

    pub fn symbol(&self, object: ObjectId) -> Option<SymbolId> {
        Some(object.0 as usize).filter(|&index| index < self.link.symbols.len()).map(SymbolId::new)
    }

    /// Where these bytes are, as far as they lie in a data object.
    pub fn addresses(&self, object: ObjectId, bytes: Span) -> Range<u64> {
        let Kind::Data { extent, .. } = self.kind(object) else { return 0..0 };
        let address = |offset: i64| extent.start.saturating_add_signed(offset).clamp(extent.start, extent.end);
        address(bytes.low.into())..address(i64::from(bytes.high) + 1)
    }

    /// The atom for a constant that the linker derived from `symbol`.
    pub fn place(&mut self, symbol: SymbolId, bits: i32) -> Atom {
        let object = symbol.into();
        match self.kind(object) {
            Kind::Data { extent, .. } if !extent.is_empty() => {
                Atom::Place(object, Span::at(bits.wrapping_sub(extent.start as i32)))
            }
            Kind::Slot(slot) if *slot == bits as u64 => Atom::Place(object, Span::at(0)),
            _ => {
                self.expose(object);
                Atom::Unknown
            }
        }
    }

    /// The bits of an atom, if they are the same in every run.
    pub fn bits(&self, atom: Atom) -> Option<i32> {
        match atom {
            Atom::Number(bits) => Some(bits),
            Atom::Place(object, span) => match self.kind(object) {
                Kind::Data { extent, .. } => Some((extent.start as i32).wrapping_add(span.exact()?)),
                Kind::Slot(slot) => Some(*slot as i32),
                _ => None,
            },
            Atom::Unknown | Atom::Garbage => None,
        }
    }

    pub fn expose(&mut self, object: ObjectId) {
        if self.is_exposed(object) {
            return;
        }
        let mut pending = vec![object];
        while let Some(id) = pending.pop() {
            let object = &mut self.all[id.0 as usize];
            if std::mem::replace(&mut object.is_exposed, true) {
                continue;
            }
            self.newly_exposed.push(id);
            pending.append(&mut object.holds);
            pending.extend(self.is_block(id).then(|| ObjectId::from(Link::heap())));
            for extent in self.symbol(id).iter().flat_map(|&symbol| self.link.extents(symbol)) {
                pending.extend(self.link.pointers_over(&extent).map(|pointer| ObjectId::from(pointer.target)));
            }
        }
    }

    pub fn expose_all(&mut self, atoms: &[Atom]) {
        objects_in(atoms).for_each(|object| self.expose(object));
    }

    pub fn expose_value(&mut self, value: Operand) {
        self.expose_all(value.low);
        self.expose_all(value.high);
    }

    /// Whoever can read `holder` gets at the objects of `atoms`.
    pub fn hold(&mut self, holder: ObjectId, atoms: &[Atom]) {
        if self.is_exposed(holder) {
            self.expose_all(atoms);
        } else {
            self.all[holder.0 as usize].holds.extend(objects_in(atoms));
        }
    }

    /// Adds `atoms` to `set`, and returns whether it grew.
    #[inline]
    pub fn grow(&mut self, set: &mut Set, atoms: &[Atom], variety: usize) -> bool {
        !atoms.is_empty() && self.add_to(set, atoms, variety)
    }

    fn add_to(&mut self, set: &mut Set, atoms: &[Atom], variety: usize) -> bool {
        if let Some(bundle) = set.bundle {
            self.hold(bundle, atoms);
            return false;
        }
        let mut grew = false;
        for &atom in atoms {
            let says_no_more = match atom {
                Atom::Place(object, span) => self.is_exposed(object) && (span.exact().is_none() || set.is_unknown()),
                _ => false,
            };
            grew |= set.insert(if says_no_more { Atom::Unknown } else { atom }, variety);
        }
        if set.atoms.len() > MOST_PLACES {
            self.shrink(set);
        }
        grew
    }

    fn shrink(&mut self, set: &mut Set) {
        set.atoms.retain(|atom| matches!(*atom, Atom::Place(object, _) if !self.is_exposed(object)));
        if set.atoms.len() >= MOST_PLACES {
            let bundle = self.add(Kind::Bundle);
            self.hold(bundle, &set.atoms);
            *set = Set { atoms: only(Atom::Place(bundle, Span::ANY)), bundle: Some(bundle) };
        }
        set.atoms.push(Atom::Unknown);
    }
}
