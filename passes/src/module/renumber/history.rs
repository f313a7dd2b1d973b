//! Which locals were named amid which ops: a cheap stand-in for a compressor's window.

use analysis::body::classes::Classes;
use analysis::body::fingerprint::{self, Fingerprint};
use ir::{Body, Id, Local, Op};
use std::hint::select_unpredictable;

/// The ops around a mention.
struct Window {
    /// How many on either side.
    reach: usize,
    /// A compressor resumes a repeat cheaply after a byte that differs, so a wide window ignores constants.
    sees_immediates: bool,
    /// For the local that was last named amid the same ops, and for each that ever was.
    votes_for_last: i32,
    votes_for_any: i32,
}

const WINDOWS: [Window; 3] = [
    Window { reach: 1, sees_immediates: true, votes_for_last: 3, votes_for_any: 11 },
    Window { reach: 3, sees_immediates: true, votes_for_last: 11, votes_for_any: 16 },
    Window { reach: 6, sees_immediates: false, votes_for_last: 21, votes_for_any: 0 },
];

/// A hash of the ops in each window.
type Context = [u32; WINDOWS.len()];

/// For each local whose index takes one byte.
pub(super) type Votes = [i32; 128];

/// The context of each mention of a local, by class.
pub(super) struct Contexts {
    list: Vec<Context>,
    /// Where each class's part of `list` ends.
    ends: Vec<usize>,
}

impl Contexts {
    pub fn of(body: &Body, classes: &Classes) -> Contexts {
        let (mut exact, mut rough) = (RunningHash::new(body.code.len()), RunningHash::new(body.code.len()));
        let (mut mentions, mut ends) = (Vec::with_capacity(body.code.len() / 2), vec![0; classes.list.len()]);
        let mut hash = |code: &[Op]| {
            for fingerprint in code.iter().copied().map(Fingerprint::of) {
                exact.push(fingerprint.exact());
                rough.push(fingerprint.opcode);
            }
        };
        // A `local.tee` that nothing reads is about to go.
        let (mut hashed, mut left_out) = (0, 0);
        for (at, class) in classes.mentions() {
            match class {
                Some(class) => {
                    mentions.push((class, at - left_out));
                    ends[class] += 1;
                }
                None if matches!(body.code[at], Op::LocalTee(_)) => {
                    hash(&body.code[hashed..at]);
                    (hashed, left_out) = (at + 1, left_out + 1);
                }
                None => {}
            }
        }
        hash(&body.code[hashed..]);
        // A counting sort: each entry starts where its class begins, and ends where it ends.
        let mut start = 0;
        for count in &mut ends {
            start += std::mem::replace(count, start);
        }
        let mut list = vec![Context::default(); mentions.len()];
        for (class, at) in mentions {
            list[ends[class]] = WINDOWS.map(|it| if it.sees_immediates { &exact } else { &rough }.around(at, it.reach));
            ends[class] += 1;
        }
        Contexts { list, ends }
    }

    pub fn of_class(&self, class: usize) -> &[Context] {
        let start = class.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.list[start..self.ends[class]]
    }
}

/// Hashes any short run of a sequence in constant time. Entry `n` covers the first `n` items.
struct RunningHash(Vec<u64>);

impl RunningHash {
    /// An item is rotated this much further for each that follows it.
    const ROTATION: u32 = 5;

    fn new(capacity: usize) -> RunningHash {
        let mut prefixes = Vec::with_capacity(capacity + 1);
        prefixes.push(0);
        RunningHash(prefixes)
    }

    fn len(&self) -> usize {
        self.0.len() - 1
    }

    fn push(&mut self, item: u64) {
        self.0.push(self.0[self.len()].rotate_left(Self::ROTATION) ^ item);
    }

    fn around(&self, at: usize, reach: usize) -> u32 {
        let (start, end) = (at.saturating_sub(reach), self.len().min(at + reach + 1));
        let run = self.0[end] ^ self.0[start].rotate_left(Self::ROTATION * (end - start) as u32);
        fingerprint::combine(reach as u64, run) as u32
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Tells the context from others that have the same place in the table.
    check: u16,
    last: u16,
    /// One bit for each of the first locals.
    any: u32,
}

/// A larger table does not stay in the cache.
const MOST_ENTRIES: usize = 1 << 17;

/// A newer context pushes an older one out.
pub(super) struct History(Vec<Entry>);

impl History {
    pub fn for_ops(ops: usize) -> History {
        History(vec![Entry::default(); (2 * ops).next_power_of_two().min(MOST_ENTRIES)])
    }

    fn place_and_check(&self, hash: u32) -> (usize, u16) {
        (hash as usize & (self.0.len() - 1), (hash >> 17) as u16 | 1 << 15)
    }

    pub fn votes(&self, mentions: &[Context]) -> Votes {
        let mut votes = [0; _];
        for context in mentions {
            for (window, &hash) in WINDOWS.iter().zip(context) {
                let (place, check) = self.place_and_check(hash);
                let entry = self.0[place];
                // With no jump to wait for, the loads of several entries miss the cache at once.
                let is_known = entry.check == check;
                if let Some(votes) = votes.get_mut(usize::from(entry.last)) {
                    *votes += select_unpredictable(is_known, window.votes_for_last, 0);
                }
                if window.votes_for_any > 0 {
                    let any = select_unpredictable(is_known, entry.any, 0);
                    for (local, votes) in votes[..u32::BITS as usize].iter_mut().enumerate() {
                        *votes += if any & 1 << local == 0 { 0 } else { window.votes_for_any };
                    }
                }
            }
        }
        votes
    }

    pub fn record(&mut self, mentions: &[Context], local: Local) {
        let bit = 1u32.checked_shl(local.0).unwrap_or(0);
        for &hash in mentions.iter().flatten() {
            let (place, check) = self.place_and_check(hash);
            let entry = &mut self.0[place];
            let earlier = select_unpredictable(entry.check == check, entry.any, 0);
            *entry = Entry { check, last: local.index() as u16, any: earlier | bit };
        }
    }
}
