//! What each word of each object may hold, at any time.

use super::atoms::*;
use super::graph::Site;
use super::objects::{Kind, Objects};
use ir::link::{Link, Ranges};
use ir::{Image, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;
use toolchains::cxx;

pub(super) const WORD: i32 = 4;
/// How many numbers, and offsets in one object, a word keeps apart.
const VARIETY: usize = 6;

/// What an access may reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// Any exposed object, or memory that is no object's.
    Exposed,
    /// Bytes that begin at this offset, and lie within the object.
    At(ObjectId, i32),
    /// Any of these bytes. It may also be out of bounds.
    Within(ObjectId, Span),
}

/// Four bytes at an offset that is a multiple of four.
struct Word {
    /// Its initial value, and what is stored to all of it.
    values: Set,
    is_written: bool,
    /// One bit for each byte that a narrow or unaligned store may change.
    changed_bytes: u8,
    readers: Vec<Site>,
}

#[derive(Default)]
struct Contents {
    /// Every place that the object may hold. The initial ones are added when a load first asks.
    places: Set,
    has_initial_places: bool,
    readers_of_places: Vec<Site>,
    /// The bytes that stores at uncertain offsets may reach, and what they store.
    smeared: Option<Span>,
    smear: Set,
    /// Whether a store may change a part of some word.
    has_narrow_store: bool,
    /// Every op whose effect depends on the smear, or on whether the object is exposed.
    watchers: Vec<Site>,
}

pub(super) struct Memory<'a> {
    pub objects: Objects<'a>,
    link: &'a Link,
    image: &'a Image,
    contents: FxHashMap<ObjectId, Contents>,
    words: FxHashMap<(ObjectId, i32), Word>,
    /// Who is on which list: that of a word, of an object's places, or of its watchers.
    enrolled: FxHashSet<(Site, ObjectId, i32)>,
    /// The ops that have to be evaluated again.
    pub stale: Vec<Site>,
}

const PLACES: i32 = i32::MAX;
const WATCHERS: i32 = i32::MIN;

/// The indices of the words that hold these bytes.
pub(super) fn words_of(offset: i32, width: i32) -> RangeInclusive<i32> {
    offset.div_euclid(WORD)..=(offset + width - 1).div_euclid(WORD)
}

/// The bytes of a word that an access covers.
fn bytes_of(word: i32, offset: i32, width: i32) -> u8 {
    let covers = |&byte: &i32| (offset..offset + width).contains(&(word * WORD + byte));
    (0..WORD).filter(covers).fold(0, |bits, byte| bits | 1 << byte)
}

/// New low bytes may move a pointer anywhere in its object, as `address & !255 | offset` does.
fn blur(loaded: &mut [Atom]) {
    for atom in loaded {
        if let Atom::Place(_, span) = atom {
            *span = Span::ANY;
        }
    }
}

impl<'a> Memory<'a> {
    pub fn new(link: &'a Link, image: &'a Image) -> Self {
        let (contents, words, enrolled, stale) = Default::default();
        let mut memory = Memory { objects: Objects::new(link), link, image, contents, words, enrolled, stale };
        // A facet lives as long as code names its `id`, so no load of that may be folded.
        for (id, _) in link.iter().filter(|(_, symbol)| cxx::is_facet_id(symbol)) {
            memory.store_at(id.into(), cxx::FACET_NUMBER_OFFSET as i32, WORD, None);
        }
        memory
    }

    /// The bytes of objects that no store reaches.
    pub fn unchanging(&self) -> Ranges {
        let is_followed = |id: SymbolId| self.objects.is_read_only(id.into()) || !self.objects.is_exposed(id.into());
        let followed = self.link.objects().filter(|&(id, _)| is_followed(id));
        let mut unchanging = Ranges::from_iter(followed.map(|(_, object)| object.extent.clone()));
        let smears = self.contents.iter().filter_map(|(&object, contents)| Some((object, contents.smeared?)));
        let words = self.words.iter().filter(|(_, word)| word.is_written);
        let words = words.map(|(&(object, index), _)| (object, Span::at(index * WORD).extended(WORD - 1)));
        for (object, bytes) in smears.chain(words) {
            unchanging.remove(self.objects.addresses(object, bytes));
        }
        unchanging
    }

    pub fn watch(&mut self, site: Site, object: ObjectId) {
        if !self.objects.is_exposed(object) && self.enrolled.insert((site, object, WATCHERS)) {
            self.contents.entry(object).or_default().watchers.push(site);
        }
    }

