//! The sizes that a project keeps in version control, to hold later builds to.

use crate::{Breakdown, Error, FORMAT_VERSION, Metric};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Enough to name what grew, and few enough to read in a review.
const ITEMS_KEPT: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    files: BTreeMap<String, Record>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub size: BTreeMap<Metric, u64>,
    #[serde(flatten)]
    pub breakdown: Breakdown,
}

impl Default for Baseline {
    fn default() -> Baseline {
        Baseline { version: FORMAT_VERSION, files: BTreeMap::new() }
    }
}

impl Baseline {
    pub fn from_json(json: &[u8]) -> Result<Baseline, Error> {
        crate::from_json("baseline", json)
    }

    /// One figure a line, in order of name.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Finds a file by its path, or else by its name, if only one has that.
    pub fn get(&self, path: &str) -> Option<&Record> {
        let key = key(path);
        let mut namesakes = self.files.iter().filter(|(other, _)| other.rsplit('/').next() == key.rsplit('/').next());
        self.files.get(&key).or(namesakes.next().filter(|_| namesakes.next().is_none()).map(|(_, record)| record))
    }

    pub fn insert(&mut self, path: &str, mut record: Record) {
        record.breakdown.keep_largest(ITEMS_KEPT);
        self.files.insert(key(path), record);
    }
}

/// The same on every system, and for every content hash that a bundler puts in the name: `dist/app-*_bg.wasm`.
fn key(path: &str) -> String {
    let path = path.replace('\\', "/");
    let is_hash = |word: &str| word.len() >= 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let pieces = path.trim_start_matches("./").split_inclusive(['/', '-', '_', '.']);
    let without_hash = |piece: &str| {
        let word = piece.trim_end_matches(['/', '-', '_', '.']);
        if is_hash(word) { format!("*{}", &piece[word.len()..]) } else { piece.to_owned() }
    };
    pieces.map(without_hash).collect()
}
