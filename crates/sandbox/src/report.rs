//! What pre-execution did, and why it did no more.

use serde::Serialize;
use std::fmt;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// In the order in which they run.
    pub entries: Vec<EntryReport>,
    /// Those that are baked come first, and then by name.
    pub lazy_statics: Vec<LazyStatic>,
    /// Every outside value that the output may hold.
    pub frozen: Vec<Frozen>,
    /// An estimate of the bytes that baking added to the optimized module. Negative if it saved some.
    pub estimated_growth: i64,
    /// The options or a snapshot entry asked for what was done, so the result stands even if it is bigger.
    pub may_grow: bool,
}

impl Report {
    pub(crate) fn stop_of(&self, name: &str) -> Option<&Stop> {
        self.entries.iter().find(|entry| entry.name == name)?.stop.as_ref()
    }

    /// Whether any start-up work moved to build time.
    pub fn baked_anything(&self) -> bool {
        self.entries.iter().any(|entry| entry.baked != Baked::Nothing) || self.lazy_statics.iter().any(|it| it.baked)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryReport {
    /// The export's name, or `start function`.
    pub name: String,
    pub baked: Baked,
    /// About how many instructions no longer run at start-up.
    pub instructions: u64,
    /// The import calls that were recorded, and are made at run time.
    pub replayed_calls: usize,
    /// Why the entry is not baked whole.
    pub stop: Option<Stop>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LazyStatic {
    /// As the source has it. A hand-written one has the name of its guard.
    pub name: String,
    pub baked: bool,
    /// About how many instructions its first use no longer takes.
    pub instructions: u64,
    /// An estimate of the bytes that baking it adds, given that the others are baked. Negative if it saves some.
    pub estimated_growth: Option<i64>,
    /// Why it is not baked.
    pub stop: Option<Stop>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Baked {
    Whole,
    Part,
    Nothing,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stop {
    /// A clause with the entry as its subject, such as `calls the import env.now`.
    pub reason: String,
    /// Demangled names, outermost first. Empty if no one place is the cause.
    pub call_chain: Vec<String>,
    /// Empty if there is nothing to do.
    pub remedy: String,
    /// A command has come to its own work, so all of its start-up that could run did run.
    #[serde(rename = "expected")]
    pub is_expected: bool,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.reason)?;
        if !self.call_chain.is_empty() {
            write!(f, " (in {})", self.call_chain.join(" > "))?;
        }
        if self.remedy.is_empty() { Ok(()) } else { write!(f, "; {}", self.remedy) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Frozen {
    /// The import that supplied it.
    pub import: String,
    /// What it is, such as `environment variable HOME`. Never the value, which may be a secret.
    pub what: String,
}