    pub fn note_exposure(&mut self, object: ObjectId) {
        if let Some(contents) = self.contents.get_mut(&object) {
            self.stale.append(&mut contents.watchers);
        }
    }

    /// What an access of this many bytes reaches through one atom, if anything.
    pub fn target(&mut self, address: Atom, width: i32) -> Option<Target> {
        let (object, span) = match address {
            Atom::Place(object, span) => (object, span),
            Atom::Garbage => return None,
            Atom::Unknown | Atom::Number(_) => return Some(Target::Exposed),
        };
        let bounds = match self.objects.kind(object) {
            Kind::Data { extent, .. } => {
                Some(Span { low: 0, high: (extent.end - extent.start - 1).min(1 << 30) as i32 })
            }
            Kind::Frame(_) => Some(Span { low: -(1 << 30), high: -1 }),
            _ => None,
        };
        let bytes = span.extended(width - 1);
        let may_reach_header = span.low < 0 && self.objects.is_block(object);
        Some(match (bounds, span.exact()) {
            (Some(bounds), Some(offset)) if bounds.contains(bytes) => Target::At(object, offset),
            (Some(bounds), None) if bounds.overlaps(bytes) && !self.objects.is_exposed(object) && !may_reach_header => {
                Target::Within(object, bytes)
            }
            // The code shows that it leaves the object, as an allocator does to reach a block's header.
            _ => {
                self.objects.expose(object);
                Target::Exposed
            }
        })
    }

    /// Adds what a load of up to four bytes may give, with zeros above them.
    pub fn load(&mut self, site: Site, target: Target, width: i32, loaded: &mut Atoms) {
        let start = loaded.len();
        let is_whole = match target {
            Target::At(object, _) if self.objects.is_exposed(object) && !self.objects.is_read_only(object) => {
                return loaded.push(Atom::Unknown);
            }
            Target::At(object, offset) => {
                self.load_at(site, object, offset, width, loaded);
                width == WORD && offset % WORD == 0
            }
            Target::Within(object, _) => {
                self.load_anywhere(site, object, loaded);
                width == WORD
            }
            Target::Exposed => return loaded.push(Atom::Unknown),
        };
        if !is_whole {
            for atom in loaded[start..].iter_mut().filter(|atom| matches!(atom, Atom::Place(..))) {
                self.objects.expose_all(&[std::mem::replace(atom, Atom::Unknown)]);
            }
        }
    }

    fn load_at(&mut self, site: Site, object: ObjectId, offset: i32, width: i32, loaded: &mut Atoms) {
        let (may_change, words) = (!self.objects.is_read_only(object), words_of(offset, width));
        let (start, is_in_one_word) = (loaded.len(), words.start() == words.end());
        let mut may_be_mixed = false;
        for index in words {
            let is_new_reader = may_change && self.enrolled.insert((site, object, index));
            let word = self.word(object, index);
            word.readers.extend(is_new_reader.then_some(site));
            may_be_mixed |= word.changed_bytes & bytes_of(index, offset, width) != 0;
            loaded.extend(word.values.atoms.iter().map(|&atom| match atom {
                Atom::Number(bits) if is_in_one_word => {
                    let shifted = bits as u32 >> (8 * offset.rem_euclid(WORD));
                    Atom::Number((shifted & u32::MAX >> (32 - 8 * width)) as i32)
                }
                Atom::Number(_) => Atom::Unknown,
                _ => atom,
            }));
        }
        if may_change {
            self.watch(site, object);
            let contents = &self.contents.entry(object).or_default();
            if contents.smeared.is_some_and(|bytes| bytes.overlaps(Span::at(offset).extended(width - 1))) {
                loaded.extend_from_slice(&contents.smear.atoms);
                may_be_mixed = true;
            }
        }
        if may_be_mixed {
            blur(&mut loaded[start..]);
            loaded.push(Atom::Unknown);
        }
    }

    fn load_anywhere(&mut self, site: Site, object: ObjectId, loaded: &mut Atoms) {
        self.watch(site, object);
        let contents = self.contents.entry(object).or_default();
        if self.enrolled.insert((site, object, PLACES)) {
            contents.readers_of_places.push(site);
        }
        if !std::mem::replace(&mut contents.has_initial_places, true)
            && let Kind::Data { extent, .. } = self.objects.kind(object).clone()
        {
            for pointer in self.link.pointers_over(&extent) {
                let offset = pointer.address.saturating_sub(extent.start) as i32;
                for index in words_of(offset, pointer.len as i32) {
                    let initial = self.initial(object, index);
                    self.note_places(object, &[initial]);
                }
            }
        }
        let (contents, start) = (&self.contents[&object], loaded.len());
        loaded.extend(contents.places.atoms.iter().copied().chain([Atom::Unknown]));
        if contents.has_narrow_store || contents.smeared.is_some() {
            blur(&mut loaded[start..]);
        }
    }

