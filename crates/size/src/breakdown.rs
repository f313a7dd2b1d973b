//! Sizes by name, and how those of two builds differ.

use crate::{Kind, Profile, names};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

type Sizes = BTreeMap<String, u64>;

/// Entries of one [lasting name](crate::Entry::lasting_name) count as one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Breakdown {
    pub sections: Sizes,
    pub groups: Sizes,
    /// Functions and data.
    pub items: Sizes,
    /// Items smaller than this are not listed.
    pub items_from: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub name: String,
    /// Zero for what came.
    pub before: u64,
    /// Zero for what went.
    pub after: u64,
    /// Whether the old breakdown left this out, so that `before` is the most that it can have been.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub before_is_bound: bool,
}

/// Each list has the largest change first, and leaves out what stayed the same.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Changes {
    pub sections: Vec<Change>,
    pub groups: Vec<Change>,
    pub items: Vec<Change>,
}

impl Breakdown {
    pub fn of(profile: &Profile) -> Breakdown {
        let mut items = Sizes::new();
        for entry in profile.entries.iter().filter(|entry| entry.own > 0 && entry.kind != Kind::Section) {
            let payer = entry.payer.map_or(entry, |at| &profile.entries[at]);
            let name = match payer.kind {
                Kind::Function if payer.is_unnamed => "(unnamed functions)",
                Kind::Data if payer.is_unnamed => "(unnamed data)",
                _ => payer.lasting_name(),
            };
            *items.entry(name.into()).or_default() += entry.own;
        }
        let groups = profile.group_sizes().into_iter().map(|(name, own)| (name.into(), own)).collect();
        Breakdown { sections: profile.sections.clone().into_iter().collect(), groups, items, items_from: 0 }
    }

    /// The first release stored names with their numbers, and listed outlined functions.
    pub(crate) fn make_names_last(&mut self) {
        for (name, size) in std::mem::take(&mut self.items).into_iter().filter(|(name, _)| !names::is_outlined(name)) {
            let sum = self.items.entry(names::lasting(&name).into()).or_default();
            *sum = sum.saturating_add(size);
        }
    }

    /// Keeps at most about `count` items. The threshold is a power of two, so that it seldom moves between builds.
    pub fn keep_largest(&mut self, count: usize) {
        let mut sizes: Vec<_> = self.items.values().copied().collect();
        sizes.sort_unstable_by_key(|&size| Reverse(size));
        self.items_from = sizes.get(count).map_or(0, |size| (size + 1).next_power_of_two());
        self.items.retain(|_, size| *size >= self.items_from);
    }

    /// `new` must list all of its items.
    pub fn changes_to(&self, new: &Breakdown) -> Changes {
        Changes {
            sections: changes(&self.sections, &new.sections, 0),
            groups: changes(&self.groups, &new.groups, 0),
            items: changes(&self.items, &new.items, self.items_from.saturating_sub(1)),
        }
    }
}

pub(crate) fn changes(old: &Sizes, new: &Sizes, unlisted_at_most: u64) -> Vec<Change> {
    let listed = old.iter().map(|(name, &before)| (name, before, new.get(name).copied().unwrap_or(0), false));
    let unlisted = new.iter().filter(|&(name, &after)| after > unlisted_at_most && !old.contains_key(name));
    let unlisted = unlisted.map(|(name, &after)| (name, unlisted_at_most, after, unlisted_at_most > 0));
    let mut changes: Vec<_> = listed
        .chain(unlisted)
        .filter(|(_, before, after, _)| before != after)
        .map(|(name, before, after, before_is_bound)| Change { name: name.clone(), before, after, before_is_bound })
        .collect();
    changes.sort_by_key(|change| Reverse(change.before.abs_diff(change.after)));
    changes
}
