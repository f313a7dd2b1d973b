//! The items of one index space.

use crate::Id;
use std::ops::{Index, IndexMut};

/// A list whose ids stay valid when other items are removed or reordered.
#[derive(Clone, Debug)]
pub struct Arena<I, T> {
    slots: Vec<Option<T>>,
    /// The items that remain, in the order in which they are written.
    order: Vec<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { slots: Vec::new(), order: Vec::new() }
    }
}

impl<I: Id, T> Arena<I, T> {
    pub fn push(&mut self, item: T) -> I {
        let id = I::new(self.slots.len());
        self.slots.push(Some(item));
        self.order.push(id);
        id
    }

    /// The length that a table indexed by these ids needs.
    pub fn id_limit(&self) -> usize {
        self.slots.len()
    }

    pub fn ids(&self) -> &[I] {
        &self.order
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.slots.get(id.index())?.as_ref()
    }

    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.slots.get_mut(id.index())?.as_mut()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        self.order.iter().map(|&id| (id, &self[id]))
    }

    /// Visits the items in the order of their ids.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (I, &mut T)> {
        self.slots.iter_mut().enumerate().filter_map(|(index, slot)| Some((I::new(index), slot.as_mut()?)))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(I, &T) -> bool) {
        self.order.retain(|&id| {
            let slot = &mut self.slots[id.index()];
            slot.take_if(|item| !keep(id, item)).is_none()
        });
    }

    /// Sets the order of writing. Items with equal keys keep theirs.
    pub fn sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(I) -> K) {
        self.order.sort_by_cached_key(|&id| key(id));
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;
    #[inline]
    fn index(&self, id: I) -> &T {
        self.get(id).expect("nothing refers to a removed item")
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        self.get_mut(id).expect("nothing refers to a removed item")
    }
}