    /// Stores up to four bytes.
    pub fn store(&mut self, site: Site, target: Target, width: i32, stored: &[Atom]) {
        let (Target::At(object, _) | Target::Within(object, _)) = target else {
            return self.objects.expose_all(stored);
        };
        // Once the object is exposed, an uncertain offset may lead out of it.
        if let Target::Within(..) = target {
            self.watch(site, object);
        }
        if self.objects.is_read_only(object) {
            return;
        }
        if self.objects.is_exposed(object) {
            return self.objects.expose_all(stored);
        }
        let is_whole = width == WORD && !matches!(target, Target::At(_, offset) if offset % WORD != 0);
        if is_whole {
            self.objects.hold(object, stored);
            self.note_places(object, stored);
        } else {
            self.objects.expose_all(stored);
            let contents = self.contents.entry(object).or_default();
            if !std::mem::replace(&mut contents.has_narrow_store, true) {
                self.stale.extend(&contents.readers_of_places);
            }
        }
        match target {
            Target::At(_, offset) => self.store_at(object, offset, width, is_whole.then_some(stored)),
            Target::Within(_, bytes) => self.smear(object, bytes, if is_whole { stored } else { &[] }),
            Target::Exposed => {}
        }
    }

    fn store_at(&mut self, object: ObjectId, offset: i32, width: i32, whole: Option<&[Atom]>) {
        for index in words_of(offset, width) {
            self.word(object, index);
            let word = self.words.get_mut(&(object, index)).expect("it was just made");
            word.is_written = true;
            let grew = match whole {
                Some(stored) => self.objects.grow(&mut word.values, stored, VARIETY),
                None => {
                    let before = word.changed_bytes;
                    word.changed_bytes |= bytes_of(index, offset, width);
                    word.changed_bytes != before
                }
            };
            if grew {
                self.stale.extend(&word.readers);
            }
        }
    }

    fn smear(&mut self, object: ObjectId, bytes: Span, stored: &[Atom]) {
        let contents = self.contents.entry(object).or_default();
        let smeared = Some(contents.smeared.map_or(bytes, |known| known.widened_to(bytes)));
        let places: Atoms = stored.iter().copied().filter(|atom| matches!(atom, Atom::Place(..))).collect();
        if self.objects.grow(&mut contents.smear, &places, VARIETY) || smeared != contents.smeared {
            contents.smeared = smeared;
            self.stale.extend(&contents.watchers);
        }
    }

    fn note_places(&mut self, object: ObjectId, atoms: &[Atom]) {
        let contents = self.contents.entry(object).or_default();
        for place in atoms.iter().filter(|atom| matches!(atom, Atom::Place(..))) {
            if self.objects.grow(&mut contents.places, &[*place], VARIETY) {
                self.stale.extend(&contents.readers_of_places);
            }
        }
    }

    fn word(&mut self, object: ObjectId, index: i32) -> &mut Word {
        if !self.words.contains_key(&(object, index)) {
            let values = Set { atoms: only(self.initial(object, index)), bundle: None };
            self.words
                .insert((object, index), Word { values, is_written: false, changed_bytes: 0, readers: Vec::new() });
        }
        self.words.get_mut(&(object, index)).expect("it was just made")
    }

    fn initial(&mut self, object: ObjectId, index: i32) -> Atom {
        let Kind::Data { extent, .. } = self.objects.kind(object) else { return Atom::Garbage };
        let start = extent.start + (index * WORD) as u64;
        let bytes = start..extent.end.min(start + WORD as u64).max(start);
        let mut buffer = [0; WORD as usize];
        let is_known = self.image.read(start, &mut buffer[..(bytes.end - start) as usize]);
        let bits = i32::from_le_bytes(buffer);
        match Vec::from_iter(self.link.pointers_over(&bytes))[..] {
            [] if is_known => Atom::Number(bits),
            [pointer] if is_known && pointer.extent() == (start..start + WORD as u64) => {
                self.objects.place(pointer.target, bits)
            }
            ref pointers => {
                pointers.iter().for_each(|pointer| self.objects.expose(pointer.target.into()));
                Atom::Unknown
            }
        }
    }
}
