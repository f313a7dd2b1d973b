//! Which files are held to which limits.

use crate::files;
use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};
use std::path::{Component, Path, PathBuf};
use wasm_preexec::size::{Growth, Metric};

/// As in a shell: only `**` crosses folders, and only a dot matches a leading dot.
const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub struct Plan {
    /// The folder that patterns, and the paths in the baseline, start from.
    pub root: PathBuf,
    pub baseline: Option<PathBuf>,
    /// At least one.
    pub budgets: Vec<Budget>,
}

pub struct Budget {
    pub name: Option<String>,
    /// Paths and patterns. One that starts with `!` leaves files out.
    pub files: Vec<PathBuf>,
    pub metric: Metric,
    pub each: Limits,
    pub total: Limits,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub size: Option<u64>,
    pub growth: Option<Growth>,
}

impl Limits {
    pub fn is_empty(self) -> bool {
        self.size.is_none() && self.growth.is_none()
    }

    /// The largest size that passes.
    pub fn limit(self, baseline: Option<u64>) -> Option<u64> {
        let grown = self.growth.zip(baseline).map(|(growth, baseline)| growth.limit(baseline));
        grown.into_iter().chain(self.size).min()
    }
}

impl Plan {
    /// What the baseline calls a file, the same on every system.
    pub fn key(&self, path: &Path) -> String {
        let [root, absolute] =
            [&self.root, path].map(|path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default());
        let relative = absolute.strip_prefix(root).unwrap_or(path);
        let plain = PathBuf::from_iter(relative.components().filter(|&part| part != Component::CurDir));
        plain.to_string_lossy().replace('\\', "/")
    }

    /// A pattern that matches nothing is an error, or a gate would pass on a build that wrote no file.
    pub fn files_of(&self, budget: &Budget) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in budget.files.iter().filter(|entry| self.exclusion(entry).is_none()) {
            let path = self.root.join(entry);
            let text = entry.to_string_lossy();
            if files::is_stdio(entry) || path.exists() || !text.contains(['*', '?', '[']) {
                paths.push(path);
                continue;
            }
            let pattern = Path::new(&Pattern::escape(&self.root.to_string_lossy())).join(entry);
            let matches = glob::glob_with(&pattern.to_string_lossy(), MATCHING)
                .with_context(|| format!("{text} is not a pattern"))?;
            let mut matches: Vec<_> = matches.collect::<Result<_, _>>()?;
            // Nobody downloads a symbol map.
            matches.retain(|path| path.is_file() && path.extension().is_none_or(|extension| extension != "symbols"));
            ensure!(!matches.is_empty(), "no file matches {}", path.display());
            paths.extend(matches);
        }
        paths.retain(|path| !self.leaves_out(budget, &self.key(path)));
        ensure!(!paths.is_empty(), "the patterns that start with ! leave no file to check");
        Ok(paths)
    }

    /// Whether the budget would hold a file of this key, if there were one.
    pub fn covers(&self, budget: &Budget, key: &str) -> bool {
        budget.files.iter().any(|entry| self.matches(entry, key)) && !self.leaves_out(budget, key)
    }

    fn leaves_out(&self, budget: &Budget, key: &str) -> bool {
        budget.files.iter().filter_map(|entry| self.exclusion(entry)).any(|pattern| self.matches(pattern, key))
    }

    fn exclusion<'a>(&self, entry: &'a Path) -> Option<&'a Path> {
        let pattern = entry.to_str()?.strip_prefix('!')?;
        (!self.root.join(entry).exists()).then_some(Path::new(pattern))
    }

    fn matches(&self, pattern: &Path, key: &str) -> bool {
        Pattern::new(&self.key(&self.root.join(pattern))).is_ok_and(|pattern| pattern.matches_with(key, MATCHING))
    }
}

impl Budget {
    pub fn needs_no_baseline(&self) -> bool {
        let limits_size = self.each.size.is_some() || self.total.size.is_some();
        limits_size && self.each.growth.is_none() && self.total.growth.is_none()
    }
}
