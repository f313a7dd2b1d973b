//! Everything that an instance holds, as far as the build knows it.

pub(crate) mod pages;
pub(crate) mod provenance;
pub(crate) mod tags;
pub(crate) mod value;

use ir::Item;
use pages::Pages;
use provenance::Provenance;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use value::Value;

/// Each list is indexed by id. Clones are cheap.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub memories: Vec<Image>,
    pub globals: Vec<Value>,
    pub tables: Vec<Arc<Vec<Value>>>,
    /// The passive segments that have been dropped.
    pub dropped: Arc<BTreeSet<Item>>,
    /// With link facts, what derives from an address or a table slot.
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Default)]
pub(crate) struct Image {
    /// In the memory's own pages.
    pub size: u64,
    pub bytes: Pages,
    /// For a memory that did not start blank: [`KNOWN`] at each byte that the module wrote, and zero elsewhere.
    pub known: Option<Pages>,
}

pub(crate) const KNOWN: u8 = 0xFF;

impl Image {
    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        self.bytes.write(address, bytes);
        if let Some(known) = &mut self.known {
            known.write(address, &vec![KNOWN; bytes.len()]);
        }
    }

    pub fn copy_from(&mut self, other: &Image, range: Range<usize>) {
        self.bytes.write(range.start, &other.bytes.read(range.clone()));
        if let Some((known, others)) = self.known.as_mut().zip(other.known.as_ref()) {
            known.write(range.start, &others.read(range));
        }
    }

    /// Nothing if the byte is the host's.
    pub fn byte(&self, address: usize) -> Option<u8> {
        self.known.as_ref().is_none_or(|known| known.byte(address) == KNOWN).then(|| self.bytes.byte(address))
    }

    pub fn has_same_contents(&self, other: &Image) -> bool {
        self.bytes == other.bytes && self.known == other.known
    }
}
