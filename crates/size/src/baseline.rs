//! The sizes that a project keeps in version control, to hold later builds to.

use crate::breakdown::changes;
use crate::hashed_names::differ_only_in_hashes;
use crate::{Breakdown, Error, FORMAT_VERSION, Metric};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Enough to name what grew, and few enough to read in a review.
const ITEMS_KEPT: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    files: BTreeMap<String, Record>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        let mut baseline: Baseline = crate::from_json("baseline", json)?;
        baseline.files.values_mut().for_each(|record| record.breakdown.make_names_last());
        Ok(baseline)
    }

    /// One figure a line, in order of name.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    pub fn records(&self) -> impl Iterator<Item = (&str, &Record)> {
        self.files.iter().map(|(path, record)| (path.as_str(), record))
    }

    /// Keeps the records whose paths pass the test.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    /// Finds a file by its path, or else as [`Baseline::pair`] does.
    pub fn get(&self, path: &str) -> Option<&Record> {
        let unknown = Record::default();
        self.pair(&[(path, &unknown)])[0].map(|(_, record)| record)
    }

    /// Finds the path and the record that each file had. No record serves two files.
    ///
    /// A file is known by its path, or else by its path with other content hashes, or else by its name. Among several
    /// candidates, the most similar are paired first.
    pub fn pair(&self, files: &[(&str, &Record)]) -> Vec<Option<(&str, &Record)>> {
        let keys = Vec::from_iter(files.iter().map(|(path, _)| key(path)));
        let by_path = |key| self.files.get_key_value(key).map(|(path, record)| (path.as_str(), record));
        let mut pairs = Vec::from_iter(keys.iter().map(by_path));
        let mut taken = BTreeSet::from_iter(pairs.iter().flatten().map(|&(path, _)| path));

        let mut candidates = Vec::new();
        for (at, key) in keys.iter().enumerate().filter(|&(at, _)| pairs[at].is_none()) {
            let is_namesake =
                |path: &str| !taken.contains(path) && differ_only_in_hashes(file_name(path), file_name(key));
            let namesakes = Vec::from_iter(self.records().filter(|(path, _)| is_namesake(path)));
            // Namesakes in several folders are different files, and nothing says which of them has moved here.
            let may_have_moved = namesakes.windows(2).all(|pair| folder(pair[0].0) == folder(pair[1].0));
            for (path, record) in namesakes {
                let has_moved = !differ_only_in_hashes(folder(path), folder(key));
                if may_have_moved || !has_moved {
                    candidates.push((has_moved, record.distance(files[at].1), at, path));
                }
            }
        }
        candidates.sort_unstable();
        for (_, _, at, path) in candidates {
            if pairs[at].is_none() && taken.insert(path) {
                pairs[at] = Some((path, &self.files[path]));
            }
        }
        pairs
    }

    pub fn insert(&mut self, path: &str, mut record: Record) {
        record.breakdown.keep_largest(ITEMS_KEPT);
        self.files.insert(key(path), record);
    }

    /// Records the files, in place of their builds under other content hashes. A recorded path that still `exists` is
    /// another file, and stays.
    pub fn update(&mut self, files: &[(&str, &Record)], exists: impl Fn(&str) -> bool) {
        let mut gone = self.clone();
        gone.retain(|path| !exists(path));
        let renamed = Vec::from_iter(files.iter().copied().filter(|(path, _)| !self.files.contains_key(&key(path))));
        for (&(path, _), earlier) in renamed.iter().zip(gone.pair(&renamed)) {
            if let Some((earlier, _)) = earlier
                && differ_only_in_hashes(earlier, &key(path))
            {
                self.files.remove(earlier);
            }
        }
        for &(path, record) in files {
            self.insert(path, record.clone());
        }
    }
}

impl Record {
    /// The bytes by which two files differ at least, overall and within each crate or namespace.
    fn distance(&self, other: &Record) -> u64 {
        let raw = |record: &Record| record.size.get(&Metric::Raw).copied().unwrap_or(0);
        let groups = changes(&self.breakdown.groups, &other.breakdown.groups, 0);
        let differences = groups.iter().map(|change| change.before.abs_diff(change.after));
        differences.fold(raw(self).abs_diff(raw(other)), u64::saturating_add)
    }
}

/// The same on every system.
fn key(path: &str) -> String {
    path.replace('\\', "/").trim_start_matches("./").to_owned()
}

fn file_name(key: &str) -> &str {
    &key[folder(key).len()..]
}

fn folder(key: &str) -> &str {
    &key[..key.rfind('/').map_or(0, |slash| slash + 1)]
}
